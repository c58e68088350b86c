package health

import (
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{Name: "kafka_up", Kind: metric.Gauge, Help: "1 if any broker answered the last poll."},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { e.Add(metric.Bool(c.Up)) },
	}, {
		Desc: metric.Desc{Name: "kafka_cluster_info", Kind: metric.Gauge, Labels: []string{"cluster_id"}, Help: "Always 1, with Kafka's cluster id as last seen."},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			if c.ID != "" {
				e.Add(1, c.ID)
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_up", Kind: metric.Gauge, Labels: []string{"broker"},
			Help: "1 if the broker answered the last poll. One that has left the cluster is 0 for as long as a replica list names it.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if !b.ControllerOnly {
				e.Add(metric.Bool(b.Up), id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_metrics_up", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "1 if the node's MBeans were read in the last poll.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if up, configured := b.MetricsUp.Get(); configured {
				e.Add(metric.Bool(up), id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_start_time_seconds", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Unix time at which the node started.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if b.MBeans != nil && b.MBeans.StartTime.Known {
				e.Add(unixSeconds(b.MBeans.StartTime.V), id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_metrics_up", Kind: metric.Gauge, Labels: []string{"target"}, Needs: emit.NeedsConsumerMetrics,
			Help: "1 if the consumer JVM's MBeans were read in the last poll.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			for _, client := range c.Clients {
				e.Add(metric.Bool(client.Up), client.Target)
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_collector_success", Kind: metric.Gauge, Labels: []string{"collector"},
			Help: "1 if the collector read everything in the last poll. Absent for a source that was never configured.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			for _, s := range c.Sources {
				e.Add(metric.Bool(len(s.Problems) == 0), s.Name)
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_collector_duration_seconds", Kind: metric.Gauge, Labels: []string{"collector"},
			Help: "Time that the collector took in the last poll.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			for _, s := range c.Sources {
				e.Add(s.Duration.Seconds(), s.Name)
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_storage_up", Kind: metric.Gauge,
			Help: "1 if the store works. 0 while epochwatch runs from memory, and for 15 minutes after a damaged file was set aside. Absent with the store switched off.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			if up, on := c.Storage.Up.Get(); on {
				e.Add(metric.Bool(up))
			}
		},
	}, {
		Desc: metric.Desc{Name: "epochwatch_polls_total", Kind: metric.Counter, Help: "Polls finished, whatever they found."},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { e.Add(float64(c.Polls)) },
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_last_poll_timestamp_seconds", Kind: metric.Gauge,
			Help: "Unix time of the poll that the cluster's other series come from.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { e.Add(unixSeconds(c.Time)) },
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_limit_dropped", Kind: metric.Gauge, Labels: []string{"limit"},
			Help: "Groups, series or log lines that a limit left out of the last poll.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			for _, limit := range slices.Sorted(maps.Keys(c.Dropped)) {
				e.Add(float64(c.Dropped[limit]), string(limit))
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_offsets_topic_skipped_records_total", Kind: metric.Counter, Needs: "`--collector.offsets-topic`",
			Help: "Records of __consumer_offsets that were skipped for an unknown type or version.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.SkippedRecords) },
	}}
}

func unixSeconds(t time.Time) float64 { return float64(t.UnixMilli()) / 1000 }
