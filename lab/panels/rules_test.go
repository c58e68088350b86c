package panels

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// shown is a tile's value and colour.
func (e evaluator) shown(t *testing.T, cfg config.Alerting, title string) string {
	t.Helper()
	b, p := findPanel(t, boardsFor(t, cfg), title)
	values := slices.Collect(maps.Values(e.run(t, b, p.Targets[0])))
	color := "grey"
	for _, step := range p.FieldConfig.Defaults.Thresholds.Steps[1:] {
		if len(values) == 1 && values[0] >= *step.Value {
			color = step.Color
		}
	}
	return fmt.Sprintf("%.4g %s", values, color)
}

func TestEveryTileFollowsARule(t *testing.T) {
	eachTarget(t, func(t *testing.T, _ board, p panel, _ target) {
		if p.Type == "stat" && !p.followsRule() {
			t.Error("it has a threshold of its own")
		}
	})
}

func TestTilesFollowTheSettings(t *testing.T) {
	e := fixture{[]string{named}, 2, func(d metric.Desc, labels string) string {
		switch {
		case d.Name == "kafka_consumergroup_max_lag_seconds" && strings.Contains(labels, `topic="name1"`):
			return "100x10"
		case d.Name == "kafka_consumergroup_stalled_partitions":
			return "2x10"
		case d.Name == "kafka_broker_leader_epoch_mismatches":
			return "3x10"
		case d.Name == "kafka_epoch_errors_total":
			return "0+42x10" // three kinds, each at 0.7 a second
		case d.Name == "kafka_controller_epoch":
			return "1 1 2 3 4 5 5 5 5 5 5"
		}
		return healthy(d, labels)
	}}.load(t)
	for _, tc := range []struct {
		tile, rule string
		override   config.RuleOverride
		byDefault  string
		overridden string
	}{
		{"Worst lag", "KafkaConsumerLagHigh", config.RuleOverride{Threshold: &config.Threshold{Value: 60}}, "[100] green", "[100] orange"},
		{"Worst lag", "KafkaConsumerLagHigh", config.RuleOverride{Threshold: &config.Threshold{Value: 60}, Severity: "critical"}, "[100] green", "[100] red"},
		{"Worst lag", "KafkaConsumerLagHigh", config.RuleOverride{Threshold: &config.Threshold{Value: 0}, Selector: `topic!="name1"`}, "[100] green", "[0] green"},
		{"Stalled groups", "KafkaConsumerGroupStalled", config.RuleOverride{Threshold: &config.Threshold{Value: 2}}, "[2] red", "[0] green"},
		{"Stalled groups", "KafkaConsumerGroupStalled", config.RuleOverride{Disabled: new(true)}, "[2] red", "[2] blue"},
		{"Stale leader epochs", "KafkaLeaderEpochMismatch", config.RuleOverride{Threshold: &config.Threshold{Value: 3}}, "[3] red", "[3] green"},
		{"Epoch errors", "KafkaEpochErrorsSustained", config.RuleOverride{Threshold: &config.Threshold{Value: 0.5}}, "[0.7] green", "[0.7] orange"},
		{"Controller changes", "KafkaControllerFlapping", config.RuleOverride{Window: new(config.Duration(3 * time.Minute))}, "[4] red", "[0] green"},
	} {
		cfg := config.DefaultAlerting()
		byDefault := e.shown(t, cfg, tc.tile)
		cfg.Rules = map[string]config.RuleOverride{tc.rule: tc.override}
		if overridden := e.shown(t, cfg, tc.tile); byDefault != tc.byDefault || overridden != tc.overridden {
			t.Errorf("%s shows %s and then %s, want %s and then %s", tc.tile, byDefault, overridden, tc.byDefault, tc.overridden)
		}
	}
}

func TestTilesFollowTheTeams(t *testing.T) {
	e := fixture{[]string{named}, 2, func(d metric.Desc, labels string) string {
		switch {
		case d.Name == "kafka_consumergroup_max_lag_seconds" && strings.Contains(labels, `consumergroup="name1"`):
			return "900x10"
		case d.Name == "kafka_consumergroup_stalled_partitions":
			return "2x10"
		}
		return healthy(d, labels)
	}}.load(t)
	cfg := config.DefaultAlerting()
	cfg.Teams = []config.Team{{Name: "a", Groups: &config.Pattern{Regexp: regexp.MustCompile("1$")}}}
	shown := func() string { return e.shown(t, cfg, "Worst lag") + ", " + e.shown(t, cfg, "Stalled groups") }
	if got := shown(); got != "[900] orange, [2] red" {
		t.Errorf("with the general settings: %s", got)
	}
	cfg.Teams[0].Rules = map[string]config.RuleOverride{
		"KafkaConsumerLagHigh": {Threshold: &config.Threshold{Value: 3600}}, "KafkaConsumerGroupStalled": {Threshold: &config.Threshold{Value: 2}},
	}
	if got := shown(); got != "[0] green, [1] red" {
		t.Errorf("with its own: %s", got)
	}
}

func TestAnUnprovenStallIsUnknown(t *testing.T) {
	e := fixture{[]string{named}, 1, func(d metric.Desc, labels string) string {
		if d.Name == "kafka_consumergroup_stalled_partitions" {
			return ""
		}
		return healthy(d, labels)
	}}.load(t)
	if got := e.shown(t, config.DefaultAlerting(), "Stalled groups"); got != "[NaN] grey" {
		t.Errorf("got %s", got)
	}
}
