package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

const (
	truncations = "kafka_topic_truncations_total"
	recreations = "kafka_topic_recreations_total"
)

func epochs(s scope, b boards) {
	read, errors := s.collected("epochs"), s.rate("kafka_epoch_errors_total")
	mismatch, refusals := s.rule("KafkaLeaderEpochMismatch"), s.rule("KafkaEpochErrorsSustained")
	stale := tile{
		title: "Stale leader epochs", help: "Partitions on which the worst broker has trailed the cluster for more than one poll. It should be 0.",
		unit: units.Short, value: mismatch.most(mismatch.value()), seen: read,
	}
	truncated := tile{
		title: "Logs truncated", help: "Topics that lost records that consumers could already read. An unclean election without a measured loss counts as one.",
		unit: units.Short, value: s.rule("KafkaLogTruncated").count(read, topic), seen: read,
	}
	b.overview.add(wrong, stale.leadingTo(epochsUID), truncated.leadingTo(epochsUID))
	b.overview.add(why, leaderChangesGraph(s))

	b.epochs.add(wrong, stale, tile{
		title: "Epoch errors", help: "The highest rate of one epoch error, on one request and broker. Bad when it outlasts an election.",
		unit: units.CountsPerSecond, value: refusals.worst(refusals.value()), seen: s.brokerMetricsRead(),
	}, truncated, tile{
		title: "Losses suspected", help: "Signs of lost records that may be harmless, such as a commit beyond the end of its leader epoch.",
		unit: units.Short, value: s.rule("KafkaLogTruncationSuspected").count(read, topic), seen: read,
	}, tile{
		title: "Topics recreated", help: "Topics that came back under a new id. Their consumers' offsets and epochs no longer apply.",
		unit: units.Short, value: s.rule("KafkaTopicRecreated").count(s.gauge("kafka_brokers"), topic), seen: read,
	})
	b.epochs.add(where,
		graph{
			title: "Stale leader epochs by broker", unit: units.Short,
			help:  "Partitions on which the broker's view trails the cluster's. A broker that stays above 0 is not receiving metadata, and sends clients to old leaders.",
			plots: []plot{{"broker {{broker}}", s.gauge("kafka_broker_leader_epoch_mismatches")}},
		},
		graph{
			title: "Epoch errors by request", unit: units.CountsPerSecond,
			help:  "FENCED_LEADER_EPOCH is a client or follower that is behind; UNKNOWN_LEADER_EPOCH is a broker that is. A burst at an election is normal; a plateau is not.",
			plots: []plot{{"{{error}} {{request}} {{broker}}", errors.offenders().orNone("error", errors.given(s.brokerMetricsRead()))}},
		},
	)
	b.epochs.add(where, lossLists(s)...)
	b.epochs.add(since, leaderChangesGraph(s), graph{
		title: "Truncations and recreations", unit: perMinute, links: focus(epochsUID, topicFilter()),
		help: "When a log was cut, or a topic came back under a new id. Both are bad for the groups that were reading it.",
		plots: []plot{
			{"truncated: {{topic}}", s.perMinute(truncations).offenders().orNone(topic, topicsWatched(s, truncations))},
			{"recreated: {{topic}}", s.perMinute(recreations).offenders().orNone(topic, topicsWatched(s, recreations))},
		},
	})
	b.epochs.add(why, uptimeGraph(s))
}

// topicsWatched has the clusters in which an event that the counter counts would have been seen.
func topicsWatched(s scope, counter string) query {
	return s.rate(counter).given(s.collected("epochs"))
}

// lossLists show series that exist only for an hour after a loss, so they look over the whole time range.
func lossLists(s scope) []panel {
	watched := topicsWatched(s, truncations)
	return []panel{
		list{
			title: "Offsets lost to truncation", help: "The least that each topic lost, during the time range or the hour before it. Any row but none is data loss.",
			unit: units.Short, valueTitle: "offsets lost",
			query: s.peak("kafka_topic_truncated_offsets").apply(topK).orNone(topic, watched),
		},
		list{
			title: "Groups that read lost records", help: "These groups processed records that no longer exist, and may skip the ones written in their place.",
			unit: units.Short, valueTitle: "offsets read and lost",
			query: s.peak("kafka_consumergroup_truncated_offsets").apply(topK).orNone(group, watched.given(s.collected("lag"))),
		},
	}
}

func leaderChangesGraph(s scope) graph {
	const changes = "kafka_topic_leader_epoch_changes_total"
	return graph{
		title: "Leader epoch changes", unit: perMinute, links: focus(epochsUID, topicFilter()),
		help:  "Steps in the leader epochs of each topic. A restart or reassignment makes a burst; a steady rate is a flapping broker.",
		plots: []plot{{"{{topic}}", s.perMinute(changes).offenders().orNone(topic, topicsWatched(s, changes))}},
	}
}
