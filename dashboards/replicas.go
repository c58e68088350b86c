package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func replicas(s scope, b boards) {
	read := s.gauge("kafka_brokers")
	b.overview.add(wrong,
		tile{
			title: "Offline partitions", help: "Partitions without a leader. Any is an outage for their producers and consumers.",
			unit: units.Short, value: s.rule("KafkaPartitionsOffline").total(read), seen: s.reachable(),
		},
		tile{
			title: "Under-replicated", help: "Partitions with a replica out of sync. Bad when it outlasts a restart.",
			unit: units.Short, value: s.rule("KafkaUnderReplicated").total(read), seen: s.reachable(),
		},
	)
	b.overview.add(where,
		partitionsGraph(s, "Offline partitions by topic", "kafka_topic_offline_partitions",
			"Partitions without a leader. Anything above 0 can be neither read nor written."),
		partitionsGraph(s, "Under-replicated partitions by topic", "kafka_topic_under_replicated_partitions",
			"Partitions with a replica out of sync. Normal during a restart; bad when it outlasts one."),
	)
}

func partitionsGraph(s scope, title, name, help string) graph {
	partitions := s.gauge(name)
	return graph{
		title: title, help: help, unit: units.Short, links: focus(epochsUID, topicFilter()),
		plots: []plot{{"{{topic}}", partitions.offenders().orNone(topic, partitions)}},
	}
}
