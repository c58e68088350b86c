package replicas

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{Name: "kafka_brokers", Kind: metric.Gauge, Help: "Brokers in the cluster's metadata."},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			listed := 0
			for i := range c.Brokers {
				if c.Brokers[i].Listed {
					listed++
				}
			}
			if listed > 0 {
				e.Add(float64(listed))
			}
		},
	}, {
		Desc: metric.Desc{Name: "kafka_broker_info", Kind: metric.Gauge, Labels: []string{"id", "address"}, Help: "Always 1, for each broker in the cluster's metadata."},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if b.Listed {
				e.Add(1, id, b.Address)
			}
		}),
	}, {
		Desc: metric.Desc{Name: "kafka_topic_offline_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Help: "Partitions without a leader."},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { e.Add(float64(t.Offline()), t.Name) }),
	}, {
		Desc: metric.Desc{Name: "kafka_topic_under_replicated_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Help: "Partitions with a replica out of sync."},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { e.Add(float64(t.UnderReplicated()), t.Name) }),
	}, {
		Desc: metric.Desc{Name: "kafka_topic_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Help: "Partitions of the topic."},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { e.Add(float64(len(t.Partitions)), t.Name) }),
	},
		partitionGauge("kafka_topic_partition_current_offset", "The high watermark.",
			func(p *snapshot.Partition) int64 { return p.End }),
		partitionGauge("kafka_topic_partition_oldest_offset", "The log start offset.",
			func(p *snapshot.Partition) int64 { return p.Oldest }),
		partitionGauge("kafka_topic_partition_leader", "The leader's node id. Absent without a leader.",
			func(p *snapshot.Partition) int64 { return int64(p.Leader) }),
		partitionGauge("kafka_topic_partition_under_replicated_partition", "1 if a replica is out of sync.",
			func(p *snapshot.Partition) int64 { return int64(metric.Bool(p.UnderReplicated())) }),
		partitionGauge("kafka_topic_partition_in_sync_replica", "Replicas in sync.",
			func(p *snapshot.Partition) int64 { return int64(p.InSync) }),
		partitionGauge("kafka_topic_partition_replicas", "Replicas.",
			func(p *snapshot.Partition) int64 { return int64(p.Replicas) }),
		partitionGauge("kafka_topic_partition_leader_is_preferred", "1 if the first replica leads.",
			func(p *snapshot.Partition) int64 { return int64(metric.Bool(p.PreferredLeader)) }),
	}
}

func partitionGauge(name, help string, value func(*snapshot.Partition) int64) metric.Family {
	return metric.Family{
		Desc: metric.Desc{Name: name, Kind: metric.Gauge, Labels: []string{"topic", "partition"}, PerPartition: true, Help: help},
		Emit: emit.EachPartition(value),
	}
}
