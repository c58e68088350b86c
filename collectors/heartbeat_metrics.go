package collectors

import (
	"maps"
	"slices"

	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func heartbeatMetrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_broker_group_heartbeats_total", Kind: metric.Counter, Labels: labels("broker", "request"), Needs: needsBrokerMetrics,
			Help: "Group heartbeats that the broker answered, by the request of each group protocol.",
		},
		Emit: eachBrokerWithMBeans(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, request := range heartbeatRequests() {
				if b.Requests[request] {
					metric.AddKnown(e, requestCount(b, request), id, request)
				}
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_group_errors_total", Kind: metric.Counter, Labels: labels("broker", "request", "error"), Needs: needsBrokerMetrics,
			Help: "Membership and coordinator errors on group requests. OffsetCommit counts one per partition.",
		},
		Emit: groupErrorMeters().emit(),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_group_rebalances_total", Kind: metric.Counter, Labels: labels("broker", "protocol"), Needs: needsBrokerMetrics,
			Help: "Rebalances completed by the groups that the broker coordinates: classic, consumer, share or streams.",
		},
		Emit: eachBrokerWithMBeans(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, protocol := range slices.Sorted(maps.Keys(b.MBeans.Rebalances)) {
				e.Add(b.MBeans.Rebalances[protocol], id, protocol)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_heartbeats_total", Kind: metric.Counter, Labels: labels("target", "client_id"), Needs: needsConsumerMetrics,
			Help: "Heartbeats of a Java consumer.",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.Heartbeats }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_last_heartbeat_age_seconds", Kind: metric.Gauge, Labels: labels("target", "client_id"), Needs: needsConsumerMetrics,
			Help: "Whole seconds since a Java consumer last sent a heartbeat.",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.LastHeartbeatAge }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_last_poll_age_seconds", Kind: metric.Gauge, Labels: labels("target", "client_id"), Needs: needsConsumerMetrics,
			Help: "Whole seconds since a Java consumer last called poll().",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.LastPollAge }),
	}}
}

func eachConsumer(value func(mbeans.Consumer) opt.Value[float64]) emitFunc {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for _, client := range c.Clients {
			for _, consumer := range client.Consumers {
				metric.AddKnown(e, value(consumer), client.Target, consumer.ClientID)
			}
		}
	}
}
