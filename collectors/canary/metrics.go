package canary

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	const needs = "`--collector.canary`"
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_canary_up", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: needs,
			Help: "1 if the last poll wrote a record through the broker and read it back, 0 if that failed. Absent for a broker that was not tried.",
		},
		Emit: eachTried(func(e *metric.Emitter, y *snapshot.Canary, id string) {
			if passed, tried := y.Passed.Get(); tried {
				e.Add(metric.Bool(passed), id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_canary_probes_total", Kind: metric.Counter, Labels: []string{"broker", "result"}, Needs: needs,
			Help: "Probes by result: ok, produce_failed or consume_failed.",
		},
		Emit: eachTried(func(e *metric.Emitter, y *snapshot.Canary, id string) {
			e.Add(float64(y.OK), id, "ok")
			e.Add(float64(y.ProduceFailed), id, "produce_failed")
			e.Add(float64(y.ConsumeFailed), id, "consume_failed")
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_canary_latency_seconds", Kind: metric.Histogram, Labels: []string{"broker", "stage"}, Needs: needs,
			Help: "Time of each stage that succeeded: produce, until all in-sync replicas had the record, and consume, until it was read back.",
		},
		Emit: eachTried(func(e *metric.Emitter, y *snapshot.Canary, id string) {
			e.AddHistogram(&y.Produce, id, "produce")
			e.AddHistogram(&y.Consume, id, "consume")
		}),
	}}
}

func eachTried(visit func(e *metric.Emitter, y *snapshot.Canary, id string)) emit.Func {
	return emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
		if b.Canary != nil {
			visit(e, b.Canary, id)
		}
	})
}
