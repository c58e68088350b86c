package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func replicas(s scope, b boards) {
	const underMin = "kafka_topic_under_min_isr_partitions"
	// On Redpanda, and without the topics' settings, the metadata is read and these counts are not.
	read := func(name string) query { return s.gauge(name).aggregate("count").apply("%s > 0") }
	count := func(title, help, rule, name string) tile {
		return tile{title: title, help: help, unit: units.Short, value: s.rule(rule).total(s.gauge("kafka_brokers")), seen: read(name)}
	}
	offline := count("Offline partitions", "Partitions without a leader. Any is an outage for their producers and consumers.",
		"KafkaPartitionsOffline", "kafka_topic_offline_partitions")
	refusing := count("Under min ISR", "Partitions that refuse acks=all writes, as too few replicas are in sync.", "KafkaUnderMinISR", underMin)
	short := count("Under-replicated", "Partitions with a replica out of sync. Bad when it outlasts a restart.",
		"KafkaUnderReplicated", "kafka_topic_under_replicated_partitions")
	b.overview.add(wrong, offline.leadingTo(brokersUID), refusing.leadingTo(brokersUID), short.leadingTo(brokersUID))
	b.brokers.add(wrong, offline, refusing, short, count("Too few replicas", "Partitions whose replication factor is below min.insync.replicas.", "KafkaTooFewReplicas", underMin))

	graphs := []panel{
		partitionsGraph(s, "Offline partitions by topic", "kafka_topic_offline_partitions",
			"Partitions without a leader. Anything above 0 can be neither read nor written."),
		partitionsGraph(s, "Under-replicated partitions by topic", "kafka_topic_under_replicated_partitions",
			"Partitions with a replica out of sync. Normal during a restart; bad when it outlasts one."),
	}
	b.overview.add(where, graphs...)
	b.brokers.add(where, append(graphs, partitionsGraph(s, "Partitions under min ISR by topic", underMin, "Above 0, producers with acks=all get NOT_ENOUGH_REPLICAS."))...)
	b.brokers.add(why, partitionsGraph(s, "Partitions being reassigned", "kafka_topic_reassigning_partitions",
		"A reassignment copies replicas, which fills disks and adds load. It is no fault in itself."))
}

func partitionsGraph(s scope, title, name, help string) graph {
	partitions := s.gauge(name)
	return graph{
		title: title, help: help, unit: units.Short, links: focus(epochsUID, topicFilter()),
		plots: []plot{{"{{topic}}", partitions.offenders().orNone(topic, partitions)}},
	}
}
