// Package parity holds the built-in evaluator and the rule file to the same results, on made-up series.
package parity

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/lab/ruletest"
)

type sample = seriestest.Sample

// evaluator takes one poll or scrape, and returns the alerts.
type evaluator func(now time.Time, samples []sample) []alerts.Alert

func builtIn(t *testing.T, cfg config.Alerting, cluster config.Cluster) evaluator {
	var current []sample
	rules := slices.DeleteFunc(must(alerts.Rules(cfg)), func(r alerts.Rule) bool { return !r.Sent() })
	e := alerts.NewEvaluator(rules, seriestest.History(&current), cluster, nil, slog.New(slog.DiscardHandler))
	return func(now time.Time, samples []sample) []alerts.Alert {
		current = samples
		return e.Evaluate(t.Context(), &snapshot.Cluster{Time: now}).Alerts().List().All()
	}
}

func prometheus(t *testing.T, cfg config.Alerting) evaluator {
	p := ruletest.New(t, cfg)
	return func(now time.Time, samples []sample) []alerts.Alert {
		p.Scrape(now, samples)
		return p.Evaluate(now)
	}
}

// sentRules returns the rules that both evaluators, or Prometheus alone, have by default.
func sentRules() []alerts.Rule {
	return slices.DeleteFunc(must(alerts.Rules(config.DefaultAlerting())), func(r alerts.Rule) bool { return !r.Sent() })
}

// only returns the default settings with every other alert disabled.
func only(name string) config.Alerting {
	cfg := config.DefaultAlerting()
	cfg.Rules = map[string]config.RuleOverride{}
	for _, r := range sentRules() {
		cfg.Rules[r.Name] = config.RuleOverride{Disabled: new(r.Name != name)}
	}
	return cfg
}

// inWords returns what both evaluators know of their alerts, sorted.
func inWords(active []alerts.Alert) []string {
	var lines []string
	for _, a := range active {
		lines = append(lines, fmt.Sprintf("%v firing=%t since=%d value=%.9g %s %s", a.Labels, a.Firing, a.Since.UnixMilli(), a.Value, a.Description, a.FindingURL))
	}
	slices.Sort(lines)
	return lines
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
