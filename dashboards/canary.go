package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func canary(s scope, b boards) {
	up := s.gauge("kafka_canary_up")
	b.brokers.add(wrong, tile{
		title: "Canary failing", help: "Brokers through which a record cannot be written and read back. Unknown while the canary is off.",
		unit: units.Short, value: s.rule("KafkaCanaryFailing").count(up.max(), broker), seen: s.collected("canary"),
	})
	b.brokers.add("Does a record get through?", timeline{
		title: "Canary", help: "Whether each poll's record came back. A gap is a broker that led none of the canary's partitions.",
		plot: plot{"broker {{broker}}", up}, states: []state{{"failing", red}, {"ok", green}},
	}, graph{
		title: "Canary failures", help: "By the step that failed. One at an election is normal.",
		unit: units.Short, plots: []plot{{"broker {{broker}} {{result}}", s.perMinute("kafka_canary_probes_total", `result!="ok"`)}},
	}, graph{
		title: "Canary latency", help: "The 90th percentile of each stage. Produce includes the wait for followers.",
		unit: units.Seconds, plots: []plot{{"broker {{broker}} {{stage}}", s.rate("kafka_canary_latency_seconds_bucket").apply("histogram_quantile(0.9, %s)")}},
	})
}
