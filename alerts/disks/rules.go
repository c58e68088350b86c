// Package disks holds the alerts on log directories that are filling, or offline.
package disks

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

//go:embed *.md
var runbooks embed.FS

const dir = "dir"

// Subject returns the rules.
func Subject() rule.Subject {
	// Kafka checks retention every five minutes, so it gets one turn before anybody is woken.
	page := filling("KafkaDiskNearlyFull", api.Critical, 0.95, time.Hour, 5*time.Minute)
	page.Summary = "A broker's disk is nearly full."
	page.Mutes = []rule.Inhibition{{Why: "A disk that is nearly full is filling too.", Symptoms: "KafkaDiskFilling", Same: "broker, dir"}}
	ticket := filling("KafkaDiskFilling", api.Warning, 0.85, 6*time.Hour, 10*time.Minute)
	ticket.Summary = "A broker's disk is filling."
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{{
		Name: "KafkaLogDirOffline", Severity: api.Critical,
		For: time.Minute,
		By:  []string{rule.Broker, dir}, Expr: `max by ($cluster, broker, dir) (kafka_broker_log_dir_online) == 0`,
		Witnesses:   []rule.Witness{rule.Read("kafka_broker_log_dir_online", rule.Broker), rule.BrokerRemoved()},
		Summary:     "A broker has taken a log directory offline.",
		Description: `Log directory {{ $labels.dir }} of broker {{ $labels.broker }} is offline, with every replica on it.`,
		Explain:     explainOffline,
	}, page, ticket}}
}

// filling fires from a share in use, or when the volume will be full within the window.
func filling(name string, severity api.Severity, share float64, within, wait time.Duration) rule.Definition {
	return rule.Definition{
		Name: name, Severity: severity,
		Threshold: share, Unit: "share of a log directory's volume that is in use; it also fires if the volume will be full within the window",
		Window: within, Ahead: true, For: wait,
		By:    []string{rule.Broker, dir},
		Value: `(1 - kafka_broker_log_dir_free_bytes / kafka_broker_log_dir_total_bytes)`,
		Expr:  `max by ($cluster, broker, dir) ($value >= $threshold or $value and kafka_broker_log_dir_until_full_seconds <= $window_seconds)`,
		Witnesses: []rule.Witness{
			rule.Read("kafka_broker_log_dir_until_full_seconds", rule.Broker, dir),
			// After a start the forecast takes some minutes, which only an alert that rested on it must wait for.
			rule.Read(`$held >= $threshold and on ($cluster, broker, dir) kafka_broker_log_dir_free_bytes`, rule.Broker, dir),
			rule.Read(`$held and on ($cluster, broker) kafka_broker_log_dir_online unless on ($cluster, broker, dir) kafka_broker_log_dir_free_bytes`, rule.Broker, dir),
			rule.BrokerRemoved(),
		},
		Description: `The volume of {{ $labels.dir }} on broker {{ $labels.broker }} is {{ humanizePercentage $value }} full` +
			`{{ if lt $value $threshold }}, and will be full within $window{{ end }}.`,
		Explain: explainFilling,
	}
}
