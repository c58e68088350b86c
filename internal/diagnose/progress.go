package diagnose

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// noticeableStill is two of the Java client's auto-commit intervals: any shorter pause is ordinary.
const noticeableStill = 10 * time.Second

// stillness is the partitions on which a group's commits stand still. It holds only the gravest kind.
type stillness struct {
	progress   snapshot.Progress
	since      time.Time
	partitions []stillPartition
}

type stillPartition struct {
	topic  *snapshot.Topic
	number int32
	commit *snapshot.Commit
}

func (p stillPartition) leader() int32 { return p.topic.Partitions[p.number].Leader }

func (p stillPartition) String() string { return fmt.Sprintf("%s-%d", p.topic.Name, p.number) }

func gravity(p snapshot.Progress) int {
	return slices.Index([]snapshot.Progress{snapshot.Moving, snapshot.Waiting, snapshot.Abandoned, snapshot.HeldByTransaction, snapshot.Frozen}, p)
}

func (e *exam) stillness(g *snapshot.Group) stillness {
	var s stillness
	for i := range g.Topics {
		t := &g.Topics[i]
		stalled := overStallThreshold(t, e.rules[groupStalled])
		for n := range min(len(t.Commits), len(t.Topic.Partitions)) {
			commit := &t.Commits[n]
			if commit.Progress == snapshot.Moving || gravity(commit.Progress) < gravity(s.progress) {
				continue
			}
			since := e.c.Since
			if commit.StuckSince != 0 {
				since = time.UnixMilli(commit.StuckSince)
			}
			if !e.tellingly(commit.Progress, since) || commit.Progress == snapshot.Frozen && !stalled {
				continue
			}
			if commit.Progress != s.progress {
				s = stillness{progress: commit.Progress, since: since}
			}
			if since.Before(s.since) {
				s.since = since
			}
			s.partitions = append(s.partitions, stillPartition{t.Topic, int32(n), commit}) //nolint:gosec // partition numbers are int32
		}
	}
	return s
}

// overStallThreshold counts as the alert does: the stalled partitions of one group on one topic.
func overStallThreshold(t *snapshot.GroupTopic, r rule) bool {
	frozen := 0
	for i := range t.Commits {
		if t.Commits[i].Progress == snapshot.Frozen {
			frozen++
		}
	}
	return float64(frozen) > r.Threshold && r.selects("topic", t.Topic.Name)
}

// tellingly reports whether a commit has stood still for long enough to mention. In a sample too short
// to prove a stall, that is the whole sample.
func (e *exam) tellingly(progress snapshot.Progress, since time.Time) bool {
	still := e.c.Time.Sub(since)
	switch {
	case progress == snapshot.Frozen || progress == snapshot.Abandoned:
		return true
	case still >= e.stallAfter:
		// What is still only waiting by now trails an idle log by a few transaction markers.
		return progress == snapshot.HeldByTransaction
	}
	return still >= noticeableStill && e.fromStart(since)
}

func (e *exam) progress() {
	stalled, lagging := e.rules[groupStalled], e.rules[lagHigh]
	for i := range e.c.Groups {
		g := &e.c.Groups[i]
		s := e.stillness(g)
		age, topics := oldestUnread(g, lagging)
		switch {
		case s.progress == snapshot.Frozen && stalled.coversGroup(g.ID):
			f := e.whyStill(g, s)
			f.Summary = fmt.Sprintf("Group %s has stopped advancing on %s", words.Name(g.ID), words.Count(len(s.partitions), "partition"))
			e.alert(stalled, s.since.Add(e.stallAfter), float64(Lag(g).V), f)
		case len(topics) > 0 && lagging.coversGroup(g.ID):
			f := e.whyLagging(g, s)
			f.Affected.Topics = topics
			f.Summary = fmt.Sprintf("Group %s is %s behind", words.Name(g.ID), words.Span(age))
			e.alertNow(lagging, age.Seconds(), f)
		case s.progress != snapshot.Moving && s.progress != snapshot.Frozen:
			e.standingStill(g, s)
		}
		if g.Status == snapshot.Rewound {
			e.rewound(g)
		}
	}
}

func (e *exam) standingStill(g *snapshot.Group, s stillness) {
	f := e.whyStill(g, s)
	f.Summary = fmt.Sprintf("Group %s has not advanced on %s for %s", words.Name(g.ID), words.Count(len(s.partitions), "partition"), words.Span(e.c.Time.Sub(s.since)))
	weight := 0.0
	if s.progress == snapshot.Waiting && len(g.Members) > 0 {
		weight = 1 // before the groups that nobody runs
		f.Confidence = api.Low
		f.Verdict = "Not proven: a group that commits rarely looks the same. If it is a stall, this fits. " + f.Verdict
		f.Action = fmt.Sprintf("Watch for longer before you act: epochwatch diagnose --duration=%s.", e.provingTime())
	}
	e.note(standingStillNote, weight, f)
}

// oldestUnread returns the topics whose lag is over the rule's threshold, and the greatest such lag.
func oldestUnread(g *snapshot.Group, r rule) (age time.Duration, topics []string) {
	for i := range g.Topics {
		t := &g.Topics[i]
		if seconds, known := t.MaxLagSeconds.Get(); known && seconds > r.Threshold && r.coversTopic(t.Topic.Name) {
			age, topics = max(age, time.Duration(seconds*float64(time.Second))), append(topics, t.Topic.Name)
		}
	}
	return age, topics
}

// Lag is a group's lag in offsets. It is unknown without commits, or when that of any topic is.
func Lag(g *snapshot.Group) opt.Value[int64] {
	total := opt.Value[int64]{Known: len(g.Topics) > 0}
	for i := range g.Topics {
		total.V += g.Topics[i].Lag.V
		total.Known = total.Known && g.Topics[i].Lag.Known
	}
	return total
}

func groupFact(g *snapshot.Group) string {
	fact := fmt.Sprintf("The group is %s with %s, on coordinator %d", g.State, words.Count(len(g.Members), "member"), g.Coordinator)
	if lag, known := Lag(g).Get(); known {
		fact += ", " + words.Count(lag, "offset") + " behind"
	}
	return fact + "."
}

func (e *exam) whyLagging(g *snapshot.Group, s stillness) api.Finding {
	if s.progress == snapshot.HeldByTransaction || s.progress == snapshot.Abandoned {
		return e.whyStill(g, s)
	}
	return api.Finding{
		Affected: api.Affected{Groups: []string{g.ID}}, Cause: api.SlowProcessing, Confidence: api.Low,
		Verdict:  "The group reads more slowly than records arrive, or is working off a backlog.",
		Evidence: []string{groupFact(g)},
		Action:   "If the lag is spread evenly, add consumers, up to one per partition. If it sits on one partition, look at its key or its member.",
		Command:  e.describeGroup(g.ID),
		Avoid:    "Do not reset to the latest offset unless the unread records may be lost.",
		Confirm:  "kafka_consumergroup_max_lag_seconds falls.",
	}
}

func (e *exam) rewound(g *snapshot.Group) {
	f := api.Finding{
		Summary:  "Group " + words.Name(g.ID) + " moved its commits backwards",
		Affected: api.Affected{Groups: []string{g.ID}}, Since: g.StatusSince, Cause: api.CommitRewound, Confidence: api.High,
		Verdict: "The group is reading records again: somebody reset its offsets, or it fell back on auto.offset.reset.",
		Action:  "If nobody planned it, look in the client's log for an out-of-range offset, and expect duplicates downstream.",
		Command: e.describeGroup(g.ID),
		Avoid:   "Do not skip forward without knowing where the group had been.",
		Confirm: "kafka_consumergroup_status returns to ok.",
	}
	if rewind := last(e.events.of(snapshot.Rewind, g.ID)); rewind != nil {
		f.Affected.Topics, f.Evidence = []string{rewind.Topic}, []string{words.Sentence(rewind.Evidence)}
	}
	f.Evidence = append(f.Evidence, groupFact(g))
	e.note(rewoundNote, 0, f)
}

func (e *exam) retention() {
	r := e.rules[behindRetention]
	for i := range e.c.Groups {
		g := &e.c.Groups[i]
		var topics []string
		var lost int64
		for j := range g.Topics {
			if t := &g.Topics[j]; float64(t.UnreadDeleted.V) > r.Threshold && r.coversTopic(t.Topic.Name) {
				topics, lost = append(topics, t.Topic.Name), lost+t.UnreadDeleted.V
			}
		}
		if len(topics) == 0 || !r.coversGroup(g.ID) {
			continue
		}
		action := "Raise retention.ms or retention.bytes on " + words.Names(topics) + " to stop the loss, then speed up the group."
		if len(g.Members) == 0 {
			action = "Start the group's application before more is lost. If it is retired, delete the group."
		}
		e.alertNow(r, float64(lost), api.Finding{
			Summary:  fmt.Sprintf("Group %s lost %s before reading them", words.Name(g.ID), words.Count(lost, "offset")),
			Affected: api.Affected{Groups: []string{g.ID}, Topics: topics}, Cause: api.RetentionOverrun, Confidence: api.High,
			Verdict:  "Its commits lie before the start of the log: retention, or a deletion of records, overtook the group.",
			Evidence: []string{groupFact(g)},
			Action:   action,
			Command:  e.describeGroup(g.ID),
			Avoid:    "Do not restart it with auto.offset.reset=latest: it would skip what is left as well.",
			Confirm:  "kafka_consumergroup_unread_deleted_offsets returns to 0.",
		})
	}
}
