package ruleset

import "time"

func epochRules() []Definition {
	return []Definition{{
		Name: "KafkaLeaderEpochMismatch", Severity: critical,
		Unit: "partitions on which one broker's leader epoch is stale",
		For:  2 * time.Minute, KeepFiringFor: time.Minute,
		Expr:    `max by ($cluster, broker) (kafka_broker_leader_epoch_mismatches > $threshold)`,
		Summary: "A broker serves stale leader epochs.",
		Description: `Broker {{ $labels.broker }} trails the cluster's leader epoch on {{ printf "%.0f" $value }} partition(s), ` +
			`so it may send clients to the wrong leader.`,
	}, logTruncated(), {
		Name: "KafkaControllerMissing", Severity: critical,
		For:         time.Minute,
		Expr:        `max by ($cluster) (kafka_controller_elected) == 0`,
		Summary:     "The cluster has no active controller.",
		Description: `No reachable broker finds a controller. Until one is elected, no failed leader can be replaced.`,
	}, {
		Name: "KafkaControllerFlapping", Severity: critical,
		// Restarting three controllers in turn can move the leader three times, and dedicated ones restart unseen.
		Threshold: 3, Unit: "controller changes in the window",
		Window: 10 * time.Minute,
		// Changes are counted, not epoch steps, since one failover can use up several epochs.
		// In a longer roll, each node that restarted explains one change.
		Expr: `max by ($cluster) (changes(kafka_controller_epoch[$window]) or changes(kafka_controller_id[$window])) > $threshold
			unless max by ($cluster) (changes(kafka_controller_epoch[$window]) or changes(kafka_controller_id[$window]))
				<= count by ($cluster) (group by ($cluster, broker) (
					min_over_time(kafka_broker_up[$window]) == 0 or changes(kafka_broker_start_time_seconds[$window]) > 0
				))`,
		Summary:     "The cluster keeps electing new controllers.",
		Description: `A new controller was elected {{ printf "%.0f" $value }} times in $window, more than restarts explain.`,
	}, {
		Name: "KafkaEpochErrorsSustained", Severity: warning,
		Threshold: 1, Unit: "errors a second, of one kind and request on one broker",
		Window: 3 * time.Minute, For: 5 * time.Minute,
		Expr:    `max by ($cluster, broker, request, error) (rate(kafka_epoch_errors_total[$window]) > $threshold)`,
		Summary: "A broker keeps refusing requests for their epoch.",
		Description: `Broker {{ $labels.broker }} answers {{ $labels.request }} with {{ $labels.error }} ` +
			`{{ printf "%.1f" $value }} times a second.`,
	}, {
		Name: "KafkaLeaderEpochChurn", Severity: warning,
		Threshold: 3, Unit: "leader epoch steps per partition of one topic in the window",
		Window: 10 * time.Minute, For: 15 * time.Minute,
		Expr: `max by ($cluster, topic) (
				(increase(kafka_topic_leader_epoch_changes_total[$window]) > 0) / kafka_topic_partitions
			) > $threshold`,
		Summary:     "A topic's leader epochs keep rising.",
		Description: `The leader epochs of {{ $labels.topic }} rose by {{ printf "%.1f" $value }} per partition in $window.`,
	}, {
		Name: "KafkaControllerEpochMismatch", Severity: warning,
		For: 5 * time.Minute,
		// In ZooKeeper mode a broker shows only which controller it follows; that branch has the value 0.
		Expr: `abs(max by ($cluster, broker) (kafka_broker_controller_epoch)
				- on ($cluster) group_left () max by ($cluster) (kafka_controller_epoch)) > 0
			or 0 * (max by ($cluster, broker) (kafka_broker_controller_id)
				!= on ($cluster) group_left () max by ($cluster) (kafka_controller_id))`,
		Summary: "A node disagrees with the cluster about the controller.",
		Description: `Node {{ $labels.broker }} {{ if $value }}is {{ printf "%.0f" $value }} away from the cluster's controller epoch` +
			`{{ else }}names another controller than the cluster does{{ end }}.`,
	}, {
		Name: "KafkaTopicRecreated", Severity: warning,
		Unit:    "re-creations of one topic in the window",
		Window:  15 * time.Minute,
		Expr:    `max by ($cluster, topic) (round(increase(kafka_topic_recreations_total[$window])) > $threshold)`,
		Summary: "A topic was deleted and created again.",
		Description: `{{ $labels.topic }} came back with a new topic id {{ printf "%.0f" $value }} time(s) in $window. ` +
			`Its old records and commits are gone.`,
	}}
}

func logTruncated() Definition {
	const (
		// The gauge holds a loss for an hour.
		measured = `max by ($cluster, topic) (kafka_topic_truncated_offsets > $threshold)`
		// A restart of epochwatch clears the gauge; the counter's history then holds the alert, with the value 0.
		remembered = `0 * max by ($cluster, topic) (increase(kafka_topic_truncations_total[$window]) > 0)
			unless on ($cluster, topic) kafka_topic_truncated_offsets`
		unclean = `max by ($cluster) (round(increase(kafka_unclean_elections_total[$window])) > 0)
			unless on ($cluster) (
				kafka_topic_truncated_offsets{$unselected} or increase(kafka_topic_truncations_total{$unselected}[$window]) > 0
			)`
	)
	return Definition{
		Name: "KafkaLogTruncated", Severity: critical,
		Unit:    "offsets that one topic lost",
		Window:  time.Hour,
		Expr:    measured + ` or (` + remembered + `) or ` + suspected(unclean),
		Summary: "A log lost records that consumers could already read.",
		Description: `{{ if $labels.evidence }}A loss is suspected: the controller held {{ printf "%.0f" $value }} ` +
			`unclean leader election(s) in $window.` +
			`{{ else if $value }}{{ $labels.topic }} lost at least {{ printf "%.0f" $value }} offset(s) to truncation.` +
			`{{ else }}{{ $labels.topic }} was truncated within the last $window.{{ end }}`,
	}
}
