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
	stalled       = "KafkaConsumerGroupStalled"
	lagHigh       = "KafkaConsumerLagHigh"
	nearRetention = "KafkaConsumerNearRetention"
	storm         = "KafkaRebalanceStorm"

	overThreshold = `max by ($cluster, consumergroup, topic) ($value > $threshold)`
	onGroupTopic  = ` on ($cluster, consumergroup, topic) `
	unlessRetired = ` unless` + onGroupTopic + `kafka_consumergroup_lag_excused{reason="retired"}`
)

// Subject returns the rules.
func Subject() rule.Subject {
	return rule.Subject{Runbooks: runbooks, Unproven: unproven, Rules: append(alerts(), notes()...)}
}

func alerts() []rule.Definition {
	perTopic, topics := []string{rule.Group, rule.Topic}, []string{rule.Topic}
	return []rule.Definition{{
		Name: stalled, Severity: api.Critical,
		Unit: "stalled partitions of one group on one topic",
		// A commit has already stood still for two minutes when it first counts as stalled, and must do so again after our restart.
		For: 8 * time.Minute, KeepFiringFor: time.Minute, Warmup: 2 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_stalled_partitions`, Expr: overThreshold, Witnesses: readBy("$value"),
		// A group that has crashed looks the same as one that was retired long ago, once we have forgotten that it ran.
		Remembered: `max by ($cluster, consumergroup, topic) (
				$value == 0 and on ($cluster, consumergroup) kafka_consumergroup_standing_seconds{reason="never_seen"}
				and` + onGroupTopic + `kafka_consumergroup_lag_sum > 0
			) and on ($kept, consumergroup, topic) ALERTS{alertname="` + stalled + `"}`,
		Summary: "A consumer group should be reading, and is not.",
		Description: `Group {{ $labels.consumergroup }} makes no progress on {{ if $value }}{{ printf "%.0f" $value }} partition(s){{ else }}partitions{{ end }} ` +
			`of {{ $labels.topic }} that have records to read.`,
		Mutes:  []rule.Inhibition{{Why: "A stalled group lags.", Symptoms: lagHigh, Same: "consumergroup, topic"}},
		Across: topics, Explain: ofGroup(explainStall), Rank: byLag,
	}, {
		Name: lagHigh, Severity: api.Warning,
		Threshold: 300, Unit: "seconds that the oldest unread record has waited",
		For: 10 * time.Minute, Warmup: 2 * time.Minute, // an old backlog takes some polls to date
		By: perTopic, Value: `kafka_consumergroup_max_lag_seconds`, Witnesses: readBy("$value"),
		Expr: overThreshold + unlessRetired, Spares: ` unless` + onGroupTopic + `kafka_consumergroup_lag_excused{reason="rhythm"}`,
		Summary: "A consumer group is far behind.",
		Description: `The oldest record of {{ $labels.topic }} that group {{ $labels.consumergroup }} has not read ` +
			`is {{ humanizeDuration $value }} old.`,
		Across: topics, Explain: ofGroup(explainLag),
	}, {
		Name: nearRetention, Severity: api.Warning,
		Threshold: 3600, Unit: "seconds left before unread records may be deleted; it fires below", LowIsBad: true,
		// The estimate follows the group's pace, which varies.
		For: time.Minute, KeepFiringFor: 5 * time.Minute, Warmup: 2 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_retention_margin_seconds`, Expr: `min by ($cluster, consumergroup, topic) ($value < $threshold)`,
		// A group that keeps ahead has no margin either. One that cannot be judged has no stalled partitions.
		Witnesses: readBy(`($value or kafka_consumergroup_max_lag_seconds and kafka_consumergroup_stalled_partitions)`),
		Summary:   "Retention is about to overtake a consumer group.",
		Description: `Records of {{ $labels.topic }} that group {{ $labels.consumergroup }} has not read may be deleted ` +
			`{{ if $value }}in {{ humanizeDuration $value }}{{ else }}at any moment{{ end }}.`,
		Across: topics, Explain: ofGroup(explainMargin), Rank: soonestFirst,
	}, {
		Name: "KafkaConsumerBehindRetention", Severity: api.Warning,
		Unit: "offsets deleted before the group read them",
		// The evidence goes as soon as the group resets its offsets, but the loss stays.
		For: time.Minute, KeepFiringFor: 15 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_unread_deleted_offsets`, Expr: overThreshold + unlessRetired, Witnesses: readBy("$value"),
		Summary: "Records were deleted before a consumer group read them.",
		Description: `{{ printf "%.0f" $value }} offset(s) of {{ $labels.topic }} were deleted ` +
			`before group {{ $labels.consumergroup }} read them.`,
		Mutes:  []rule.Inhibition{{Why: "The loss that was foretold has come.", Ticket: true, Symptoms: nearRetention, Only: `severity!="critical"`, Same: "consumergroup, topic"}},
		Across: topics, Explain: ofGroup(explainLoss),
	}, {
		Name: "KafkaCommitBeyondLogEnd", Severity: api.Warning,
		Unit: "offsets by which a group's commits lie past the end of one topic",
		// The evidence goes when the log grows past the commit, and that is when records are skipped.
		For: time.Minute, KeepFiringFor: 15 * time.Minute,
		By: perTopic, Value: `kafka_consumergroup_offsets_beyond_end`, Witnesses: readBy("($value or kafka_consumergroup_lag_sum)"),
		Expr: overThreshold + unlessRetired + ` unless on ($cluster, topic) (
				kafka_topic_truncated_offsets{$unselected} or kafka_topic_suspected_truncated_offsets{$unselected} or increase(kafka_topic_recreations_total{$unselected}[15m]) > 0)`,
		Summary: "A consumer group has committed offsets that do not exist yet.",
		Description: `The commits of group {{ $labels.consumergroup }} lie {{ printf "%.0f" $value }} offset(s) past the end of {{ $labels.topic }}, ` +
			`so it may skip records.`,
		Across: topics, Explain: ofGroup(explainBeyondEnd),
	}}
}

func notes() []rule.Definition {
	group := []string{rule.Group}
	return []rule.Definition{{
		Name: "FallingBehind", Scope: rule.Note, By: group,
		Expr:    `max by ($cluster, consumergroup) (kafka_consumergroup_status{status="falling_behind"})` + rule.UnlessAlert(rule.Group, stalled, lagHigh, nearRetention, storm),
		Explain: ofGroup(explainFallingBehind), Rank: byLag,
	}, {
		Name: "CommitsStandingStill", Scope: rule.Note, Threshold: rule.NoticeableStill, By: group,
		Expr: `max by ($cluster, consumergroup) (
				kafka_consumergroup_standing_seconds{reason!="unproven"} or kafka_consumergroup_standing_seconds{reason="unproven"} >= $threshold
			)` + rule.UnlessAlert(rule.Group, stalled, lagHigh),
		Explain: ofGroup(explainStandstill), Rank: liveFirst,
	}, {
		Name: "PartitionsWithoutCommit", Scope: rule.Note, By: group,
		Expr:    `sum by ($cluster, consumergroup) (kafka_consumergroup_uncommitted_partitions)` + rule.UnlessAlert(rule.Group, stalled),
		Explain: ofGroup(explainUncommitted),
	}, {
		Name: "CommitsRewound", Scope: rule.Note, By: group,
		Expr:    `max by ($cluster, consumergroup) (kafka_consumergroup_status{status="rewound"})`,
		Explain: ofGroup(explainRewind),
	}}
}

// readBy is the witnesses of a rule on a group's topic: the selector has a series, or the group has nothing to do with the topic any more.
func readBy(selector string) []rule.Witness {
	return []rule.Witness{
		rule.Read(selector, rule.Group, rule.Topic),
		rule.Deleted("(kafka_consumergroup_current_offset_sum or kafka_consumergroup_uncommitted_partitions)", rule.Group, rule.Topic),
	}
}

func unproven(e *rule.Evidence) []snapshot.Gap {
	if e.Watched() >= time.Duration(e.Config.StallAfter) || e.Source(string(config.Lag)) == nil {
		return nil
	}
	return []snapshot.Gap{{
		What: "Stalled groups",
		Why:  fmt.Sprintf("a stall is proven once a commit has stood still for %s, and only %s was watched", words.Span(time.Duration(e.Config.StallAfter)), words.Span(e.Watched())),
		Fix:  fmt.Sprintf("run diagnose with --duration=%s, or leave the daemon running", provingTime(e)),
	}}
}

// provingTime is a --duration that leaves a few polls to spare after a stall is proven.
func provingTime(e *rule.Evidence) string {
	return words.Span(time.Duration(e.Config.StallAfter) * 5 / 4)
}
