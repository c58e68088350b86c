package collectors

import (
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Catalogue lists every metric that is read from a snapshot, most useful first: past the series limit,
// families are dropped from the end.
func Catalogue() []metric.Family {
	families := slices.Concat(
		healthMetrics(), fetchSessionMetrics(), heartbeatMetrics(), controllerMetrics(),
		epochMetrics(), groupMetrics(), lagMetrics(), topicMetrics(),
	)
	slices.SortStableFunc(families, func(a, b metric.Family) int {
		return int(metric.Bool(a.PerPartition) - metric.Bool(b.PerPartition))
	})
	return families
}

type emitFunc = func(*snapshot.Cluster, *metric.Emitter)

// What a metric can need, as the reference page words it.
const (
	needsBrokerMetrics   = "`--broker.metrics`"
	needsConsumerMetrics = "`--consumer.metrics`"
	needsDescribeConfigs = "DescribeConfigs on the cluster"
	needsDescribeCluster = "Describe on the cluster"
)

func labels(names ...string) []string { return names }

func itoa(n int32) string { return strconv.Itoa(int(n)) }

func eachBroker(emit func(e *metric.Emitter, b *snapshot.Broker, id string)) emitFunc {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Brokers {
			emit(e, &c.Brokers[i], itoa(c.Brokers[i].ID))
		}
	}
}

// eachBrokerWithMBeans leaves out controllers, which have neither a session cache nor groups.
func eachBrokerWithMBeans(emit func(e *metric.Emitter, b *snapshot.Broker, id string)) emitFunc {
	return eachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
		if b.MBeans != nil && !b.ControllerOnly {
			emit(e, b, id)
		}
	})
}

func eachTopic(emit func(*metric.Emitter, *snapshot.Topic)) emitFunc {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Topics {
			emit(e, &c.Topics[i])
		}
	}
}

// eachPartition emits the value of every partition, unless it is snapshot.None.
func eachPartition(value func(*snapshot.Partition) int64) emitFunc {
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

func eachGroup(emit func(*metric.Emitter, *snapshot.Group)) emitFunc {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		for i := range c.Groups {
			emit(e, &c.Groups[i])
		}
	}
}

func eachGroupTopic(emit func(e *metric.Emitter, group string, t *snapshot.GroupTopic)) emitFunc {
	return eachGroup(func(e *metric.Emitter, g *snapshot.Group) {
		for i := range g.Topics {
			emit(e, g.ID, &g.Topics[i])
		}
	})
}
