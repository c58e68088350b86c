package ruleset

import "time"

func fetchSessionRules() []Definition {
	const (
		evictions = `max by ($cluster, broker) (rate(kafka_fetch_session_evictions_total[$window]) > 0)`
		// A cache that evicts is nearly full, so its sessions stand in for the slots when we may not read the setting.
		slots = `(max by ($cluster, broker) (kafka_fetch_session_slots > 0) or max by ($cluster, broker) (kafka_fetch_sessions > 0))`
		// A consumer can only displace a session that is over 120 s old, so 1 is the most that a flood can sustain.
		turnover = `(` + evictions + ` * 120 / ` + slots + `)`
	)
	return []Definition{{
		Name: "KafkaFetchSessionErrorSpike", Severity: critical,
		Threshold: 1, Unit: "errors a second, of one kind on one broker",
		// One burst holds the rate up for a window, so For must outlast it.
		Window: time.Minute, For: 2 * time.Minute, KeepFiringFor: time.Minute,
		// The first with a value counts. Two windows serve when one holds no poll, and irate when samples are
		// too far apart for either; both only while the series still exists.
		Expr: `max by ($cluster, broker, error) (
				` + sessionErrorsBetweenPolls("$window") + `
				or (` + sessionErrorsBetweenPolls("$window_x2") + ` and kafka_fetch_session_errors_total)
				or rate(kafka_fetch_session_errors_total[$window])
				or (irate(kafka_fetch_session_errors_total[$window_x5]) and kafka_fetch_session_errors_total)
			) > $threshold`,
		Summary:     "A broker keeps answering fetches with session errors.",
		Description: `Broker {{ $labels.broker }} answers {{ printf "%.1f" $value }} fetches a second with {{ $labels.error }}.`,
	}, {
		Name: "KafkaFetchSessionErrorBurst", Severity: warning,
		Threshold: 100, Unit: "errors in the window, of one kind on one broker",
		Window: 2 * time.Minute, KeepFiringFor: 5 * time.Minute,
		// A restart empties the cache, which costs each client one error.
		Expr: `max by ($cluster, broker, error) (round(increase(kafka_fetch_session_errors_total[$window])) > $threshold)
			unless on ($cluster, broker) (time() - last_over_time(kafka_broker_start_time_seconds[$window]) < $window_x3_seconds)`,
		Summary:     "A broker answered a burst of fetches with session errors.",
		Description: `Broker {{ $labels.broker }} answered {{ printf "%.0f" $value }} fetches with {{ $labels.error }} in $window.`,
	}, {
		Name: "KafkaFetchSessionCacheThrashing", Severity: warning,
		Threshold: 0.7, Unit: "turnover: evictions a second x 120 / slots",
		Window: 5 * time.Minute, For: 15 * time.Minute,
		// Slower evictions count too when their victims come back, since those sessions were alive.
		Expr: turnover + ` > $threshold or (` + turnover + ` and on ($cluster, broker)
			rate(kafka_fetch_session_errors_total{error="FETCH_SESSION_ID_NOT_FOUND"}[$window]) > 0.1)`,
		Summary: "A broker's fetch session cache keeps evicting sessions.",
		Description: `Broker {{ $labels.broker }} has a session turnover of {{ printf "%.2f" $value }}, where 1 replaces the whole cache ` +
			`every two minutes. Either a client leaks sessions or the cache is too small.`,
	}, {
		Name: "KafkaFetchSessionsRefused", Severity: warning,
		Threshold: 0.5, Unit: "share of probes refused, leaving out throttled ones",
		Window: 5 * time.Minute, For: 10 * time.Minute,
		Expr: `max by ($cluster, broker) (
				sum without (result) (rate(kafka_fetch_session_probes_total{result="refused"}[$window]))
				/ sum without (result) (rate(kafka_fetch_session_probes_total{result!="throttled"}[$window]))
			) > $threshold`,
		Summary: "A broker refuses new fetch sessions.",
		Description: `Broker {{ $labels.broker }} refused {{ humanizePercentage $value }} of the session probes in $window. ` +
			`Clients without a session send a full fetch every time.`,
	}}
}

// sessionErrorsBetweenPolls is a rate by the polls' own clock. Scrapes between two polls repeat a value,
// which a plain rate takes for calm. It is absent when the window holds no new poll.
func sessionErrorsBetweenPolls(window string) string {
	return `increase(kafka_fetch_session_errors_total[` + window + `])
		/ ignoring (broker, error) group_left () (delta(epochwatch_last_poll_timestamp_seconds[` + window + `]) > 0)`
}
