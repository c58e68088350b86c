package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

const (
	staleEpochs = "kafka_broker_leader_epoch_mismatches"
	epochErrors = "kafka_epoch_errors_total"
	truncations = "kafka_topic_truncations_total"
	recreations = "kafka_topic_recreations_total"
)

func epochs() board {
	s := newScope(brokerFilter(), groupFilter(), topicFilter())
	errors := s.rate(epochErrors)
	return board{
		uid: epochsUID, title: "Epochs", scope: s,
		help: "Leader and controller epochs: stale brokers, fenced requests, truncated logs, recreated topics and elections.",
		rows: []row{
			{"Is anything wrong?", []line{epochTiles(s)}},
			{"Where?", []line{{
				graph{
					title: "Stale leader epochs by broker", unit: units.Short,
					help:  "Partitions on which the broker's view trails the cluster's. A broker that stays above 0 is not receiving metadata, and sends clients to old leaders.",
					plots: []plot{{"broker {{broker}}", s.gauge(staleEpochs)}},
				},
				graph{
					title: "Epoch errors by request", unit: units.CountsPerSecond,
					help:  "FENCED_LEADER_EPOCH is a client or follower that is behind; UNKNOWN_LEADER_EPOCH is a broker that is. A burst at an election is normal; a plateau is not.",
					plots: []plot{{"{{error}} {{request}} {{broker}}", errors.offenders().orNone("error", errors.given(s.brokerMetricsRead()))}},
				},
			}, lossLists(s)}},
			{"Since when?", []line{{
				leaderChangesGraph(s),
				graph{
					title: "Truncations and recreations", unit: perMinute, links: focus(epochsUID, topicFilter()),
					help: "When a log was cut, or a topic came back under a new id. Both are bad for the groups that were reading it.",
					plots: []plot{
						{"truncated: {{topic}}", s.perMinute(truncations).offenders().orNone(topic, topicsWatched(s, truncations))},
						{"recreated: {{topic}}", s.perMinute(recreations).offenders().orNone(topic, topicsWatched(s, recreations))},
					},
				},
				timeline{
					title: "Active controller", help: "The node id of the controller. A change is normal when that node restarts; many changes, or a gap, are not.",
					plot: plot{"controller", s.gauge("kafka_controller_id")},
				},
			}}},
			{"Why?", controllerLines(s)},
		},
	}
}

func epochTiles(s scope) line {
	return line{
		staleEpochsTile(s),
		tile{
			title: "Epoch errors", help: "Requests refused for their epoch on the worst broker. Bad when it outlasts an election.",
			unit: units.CountsPerSecond, value: s.rate(epochErrors).sum(broker).max(), seen: s.brokerMetricsRead(), warn: 1,
		},
		truncationsTile(s),
		tile{
			title: "Topics recreated", help: "Topics that came back under a new id during the time range. Their consumers' offsets and epochs no longer apply.",
			unit: units.Short, value: s.events(recreations).sum(), seen: s.collected("epochs"), warn: 1,
		},
		controllerTile(s),
		tile{
			title: "Controller changes", help: "Elections seen during the time range. One for each controller restart is normal; three in ten minutes is flapping.",
			unit: units.Short, value: s.events("kafka_controller_changes_total"), seen: s.collected("controller"), warn: 3,
		},
	}
}

func staleEpochsTile(s scope) tile {
	return tile{
		title: "Stale leader epochs", help: "Partitions on which the worst broker has trailed the cluster for more than one poll. It should be 0.",
		unit: units.Short, value: s.gauge(staleEpochs).max(), seen: s.collected("epochs"), critical: 1,
	}
}

func truncationsTile(s scope) tile {
	return tile{
		title: "Logs truncated", help: "Times that a log lost records that consumers could already read, during the time range. Any is data loss.",
		unit: units.Short, value: s.events(truncations).sum(), seen: s.collected("epochs"), critical: 1,
	}
}

func controllerTile(s scope) tile {
	return tile{
		title: "Controller", help: "Whether the cluster has an active controller. Without one, no partition can get a new leader.",
		value: s.gauge("kafka_controller_elected").apply("1 - %s"), seen: s.reachable(), critical: 1,
		states: []state{{"elected", green}, {"missing", red}},
	}
}

// topicsWatched has the clusters in which an event that the counter counts would have been seen.
func topicsWatched(s scope, counter string) query {
	return s.rate(counter).given(s.collected("epochs"))
}

// lossLists show series that exist only for an hour after a loss, so they look over the whole time range.
func lossLists(s scope) line {
	watched := topicsWatched(s, truncations)
	return line{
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

func controllerLines(s scope) []line {
	epoch := s.gauge("kafka_controller_epoch")
	return []line{{
		graph{
			title: "Controller epoch", unit: units.Number,
			help:  "The value means nothing; the slope does. A staircase is repeated elections, failed ones included.",
			plots: []plot{{"epoch", epoch}},
		},
		graph{
			title: "Controller epochs behind", unit: units.Short,
			help:  "Epochs by which each node trails the quorum. A node that stays above 0 has lost touch with the controller.",
			plots: []plot{{"node {{broker}}", epoch.with("clamp_min(%s - on ("+clusterLabels+") group_right () %s, 0)", s.gauge("kafka_broker_controller_epoch")).needing("--broker.metrics, KRaft")}},
		},
		graph{
			title: "Quorum voter lag", unit: units.Short,
			help:  "Metadata offsets by which each voter trails the leader. A climb is a voter that is down or cut off; a majority of them means no controller.",
			plots: []plot{{"node {{broker}}", s.gauge("kafka_quorum_voter_lag_offsets")}},
		},
	}, {
		graph{
			title: "Unclean elections", unit: perMinute,
			help:  "A replica that was out of sync became leader. Any is bad, and is the usual cause of a truncated log.",
			plots: []plot{{"unclean elections", s.perMinute("kafka_unclean_elections_total")}},
		},
		uptimeGraph(s),
	}}
}
