//go:build full

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/lab"
)

func TestLimitsSayWhatTheyDrop(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{}), t.Context()
	const topic, partitions = "wide", 100
	must(t, c.CreateTopic(ctx, topic, partitions, 1))
	must(t, c.Produce(ctx, topic, 0, 5))
	must(t, c.Commit(ctx, "group", topic, 0, 1, -1))

	t.Run("series", func(t *testing.T) {
		kafkaSeries := func(m scraped) float64 {
			return float64(len(slices.DeleteFunc(m.samples, func(s *model.Sample) bool {
				return !strings.HasPrefix(string(s.Metric[model.MetricNameLabel]), "kafka_")
			})))
		}
		all := kafkaSeries(watch(t, c).waitPolls(1))
		d := watch(t, c, "--limit.series=300")
		m := d.waitPolls(1)
		m.expect(4, "kafka_consumergroup_lag_sum") // The partitions' series go first.
		dropped := m.value("epochwatch_limit_dropped", "limit", "series")
		if served := kafkaSeries(m); served > 300 || served+dropped != all {
			t.Errorf("%v series are served and %v dropped, of %v", served, dropped, all)
		}
		d.waitLog("--limit.series")
	})

	t.Run("reply", func(t *testing.T) {
		d := startDaemon(t, kafkaServerFlag(c), "--limit.reply-bytes=2KiB")
		d.waitLog("--limit.reply-bytes")
		m := d.waitPolls(1)
		m.expect(0, "epochwatch_collector_success", "collector", "metadata")
		m.expectAbsent("kafka_topic_partitions")
	})

	t.Run("log line", func(t *testing.T) {
		d := watch(t, c, append(logFlags(c), "--limit.log-line-bytes=2KiB")...)
		visit := func(group string) { must(t, try(c.JoinGroup(ctx, group, topic, time.Minute))(t).Leave(ctx)) }
		visit(strings.Repeat("long", 1000))
		visit("short")
		d.waitAtLeast(1, "epochwatch_limit_dropped", "limit", "log_line_bytes")
		d.waitLog("--limit.log-line-bytes")
		d.waitDepartures("short", departureTally{"left": 1})
	})
}
