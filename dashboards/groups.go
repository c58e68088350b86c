package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	groupErrors   = "kafka_broker_group_errors_total"
	departures    = "kafka_consumergroup_member_departures_total"
	rebalances    = "kafka_consumergroup_rebalances_total"
	lagSeconds    = "kafka_consumergroup_max_lag_seconds"
	stalled       = "kafka_consumergroup_stalled_partitions"
	unreadDeleted = "kafka_consumergroup_unread_deleted_offsets"
	groupAndTopic = "{{consumergroup}} on {{topic}}"
	// highLag is KafkaConsumerLagHigh's default threshold, in seconds.
	highLag = 300
)

func consumerGroups() board {
	s := newScope(brokerFilter(), groupFilter(), topicFilter())
	// From best to worst: the top N keeps the highest.
	statuses := []state{
		{string(snapshot.OK), green}, {string(snapshot.Stopped), blue}, {string(snapshot.FallingBehind), orange},
		{string(snapshot.Rewound), purple}, {string(snapshot.Stalled), red},
	}
	return board{
		uid: groupsUID, title: "Consumer groups", scope: s,
		help: "Stalls, lag, rebalances and session timeouts: which group, since when, and what its coordinator saw.",
		rows: []row{
			{"Is anything wrong?", []line{groupTiles(s)}},
			{"Where?", []line{{
				lagGraph(s),
				groupGraph("Lag in offsets", units.Short, "Offsets not yet committed. A large flat lag may be normal for a busy group; a steady climb is not.",
					plot{groupAndTopic, s.gauge("kafka_consumergroup_lag_sum").top().orNone(group, s.collected("lag"))}),
			}, {
				groupGraph("Stalled partitions", units.Short, "Partitions whose commit stands still behind readable records. One of many suggests a poison record; all of them, a stuck application.",
					plot{groupAndTopic, s.gauge(stalled).offenders().orNone(group, s.collected("lag"))}),
				groupGraph("Deleted before being read", units.Short, "Offsets that retention removed ahead of the group. Anything above 0 is data that it will never see.",
					plot{groupAndTopic, s.gauge(unreadDeleted).offenders().orNone(group, s.collected("lag"))}),
			}}},
			{"Since when?", []line{{
				timeline{
					title: "Group status", help: "The worst groups of the time range. Stalled is bad. Stopped has no members, which is normal for a batch job. Rewound has moved its commit back.",
					plot:   plot{"{{consumergroup}}", s.states("kafka_consumergroup_status", "status", statuses, group).top()},
					states: statuses, links: focus(groupsUID, groupFilter()),
				},
				rebalancesGraph(s),
			}}},
			{"Why? The members", memberLines(s)},
			{"Why? The coordinators", []line{coordinatorGraphs(s)}},
			{"Why? The Java consumers", []line{clientGraphs(s)}},
		},
	}
}

func groupTiles(s scope) line {
	lagRead, groupsRead := s.collected("lag"), s.collected("groups")
	return line{
		stalledGroupsTile(s),
		lagTile(s),
		tile{
			title: "Groups behind retention", help: "Groups whose next record has already been deleted. They have lost data.",
			unit: units.Short, value: s.gauge(unreadDeleted).max(group).apply("%s > bool 0").sum().orZero(lagRead), seen: lagRead, warn: 1,
		},
		tile{
			title: "Rebalances", help: "The rate of the group that rebalances most. A few during a deploy are normal; 1 a minute for ten minutes is a storm.",
			unit: perMinute, value: s.perMinute(rebalances).max().orZero(groupsRead), seen: groupsRead, warn: 1,
		},
		tile{
			title: "Session timeouts", help: "Members expelled for silence during the time range, as the brokers' logs prove. Without logs, go by the tile beside this one.",
			unit: units.Short, value: s.events(departures, `reason="`+string(snapshot.SessionTimeout)+`"`).sum(), seen: groupsRead, warn: 1,
		},
		unknownMembersTile(s),
	}
}

func stalledGroupsTile(s scope) tile {
	read := s.collected("lag")
	return tile{
		title: "Stalled groups", help: "Groups with a partition whose commit stands still behind readable records. Any is lost progress.",
		unit: units.Short, value: s.gauge(stalled).max(group).apply("%s > bool 0").sum().orZero(read), seen: read, critical: 1,
	}
}

func lagTile(s scope) tile {
	return tile{
		title: "Worst lag", help: "Age of the oldest record that a group has not read. Orange from five minutes.",
		unit: units.Seconds, value: s.gauge(lagSeconds).max(), seen: s.collected("lag"), warn: highLag,
	}
}

func unknownMembersTile(s scope) tile {
	return tile{
		title: "Expelled members", unit: perMinute,
		help:  "Heartbeats answered with UNKNOWN_MEMBER_ID on the worst broker. When it lasts, suspect session timeouts.",
		value: s.perMinute(groupErrors, `request=~".*Heartbeat"`, `error="UNKNOWN_MEMBER_ID"`).sum(broker).max(), seen: s.brokerMetricsRead(), warn: 1,
	}
}

func groupGraph(title, unit, help string, p plot) graph {
	return graph{title: title, help: help, unit: unit, plots: []plot{p}, links: focus(groupsUID, groupFilter())}
}

func lagGraph(s scope) graph {
	return groupGraph("Lag in time", units.Seconds, "Age of the oldest unread record. Climbing by a second every second means that nothing is being read.",
		plot{groupAndTopic, s.gauge(lagSeconds).top()})
}

func rebalancesGraph(s scope) graph {
	return groupGraph("Rebalances by group", perMinute, "A cluster of them is a deploy; a steady rate is a storm. For a classic group this is a lower bound unless the offsets topic is read.",
		plot{"{{consumergroup}}", s.perMinute(rebalances).offenders().orNone(group, s.collected("groups"))})
}

func memberLines(s scope) []line {
	read := s.collected("groups")
	members := s.gauge("kafka_consumergroup_members")
	return []line{{
		groupGraph("Members", units.Short, "A sawtooth is members being expelled and rejoining. A fall to 0 is an application that has stopped.",
			plot{"{{consumergroup}}", members.top().orNone(group, read)}),
		groupGraph("Departures by reason", perMinute,
			"session_timeout is a silent member: a pause, a crash or the network. poll_timeout is slow processing. left is a clean exit. Without --broker.log every reason is unknown.",
			plot{"{{consumergroup}} {{reason}}", s.perMinute(departures).offenders().orNone(group, read)}),
		groupGraph("Groups not stable", units.Short, "1 while a group is rebalancing or reconciling. A moment is normal; minutes mean that a member is holding the group up.",
			plot{"{{consumergroup}} {{state}}", s.gauge("kafka_consumergroup_state", `state!~"Stable|Empty|Dead"`).offenders().orNone(group, read)}),
	}, {
		list{
			title: "Groups and their coordinators", help: "The largest groups. If the troubled ones share a coordinator, suspect that broker rather than the applications.",
			unit: units.Short, valueTitle: "members",
			query: s.gauge("kafka_consumergroup_info").
				with("%s * on ("+clusterLabels+", "+group+") group_left () "+topK, members).orNone(group, read),
		},
		list{
			title: "Session timeout settings", help: "The shortest first. A timeout below the application's longest pause gets its members expelled.",
			unit: units.Seconds, valueTitle: "session timeout",
			query: s.gauge("kafka_consumergroup_session_timeout_seconds").apply(bottomK),
		},
	}}
}

func coordinatorGraphs(s scope) line {
	errors := s.rate(groupErrors)
	return line{
		graph{
			title: "Heartbeats", unit: units.RequestsPerSecond,
			help:  "Heartbeats answered by each coordinator. A fall without a deploy means that members went silent, or moved to another broker.",
			plots: []plot{{"broker {{broker}}", s.rate("kafka_broker_group_heartbeats_total").sum(broker)}},
		},
		graph{
			title: "Group errors", unit: units.CountsPerSecond,
			help:  "UNKNOWN_MEMBER_ID and FENCED_MEMBER_EPOCH are expelled members. REBALANCE_IN_PROGRESS is normal while it is brief. Lasting coordinator errors are the broker's fault.",
			plots: []plot{{"{{error}} {{request}} {{broker}}", errors.offenders().orNone("error", errors.given(s.brokerMetricsRead()))}},
		},
		graph{
			title: "Rebalances by coordinator", unit: perMinute,
			help:  "Rebalances that each broker completed, for all its groups. A steady rate on one broker narrows a storm down to the groups that it coordinates.",
			plots: []plot{{"broker {{broker}}", s.perMinute("kafka_broker_group_rebalances_total").sum(broker)}},
		},
	}
}

func clientGraphs(s scope) line {
	const legend = "{{client_id}} at {{target}}"
	return line{
		graph{
			title: "Time since the last heartbeat", unit: units.Seconds,
			help:  "It should stay under heartbeat.interval.ms. At session.timeout.ms the member is expelled.",
			plots: []plot{{legend, s.gauge("kafka_client_last_heartbeat_age_seconds").top()}},
		},
		graph{
			title: "Time since the last poll()", unit: units.Seconds,
			help:  "Time spent processing one batch. At max.poll.interval.ms the member leaves the group, however well it heartbeats.",
			plots: []plot{{legend, s.gauge("kafka_client_last_poll_age_seconds").top()}},
		},
	}
}
