package ruleset

import "time"

func groupRules() []Definition {
	return []Definition{{
		Name: "KafkaConsumerGroupStalled", Severity: critical,
		Unit: "stalled partitions of one group on one topic",
		// A commit has already stood still for two minutes when it first counts as stalled.
		For: 8 * time.Minute, KeepFiringFor: time.Minute,
		Expr:    `max by ($cluster, consumergroup, topic) (kafka_consumergroup_stalled_partitions > $threshold)`,
		Summary: "A consumer group has stopped committing although records are waiting.",
		Description: `Group {{ $labels.consumergroup }} makes no progress on {{ printf "%.0f" $value }} partition(s) ` +
			`of {{ $labels.topic }} that have records to read.`,
	}, rebalanceStorm(), sessionTimeouts(), {
		Name: "KafkaHeartbeatErrors", Severity: warning,
		Threshold: 0.05, Unit: "share of one broker's heartbeats that fail",
		Window: 5 * time.Minute, For: 10 * time.Minute,
		// REBALANCE_IN_PROGRESS is how every classic rebalance is announced.
		Expr: `max by ($cluster, broker) (
				sum without (request, error) (
					rate(kafka_broker_group_errors_total{request=~".*Heartbeat", error!="REBALANCE_IN_PROGRESS"}[$window]) > 0
				)
				/ sum without (request) (rate(kafka_broker_group_heartbeats_total[$window]) > 0)
			) > $threshold`,
		Summary:     "A coordinator keeps rejecting group heartbeats.",
		Description: `Broker {{ $labels.broker }} rejected {{ humanizePercentage $value }} of its group heartbeats in $window.`,
	}, {
		Name: "KafkaHeartbeatRateDropped", Severity: warning,
		Threshold: 0.5, Unit: "share of the cluster's heartbeat rate lost since six windows ago",
		Window: 5 * time.Minute, For: 10 * time.Minute,
		// Summed over the cluster, since groups move between coordinators. An unread broker is not a silent one.
		Expr: `1 - sum by ($cluster) (max by ($cluster, broker, request) (rate(kafka_broker_group_heartbeats_total[$window])))
				/ (sum by ($cluster) (max by ($cluster, broker, request) (
					rate(kafka_broker_group_heartbeats_total[$window] offset $window_x6)
				)) > 1) > $threshold
			unless on ($cluster) max by ($cluster, broker) (kafka_broker_metrics_up) == 0`,
		Summary:     "Consumers send far fewer heartbeats than they did.",
		Description: `The cluster receives {{ humanizePercentage $value }} fewer group heartbeats than $window_x6 ago.`,
	}, {
		Name: "KafkaConsumerLagHigh", Severity: warning,
		Threshold: 300, Unit: "seconds that the oldest unread record has waited",
		For:     10 * time.Minute,
		Expr:    `max by ($cluster, consumergroup, topic) (kafka_consumergroup_max_lag_seconds > $threshold)`,
		Summary: "A consumer group is far behind.",
		Description: `The oldest record of {{ $labels.topic }} that group {{ $labels.consumergroup }} has not read ` +
			`is {{ humanizeDuration $value }} old.`,
	}, {
		Name: "KafkaConsumerBehindRetention", Severity: warning,
		Unit: "offsets deleted before the group read them",
		// The evidence goes as soon as the group resets its offsets, but the loss stays.
		For: time.Minute, KeepFiringFor: 15 * time.Minute,
		Expr:    `max by ($cluster, consumergroup, topic) (kafka_consumergroup_unread_deleted_offsets > $threshold)`,
		Summary: "Records were deleted before a consumer group read them.",
		Description: `{{ printf "%.0f" $value }} offset(s) of {{ $labels.topic }} were deleted ` +
			`before group {{ $labels.consumergroup }} read them.`,
	}}
}

// rebalanceStorm pages only when a group also loses ground: rebalances alone are what a deploy looks like.
func rebalanceStorm() Definition {
	const (
		rebalancing = `rate(kafka_consumergroup_rebalances_total[$window]) * 60 > $threshold`
		// Members come and go in a storm, so a poll may find the group empty and call it stopped.
		confirmed = `max by ($cluster, consumergroup) (` + rebalancing + `) and on ($cluster, consumergroup)
			last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled|stopped"}[$window])`
		// Without its epoch, a group that rebalances between two polls looks calm, and only its coordinator counts them.
		unexplained = `last_over_time(kafka_consumergroup_status{status=~"falling_behind|stalled"}[$window])
			unless on ($cluster, consumergroup) kafka_consumergroup_epoch
			unless on ($cluster, consumergroup) ` + rebalancing
		coordinators = `max by ($cluster, broker) (sum without (protocol) (rate(kafka_broker_group_rebalances_total[$window])))
			* 60 > $threshold
			and on ($cluster, broker) label_replace(
				kafka_consumergroup_info and on ($cluster, consumergroup) (` + unexplained + `),
				"broker", "$1", "coordinator", "(.*)")`
	)
	return Definition{
		Name: "KafkaRebalanceStorm", Severity: critical,
		Threshold: 1, Unit: "rebalances a minute, of one group or else of one coordinator",
		Window: 5 * time.Minute, For: 10 * time.Minute, KeepFiringFor: time.Minute,
		Expr:    `(` + confirmed + `) or ` + suspected(coordinators),
		Summary: "A consumer group keeps rebalancing and is losing ground.",
		Description: `{{ if $labels.evidence }}A storm is suspected: coordinator {{ $labels.broker }} completes ` +
			`{{ printf "%.1f" $value }} rebalances a minute, and one of its groups is falling behind.` +
			`{{ else }}Group {{ $labels.consumergroup }} rebalances {{ printf "%.1f" $value }} times a minute ` +
			`and is not keeping up.{{ end }}`,
	}
}

func sessionTimeouts() Definition {
	const (
		expiries = `kafka_consumergroup_member_departures_total{reason="session_timeout"}`
		// Logs may be read from some brokers only, so an expiry speaks for its own coordinator alone.
		explained = `label_replace(
			kafka_consumergroup_info{$unselected} and on ($cluster, consumergroup)
				increase(kafka_consumergroup_member_departures_total{reason="session_timeout", $unselected}[$window]) > 0,
			"broker", "$1", "coordinator", "(.*)")`
		coordinators = `max by ($cluster, broker) (round(sum without (request) (
				increase(kafka_broker_group_errors_total{request=~".*Heartbeat", error="UNKNOWN_MEMBER_ID"}[$window]) > 0
			))) > $threshold
			unless on ($cluster, broker) ` + explained
	)
	return Definition{
		Name: "KafkaConsumerSessionTimeouts", Severity: warning,
		Threshold: 2, Unit: "timeouts of one group in the window, or else one coordinator's UNKNOWN_MEMBER_ID heartbeats",
		Window:  10 * time.Minute,
		Expr:    `max by ($cluster, consumergroup) (round(increase(` + expiries + `[$window])) > $threshold) or ` + suspected(coordinators),
		Summary: "Consumers keep being expelled for missing heartbeats.",
		Description: `{{ if $labels.evidence }}Session timeouts are suspected: coordinator {{ $labels.broker }} answered ` +
			`{{ printf "%.0f" $value }} heartbeats with UNKNOWN_MEMBER_ID in $window.` +
			`{{ else }}Group {{ $labels.consumergroup }} lost {{ printf "%.0f" $value }} member(s) ` +
			`to session timeouts in $window.{{ end }}`,
	}
}
