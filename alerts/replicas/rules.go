// Package replicas holds the alerts on partitions that lack a leader or a replica, or refuse writes.
package replicas

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
)

//go:embed *.md
var runbooks embed.FS

// Subject returns the rules.
func Subject() rule.Subject {
	topic, read := []string{rule.Topic}, []rule.Witness{rule.TopicsRead()}
	judged := []rule.Witness{rule.Read("kafka_topic_under_min_isr_partitions", rule.Topic), rule.TopicDeleted()}
	const overThreshold = `max by ($cluster, topic) ($value > $threshold)`
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{{
		Name: "KafkaPartitionsOffline", Severity: api.Critical,
		Unit: "partitions of one topic without a leader",
		For:  2 * time.Minute, Flaps: true,
		By: topic, Value: `kafka_topic_offline_partitions`, Expr: overThreshold, Witnesses: read,
		Summary:     "Partitions have no leader.",
		Description: `{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} can be neither read nor written.`,
		Mutes: []rule.Inhibition{{
			Why:      "Nobody can read or replicate a partition that has no leader.",
			Symptoms: "KafkaConsumerGroupStalled|KafkaConsumerLagHigh|KafkaUnderReplicated", Same: "topic",
		}},
		Across: topic, Explain: explainOffline,
	}, {
		Name: "KafkaUnderMinISR", Severity: api.Critical,
		Unit: "partitions of one topic that refuse acks=all writes",
		For:  2 * time.Minute, Flaps: true,
		By: []string{rule.Topic, rule.Grounds}, Value: `kafka_topic_under_min_isr_partitions`, Expr: overThreshold,
		Suspect: `max by ($cluster) (kafka_unplaced_under_min_isr_partitions > $threshold)`,
		// This one has no topic label, and so speaks only for the alert without one.
		Witnesses:   append(judged, rule.Read(`kafka_unplaced_under_min_isr_partitions`, rule.Topic)),
		Summary:     "Partitions refuse writes: too few replicas are in sync.",
		Description: `{{ printf "%.0f" $value }} partition(s){{ if $labels.topic }} of {{ $labels.topic }}{{ end }} are under min.insync.replicas, so acks=all writes fail.`,
		Mutes: []rule.Inhibition{
			{Why: "A partition under its minimum is under-replicated too.", Symptoms: "KafkaUnderReplicated", Same: "topic"},
			{Why: "The canary's writes are refused too. A page that went to a team does not count.", Symptoms: "KafkaCanaryFailing", Same: config.TeamLabel},
		},
		Across: topic, Explain: explainUnderMinISR,
	}, {
		Name: "KafkaTooFewReplicas", Severity: api.Warning,
		Unit: "partitions of one topic whose replication factor is below min.insync.replicas",
		For:  5 * time.Minute,
		By:   topic, Value: `kafka_topic_too_few_replicas_partitions`, Expr: overThreshold, Witnesses: judged,
		Summary:     "A topic's replication factor is below its min.insync.replicas.",
		Description: `The replication factor of {{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} is below min.insync.replicas.`,
		Across:      topic, Explain: explainTooFew,
	}, {
		Name: "KafkaUnderReplicated", Severity: api.Warning,
		Unit: "partitions of one topic with a replica out of sync",
		For:  15 * time.Minute,
		By:   topic, Value: `kafka_topic_under_replicated_partitions`, Expr: overThreshold, Witnesses: read,
		Summary:     "Replicas stay out of sync.",
		Description: `{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} have a replica out of sync.`,
		Across:      topic, Explain: explainUnderReplicated,
	}}}
}
