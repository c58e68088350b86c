package load

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_broker_network_bytes_total", Kind: metric.Counter, Labels: []string{"broker", "direction"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Bytes of records that clients wrote (in) and read (out). Replication is not counted.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			metric.AddKnown(e, b.Load.BytesIn, id, "in")
			metric.AddKnown(e, b.Load.BytesOut, id, "out")
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_request_handler_idle_ratio", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Share of about the last minute in which the request handlers were idle, from 0 to 1.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) { metric.AddKnown(e, b.Load.Idle, id) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_request_p99_seconds", Kind: metric.Gauge, Labels: []string{"broker", "request"}, Needs: emit.NeedsBrokerMetrics,
			Help: "99th percentile of the total time of recent Produce, OffsetCommit, Heartbeat and ConsumerGroupHeartbeat requests. Absent after five minutes without one.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, r := range b.Load.Requests {
				metric.AddKnown(e, r.P99, id, r.Name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_requests_total", Kind: metric.Counter, Labels: []string{"broker", "request"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Requests of those four kinds.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, r := range b.Load.Requests {
				metric.AddKnown(e, r.Count, id, r.Name)
			}
		}),
	}}
}
