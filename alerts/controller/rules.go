// Package controller holds the alerts on the cluster's controller.
package controller

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

//go:embed *.md
var runbooks embed.FS

const flapping = "KafkaControllerFlapping"

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{{
		Name: "KafkaControllerMissing", Severity: api.Critical,
		For: time.Minute, Flaps: true,
		Expr:        `max by ($cluster) (kafka_controller_elected) == 0`,
		Witnesses:   []rule.Witness{rule.Read("kafka_controller_elected")},
		Summary:     "The cluster has no active controller.",
		Description: `No reachable broker finds a controller. Until one is elected, no failed leader can be replaced.`,
		Mutes: []rule.Inhibition{{
			Why: "Without a controller, brokers cannot agree on epochs.", Symptoms: "KafkaLeaderEpochMismatch|KafkaControllerEpochMismatch|KafkaEpochErrorsSustained",
		}},
		Explain: explainMissing,
	}, {
		Name: flapping, Severity: api.Critical,
		// Restarting three controllers in turn can move the leader three times, and dedicated ones restart unseen.
		Threshold: 3, Unit: "controller changes in the window",
		Window: 10 * time.Minute, Tallied: true,
		// Changes are counted, not epoch steps, since one failover can use up several epochs.
		Value: `max by ($cluster) (changes(kafka_controller_epoch[$window]) or changes(kafka_controller_id[$window]))`,
		// In a longer roll, each node that restarted explains one change.
		Expr: `$value > $threshold unless $value <= count by ($cluster) (group by ($cluster, broker) (
				min_over_time(kafka_broker_up[$window]) == 0 or changes(kafka_broker_start_time_seconds[$window]) > 0
			))`,
		Witnesses:   []rule.Witness{rule.Read("kafka_controller_elected")},
		Summary:     "The cluster keeps electing new controllers.",
		Description: `A new controller was elected {{ printf "%.0f" $value }} times in $window, more than restarts explain.`,
		Explain:     explainFlapping,
	}, {
		Name: "KafkaControllerEpochMismatch", Severity: api.Warning,
		For: 5 * time.Minute,
		By:  []string{rule.Broker},
		// In ZooKeeper mode a broker shows only which controller it follows; that branch has the value 0.
		Expr: `abs(max by ($cluster, broker) (kafka_broker_controller_epoch)
				- on ($cluster) group_left () max by ($cluster) (kafka_controller_epoch)) > 0
			or 0 * (max by ($cluster, broker) (kafka_broker_controller_id)
				!= on ($cluster) group_left () max by ($cluster) (kafka_controller_id))`,
		Witnesses: []rule.Witness{
			rule.Read(`(kafka_broker_controller_epoch or kafka_broker_controller_id) and on ($cluster) kafka_controller_id`, rule.Broker), rule.BrokerRemoved(),
		},
		Summary: "A node disagrees with the cluster about the controller.",
		Description: `Node {{ $labels.broker }} {{ if $value }}is {{ printf "%.0f" $value }} away from the cluster's controller epoch` +
			`{{ else }}names another controller than the cluster does{{ end }}.`,
		Explain: explainMismatch,
	}}}
}
