// Package replicas holds the alerts on partitions that lack a leader or a replica.
package replicas

import (
	"embed"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

//go:embed *.md
var runbooks embed.FS

// Subject returns the rules.
func Subject() rule.Subject {
	topic, read := []string{rule.Topic}, []rule.Witness{rule.TopicsRead()}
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
		Name: "KafkaUnderReplicated", Severity: api.Warning,
		Unit: "partitions of one topic with a replica out of sync",
		For:  15 * time.Minute,
		By:   topic, Value: `kafka_topic_under_replicated_partitions`, Expr: overThreshold, Witnesses: read,
		Summary:     "Replicas stay out of sync.",
		Description: `{{ printf "%.0f" $value }} partition(s) of {{ $labels.topic }} have a replica out of sync.`,
		Across:      topic, Explain: explainUnderReplicated,
	}}}
}
