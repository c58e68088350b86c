package epochs

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_broker_leader_epoch_mismatches", Kind: metric.Gauge, Labels: []string{"broker"},
			Help: "Partitions on which this broker's leader epoch has trailed the cluster's for more than one poll.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) { metric.AddKnown(e, b.StalePartitions, id) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_epoch_errors_total", Kind: metric.Counter, Labels: []string{"broker", "request", "error"}, Needs: emit.NeedsBrokerMetrics,
			Help: "Requests refused for a fenced or unknown leader epoch, or a stale controller or broker epoch. Most count one per partition.",
		},
		Emit: epochErrorMeters().Emit(),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_leader_epoch_changes_total", Kind: metric.Counter, Labels: []string{"topic"},
			Help: "Steps by which the leader epochs of the topic's partitions rose.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.EpochChanges, t.Name) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_recreations_total", Kind: metric.Counter, Labels: []string{"topic"}, Needs: "Kafka 2.8",
			Help: "Times that the name came back with a new topic id.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.Recreations, t.Name) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_recreation_age_seconds", Kind: metric.Gauge, Labels: []string{"topic"}, Needs: "Kafka 2.8",
			Help: "Time since the name was last found with a new topic id. Only for a day after that.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) {
				if age := c.Time.Sub(t.RecreatedAt); age < 24*time.Hour {
					e.Add(age.Seconds(), t.Name)
				}
			})(c, e)
		},
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_truncations_total", Kind: metric.Counter, Labels: []string{"topic"},
			Help: "Times that a partition's log was found cut below a high watermark or a commit.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.Truncations, t.Name) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_truncated_offsets", Kind: metric.Gauge, Labels: []string{"topic"},
			Help: "Least number of offsets that the topic lost to truncation in the last hour. Only where above 0.",
		},
		Emit: lostOffsets(false),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_suspected_truncated_offsets", Kind: metric.Gauge, Labels: []string{"topic"},
			Help: "The same, where the only sign is a commit beyond the end of its leader epoch. Only where above 0.",
		},
		Emit: lostOffsets(true),
	}, {
		// Not marked PerPartition: it has series only after a loss, which topic-level users must see too.
		Desc: metric.Desc{
			Name: "kafka_consumergroup_truncated_offsets", Kind: metric.Gauge, Labels: []string{"consumergroup", "topic", "partition"},
			Help: "Offsets that the group had read and the log then lost, or is suspected to have lost, kept for an hour. Only where above 0.",
		},
		Emit: emit.EachTopic(emitTruncatedReads),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_partition_leader_epoch", Kind: metric.Gauge, Labels: []string{"topic", "partition"}, PerPartition: true,
			Help: "The partition's leader epoch.",
		},
		Emit: emit.EachPartition(func(p *snapshot.Partition) int64 { return int64(p.Epoch) }),
	}}
}

func lostOffsets(suspected bool) emit.Func {
	return emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) {
		var lost int64
		for _, cut := range t.Cuts {
			if cut.Suspected == suspected {
				lost += cut.Lost
			}
		}
		if lost > 0 {
			e.Add(float64(lost), t.Name)
		}
	})
}

// emitTruncatedReads adds up the cuts of a partition, since one group can be hit twice within the hour.
func emitTruncatedReads(e *metric.Emitter, t *snapshot.Topic) {
	type reader struct {
		group     string
		partition int32
	}
	if len(t.Cuts) == 0 {
		return
	}
	lost := map[reader]int64{}
	for _, cut := range t.Cuts {
		for _, r := range cut.Readers {
			lost[reader{r.Group, cut.Partition}] += r.Commit - cut.At
		}
	}
	for r, offsets := range lost {
		e.Add(float64(offsets), r.group, t.Name, emit.ID(r.partition))
	}
}

func epochErrorMeters() emit.Meters {
	zooKeeperOnly := []string{"LeaderAndIsr", "UpdateMetadata", "StopReplica", "ControlledShutdown"}
	return slices.Concat(
		emit.On([]string{"Fetch", "ListOffsets", "OffsetForLeaderEpoch", "ShareFetch", "AlterPartition"},
			"FENCED_LEADER_EPOCH", "UNKNOWN_LEADER_EPOCH"),
		emit.On([]string{"StopReplica"}, "FENCED_LEADER_EPOCH"),
		emit.On(zooKeeperOnly, "STALE_CONTROLLER_EPOCH", "STALE_BROKER_EPOCH"),
		emit.On([]string{"BrokerHeartbeat", "AlterPartition", "AllocateProducerIds"}, "STALE_BROKER_EPOCH"),
	)
}
