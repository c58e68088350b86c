package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func health(s scope, b boards) {
	polled, incomplete := s.gauge("kafka_up"), s.rule("KafkaMonitoringIncomplete")
	b.overview.add(wrong,
		tile{
			title: "Kafka", help: "Whether any broker answered the last poll. Unknown means that epochwatch itself is not being scraped.",
			value: s.rule("KafkaUnreachable").count(polled), seen: polled, states: []string{"reachable", "unreachable"},
		},
		tile{
			title: "Brokers down", help: "Brokers that did not answer the last poll. One at a time is normal during a rolling restart.",
			unit: units.Short, value: s.rule("KafkaBrokerDown").count(polled, broker), seen: s.reachable(),
		},
		tile{
			title: "Collectors failing", help: "Parts of the last poll that could not read everything. Their tiles turn grey; epochwatch's log and status page give the cause.",
			unit: units.Short, value: incomplete.wrongs(s.gauge("epochwatch_collector_success").apply("1 - %s").sum()), seen: polled,
		},
	)
	answering := timeline{
		title: "Brokers", help: "Whether each broker answered epochwatch. Red for longer than a restart takes is bad.",
		plot: plot{"broker {{broker}}", s.gauge("kafka_broker_up")}, states: upOrDown(),
	}
	b.overview.add(since, alertsTimeline(), answering)
	b.overview.add(why, uptimeGraph(s))
	b.brokers.add(since, answering)
	b.overview.add("Can epochwatch see?", monitoringPanels(s)...)
}

func unreadBrokersTile(s scope) tile {
	return tile{
		title: "Brokers unread", help: "Nodes whose MBeans could not be read. Their errors are missing from this dashboard.",
		unit: units.Short, value: s.rule("KafkaMonitoringIncomplete").wrongs(s.gauge("kafka_broker_metrics_up").apply("1 - %s").sum()), seen: s.reachable(),
	}
}

// alertsTimeline reads Prometheus's own ALERTS. The watchdog always fires, so it shows that the rules are loaded.
func alertsTimeline() timeline {
	const (
		firing   = `ALERTS{` + clusterMatchers + `, alertstate="firing", alertname=~"Kafka.+|Epochwatch.+", alertname!="EpochwatchWatchdog"}`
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

func monitoringPanels(s scope) []panel {
	readOrFailing := []state{{"failing", red}, {"read", green}}
	return []panel{
		timeline{
			title: "Collectors", help: "Whether each part of the poll read everything. While one is red, what it feeds is partial or absent.",
			plot: plot{"{{collector}}", s.gauge("epochwatch_collector_success")}, states: readOrFailing,
		},
		timeline{
			title: "Broker metrics", help: "Whether each node's MBeans were read. While one is red, its session, heartbeat and epoch errors are unknown.",
			plot: plot{"broker {{broker}}", s.gauge("kafka_broker_metrics_up")}, states: readOrFailing,
		},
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
	}
}
