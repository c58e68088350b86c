// Package epochs holds the alerts on leader epochs and topic ids: stale brokers, truncated logs and re-created topics.
package epochs

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

//go:embed *.md
var runbooks embed.FS

const (
	truncated = "KafkaLogTruncated"
	refusals  = "KafkaEpochErrorsSustained"
	churn     = "KafkaLeaderEpochChurn"
	recreated = "KafkaTopicRecreated"

	errorsTotal = "kafka_epoch_errors_total"
	reason      = "reason"

	// unlessMeasured leaves an unclean election to the alert about the cut that it made.
	unlessMeasured = ` unless on ($cluster) (
		kafka_topic_truncated_offsets{$unselected} or increase(kafka_topic_truncations_total{$unselected}[$window]) > 0
	)`
)

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{Runbooks: runbooks, History: []string{errorsTotal}, Rules: []rule.Definition{logTruncated(), truncationSuspected(), {
		Name: "KafkaLeaderEpochMismatch", Severity: api.Critical,
		Unit: "partitions on which one broker's leader epoch is stale",
		For:  2 * time.Minute, KeepFiringFor: time.Minute, Flaps: true,
		By:        []string{rule.Broker},
		Value:     `kafka_broker_leader_epoch_mismatches`,
		Expr:      `max by ($cluster, broker) ($value > $threshold)`,
		Witnesses: []rule.Witness{rule.Read("$value", rule.Broker), rule.BrokerRemoved()},
		Summary:   "A broker serves stale leader epochs.",
		Description: `Broker {{ $labels.broker }} trails the cluster's leader epoch on {{ printf "%.0f" $value }} partition(s), ` +
			`so it may send clients to the wrong leader.`,
		Explain: explainStale,
	}, {
		Name: recreated, Severity: api.Warning,
		Unit:   "re-creations of one topic in the window",
		Window: 15 * time.Minute,
		By:     []string{rule.Topic},
		Value:  `round(increase(kafka_topic_recreations_total[$window]))`,
		// The counter shows no rise if the topic, or epochwatch, was away for the whole window.
		Expr:      `max by ($cluster, topic) ($value > $threshold or 0 * (kafka_topic_recreation_age_seconds < $window_seconds) + 1 > $threshold)`,
		Witnesses: []rule.Witness{rule.TopicsRead()},
		Summary:   "A topic was deleted and created again.",
		Description: `{{ $labels.topic }} came back with a new topic id {{ printf "%.0f" $value }} time(s) in $window. ` +
			`Its old records and commits are gone.`,
		Explain: explainRecreation,
	}, {
		Name: churn, Severity: api.Warning,
		Threshold: 3, Unit: "leader epoch steps per partition of one topic in the window",
		Window: 10 * time.Minute, For: 15 * time.Minute,
		By: []string{rule.Topic},
		Expr: `max by ($cluster, topic) (
				(increase(kafka_topic_leader_epoch_changes_total[$window]) > 0) / kafka_topic_partitions
			) > $threshold`,
		Witnesses: []rule.Witness{
			rule.WindowRead("kafka_topic_leader_epoch_changes_total", rule.Topic),
			rule.TopicDeleted(),
		},
		Summary:     "A topic's leader epochs keep rising.",
		Description: `The leader epochs of {{ $labels.topic }} rose by {{ printf "%.1f" $value }} per partition in $window.`,
		Explain:     explainChurn,
	}, {
		Name: refusals, Severity: api.Warning,
		Threshold: 1, Unit: "errors a second, of one kind and request on one broker",
		Window: 3 * time.Minute, For: 5 * time.Minute, Rate: true,
		By:        []string{rule.Broker, rule.Request, "error"},
		Value:     `rate(kafka_epoch_errors_total[$window])`,
		Expr:      `max by ($cluster, broker, request, error) ($value > $threshold)`,
		Witnesses: []rule.Witness{rule.WindowRead(errorsTotal, rule.Broker), rule.BrokerRemoved()},
		Summary:   "A broker keeps refusing requests for their epoch.",
		Description: `Broker {{ $labels.broker }} answers {{ $labels.request }} with {{ $labels.error }} ` +
			`{{ printf "%.1f" $value }} times a second.`,
		Across: []string{rule.Request, "error"}, Explain: explainRefusals,
	}}}
}

func logTruncated() rule.Definition {
	const (
		// The gauge holds a loss for an hour.
		measured = `max by ($cluster, topic) ($value > $threshold)`
		// A restart without a store clears the gauge; the counter's history then holds the alert, with the value 0.
		remembered = `0 * max by ($cluster, topic) (increase(kafka_topic_truncations_total[$window]) > 0)
			unless on ($cluster, topic) kafka_topic_truncated_offsets`
		unclean = `max by ($cluster) (round(increase(kafka_unclean_election_verdicts_total{reason="out_of_sync"}[$window])) > 0)` + unlessMeasured
	)
	return rule.Definition{
		Name: truncated, Severity: api.Critical,
		Unit:      "offsets that one topic lost",
		Window:    time.Hour,
		By:        []string{rule.Topic, rule.Grounds},
		Value:     `kafka_topic_truncated_offsets`,
		Witnesses: []rule.Witness{rule.TopicsRead()},
		Expr:      measured + ` or (` + remembered + `)`,
		Suspect:   unclean,
		Summary:   "A log lost records that consumers could already read.",
		Description: `{{ if $labels.evidence }}The controller held {{ printf "%.0f" $value }} ` +
			`unclean leader election(s) in $window, so records may be lost.` +
			`{{ else if $value }}{{ $labels.topic }} lost at least {{ printf "%.0f" $value }} offset(s) to truncation.` +
			`{{ else }}{{ $labels.topic }} was truncated within the last $window.{{ end }}`,
		Explain: explainCuts(false),
	}
}

func truncationSuspected() rule.Definition {
	return rule.Definition{
		Name: "KafkaLogTruncationSuspected", Severity: api.Warning,
		Unit:      "offsets that one topic may have lost",
		Window:    time.Hour,
		By:        []string{rule.Topic, rule.Grounds, reason},
		Value:     `kafka_topic_suspected_truncated_offsets`,
		Witnesses: []rule.Witness{rule.TopicsRead()},
		Expr:      `max by ($cluster, topic) ($value > $threshold)`,
		Suspect:   `max by ($cluster, reason) (round(increase(kafka_unclean_election_verdicts_total{reason!="out_of_sync"}[$window])) > 0)` + unlessMeasured,
		Summary:   "A loss of records is suspected, and not proven.",
		Description: `A loss is suspected: {{ if $labels.topic }}a commit on {{ $labels.topic }} lies {{ printf "%.0f" $value }} offset(s) beyond the end of its leader epoch.` +
			`{{ else if eq $labels.reason "only_replica" }}{{ printf "%.0f" $value }} partition(s) with one replica came back after a crash.` +
			`{{ else }}the controller counted {{ printf "%.0f" $value }} unclean leader election(s) in $window, on a release that counts some clean ones too.{{ end }}`,
		Explain: explainCuts(true),
	}
}
