// Package sessions holds the alerts on the brokers' fetch-session caches.
package sessions

import (
	"embed"
	"fmt"
	"strconv"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed *.md
var runbooks embed.FS

const (
	spike     = "KafkaFetchSessionErrorSpike"
	burst     = "KafkaFetchSessionErrorBurst"
	thrashing = "KafkaFetchSessionCacheThrashing"
	refused   = "KafkaFetchSessionsRefused"
	fewErrors = "FetchSessionErrors"

	errorsTotal    = "kafka_fetch_session_errors_total"
	evictionsTotal = "kafka_fetch_session_evictions_total"
	probesTotal    = "kafka_fetch_session_probes_total"
)

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{
		Rules:    []rule.Definition{errorSpike(), errorBurst(), cacheThrashing(), sessionsRefused(), errorsNote(), cacheFullNote()},
		Runbooks: runbooks, History: []string{errorsTotal, evictionsTotal, probesTotal}, Unproven: unproven,
	}
}

func errorSpike() rule.Definition {
	return rule.Definition{
		Name: spike, Severity: api.Critical,
		Threshold: 1, Unit: "errors a second, of one kind on one broker",
		// One burst holds the rate up for a window, so For must outlast it.
		Window: time.Minute, For: 2 * time.Minute, KeepFiringFor: time.Minute, Rate: true, Flaps: true,
		By: []string{rule.Broker, "error"},
		// The first with a value counts. Two windows serve when one holds no poll, and irate when samples are too far apart for either.
		Value: `(` + errorsBetweenPolls("$window") + `
				or ` + errorsBetweenPolls("$window_x2") + `
				or rate(kafka_fetch_session_errors_total[$window])
				or irate(kafka_fetch_session_errors_total[$window_x5])
			) and kafka_fetch_session_errors_total`,
		Expr:        `max by ($cluster, broker, error) ($value) > $threshold`,
		Witnesses:   []rule.Witness{rule.WindowRead(errorsTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:     "A broker keeps answering fetches with session errors.",
		Description: `Broker {{ $labels.broker }} answers {{ printf "%.1f" $value }} fetches a second with {{ $labels.error }}.`,
		Mutes:       []rule.Inhibition{{Why: "A page replaces the tickets that say the same.", Symptoms: burst, Same: "broker, error"}},
		Explain: explain(spike, func(c cache, f rule.Fault) string {
			return fmt.Sprintf("Broker %d answers %s fetches a second with %s", c.ID, words.Figure(f.Value()), f.Label("error"))
		}),
	}
}

// errorsBetweenPolls is a rate by the polls' own clock. Scrapes between two polls repeat a value,
// which a plain rate takes for calm. It is absent when the window holds no new poll.
func errorsBetweenPolls(window string) string {
	return `increase(kafka_fetch_session_errors_total[` + window + `])
		/ ignoring (broker, error) group_left () (delta(epochwatch_last_poll_timestamp_seconds[` + window + `]) > 0)`
}

func errorBurst() rule.Definition {
	return rule.Definition{
		Name: burst, Severity: api.Warning,
		Threshold: 100, Unit: "errors in the window, of one kind on one broker",
		Window: 2 * time.Minute, KeepFiringFor: 5 * time.Minute,
		By: []string{rule.Broker, "error"},
		// An unread counter is left out, as increase() would stretch its last samples over the window.
		// A restart empties the cache, which costs each client one error.
		Expr: `max by ($cluster, broker, error) (round(increase(kafka_fetch_session_errors_total[$window])) > $threshold and kafka_fetch_session_errors_total)
			unless on ($cluster, broker) (time() - last_over_time(kafka_broker_start_time_seconds[$window]) < $window_x` + strconv.Itoa(restartGrace) + `_seconds)`,
		Witnesses:   []rule.Witness{rule.Read(errorsTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:     "A broker answered a burst of fetches with session errors.",
		Description: `Broker {{ $labels.broker }} answered {{ printf "%.0f" $value }} fetches with {{ $labels.error }} in $window.`,
		Explain:     explain(burst, func(c cache, f rule.Fault) string { return c.errorSummary(f.Label("error"), f.Value()) }),
	}
}

func cacheThrashing() rule.Definition {
	// A cache that evicts is nearly full, so its sessions stand in for the slots when we may not read the setting.
	const slots = `(max by ($cluster, broker) (kafka_fetch_session_slots > 0) or max by ($cluster, broker) (kafka_fetch_sessions > 0))`
	return rule.Definition{
		Name: thrashing, Severity: api.Warning,
		Threshold: 0.7, Unit: "turnover: evictions a second x 120 / slots",
		Window: 5 * time.Minute, For: 15 * time.Minute, Rate: true,
		By: []string{rule.Broker},
		// A consumer can only displace a session that is over 120 s old, so 1 is the most that a flood can sustain.
		Value: `max by ($cluster, broker) (rate(kafka_fetch_session_evictions_total[$window])) * 120 / ` + slots,
		// Slower evictions count too when their victims come back, since those sessions were alive.
		Expr: `$value > $threshold or ($value > 0 and on ($cluster, broker)
			rate(kafka_fetch_session_errors_total{error="FETCH_SESSION_ID_NOT_FOUND"}[$window]) > 0.1)`,
		Witnesses: []rule.Witness{rule.WindowRead(evictionsTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:   "A broker's fetch session cache keeps evicting sessions.",
		Description: `Broker {{ $labels.broker }} has a session turnover of {{ printf "%.2f" $value }}, where 1 replaces the whole cache ` +
			`every two minutes. Either a client leaks sessions or the cache is too small.`,
		Explain: explain(thrashing, func(c cache, f rule.Fault) string {
			return fmt.Sprintf("Broker %d evicts fetch sessions at a turnover of %s", c.ID, words.Figure(f.Value()))
		}),
	}
}

func sessionsRefused() rule.Definition {
	return rule.Definition{
		Name: refused, Severity: api.Warning,
		Threshold: 0.5, Unit: "share of probes refused, leaving out throttled ones",
		Window: 5 * time.Minute, For: 10 * time.Minute, Rate: true,
		By: []string{rule.Broker},
		Expr: `max by ($cluster, broker) (
				sum without (result) (rate(kafka_fetch_session_probes_total{result="refused"}[$window]))
				/ sum without (result) (rate(kafka_fetch_session_probes_total{result!="throttled"}[$window]))
			) > $threshold`,
		Witnesses: []rule.Witness{rule.Read(`rate(`+probesTotal+`[$window]) and `+probesTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:   "A broker refuses new fetch sessions.",
		Description: `Broker {{ $labels.broker }} refused {{ humanizePercentage $value }} of the session probes in $window. ` +
			`Clients without a session send a full fetch every time.`,
		Explain: explain(refused, func(c cache, f rule.Fault) string {
			return fmt.Sprintf("Broker %d refused %s of the new fetch sessions that were tried", c.ID, words.Percent(f.Value()))
		}),
	}
}

func errorsNote() rule.Definition {
	// Earlier errors count while we have watched too briefly to date them: whoever runs diagnose has often just seen one.
	const errors = `max by ($cluster, broker, error) (
			round(increase(kafka_fetch_session_errors_total[$window])) > 0
			or 0 * (kafka_fetch_session_errors_total > 0) unless on ($cluster) kafka_up offset $window
		) and on ($cluster, broker, error) kafka_fetch_session_errors_total`
	return rule.Definition{
		Name: fewErrors, Scope: rule.Note, Below: []string{burst, spike},
		By: []string{rule.Broker, "error"},
		Expr: errors + rule.UnlessAlert("broker, error", spike, burst) + ` unless on ($cluster, broker, error)
			label_replace(ALERTS{alertname=~"` + thrashing + `|` + refused + `"}, "error", "` + notFoundError + `", "", "")`,
		Explain: explainFewErrors,
	}
}

func cacheFullNote() rule.Definition {
	const (
		// Each of the eight shards gets a whole number of slots.
		full = `kafka_fetch_sessions > 0 and kafka_fetch_sessions >= $threshold * (kafka_fetch_session_slots - kafka_fetch_session_slots % 8)`
		// This is all that the protocol alone can say of a cache.
		overbooked = `kafka_fetch_session_demand > kafka_fetch_session_slots
			unless on ($cluster, broker) (kafka_broker_metrics_up == 1 or kafka_fetch_session_probes_total)`
		// The findings on this error describe the cache too.
		notFound = `{error="` + notFoundError + `"}`
	)
	return rule.Definition{
		Name: "FetchSessionCacheFull", Scope: rule.Note, Threshold: 0.95, Window: 2 * time.Minute,
		By:    []string{rule.Broker},
		Value: `kafka_fetch_sessions / (kafka_fetch_session_slots > 0)`,
		Expr: `max by ($cluster, broker) (` + full + ` or ` + overbooked + `)` + rule.UnlessAlert(rule.Broker, thrashing, refused) +
			` unless on ($cluster, broker) (ALERTS` + notFound + ` or increase(` + errorsTotal + notFound + `[$window]) > 0)`,
		Explain: explainFull,
	}
}

func unproven(e *rule.Evidence) []snapshot.Gap {
	if e.Polls >= 2 {
		return nil
	}
	return []snapshot.Gap{{
		What: "Rates of errors, evictions and heartbeats", Why: "they take two polls, and there has been one",
		Fix: "run diagnose with --duration=20s, or wait for the next poll",
	}}
}
