package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func disks(s scope, b boards) {
	const dir, legend = "dir", "broker {{broker}} {{dir}}"
	online, free := s.gauge("kafka_broker_log_dir_online"), s.gauge("kafka_broker_log_dir_free_bytes")
	read, measured := s.collected("disks"), s.collected("disks").given(free)
	page, ticket := s.rule("KafkaDiskNearlyFull"), s.rule("KafkaDiskFilling")
	nearlyFull := tile{
		title: "Disks nearly full", help: "Log directories whose volume is nearly full, or will be within the window.",
		unit: units.Short, value: page.count(measured, broker, dir), seen: measured,
	}
	offline := tile{
		title: "Log directories offline", help: "Directories that a broker has stopped serving, after an I/O error.",
		unit: units.Short, value: s.rule("KafkaLogDirOffline").count(read, broker, dir), seen: read,
	}
	b.overview.add(wrong, nearlyFull.leadingTo(brokersUID), offline.leadingTo(brokersUID))
	b.brokers.add(wrong, offline, nearlyFull, tile{
		title: "Disks filling", help: "Log directories whose volume is getting full, or will be full within the window.",
		unit: units.Short, value: ticket.count(measured, broker, dir), seen: measured,
	})
	b.brokers.add(where, graph{
		title: "Disk in use", help: "The share of each log directory's volume. Rising and falling with retention is normal; rising peaks are not.",
		unit: units.PercentUnit, limit: ticket.Threshold,
		plots: []plot{{legend, free.with("1 - %s / %s", s.gauge("kafka_broker_log_dir_total_bytes"))}},
	})
	b.brokers.add(since, timeline{
		title: "Log directories", help: "Whether each directory works. One that goes offline stays so until its broker restarts.",
		plot: plot{legend, online}, states: []state{{"offline", red}, {"online", green}},
	})
	b.brokers.add(why, graph{
		title: "Largest topics", help: "All replicas of each topic. One that climbs while the others do not is filling the disks.",
		unit: units.BytesIEC, plots: []plot{{"{{topic}}", s.gauge("kafka_topic_size_bytes").top()}},
	}, list{
		title: "Time until full", help: "The shortest first, at the pace at which each volume's peaks rise. Infinite for one that is not filling.",
		unit: units.Seconds, valueTitle: "Time left", lowestFirst: true,
		query: s.gauge("kafka_broker_log_dir_until_full_seconds").apply(bottomK).orEndless(dir, free.apply("sgn(1 + %s)")),
	})
}
