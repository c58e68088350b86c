// Package emit holds what the subjects declare their metrics with.
package emit

import (
	"strconv"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Func emits one family's samples.
type Func = func(*snapshot.Cluster, *metric.Emitter)

// What a metric can need, as the reference page words it.
const (
	NeedsBrokerMetrics   = "`--broker.metrics`"
	NeedsConsumerMetrics = "`--consumer.metrics`"
	NeedsDescribeConfigs = "DescribeConfigs on the cluster"
	NeedsDescribeCluster = "Describe on the cluster"
)

// ID spells a node id or a partition number as a label.
func ID(n int32) string { return strconv.Itoa(int(n)) }

// EachBroker visits every node, with its id as a label.
func EachBroker(emit func(e *metric.Emitter, b *snapshot.Broker, id string)) Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Brokers {
			emit(e, &c.Brokers[i], ID(c.Brokers[i].ID))
		}
	}
}

// EachMeteredBroker leaves out controllers, which have neither a session cache nor groups.
func EachMeteredBroker(emit func(e *metric.Emitter, b *snapshot.Broker, id string)) Func {
	return EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
		if b.MBeans != nil && !b.ControllerOnly {
			emit(e, b, id)
		}
	})
}

// EachTopic visits every topic.
func EachTopic(emit func(*metric.Emitter, *snapshot.Topic)) Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Topics {
			emit(e, &c.Topics[i])
		}
	}
}

// EachPartition emits the value of every partition, unless it is snapshot.None.
func EachPartition(value func(*snapshot.Partition) int64) Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		var values []opt.Value[int64]
		for i := range c.Topics {
			t := &c.Topics[i]
			values = values[:0]
			for p := range t.Partitions {
				v := value(&t.Partitions[p])
				values = append(values, opt.Value[int64]{V: v, Known: v != snapshot.None})
			}
			e.AddPartitions(values, t.Name)
		}
	}
}

// EachGroup visits every group.
func EachGroup(emit func(*metric.Emitter, *snapshot.Group)) Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Groups {
			emit(e, &c.Groups[i])
		}
	}
}

// EachGroupTopic visits every topic on which a group has commits.
func EachGroupTopic(emit func(e *metric.Emitter, group string, t *snapshot.GroupTopic)) Func {
	return EachGroup(func(e *metric.Emitter, g *snapshot.Group) {
		for i := range g.Topics {
			emit(e, g.ID, &g.Topics[i])
		}
	})
}
