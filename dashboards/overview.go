package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func overview() board {
	s := newScope(brokerFilter(), groupFilter(), topicFilter())
	return board{
		uid: overviewUID, title: "Overview", scope: s,
		help: "Start here: is anything wrong with Kafka, and which dashboard explains it. Grey means unknown, never healthy.",
		rows: []row{
			{"Is anything wrong?", []line{
				clusterTiles(s),
				{
					sessionErrorsTile(s).leadingTo(sessionsUID), stalledGroupsTile(s).leadingTo(groupsUID), lagTile(s).leadingTo(groupsUID),
					unknownMembersTile(s).leadingTo(groupsUID), staleEpochsTile(s).leadingTo(epochsUID), truncationsTile(s).leadingTo(epochsUID),
				},
			}},
			{"Where?", []line{
				{sessionErrorsGraph(s), lagGraph(s)},
				{
					partitionsGraph(s, "Offline partitions by topic", "kafka_topic_offline_partitions",
						"Partitions without a leader. Anything above 0 can be neither read nor written."),
					partitionsGraph(s, "Under-replicated partitions by topic", "kafka_topic_under_replicated_partitions",
						"Partitions with a replica out of sync. Normal during a restart; bad when it outlasts one."),
				},
			}},
			{"Since when?", []line{{
				alertsTimeline(),
				timeline{
					title: "Brokers", help: "Whether each broker answered epochwatch. Red for longer than a restart takes is bad.",
					plot: plot{"broker {{broker}}", s.gauge("kafka_broker_up")}, states: upOrDown(),
				},
			}}},
			{"Why?", []line{{uptimeGraph(s), leaderChangesGraph(s), rebalancesGraph(s)}}},
			{"Can epochwatch see?", monitoringLines(s)},
		},
	}
}

func (t tile) leadingTo(uid string) tile {
	t.details = uid
	return t
}

func clusterTiles(s scope) line {
	polled := s.gauge("kafka_up")
	return line{
		tile{
			title: "Kafka", help: "Whether any broker answered the last poll. Unknown means that epochwatch itself is not being scraped.",
			value: polled.apply("1 - %s"), seen: polled, critical: 1, states: []state{{"reachable", green}, {"unreachable", red}},
		},
		tile{
			title: "Brokers down", help: "Brokers that did not answer the last poll. One at a time is normal during a rolling restart.",
			unit: units.Short, value: s.gauge("kafka_broker_up").apply("1 - %s").sum(), seen: s.reachable(), warn: 1, critical: 2,
		},
		controllerTile(s).leadingTo(epochsUID),
		tile{
			title: "Offline partitions", help: "Partitions without a leader. Any is an outage for their producers and consumers.",
			unit: units.Short, value: s.gauge("kafka_topic_offline_partitions").sum(), seen: s.reachable(), critical: 1,
		},
		tile{
			title: "Under-replicated", help: "Partitions with a replica out of sync. Bad when it outlasts a restart.",
			unit: units.Short, value: s.gauge("kafka_topic_under_replicated_partitions").sum(), seen: s.reachable(), warn: 1,
		},
		tile{
			title: "Collectors failing", help: "Parts of the last poll that could not read everything. Their tiles turn grey; epochwatch's log and status page give the cause.",
			unit: units.Short, value: s.gauge("epochwatch_collector_success").apply("1 - %s").sum(), seen: polled, warn: 1,
		},
	}
}

func partitionsGraph(s scope, title, name, help string) graph {
	partitions := s.gauge(name)
	return graph{
		title: title, help: help, unit: units.Short, links: focus(epochsUID, topicFilter()),
		plots: []plot{{"{{topic}}", partitions.offenders().orNone(topic, partitions)}},
	}
}

// alertsTimeline reads Prometheus's own ALERTS. The watchdog always fires, so it shows that the rules are loaded.
func alertsTimeline() timeline {
	const (
		firing   = `ALERTS{` + clusterMatchers + `, alertstate="firing", alertname=~"Kafka.+|EpochwatchDown"}`
		watchdog = `ALERTS{alertstate="firing", alertname="EpochwatchWatchdog"}`
	)
	alerts := query{expr: firing, needs: "epochwatch's rule file loaded in this Prometheus"}.max("alertname")
	return timeline{
		title: "Alerts", help: "epochwatch's alerts that fired in Prometheus. The one that began first is the likeliest cause.",
		plot:   plot{"{{alertname}}", alerts.with(`%s or on () label_replace(0 * max(%s), "alertname", "none", "", "")`, query{expr: watchdog})},
		states: []state{{"none firing", green}, {"firing", red}},
	}
}

func uptimeGraph(s scope) graph {
	return graph{
		title: "Broker uptime", unit: units.Seconds,
		help:  "A drop to 0 is a restart. A burst of session, group or epoch errors at that moment is expected; one that goes on is not.",
		plots: []plot{{"broker {{broker}}", s.gauge("kafka_broker_start_time_seconds").apply("time() - %s")}},
	}
}

func monitoringLines(s scope) []line {
	readOrFailing := []state{{"failing", red}, {"read", green}}
	return []line{{
		timeline{
			title: "Collectors", help: "Whether each part of the poll read everything. While one is red, what it feeds is partial or absent.",
			plot: plot{"{{collector}}", s.gauge("epochwatch_collector_success")}, states: readOrFailing,
		},
		timeline{
			title: "Broker metrics", help: "Whether each node's MBeans were read. While one is red, its session, heartbeat and epoch errors are unknown.",
			plot: plot{"broker {{broker}}", s.gauge("kafka_broker_metrics_up")}, states: readOrFailing,
		},
	}, {
		graph{
			title: "Age of the data", unit: units.Seconds,
			help:  "Time since the newest poll. It should stay under the poll interval plus the scrape interval; a steady climb means that polls have stopped.",
			plots: []plot{{"{{job}}", s.gauge("epochwatch_last_poll_timestamp_seconds").apply("time() - %s")}},
		},
		graph{
			title: "Time per collector", unit: units.Seconds,
			help:  "Time that each part of the poll took. Near --poll.timeout, a broker is slow or silent.",
			plots: []plot{{"{{collector}}", s.gauge("epochwatch_collector_duration_seconds")}},
		},
		graph{
			title: "Dropped by a limit", unit: units.Short,
			help:  "Groups, series or log lines left out of a poll. Above 0 the other panels are incomplete: raise the limit or narrow the filters.",
			plots: []plot{{"{{limit}}", s.gauge("epochwatch_limit_dropped").offenders().orNone("limit", s.reachable())}},
		},
	}}
}
