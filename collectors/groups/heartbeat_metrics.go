package groups

import (
	"maps"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func heartbeatMetrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_broker_group_heartbeats_total", Kind: metric.Counter, Labels: []string{"broker", "request"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Group heartbeats that the broker answered, by the request of each group protocol.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, request := range heartbeatRequests() {
				if b.Requests[request] {
					metric.AddKnown(e, emit.RequestCount(b, request), id, request)
				}
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_group_errors_total", Kind: metric.Counter, Labels: []string{"broker", "request", "error"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Membership and coordinator errors on group requests. OffsetCommit counts one per partition.",
		},
		Emit: groupErrorMeters().Emit(),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_group_rebalances_total", Kind: metric.Counter, Labels: []string{"broker", "protocol"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Rebalances completed by the groups that the broker coordinates: classic, consumer, share or streams.",
		},
		Emit: emit.EachMeteredBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for _, protocol := range slices.Sorted(maps.Keys(b.MBeans.Rebalances)) {
				e.Add(b.MBeans.Rebalances[protocol], id, protocol)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_heartbeats_total", Kind: metric.Counter, Labels: []string{"target", "client_id"}, Needs: emit.NeedsConsumerMetrics,
			Help: "Heartbeats of a Java consumer.",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.Heartbeats }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_last_heartbeat_age_seconds", Kind: metric.Gauge, Labels: []string{"target", "client_id"}, Needs: emit.NeedsConsumerMetrics,
			Help: "Whole seconds since a Java consumer last sent a heartbeat.",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.LastHeartbeatAge }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_client_last_poll_age_seconds", Kind: metric.Gauge, Labels: []string{"target", "client_id"}, Needs: emit.NeedsConsumerMetrics,
			Help: "Whole seconds since a Java consumer last called poll().",
		},
		Emit: eachConsumer(func(c mbeans.Consumer) opt.Value[float64] { return c.LastPollAge }),
	}}
}

func eachConsumer(value func(mbeans.Consumer) opt.Value[float64]) emit.Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for _, client := range c.Clients {
			for _, consumer := range client.Consumers {
				metric.AddKnown(e, value(consumer), client.Target, consumer.ClientID)
			}
		}
	}
}

// Kafka's spellings of the heartbeat requests.
const (
	heartbeat         = "Heartbeat"
	consumerHeartbeat = "ConsumerGroupHeartbeat"
	shareHeartbeat    = "ShareGroupHeartbeat"
	streamsHeartbeat  = "StreamsGroupHeartbeat"
)

func heartbeatRequests() []string {
	return []string{heartbeat, consumerHeartbeat, shareHeartbeat, streamsHeartbeat}
}

func groupErrorMeters() emit.Meters {
	classic := []string{heartbeat, "JoinGroup", "SyncGroup", "LeaveGroup", "OffsetCommit", "TxnOffsetCommit"}
	modern := []string{consumerHeartbeat, shareHeartbeat, streamsHeartbeat}
	return slices.Concat(
		emit.On(slices.Concat(classic, modern, []string{"OffsetFetch"}),
			"UNKNOWN_MEMBER_ID", "NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE", "COORDINATOR_LOAD_IN_PROGRESS"),
		emit.On([]string{heartbeat, "SyncGroup", "OffsetCommit", "TxnOffsetCommit"}, "ILLEGAL_GENERATION"),
		emit.On([]string{heartbeat, "JoinGroup", "SyncGroup", "OffsetCommit"}, "REBALANCE_IN_PROGRESS"),
		emit.On(append(classic, consumerHeartbeat), "FENCED_INSTANCE_ID"),
		emit.On([]string{consumerHeartbeat}, "UNRELEASED_INSTANCE_ID"),
		emit.On(modern, "FENCED_MEMBER_EPOCH"),
		emit.On([]string{"OffsetCommit", "OffsetFetch"}, "STALE_MEMBER_EPOCH"),
	)
}
