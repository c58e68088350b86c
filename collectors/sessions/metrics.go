package sessions

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const fetch = "Fetch"

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_fetch_sessions", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Fetch sessions in the broker's cache, followers' and abandoned ones included.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			metric.AddKnown(e, b.MBeans.Sessions, id)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_slots", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsDescribeConfigs,
			Help: "The broker's max.incremental.fetch.session.cache.slots.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) { metric.AddKnown(e, b.SessionSlots, id) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_demand", Kind: metric.Gauge, Labels: []string{"broker"},
			Help: "Sessions that the watched groups' members and the followers want of the broker. Readers outside groups are not counted.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if b.Demand.Counted {
				e.Add(float64(b.Demand.Sessions()), id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_cached_partitions", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Partitions held by the broker's fetch sessions.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			metric.AddKnown(e, b.MBeans.CachedPartitions, id)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_evictions_total", Kind: metric.Counter, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Sessions evicted to make room, live or abandoned. A refused session is not counted.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			metric.AddKnown(e, b.MBeans.Evictions, id)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_requests_total", Kind: metric.Counter, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Fetch requests served, from consumers and followers.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			metric.AddKnown(e, emit.RequestCount(b, fetch), id)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_errors_total", Kind: metric.Counter, Labels: []string{"broker", "error"},
			Needs: emit.NeedsBrokerMetrics + ", Kafka 2.8",
			Help:  "Fetches answered with FETCH_SESSION_ID_NOT_FOUND, INVALID_FETCH_SESSION_EPOCH or FETCH_SESSION_TOPIC_ID_ERROR.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, name := range []string{"FETCH_SESSION_ID_NOT_FOUND", "INVALID_FETCH_SESSION_EPOCH", "FETCH_SESSION_TOPIC_ID_ERROR"} {
				metric.AddKnown(e, b.SessionErrors(name), id, name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_fetch_session_probes_total", Kind: metric.Counter, Labels: []string{"broker", "result"},
			Needs: "`--collector.session-probe`",
			Help:  "Attempts to open an empty fetch session, by result: granted, refused or throttled.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if b.Probes != nil {
				e.Add(float64(b.Probes.Granted), id, "granted")
				e.Add(float64(b.Probes.Refused), id, "refused")
				e.Add(float64(b.Probes.Throttled), id, "throttled")
			}
		}),
	}}
}
