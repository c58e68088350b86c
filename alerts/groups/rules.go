// Package groups holds the alerts on group membership: rebalances, departures and heartbeats.
package groups

import (
	"embed"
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
	storm    = "KafkaRebalanceStorm"
	timeouts = "KafkaConsumerSessionTimeouts"
	rejected = "KafkaHeartbeatErrors"
	dropped  = "KafkaHeartbeatRateDropped"

	heartbeatsTotal = "kafka_broker_group_heartbeats_total"
	errorsTotal     = "kafka_broker_group_errors_total"
	onHeartbeats    = `request=~".*Heartbeat"`
	unknownMember   = `error="UNKNOWN_MEMBER_ID"`
	// REBALANCE_IN_PROGRESS is how every classic rebalance is announced.
	failure = `error!="REBALANCE_IN_PROGRESS"`
)

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{
		Rules:    []rule.Definition{rebalanceStorm(), sessionTimeouts(), heartbeatErrors(), heartbeatRateDropped(), rebalancesNote(), departuresNote()},
		Runbooks: runbooks, History: []string{heartbeatsTotal, errorsTotal + `{` + onHeartbeats + `}`}, Unproven: unproven,
	}
}

const rebalancesAMinute = `rate(kafka_consumergroup_rebalances_total[$window]) * 60`

// rebalanceStorm pages only when a group also loses ground: rebalances alone are what a deploy looks like.
func rebalanceStorm() rule.Definition {
	// Members come and go in a storm, so a poll may find the group empty and call it stopped. A short sample has no status yet.
	confirmed := `max by ($cluster, consumergroup) ($value > $threshold) and on ($cluster, consumergroup) (
			last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled|stopped"}[$window])
			or kafka_consumergroup_standing_seconds{reason="unproven"} > ` + strconv.Itoa(rule.NoticeableStill) + `)`
	const (
		// Without its epoch, a group that rebalances between two polls looks calm, and only its coordinator counts them.
		unexplained = `last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled"}[$window])
			unless on ($cluster, consumergroup) kafka_consumergroup_epoch
			unless on ($cluster, consumergroup) $value > $threshold`
		coordinators = `max by ($cluster, broker) (sum without (protocol) (rate(kafka_broker_group_rebalances_total[$window])))
			* 60 > $threshold
			and on ($cluster, broker) label_replace(
				kafka_consumergroup_info and on ($cluster, consumergroup) (` + unexplained + `),
				"broker", "$1", "coordinator", "(.*)")`
	)
	group, coordinator := rule.WindowRead("kafka_consumergroup_rebalances_total", rule.Group), rule.WindowRead("kafka_broker_group_rebalances_total", rule.Broker)
	group.Expr += ` and on ($cluster, consumergroup) (kafka_consumergroup_status or kafka_consumergroup_uncommitted_partitions)`
	coordinator.Expr += ` and on ($cluster) epochwatch_groups_complete == 1`
	return rule.Definition{
		Name: storm, Severity: api.Critical,
		Threshold: 1, Unit: "rebalances a minute, of one group or else of one coordinator",
		Window: 5 * time.Minute, For: 10 * time.Minute, KeepFiringFor: time.Minute, Tallied: true,
		By:        []string{rule.Group, rule.Broker, rule.Grounds},
		Value:     rebalancesAMinute,
		Expr:      confirmed,
		Suspect:   coordinators,
		Witnesses: []rule.Witness{group, rule.Deleted("kafka_consumergroup_info", rule.Group), coordinator, rule.BrokerRemoved()},
		Summary:   "A consumer group keeps rebalancing and is losing ground.",
		Description: `{{ if $labels.evidence }}A storm is suspected: coordinator {{ $labels.broker }} completes ` +
			`{{ printf "%.1f" $value }} rebalances a minute, and one of its groups is falling behind.` +
			`{{ else }}Group {{ $labels.consumergroup }} rebalances {{ printf "%.1f" $value }} times a minute ` +
			`and is not keeping up.{{ end }}`,
		Mutes: []rule.Inhibition{{
			Why: "A group in a rebalance storm stalls and lags.", Symptoms: "KafkaConsumerGroupStalled|KafkaConsumerLagHigh", Same: "consumergroup",
		}},
		Explain: explainStorm,
	}
}

func sessionTimeouts() rule.Definition {
	const (
		// Logs may be read from some brokers only, so an expiry speaks for its own coordinator alone.
		explained = `label_replace(
			kafka_consumergroup_info{$unselected} and on ($cluster, consumergroup)
				increase(kafka_consumergroup_member_departures_total{reason="session_timeout", $unselected}[$window]) > 0,
			"broker", "$1", "coordinator", "(.*)")`
		// While a group with expiries is unread, nobody can say whose they are.
		unplaced = `(increase(kafka_consumergroup_member_departures_total{reason="session_timeout", $unselected}[$window]) > 0
			unless on ($cluster, consumergroup) kafka_consumergroup_info{$unselected})`
		coordinators = `$fallback > $threshold unless on ($cluster, broker) ` + explained + ` unless on ($cluster) ` + unplaced
	)
	return rule.Definition{
		Name: timeouts, Severity: api.Warning,
		Threshold: 2, Unit: "timeouts of one group in the window, or else one coordinator's UNKNOWN_MEMBER_ID heartbeats",
		Window: 10 * time.Minute, Tallied: true,
		By:    []string{rule.Group, rule.Broker, rule.Grounds},
		Value: `round(increase(kafka_consumergroup_member_departures_total{reason="session_timeout"}[$window]))`,
		Fallback: `max by ($cluster, broker) (round(sum without (request) (
			increase(` + errorsTotal + `{` + onHeartbeats + `, ` + unknownMember + `}[$window]))))`,
		Expr: `max by ($cluster, consumergroup) ($value > $threshold)`, Suspect: coordinators,
		Witnesses: []rule.Witness{
			rule.Read(`kafka_consumergroup_member_departures_total{reason="session_timeout"}`, rule.Group), rule.Deleted("kafka_consumergroup_info", rule.Group),
			rule.Read(errorsTotal+`{`+unknownMember+`}`, rule.Broker), rule.BrokerRemoved(),
		},
		Summary: "Consumers keep being expelled for missing heartbeats.",
		Description: `{{ if $labels.evidence }}Session timeouts are suspected: coordinator {{ $labels.broker }} answered ` +
			`{{ printf "%.0f" $value }} heartbeats with UNKNOWN_MEMBER_ID in $window.` +
			`{{ else }}Group {{ $labels.consumergroup }} lost {{ printf "%.0f" $value }} member(s) ` +
			`to session timeouts in $window.{{ end }}`,
		Explain: explainTimeouts,
	}
}

func heartbeatErrors() rule.Definition {
	const failures = errorsTotal + `{` + onHeartbeats + `, ` + failure + `}[$window]`
	return rule.Definition{
		Name: rejected, Severity: api.Warning,
		Threshold: 0.05, Unit: "share of one broker's heartbeats that fail",
		Window: 5 * time.Minute, For: 10 * time.Minute, Rate: true,
		By: []string{rule.Broker},
		// On a quiet broker one or two errors would be a large share.
		Expr: `max by ($cluster, broker) (
				(sum without (request, error) (increase(` + failures + `) > 0) > 2)
				/ sum without (request) (increase(kafka_broker_group_heartbeats_total[$window]) > 0)
			) > $threshold`,
		Witnesses:   []rule.Witness{rule.WindowRead(heartbeatsTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:     "A coordinator keeps rejecting group heartbeats.",
		Description: `Broker {{ $labels.broker }} rejected {{ humanizePercentage $value }} of its group heartbeats in $window.`,
		Explain:     explainRejected,
	}
}

// baselineWindows is how many windows back the heartbeat rate is compared with.
const baselineWindows = 6

func heartbeatRateDropped() rule.Definition {
	// An unread broker is not a silent one.
	const allRead = ` unless on ($cluster) max by ($cluster, broker) (kafka_broker_metrics_up) == 0`
	baseline := `$window_x` + strconv.Itoa(baselineWindows)
	return rule.Definition{
		Name: dropped, Severity: api.Warning,
		Threshold: 0.5, Unit: "share of the cluster's heartbeat rate lost since six windows ago",
		Window: 5 * time.Minute, For: 10 * time.Minute,
		// Summed over the cluster, since groups move between coordinators. Below one a second, a drop is one consumer stopping.
		Expr: `1 - sum by ($cluster) (max by ($cluster, broker, request) (rate(kafka_broker_group_heartbeats_total[$window])))
				/ (sum by ($cluster) (max by ($cluster, broker, request) (
					rate(kafka_broker_group_heartbeats_total[$window] offset ` + baseline + `)
				)) > 1) > $threshold` + allRead,
		Witnesses:   []rule.Witness{rule.Read(rule.WindowRead(heartbeatsTotal).Expr + allRead)},
		Summary:     "Consumers send far fewer heartbeats than they did.",
		Description: `The cluster receives {{ humanizePercentage $value }} fewer group heartbeats than ` + baseline + ` ago.`,
		Explain:     explainDropped,
	}
}

func rebalancesNote() rule.Definition {
	return rule.Definition{
		Name: "FrequentRebalances", Scope: rule.Note, Below: []string{storm},
		By: []string{rule.Group}, Value: rebalancesAMinute,
		Expr: `max by ($cluster, consumergroup) ($value > $threshold)` + rule.UnlessAlert(rule.Group, storm),
		Explain: func(e *rule.Evidence, fault rule.Fault) []api.Finding {
			return explainRebalances(e, fault, "The group was not seen falling behind, so no alert fires.")
		},
	}
}

func departuresNote() rule.Definition {
	return rule.Definition{
		Name: "MemberDepartures", Scope: rule.Note, Below: []string{timeouts},
		By: []string{rule.Group},
		Expr: `sum by ($cluster, consumergroup) (round(increase(kafka_consumergroup_member_departures_total[$window])) > 0)` +
			rule.UnlessAlert(rule.Group, timeouts),
		Explain: explainDepartures,
	}
}

func unproven(e *rule.Evidence) []snapshot.Gap {
	if e.Watched() >= e.Rules[timeouts].Window {
		return nil
	}
	return []snapshot.Gap{{
		What: "Earlier elections, rebalances, departures and topic re-creations",
		Why:  "Kafka keeps no history of them, and only " + words.Span(e.Watched()) + " was watched",
		Fix:  "leave the daemon running, and read its status page",
	}}
}
