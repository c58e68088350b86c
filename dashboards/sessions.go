package dashboards

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/units"
)

const (
	sessionErrors = "kafka_fetch_session_errors_total"
	turnoverHelp  = "Share of the cache's slots evicted every two minutes. Near 100%, either a client leaks sessions or the cache is too small: epochwatch trace tells which."
)

func sessions(s scope, b boards) {
	spike, thrashing, full := s.rule("KafkaFetchSessionErrorSpike"), s.rule("KafkaFetchSessionCacheThrashing"), s.rule("FetchSessionCacheFull")
	errorsTile := tile{
		title: "Fetch session errors", help: "The highest rate of any session error on any broker.",
		unit: units.CountsPerSecond, value: spike.worst(spike.value()), seen: s.brokerMetricsRead(),
	}
	errorsGraph := func(title, help string, matchers ...string) graph {
		return graph{
			title: title, help: help, unit: units.CountsPerSecond, limit: spike.Threshold, links: focus(sessionsUID, brokerFilter()),
			plots: []plot{{"broker {{broker}}", s.rate(sessionErrors, matchers...).max(broker)}},
		}
	}
	b.overview.add(wrong, errorsTile.leadingTo(sessionsUID))
	b.overview.add(where, errorsGraph("Fetch session errors by broker",
		"The most frequent of the session errors. Staying over the line is bad; one burst after a restart is not."))

	b.sessions.add(wrong, errorsTile, tile{
		title: "Cache turnover", help: "On the worst broker. " + turnoverHelp,
		unit: units.PercentUnit, value: thrashing.worst(thrashing.value()), seen: s.brokerMetricsRead(),
	}, tile{
		title: "Fullest cache", help: "Sessions as a share of slots. A full cache alone is harmless, as idle sessions stay until their slot is needed; with errors it is the likely cause.",
		unit: units.PercentUnit, seen: s.brokerMetricsRead(),
		value: full.worst(full.value().needing(full.value().needs + "; " + s.needs("kafka_fetch_session_slots"))),
	}, unreadBrokersTile(s))
	b.sessions.add(where,
		errorsGraph("FETCH_SESSION_ID_NOT_FOUND",
			"The broker no longer has the client's session: it was evicted, or the broker restarted. A trickle or one burst is harmless; staying over the line is not.",
			`error="FETCH_SESSION_ID_NOT_FOUND"`),
		errorsGraph("INVALID_FETCH_SESSION_EPOCH",
			"Client and broker disagree on the session's sequence, as after a lost or timed-out response. Staying over the line points at the network or a client, not at the cache.",
			`error="INVALID_FETCH_SESSION_EPOCH"`),
		errorsGraph("FETCH_SESSION_TOPIC_ID_ERROR",
			"A client changed between topic ids and topic names within a session. A burst during an upgrade of the brokers is harmless.",
			`error="FETCH_SESSION_TOPIC_ID_ERROR"`),
	)
	b.sessions.add(since, timeline{
		title: "Error spikes", help: "While any error is over the threshold on the broker. One broker at a time is usually a rolling restart.",
		plot:   plot{"broker {{broker}}", s.rate(sessionErrors).max(broker).apply(fmt.Sprintf("%%s > bool %g", spike.Threshold))},
		states: []state{{"quiet", green}, {"spike", spike.color()}},
	}, uptimeGraph(s))
	b.sessions.add(why, cacheGraphs(s, thrashing)...)
}

func cacheGraphs(s scope, thrashing rule) []panel {
	return []panel{
		graph{
			title: "Sessions and slots", unit: units.Short,
			help:  "Sessions in the cache against its size. At the ceiling, a new client evicts a session or goes without one. A steady climb is a client that leaks sessions.",
			plots: []plot{{"sessions, broker {{broker}}", s.gauge("kafka_fetch_sessions")}, {"slots, broker {{broker}}", s.gauge("kafka_fetch_session_slots")}},
		},
		graph{
			title: "Evictions", unit: units.CountsPerSecond,
			help:  "Sessions evicted to make room. Harmless alone; bad when FETCH_SESSION_ID_NOT_FOUND follows the same curve.",
			plots: []plot{{"broker {{broker}}", s.rate("kafka_fetch_session_evictions_total")}},
		},
		graph{
			title: "Cache turnover by broker", help: turnoverHelp + thrashing.credit(), unit: units.PercentUnit, limit: thrashing.Threshold,
			plots: []plot{{"broker {{broker}}", thrashing.value().max(broker)}},
		},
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
	}
}
