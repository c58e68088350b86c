package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func transactions(s scope, b boards) {
	read := s.collected("transactions")
	b.groups.add(wrong, tile{
		title: "Blocked by a transaction", help: "Topics on which a group waits behind a transaction that has been open for too long.",
		unit: units.Short, value: s.rule("KafkaTransactionBlocksConsumers").count(read, topic), seen: read,
	})
	b.groups.add(where, graph{
		title: "Oldest open transaction", unit: units.Seconds,
		help:  "A read_committed consumer cannot pass an open transaction. A line that keeps climbing is a producer that neither commits nor aborts.",
		plots: []plot{{"{{topic}}", s.gauge("kafka_topic_oldest_open_transaction_seconds").offenders().orNone(topic, read)}},
	})
}
