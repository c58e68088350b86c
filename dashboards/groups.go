package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func groups(s scope, b boards) {
	read, rebalances, timeouts := s.collected("groups"), s.rule("FrequentRebalances"), s.rule("KafkaConsumerSessionTimeouts")
	expelled := tile{
		title: "Expelled members", help: "Heartbeats answered with UNKNOWN_MEMBER_ID on the worst broker. When it lasts, suspect session timeouts.",
		unit: units.Short, value: timeouts.most(timeouts.query(timeouts.FallbackFormula)), seen: s.brokerMetricsRead(),
	}
	byGroup := groupGraph("Rebalances by group", perMinute,
		"A cluster of them is a deploy; a steady rate is a storm. For a classic group this is a lower bound unless the offsets topic is read.",
		plot{"{{consumergroup}}", s.perMinute("kafka_consumergroup_rebalances_total").offenders().orNone(group, read)})
	b.overview.add(wrong, expelled.leadingTo(groupsUID))
	b.overview.add(why, byGroup)

	b.groups.add(wrong, tile{
		title: "Rebalances", help: "The rate of the group that rebalances most. A few during a deploy are normal; a group that also loses ground is in a storm.",
		unit: perMinute, value: rebalances.worst(rebalances.value().max().orZero(read)), seen: read,
	}, tile{
		title: "Session timeouts", help: "Members that the worst group lost to silence, as the brokers' logs prove. Without logs, go by the tile beside this one.",
		unit: units.Short, value: timeouts.most(timeouts.value()), seen: read,
	}, expelled)
	b.groups.add(since, byGroup)
	b.groups.add(why+" The members", memberPanels(s)...)
	b.groups.add(why+" The coordinators", coordinatorGraphs(s)...)
	b.groups.add(why+" The Java consumers", clientGraphs(s)...)
}

func groupGraph(title, unit, help string, p plot) graph {
	return graph{title: title, help: help, unit: unit, plots: []plot{p}, links: focus(groupsUID, groupFilter())}
}

func memberPanels(s scope) []panel {
	read := s.collected("groups")
	members := s.gauge("kafka_consumergroup_members")
	return []panel{
		groupGraph("Members", units.Short, "A sawtooth is members being expelled and rejoining. A fall to 0 is an application that has stopped.",
			plot{"{{consumergroup}}", members.top().orNone(group, read)}),
		groupGraph("Departures by reason", perMinute,
			"session_timeout is a silent member: a pause, a crash or the network. poll_timeout is slow processing. left is a clean exit. Without --broker.log every reason is unknown.",
			plot{"{{consumergroup}} {{reason}}", s.perMinute("kafka_consumergroup_member_departures_total").offenders().orNone(group, read)}),
		groupGraph("Groups not stable", units.Short, "1 while a group is rebalancing or reconciling. A moment is normal; minutes mean that a member is holding the group up.",
			plot{"{{consumergroup}} {{state}}", s.gauge("kafka_consumergroup_state", `state!~"Stable|Empty|Dead"`).offenders().orNone(group, read)}),
		list{
			title: "Groups and their coordinators", help: "The largest groups. If the troubled ones share a coordinator, suspect that broker rather than the applications.",
			unit: units.Short, valueTitle: "members",
			query: s.gauge("kafka_consumergroup_info").
				with("%s * on ("+clusterLabels+", "+group+") group_left () "+topK, members).orNone(group, read),
		},
		list{
			title: "Session timeout settings", help: "The shortest first. A timeout below the application's longest pause gets its members expelled.",
			unit: units.Seconds, valueTitle: "session timeout", lowestFirst: true,
			query: s.gauge("kafka_consumergroup_session_timeout_seconds").apply(bottomK),
		},
	}
}

func coordinatorGraphs(s scope) []panel {
	errors := s.rate("kafka_broker_group_errors_total")
	return []panel{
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

func clientGraphs(s scope) []panel {
	const legend = "{{client_id}} at {{target}}"
	return []panel{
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
