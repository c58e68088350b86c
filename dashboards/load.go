package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func load(s scope, b boards) {
	overloaded, idle := s.rule("KafkaBrokerOverloaded"), s.gauge("kafka_broker_request_handler_idle_ratio")
	read := s.brokerMetricsRead().given(idle)
	count := tile{
		title: "Brokers overloaded", help: "Brokers whose handlers are hardly ever idle, or whose produce, commit or heartbeat requests are slow.",
		unit: units.Short, value: overloaded.count(read, broker), seen: read,
	}
	b.overview.add(wrong, count.leadingTo(brokersUID))
	b.brokers.add(wrong, count)
	b.brokers.add(where, graph{
		title: "Request handlers busy", help: "Near 100%, requests queue. One broker far above the rest has a slow disk, or leads too much.",
		unit: units.PercentUnit, limit: overloaded.Threshold, plots: []plot{{"broker {{broker}}", idle.apply("1 - %s")}},
	}, graph{
		title: "Slowest 1% of requests", help: "Produce and OffsetCommit include the wait for followers. Fetch is left out, as it waits for data.",
		unit: units.Seconds, plots: []plot{{"broker {{broker}} {{request}}", s.gauge("kafka_broker_request_p99_seconds").top()}},
	})
	b.brokers.add(why, graph{
		title: "Bytes in and out", help: "What clients write and read, without replication. One broker far above the rest leads the busy partitions.",
		unit: units.BytesPerSecondIEC, plots: []plot{{"broker {{broker}} {{direction}}", s.rate("kafka_broker_network_bytes_total")}},
	}, graph{
		title: "Requests", help: "Many requests for few bytes come from a client that does not batch, or that commits every record.",
		unit: units.RequestsPerSecond, plots: []plot{{"broker {{broker}} {{request}}", s.rate("kafka_broker_requests_total").top()}},
	})
}
