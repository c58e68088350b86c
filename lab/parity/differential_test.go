package parity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/lab/ruletest"
)

// The built-in evaluator has its own history, its own pruning, its own state machine and its own templates.
// On random series, polls and timings, every alert must be what Prometheus would have at every step.
func TestEvaluatorAgreesWithPrometheus(t *testing.T) {
	fired := map[string]bool{}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 0))
		cfg := randomSettings(random)
		walks := randomWalks()
		cluster := config.Cluster{Name: []string{"", "prod"}[seed%2]}
		ours, theirs := builtIn(t, cfg, cluster), prometheus(t, cfg)
		now := time.Unix(1_800_000_000, 0)
		for step := range 200 {
			// Whole seconds put samples on the very edge of a window, and of `for`.
			now = now.Add(time.Duration(1+random.IntN(4)) * time.Second)
			var samples []sample
			for _, w := range walks {
				if w.step(random); !w.absent {
					samples = append(samples, w.sample)
				}
			}
			got := ours(now, samples)
			want := theirs(now, ruletest.Scraped(samples, "instance", "a:9308", metric.ClusterLabel, cluster.Name))
			if want, got := inWords(want), inWords(got); !slices.Equal(want, got) {
				t.Fatalf("seed %d, step %d (-Prometheus +ours):\n%s", seed, step, cmp.Diff(want, got))
			}
			for _, a := range got {
				fired[a.Name] = fired[a.Name] || a.Firing
			}
		}
	}
	for _, rule := range sentRules() {
		if !fired[rule.Name] && rule.BuiltIn() {
			t.Errorf("%s never fired, so nothing was compared", rule.Name)
		}
	}
}

func randomSettings(random *rand.Rand) config.Alerting {
	seconds := func(choices ...int) *config.Duration {
		return new(config.Duration(time.Duration(choices[random.IntN(len(choices))]) * time.Second))
	}
	cfg := config.DefaultAlerting()
	cfg.Rules = map[string]config.RuleOverride{}
	for _, rule := range sentRules() {
		o := config.RuleOverride{Disabled: new(!rule.BuiltIn()), For: seconds(0, 3, 8), KeepFiringFor: seconds(0, 3, 10)}
		if rule.Window > 0 {
			o.Window = seconds(4, 10, 25)
		}
		if rule.Unit != "" {
			o.Threshold = &config.Threshold{Value: min(rule.Threshold, float64(random.IntN(3)))}
		}
		cfg.Rules[rule.Name] = o
	}
	return cfg
}

// walk is a series that rests, moves, resets and vanishes in spells.
type walk struct {
	sample
	kind           metric.Kind
	moving, absent bool
}

func (w *walk) step(random *rand.Rand) {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	w.moving = w.moving && !oneIn(6) || oneIn(20)
	w.absent = w.absent && !oneIn(10) || oneIn(30)
	// Other rules give way to these, and would never fire if they were there for most of the time.
	if strings.HasSuffix(w.Labels.Get("__name__"), "_truncated_offsets") {
		w.absent = w.absent || oneIn(5)
	}
	switch {
	case oneIn(60):
		w.Value = 0
	case w.moving && w.kind == metric.Counter:
		w.Value += float64(random.IntN(12))
	case w.moving:
		w.Value = float64(random.IntN(4))
	}
}

// randomWalks gives each metric of the rules a series for every mix of a few label values.
func randomWalks() []*walk {
	rules := sentRules()
	choices := map[string][]string{
		"broker": {"1", "2"}, "coordinator": {"1"}, "consumergroup": {"a", "b"}, "assignor": {""},
		"request": {"Heartbeat", "JoinGroup"}, "error": {"FETCH_SESSION_ID_NOT_FOUND", "UNKNOWN_MEMBER_ID"},
		"result": {"granted", "refused"}, "reason": {"session_timeout", "left", "out_of_sync"}, "status": {"ok", "falling_behind"},
	}
	var walks []*walk
	for _, family := range collectors.Catalogue() {
		if !slices.ContainsFunc(rules, func(r alerts.Rule) bool { return strings.Contains(r.Fault+r.Unread, family.Name) }) {
			continue
		}
		sets := []labels.Labels{labels.FromStrings("__name__", family.Name)}
		for _, name := range family.Labels {
			values, ok := choices[name]
			if !ok {
				values = []string{fmt.Sprintf("a %q", name)}
			}
			var longer []labels.Labels
			for _, set := range sets {
				for _, value := range values {
					longer = append(longer, labels.NewBuilder(set).Set(name, value).Labels())
				}
			}
			sets = longer
		}
		for _, set := range sets {
			walks = append(walks, &walk{sample: sample{Labels: set}, kind: family.Kind})
		}
	}
	return walks
}
