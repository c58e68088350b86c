package panels

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// fixture has ten minutes of every metric in the catalogue, from a cluster with two brokers.
type fixture struct {
	// targets are the labels that Prometheus adds, once for each scraped copy.
	targets []string
	// names is how many groups, topics and clients there are.
	names int
	// samples gives a series' values in promqltest's notation, or "" to leave it out.
	samples func(d metric.Desc, labels string) string
}

const (
	unnamed  = `job="kafka", instance="a"`
	named    = `job="kafka", kafka_cluster="prod", instance="a", pod="a"`
	replica  = `job="kafka", kafka_cluster="prod", instance="b", pod="b"`
	neighbor = `job="kafka", kafka_cluster="test", instance="a", pod="a"`
)

func healthy(d metric.Desc, labels string) string {
	switch {
	case strings.HasSuffix(d.Name, "_truncated_offsets"), d.Name == "epochwatch_limit_dropped", d.Name == "ALERTS",
		d.Name == "kafka_consumergroup_lag_excused", d.Name == "kafka_consumergroup_retention_margin_seconds", d.Name == "kafka_topic_recreation_age_seconds",
		d.Name == "kafka_topic_too_few_replicas_partitions", strings.Contains(labels, "stalled"), strings.Contains(labels, "Rebalance"):
		return ""
	case strings.HasSuffix(d.Name, "_up"), strings.HasSuffix(d.Name, "_success"), strings.HasSuffix(d.Name, "_elected"), strings.HasSuffix(d.Name, "_slots"):
		return "1x10"
	case strings.Contains(d.Name, "_log_dir_"), strings.HasSuffix(d.Name, "_idle_ratio"):
		return map[bool]string{true: "1e6x10", false: "1x10"}[strings.HasSuffix(d.Name, "_seconds")]
	case strings.HasSuffix(d.Name, "_bucket"):
		return troubled(d, labels) // a quantile needs something to have been counted
	}
	return "0x10"
}

func troubled(d metric.Desc, _ string) string {
	if d.Kind == metric.Counter {
		return "0+600x10"
	}
	return "1x10"
}

func (f fixture) labelSets(names []string) []string {
	if len(names) == 0 {
		return []string{""}
	}
	values := map[string][]string{
		"broker": {"1", "2"}, "collector": {"groups", "lag", "epochs", "controller", "transactions", "disks", "canary"}, "le": {"1", "+Inf"},
		"error":   {"FETCH_SESSION_ID_NOT_FOUND", "INVALID_FETCH_SESSION_EPOCH", "FETCH_SESSION_TOPIC_ID_ERROR", "UNKNOWN_MEMBER_ID"},
		"request": {"Heartbeat"}, "reason": {"session_timeout"}, "status": {"ok", "stalled"}, "state": {"Stable", "PreparingRebalance"},
		"alertname": {"KafkaUnreachable"}, "alertstate": {"firing"},
	}[names[0]]
	if unbounded(names[0]) {
		for i := range f.names {
			values = append(values, fmt.Sprint("name", i))
		}
	} else if values == nil {
		values = []string{"x"}
	}
	var sets []string
	for _, rest := range f.labelSets(names[1:]) {
		for _, value := range values {
			sets = append(sets, fmt.Sprintf(", %s=%q%s", names[0], value, rest))
		}
	}
	return sets
}

func unbounded(label string) bool {
	return slices.Contains([]string{"consumergroup", "topic", "client_id"}, label)
}

type evaluator struct {
	engine  *promql.Engine
	storage storage.Queryable
}

func (f fixture) load(t *testing.T) evaluator {
	t.Helper()
	var text strings.Builder
	text.WriteString("load 1m\n  ALERTS{alertname=\"EpochwatchWatchdog\", alertstate=\"firing\"} 1x10\n")
	for _, desc := range catalogue() {
		for _, labels := range f.labelSets(desc.Labels) {
			for _, target := range f.targets {
				if samples := f.samples(desc, labels); samples != "" && !desc.PerPartition {
					fmt.Fprintf(&text, "  %s{%s%s} %s\n", desc.Name, target, labels, samples)
				}
			}
		}
	}
	return evaluator{promqltest.NewTestEngine(t, false, 0, promqltest.DefaultMaxSamplesPerQuery*100), promqltest.LoadedStorage(t, text.String())}
}

// run returns the values of a query by their labels.
func (e evaluator) run(t *testing.T, b board, q target) map[string]float64 {
	t.Helper()
	query, err := e.engine.NewInstantQuery(t.Context(), e.storage, nil, b.fill(q.Expr), time.Unix(600, 0))
	if err != nil {
		t.Fatal(err)
	}
	defer query.Close()
	vector, err := query.Exec(t.Context()).Vector()
	if err != nil {
		t.Fatal(err)
	}
	values := map[string]float64{}
	for _, sample := range vector {
		values[sample.Metric.String()] = sample.F
	}
	return values
}

func known(values map[string]float64) map[string]float64 {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_ string, v float64) bool { return math.IsNaN(v) })
	return values
}

func TestEveryQueryAnswersForAHealthyCluster(t *testing.T) {
	for _, labels := range []string{unnamed, named} {
		e := fixture{[]string{labels}, 2, healthy}.load(t)
		eachTarget(t, func(t *testing.T, b board, p panel, q target) {
			got := known(e.run(t, b, q))
			if len(got) == 0 {
				t.Error("reads as unknown")
			}
			if values := slices.Collect(maps.Values(got)); p.Type == "stat" && !slices.Equal(values, []float64{0}) {
				t.Errorf("got %v, want one 0", got)
			}
		})
	}
}

func TestReplicasAreMergedAndClustersKeptApart(t *testing.T) {
	one := fixture{[]string{named}, 2, troubled}.load(t)
	other := fixture{[]string{neighbor}, 2, troubled}.load(t)
	all := fixture{[]string{named, replica, neighbor}, 2, troubled}.load(t)
	eachTarget(t, func(t *testing.T, b board, _ panel, q target) {
		want := one.run(t, b, q)
		maps.Copy(want, other.run(t, b, q))
		if got := all.run(t, b, q); len(got) < 2 || !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestUnboundedPanelsShowTheTopTen(t *testing.T) {
	e := fixture{[]string{named}, 12, troubled}.load(t)
	eachTarget(t, func(t *testing.T, b board, _ panel, q target) {
		if got := e.run(t, b, q); len(got) > 10 {
			t.Errorf("got %d series", len(got))
		}
	})
}

func TestAnUnreachableClusterIsUnknownNotNone(t *testing.T) {
	// Kafka went away a minute ago, so rates over its last samples still give 0.
	e := fixture{[]string{named}, 2, func(d metric.Desc, labels string) string {
		samples := healthy(d, labels)
		switch {
		case d.Name == "kafka_up", d.Name == "epochwatch_collector_success":
			return "1x8 0 0"
		case samples == "", d.Name == "epochwatch_last_poll_timestamp_seconds":
			return samples
		}
		return strings.Replace(samples, "x10", "x8 stale", 1)
	}}.load(t)
	eachTarget(t, func(t *testing.T, b board, p panel, q target) {
		got := e.run(t, b, q)
		for labels, value := range got {
			if (strings.Contains(labels, `"none"`) && p.Title != "Alerts") || (p.Type == "stat" && value == 0) {
				t.Errorf("claims that all is well: %v", got)
			}
		}
		if p.Type == "stat" && len(got) != 1 {
			t.Errorf("got %v, want the cluster to keep its tile", got)
		}
	})
}

func TestAnUnreadBrokerHidesGoodNewsOnly(t *testing.T) {
	for samples, want := range map[string]float64{"0x10": math.NaN(), "0+600x10": 10} {
		e := fixture{[]string{named}, 1, func(d metric.Desc, labels string) string {
			unread := strings.Contains(labels, `broker="2"`)
			switch {
			case d.Name == "kafka_broker_metrics_up" && unread:
				return "0x10"
			case d.Name == "kafka_fetch_session_errors_total" && !unread:
				return samples
			case unread:
				return ""
			}
			return healthy(d, labels)
		}}.load(t)
		b, p := findPanel(t, boards(t), "Fetch session errors")
		if got := e.run(t, b, p.Targets[0]); fmt.Sprintf("%.1f", slices.Collect(maps.Values(got))) != fmt.Sprintf("[%.1f]", want) {
			t.Errorf("%q with errors %s on the other broker: got %v, want %v", p.Title, samples, got, want)
		}
	}
}
