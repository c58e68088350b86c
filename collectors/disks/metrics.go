package disks

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	const volumes = emit.NeedsDescribeCluster + ", Kafka 3.3"
	return []metric.Family{
		dirGauge("kafka_broker_log_dir_online", emit.NeedsDescribeCluster, "1 if the log directory works, 0 if the broker has taken it offline.",
			func(d *snapshot.LogDir) opt.Value[float64] { return opt.Of(metric.Bool(d.Online)) }),
		dirGauge("kafka_broker_log_dir_free_bytes", volumes, "Bytes that the broker can still write on the directory's volume.",
			func(d *snapshot.LogDir) opt.Value[int64] { return d.Free }),
		dirGauge("kafka_broker_log_dir_total_bytes", volumes, "Size of the directory's volume. Directories may share one, so do not add them up.",
			func(d *snapshot.LogDir) opt.Value[int64] { return d.Total }),
		dirGauge("kafka_broker_log_dir_until_full_seconds", volumes, "Time until the volume is full, at the pace at which its peaks rise. +Inf while it is not filling.",
			func(d *snapshot.LogDir) opt.Value[float64] { return d.SecondsUntilFull }),
		{
			Desc: metric.Desc{
				Name: "kafka_topic_size_bytes", Kind: metric.Gauge, Labels: []string{"topic"}, Needs: emit.NeedsDescribeCluster,
				Help: "Bytes of all the topic's replicas on the brokers' disks, read every 20 polls. Absent if a replica could not be read.",
			},
			Emit: emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) { metric.AddKnown(e, t.Size, t.Name) }),
		},
	}
}

func dirGauge[T int64 | float64](name, needs, help string, value func(*snapshot.LogDir) opt.Value[T]) metric.Family {
	return metric.Family{
		Desc: metric.Desc{Name: name, Kind: metric.Gauge, Labels: []string{"broker", "dir"}, Needs: needs, Help: help},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			for i := range b.LogDirs {
				metric.AddKnown(e, value(&b.LogDirs[i]), id, b.LogDirs[i].Path)
			}
		}),
	}
}
