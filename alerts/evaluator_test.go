package alerts

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func at(seconds int) time.Time { return time.Unix(1_800_000_000+int64(seconds), 0) }

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// scripted is an evaluator on the samples that a test gives.
type scripted struct {
	*Evaluator
	samples []seriestest.Sample
}

func newScripted(rules []Rule, cluster config.Cluster, sender *Sender) *scripted {
	s := &scripted{}
	s.Evaluator = NewEvaluator(rules, seriestest.History(&s.samples), cluster, sender, quiet())
	return s
}

func (s *scripted) poll(t *testing.T, now time.Time, samples ...seriestest.Sample) []Alert {
	s.samples = samples
	return s.Evaluate(t.Context(), &snapshot.Cluster{Time: now}).Alerts().List().All()
}

func (e *Evaluator) active() []Alert { return e.published.Load().Alerts().List().All() }

// states lists alerts as "name" when firing and "name?" when pending.
func states(alerts []Alert) string {
	var names []string
	for _, a := range alerts {
		names = append(names, a.Name+map[bool]string{false: "?"}[a.Firing])
	}
	return strings.Join(names, " ")
}

// gathered returns a collector's samples by name and label values, such as "epochwatch_alerts A prod critical firing".
func gathered(t *testing.T, collector prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	values := map[string]float64{}
	for _, family := range must(registry.Gather()) {
		if _, ok := describe(family.GetName()); !ok {
			t.Errorf("Metrics() lacks %s", family.GetName())
		}
		for _, m := range family.GetMetric() {
			key := family.GetName()
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			values[key] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return values
}

func TestAlertsFromARealSnapshot(t *testing.T) {
	cfg := config.DefaultAlerting()
	cfg.Job, cfg.KeepLabels, cfg.Labels = "kafka", []string{"env"}, map[string]string{"team": "data"}
	cluster := config.Cluster{Name: "prod", Labels: map[string]string{"env": "eu", "rack": "dropped"}}
	e := NewEvaluator(must(Rules(cfg)), series.New(collectors.Catalogue()), cluster, nil, quiet())
	poll := snapshot.Cluster{
		Up: true, Brokers: []snapshot.Broker{{ID: 1, Up: true}, {ID: 2}},
		Topics: []snapshot.Topic{{Name: "orders", Partitions: []snapshot.Partition{{Leader: snapshot.None}}}},
	}
	for _, poll.Time = range []time.Time{at(0), at(120)} {
		e.Evaluate(t.Context(), new(poll))
	}
	active := e.active()
	if got := states(active); got != "KafkaPartitionsOffline EpochwatchWatchdog KafkaBrokerDown?" {
		t.Fatalf("active: %s", got)
	}
	want := map[string]string{
		"alertname": "KafkaPartitionsOffline", "severity": "critical", "job": "kafka", "kafka_cluster": "prod", "env": "eu", "team": "data", "topic": "orders",
	}
	if a := active[0]; !maps.Equal(a.Labels, want) || !a.Since.Equal(at(0)) || a.Value != 1 || a.Summary == "" || a.RunbookURL == "" {
		t.Errorf("got %+v", a)
	}
	own := gathered(t, e)
	if own["epochwatch_alerts KafkaBrokerDown eu prod dropped warning pending"] != 1 ||
		own["epochwatch_rule_evaluations_total eu prod dropped"] != float64(2*len(slices.DeleteFunc(slices.Clone(e.rules), func(r *runningRule) bool { return !r.Sent() }))) {
		t.Errorf("own metrics: %v", own)
	}
}

func TestVanishedSeriesIsStaleAtOnce(t *testing.T) {
	e := newScripted([]Rule{ruleNamed(config.DefaultAlerting(), "KafkaPartitionsOffline")}, config.Cluster{}, nil)
	offline := seriestest.Given(`kafka_topic_offline_partitions{topic="t"}`, 1)
	e.poll(t, at(0), offline)
	if firing, after := states(e.poll(t, at(120), offline)), states(e.poll(t, at(121), seriestest.Given("kafka_brokers", 1))); firing != "KafkaPartitionsOffline" || after != "" {
		t.Errorf("got %q, and after the topic's deletion %q", firing, after)
	}
}

func TestHistoryIsBoundedByTheWindows(t *testing.T) {
	e := newScripted([]Rule{ruleNamed(config.DefaultAlerting(), "KafkaTopicRecreated")}, config.Cluster{}, nil)
	for minute := range 100 {
		e.poll(t, at(60*minute), seriestest.Given(`kafka_topic_recreations_total{topic="`+strings.Repeat("t", minute+1)+`"}`, 0), seriestest.Given("kafka_up", 1))
	}
	if got := gathered(t, e)["epochwatch_rule_history_series"]; got != 16 {
		t.Errorf("remembers %v short-lived topics, want the 16 of the last 15 minutes", got)
	}
}

func TestClockSetBack(t *testing.T) {
	e := newScripted([]Rule{ruleNamed(config.DefaultAlerting(), "KafkaTopicRecreated")}, config.Cluster{}, nil)
	const recreations = `kafka_topic_recreations_total{topic="t"}`
	e.poll(t, at(0), seriestest.Given(recreations, 5))
	e.poll(t, at(0), seriestest.Given(recreations, 5))
	before := states(e.poll(t, at(-3600), seriestest.Given(recreations, 5)))
	if after := states(e.poll(t, at(-3599), seriestest.Given(recreations, 6))); before != "" || after != "KafkaTopicRecreated" {
		t.Errorf("got %q at the step and %q at the next event", before, after)
	}
}

func TestReloadKeepsHistoryAndState(t *testing.T) {
	cfg := config.DefaultAlerting()
	e := newScripted(must(Rules(cfg)), config.Cluster{}, nil)
	poll := func(seconds int, recreations float64) string {
		return states(e.poll(t, at(seconds), seriestest.Given("kafka_up", 0), seriestest.Given(`kafka_topic_recreations_total{topic="t"}`, recreations)))
	}
	poll(0, 0)
	cfg.Rules = map[string]config.RuleOverride{"EpochwatchWatchdog": {Disabled: new(true)}, "KafkaTopicRecreated": {Window: new(config.Duration(time.Hour))}}
	e.Reload(must(Rules(cfg)), config.Cluster{})
	if got := states(e.active()); got != "KafkaUnreachable?" {
		t.Errorf("after the reload: %s", got)
	}
	if got := poll(120, 1); got != "KafkaUnreachable KafkaTopicRecreated" {
		t.Errorf("`for` or the counter's history started again: %s", got)
	}
}

func TestBrokenRuleIsLoggedOnceAndSparesTheRest(t *testing.T) {
	var log bytes.Buffer
	rules := append([]Rule{{Definition: rule.Definition{Name: "Broken"}, PromQL: rule.PromQL{Fault: "rate("}}}, ruleNamed(config.DefaultAlerting(), "EpochwatchWatchdog"))
	e := NewEvaluator(rules, series.New(collectors.Catalogue()), config.Cluster{}, nil, slog.New(slog.NewTextHandler(&log, nil)))
	for second := range 3 {
		e.Evaluate(t.Context(), &snapshot.Cluster{Time: at(second)})
	}
	if states(e.active()) != "EpochwatchWatchdog" || strings.Count(log.String(), "rule=Broken") != 1 ||
		gathered(t, e)["epochwatch_rule_evaluation_failures_total"] != 3 {
		t.Errorf("active: %s; metrics: %v; log:\n%s", states(e.active()), gathered(t, e), &log)
	}
}

func TestSelectorsOnClusterLabels(t *testing.T) {
	cfg := config.DefaultAlerting()
	cfg.Selector = `env="prod"`
	rules := slices.DeleteFunc(must(Rules(cfg)), func(r Rule) bool { return r.Name != "KafkaUnreachable" })
	for env, want := range map[string]string{"prod": "KafkaUnreachable?", "test": "", "": ""} {
		var log bytes.Buffer
		cluster := config.Cluster{Labels: map[string]string{"env": env}}
		e := NewEvaluator(rules, series.New(collectors.Catalogue()), cluster, nil, slog.New(slog.NewTextHandler(&log, nil)))
		e.Evaluate(t.Context(), &snapshot.Cluster{Time: at(0)})
		if got, warned := states(e.active()), strings.Contains(log.String(), "label=env"); got != want || warned != (env == "") {
			t.Errorf("env=%q: got %q, want %q; log: %s", env, got, want, &log)
		}
	}
}
