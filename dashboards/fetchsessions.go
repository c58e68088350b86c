package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	sessionErrors = "kafka_fetch_session_errors_total"
	// errorSpike is KafkaFetchSessionErrorSpike's default threshold, per second.
	errorSpike = 1
	// highTurnover is the share of the cache, replaced every two minutes, at which live sessions are being evicted.
	highTurnover = 0.7
)

func fetchSessions() board {
	s := newScope(brokerFilter())
	sessions, slots := s.gauge("kafka_fetch_sessions"), s.gauge("kafka_fetch_session_slots")
	evictions := s.rate("kafka_fetch_session_evictions_total")
	// A consumer can only displace a session that is over 120 s old, so slots/120 a second is the most that can be evicted.
	turnover := evictions.with("120 * %s / (%s > 0)", slots).needing(evictions.needs + "; " + slots.needs)
	use := sessions.with("%s / (%s > 0)", slots).needing(turnover.needs)
	const turnoverHelp = "Share of the cache's slots evicted every two minutes. From 70% clients are evicting each other's live sessions: " +
		"raise max.incremental.fetch.session.cache.slots, or find the client that leaks sessions."
	return board{
		uid: sessionsUID, title: "Fetch sessions", scope: s,
		help: "FETCH_SESSION_ID_NOT_FOUND and INVALID_FETCH_SESSION_EPOCH: on which broker, since when, and whether the session cache is the cause.",
		rows: []row{
			{"Is anything wrong?", []line{{
				sessionErrorsTile(s),
				tile{
					title: "Cache turnover", help: "On the worst broker. " + turnoverHelp,
					unit: units.PercentUnit, value: turnover.max(), seen: s.brokerMetricsRead(), warn: highTurnover,
				},
				tile{
					title: "Fullest cache", help: "Sessions as a share of slots. A full cache alone is harmless, as idle sessions stay until their slot is needed; with errors it is the likely cause.",
					unit: units.PercentUnit, value: use.max(), seen: s.brokerMetricsRead(), warn: 0.95,
				},
				tile{
					title: "Brokers unread", help: "Nodes whose MBeans could not be read. Their errors are missing from this dashboard.",
					unit: units.Short, value: s.gauge("kafka_broker_metrics_up").apply("1 - %s").sum(), seen: s.reachable(), warn: 1,
				},
			}}},
			{"Where?", []line{{
				sessionErrorGraph(s, "FETCH_SESSION_ID_NOT_FOUND",
					"The broker no longer has the client's session: it was evicted, or the broker restarted. A trickle or one burst is harmless; staying over the line is not."),
				sessionErrorGraph(s, "INVALID_FETCH_SESSION_EPOCH",
					"Client and broker disagree on the session's sequence, as after a lost or timed-out response. Staying over the line points at the network or a client, not at the cache."),
			}}},
			{"Since when?", []line{{
				timeline{
					title: "Error spikes", help: "Red while either error runs at 1 a second or more on the broker. Red on one broker at a time is usually a rolling restart.",
					plot:   plot{"broker {{broker}}", s.rate(sessionErrors).max(broker).apply(fmt.Sprintf("%%s >= bool %d", errorSpike))},
					states: []state{{"quiet", green}, {"spike", red}},
				},
				uptimeGraph(s),
			}}},
			{"Why?", []line{{
				graph{
					title: "Sessions and slots", unit: units.Short,
					help:  "Sessions in the cache against its size. At the ceiling, a new client evicts a session or goes without one. A steady climb is a client that leaks sessions.",
					plots: []plot{{"sessions, broker {{broker}}", sessions}, {"slots, broker {{broker}}", slots}},
				},
				graph{
					title: "Evictions", unit: units.CountsPerSecond,
					help:  "Sessions evicted to make room. Harmless alone; bad when FETCH_SESSION_ID_NOT_FOUND follows the same curve.",
					plots: []plot{{"broker {{broker}}", evictions}},
				},
				graph{title: "Cache turnover by broker", help: turnoverHelp, unit: units.PercentUnit, limit: highTurnover, plots: []plot{{"broker {{broker}}", turnover}}},
			}, {
				graph{
					title: "Fetch requests", unit: units.RequestsPerSecond,
					help:  "Fetches from consumers and followers. A step up that comes with the errors points at new clients.",
					plots: []plot{{"broker {{broker}}", s.rate("kafka_fetch_requests_total")}},
				},
				graph{
					title: "Cached partitions", unit: units.Short,
					help:  "Partitions held by all sessions. If this stays flat while sessions climb, many small clients are filling the cache.",
					plots: []plot{{"broker {{broker}}", s.gauge("kafka_fetch_session_cached_partitions")}},
				},
				graph{
					title: "Session probes", unit: perMinute,
					help:  "epochwatch's own attempts to open a session. Refused is bad: new clients then send full fetches, which no broker metric counts.",
					plots: []plot{{"{{result}}, broker {{broker}}", s.perMinute("kafka_fetch_session_probes_total")}},
				},
			}}},
		},
	}
}

func sessionErrorsTile(s scope) tile {
	return tile{
		title: "Fetch session errors", help: "The highest rate of either session error on any broker. It pages when it stays at 1 a second or more.",
		unit: units.CountsPerSecond, value: s.rate(sessionErrors).max(), seen: s.brokerMetricsRead(), critical: errorSpike,
	}
}

func sessionErrorsGraph(s scope) graph {
	return graph{
		title: "Fetch session errors by broker", help: "The more frequent of the two session errors. Staying over the line is bad; one burst after a restart is not.",
		unit: units.CountsPerSecond, limit: errorSpike, links: focus(sessionsUID, brokerFilter()),
		plots: []plot{{"broker {{broker}}", s.rate(sessionErrors).max(broker)}},
	}
}

func sessionErrorGraph(s scope, name, help string) graph {
	return graph{
		title: name, help: help, unit: units.CountsPerSecond, limit: errorSpike, links: focus(sessionsUID, brokerFilter()),
		plots: []plot{{"broker {{broker}}", s.rate(sessionErrors, `error="`+name+`"`)}},
	}
}
