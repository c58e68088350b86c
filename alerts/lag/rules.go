// Package lag holds the alerts on the groups' progress: stalls, lag and records lost to retention.
package lag

import (
	"embed"
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed *.md
var runbooks embed.FS

const (
	stalled = "KafkaConsumerGroupStalled"
	lagHigh = "KafkaConsumerLagHigh"
)

// Subject returns the rules.
func Subject() rule.Subject {
	perTopic, topics := []string{rule.Group, rule.Topic}, []string{rule.Topic}
	const overThreshold = `max by ($cluster, consumergroup, topic) ($value > $threshold)`
	return rule.Subject{Runbooks: runbooks, Unproven: unproven, Rules: []rule.Definition{{
		Name: stalled, Severity: api.Critical,
		Unit: "stalled partitions of one group on one topic",
		// A commit has already stood still for two minutes when it first counts as stalled, and must do so again after our restart.
		For: 8 * time.Minute, KeepFiringFor: time.Minute, Warmup: 2 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_stalled_partitions`, Expr: overThreshold, Witnesses: commitsRead(),
		Summary: "A consumer group has stopped committing although records are waiting.",
		Description: `Group {{ $labels.consumergroup }} makes no progress on {{ printf "%.0f" $value }} partition(s) ` +
			`of {{ $labels.topic }} that have records to read.`,
		Mutes:  []rule.Inhibition{{Why: "A stalled group lags.", Symptoms: lagHigh, Same: "consumergroup, topic"}},
		Across: topics, Explain: ofGroup(explainStall), Rank: byLag,
	}, {
		Name: lagHigh, Severity: api.Warning,
		Threshold: 300, Unit: "seconds that the oldest unread record has waited",
		For: 10 * time.Minute, Warmup: 2 * time.Minute, // an old backlog takes some polls to date
		By: perTopic, Value: `kafka_consumergroup_max_lag_seconds`, Expr: overThreshold, Witnesses: commitsRead(),
		Summary: "A consumer group is far behind.",
		Description: `The oldest record of {{ $labels.topic }} that group {{ $labels.consumergroup }} has not read ` +
			`is {{ humanizeDuration $value }} old.`,
		Across: topics, Explain: ofGroup(explainLag),
	}, {
		Name: "KafkaConsumerBehindRetention", Severity: api.Warning,
		Unit: "offsets deleted before the group read them",
		// The evidence goes as soon as the group resets its offsets, but the loss stays.
		For: time.Minute, KeepFiringFor: 15 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_unread_deleted_offsets`, Expr: overThreshold, Witnesses: commitsRead(),
		Summary: "Records were deleted before a consumer group read them.",
		Description: `{{ printf "%.0f" $value }} offset(s) of {{ $labels.topic }} were deleted ` +
			`before group {{ $labels.consumergroup }} read them.`,
		Across: topics, Explain: ofGroup(explainLoss),
	}, {
		Name: "CommitsStandingStill", Scope: rule.Note, Threshold: rule.NoticeableStill,
		By: []string{rule.Group},
		Expr: `max by ($cluster, consumergroup) (
				kafka_consumergroup_standing_seconds{reason!="unproven"} or kafka_consumergroup_standing_seconds{reason="unproven"} >= $threshold
			)` + rule.UnlessAlert(rule.Group, stalled, lagHigh),
		Explain: ofGroup(explainStandstill), Rank: liveFirst,
	}, {
		Name: "CommitsRewound", Scope: rule.Note,
		By:      []string{rule.Group},
		Expr:    `max by ($cluster, consumergroup) (kafka_consumergroup_status{status="rewound"})`,
		Explain: ofGroup(explainRewind),
	}}}
}

// commitsRead is the witnesses of a rule on a group's topic: its value is known, or the group has no commits there any more.
func commitsRead() []rule.Witness {
	return []rule.Witness{rule.Read("$value", rule.Group, rule.Topic), rule.Deleted("kafka_consumergroup_current_offset_sum", rule.Group, rule.Topic)}
}

func unproven(e *rule.Evidence) []snapshot.Gap {
	if e.Watched() >= e.Config.StallAfter || e.Source(string(config.Lag)) == nil {
		return nil
	}
	return []snapshot.Gap{{
		What: "Stalled groups",
		Why:  fmt.Sprintf("a stall is proven once a commit has stood still for %s, and only %s was watched", words.Span(e.Config.StallAfter), words.Span(e.Watched())),
		Fix:  fmt.Sprintf("run diagnose with --duration=%s, or leave the daemon running", provingTime(e)),
	}}
}

// provingTime is a --duration that leaves a few polls to spare after a stall is proven.
func provingTime(e *rule.Evidence) string { return words.Span(e.Config.StallAfter * 5 / 4) }
