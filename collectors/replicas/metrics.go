package replicas

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const needsSettings = "DescribeConfigs on topics"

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
		Emit: faults((*snapshot.Topic).Offline),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_under_replicated_partitions", Kind: metric.Gauge, Labels: []string{"topic"},
			Help: "Partitions with a replica out of sync. A replica that a reassignment is adding does not count.",
		},
		Emit: faults((*snapshot.Topic).UnderReplicated),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_under_min_isr_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Needs: needsSettings + ", or " + emit.NeedsBrokerMetrics,
			Help: "Partitions whose leader refuses acks=all writes, because replicas are out of sync and fewer than min.insync.replicas are left.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.UnderMinISR, t.Name) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_unplaced_under_min_isr_partitions", Kind: metric.Gauge, Needs: emit.NeedsBrokerMetrics,
			Help: "The same, for partitions that leaders count and do not name. Only while MBeans stand in for a topic's settings.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.UnplacedUnderMinISR) },
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_too_few_replicas_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Needs: needsSettings,
			Help: "Partitions whose replication factor is below min.insync.replicas. Only where above 0.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) {
			if n := t.BelowMinISR(); n > 0 {
				e.Add(float64(n), t.Name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_reassigning_partitions", Kind: metric.Gauge, Labels: []string{"topic"}, Needs: emit.NeedsDescribeCluster,
			Help: "Partitions whose replicas are being moved.",
		},
		Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.Reassigning, t.Name) }),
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
		syncGauge("kafka_topic_partition_under_replicated_partition", "1 if a replica is out of sync, even one that is being added.",
			func(p *snapshot.Partition) int64 { return int64(metric.Bool(p.InSync < p.Replicas)) }),
		syncGauge("kafka_topic_partition_in_sync_replica", "Replicas in sync.",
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

// faults withholds a 0 where the metadata would not show any.
func faults(count func(*snapshot.Topic) int) emit.Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Topics {
			if n := count(&c.Topics[i]); n > 0 || !c.HidesReplicas() {
				e.Add(float64(n), c.Topics[i].Name)
			}
		}
	}
}

// syncGauge is withheld where the metadata does not tell which replicas are in sync.
func syncGauge(name, help string, value func(*snapshot.Partition) int64) metric.Family {
	family := partitionGauge(name, help, value)
	all := family.Emit
	family.Emit = func(c *snapshot.Cluster, e *metric.Emitter) {
		if !c.HidesReplicas() {
			all(c, e)
		}
	}
	return family
}
