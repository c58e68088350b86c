package lag

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// ofGroup explains a fault whose group and commits were read.
func ofGroup(explain func(*rule.Evidence, *snapshot.Group, rule.Fault) api.Finding) func(*rule.Evidence, rule.Fault) []api.Finding {
	return func(e *rule.Evidence, fault rule.Fault) []api.Finding {
		if g := e.GroupOf(fault); g != nil {
			return rule.One(explain(e, g, fault))
		}
		return nil
	}
}

func byLag(e *rule.Evidence, fault rule.Fault) float64 {
	if g := e.GroupOf(fault); g != nil {
		return float64(g.Lag().V)
	}
	return 0
}

// liveFirst puts the groups that nobody runs last.
func liveFirst(e *rule.Evidence, fault rule.Fault) float64 {
	g := e.GroupOf(fault)
	return metric.Bool(g != nil && g.HasMembers())
}

func explainStall(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	f := whyStill(e, g, stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.Progress == snapshot.Frozen }))
	f.Summary = fmt.Sprintf("Group %s has stopped advancing on %s", words.Name(g.ID), words.Count(fault.Sum(), "partition"))
	return f
}

func explainStandstill(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	s, kind := gravestStandstill(g, fault)
	f := whyStill(e, g, s)
	f.Summary = fmt.Sprintf("Group %s has not advanced on %s for %s", words.Name(g.ID), words.Count(len(s.partitions), "partition"), words.Span(e.Time.Sub(s.since)))
	for _, p := range s.partitions {
		f.Affected.Topics = append(f.Affected.Topics, p.topic.Name)
	}
	if kind == snapshot.Unproven && s.progress != snapshot.HeldByTransaction && g.HasMembers() {
		f.Confidence = api.Low
		f.Verdict = "Not proven: a group that commits rarely looks the same. If it is a stall, this fits. " + f.Verdict
		f.Action = fmt.Sprintf("Watch for longer before you act: epochwatch diagnose --duration=%s.", provingTime(e))
	}
	return f
}

func explainLag(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	f := whyBehind(e, g, fault, g.Topic(fault.Label(rule.Topic)))
	f.Summary = fmt.Sprintf("Group %s is %s behind", words.Name(g.ID), words.Seconds(fault.Value()))
	return f
}

func explainFallingBehind(e *rule.Evidence, g *snapshot.Group, _ rule.Fault) api.Finding {
	loss := func(t snapshot.GroupTopic) float64 {
		if t.Backlog == nil {
			return 0
		}
		return t.Backlog.Now.Total().Loss()
	}
	if len(g.Topics) == 0 {
		return whyLagging(e, g, nil)
	}
	worst := slices.MaxFunc(g.Topics, func(a, b snapshot.GroupTopic) int { return cmp.Compare(loss(a), loss(b)) })
	f := whyLagging(e, g, &worst)
	f.Summary = fmt.Sprintf("Group %s is falling behind on %s", words.Name(g.ID), words.Name(worst.Topic.Name))
	f.Affected.Topics = []string{worst.Topic.Name}
	return f
}

// whyBehind explains a lag by the commits that stand still on the fault's topics, or else by the pace on one.
func whyBehind(e *rule.Evidence, g *snapshot.Group, fault rule.Fault, t *snapshot.GroupTopic) api.Finding {
	if s := stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.Progress == snapshot.Frozen }); len(s.partitions) > 0 {
		return whyStill(e, g, s)
	}
	if s, kind := gravestStandstill(g, fault); kind > snapshot.Unproven {
		return whyStill(e, g, s)
	}
	if s := stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.StuckSince != 0 }); len(s.partitions) > 0 && g.Status == snapshot.Stopped {
		return whyStill(e, g, s)
	}
	return whyLagging(e, g, t)
}

func soonestFirst(_ *rule.Evidence, fault rule.Fault) float64 { return -fault[len(fault)-1].Value }

func explainMargin(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	soonest := fault[len(fault)-1:]
	topic := soonest.Label(rule.Topic)
	f := whyBehind(e, g, soonest, g.Topic(topic))
	when := "in " + words.Estimate(soonest.Value())
	if soonest.Value() == 0 {
		when = "at any moment"
	}
	f.Summary = fmt.Sprintf("Group %s may lose unread records of %s %s", words.Name(g.ID), words.Name(topic), when)
	f.Action = "Buy time: raise retention.ms or retention.bytes on " + e.Names(fault.Topics()) + ", if the disks allow. " + f.Action
	f.Command = e.Tool("kafka-configs.sh", "--describe", "--all", "--entity-type", "topics", "--entity-name", topic)
	f.Confirm = "kafka_consumergroup_retention_margin_seconds rises, or is gone."
	return f
}

func explainUncommitted(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	f := api.Finding{
		Summary: fmt.Sprintf("Group %s has no commit on %s", words.Name(g.ID), words.Count(fault.Sum(), "assigned partition")),
		Cause:   api.NoCommit, Confidence: api.Low,
		Verdict:  "Whether it reads them cannot be told. Some clients commit only after their first record. They count as stalled if new records come and no commit follows.",
		Evidence: []string{rule.GroupFact(g)},
		Action:   "Nothing, if the group has just started, or began at the end of idle partitions.",
		Command:  e.DescribeGroup(g.ID),
		Avoid:    "Do not take a missing lag for none.",
		Confirm:  "kafka_consumergroup_uncommitted_partitions is gone.",
	}
	if !g.Committed() {
		f.Summary = "Group " + words.Name(g.ID) + " has members, and has never committed"
		f.Verdict = "Its progress cannot be told: it has just started, keeps its offsets elsewhere, or is stuck before its first commit."
		f.Action = "If it should commit, read its log. To be paged for this, give its team expect: running."
	}
	for i := range g.Topics {
		if t := &g.Topics[i]; t.Uncommitted > 0 {
			f.Affected.Topics = append(f.Affected.Topics, t.Topic.Name)
		}
	}
	return f
}

func explainBeyondEnd(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	beyond := stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.Lag.V < 0 }).partitions
	return api.Finding{
		Summary: fmt.Sprintf("Group %s has committed %s past the end of the log", words.Name(g.ID), words.Count(fault.Sum(), "offset")),
		Cause:   api.CommitBeyondEnd, Confidence: api.Medium,
		Verdict: "No cut of the log was seen. The commits may come from another cluster, from an earlier topic of this name, or from a tool or client that wrote a wrong offset. " +
			"A consumer that starts now follows auto.offset.reset. One that starts after the log has grown past them skips every record in between.",
		Evidence: []string{words.Sentence(rule.List(e, beyond, func(p stillPartition) string {
			return fmt.Sprintf("%s ends at %d, and its commit is %d", p, p.topic.Partitions[p.number].End, p.commit.Offset)
		})), rule.GroupFact(g)},
		Action:  "Find out who wrote the commits. Then stop the group, and reset these partitions to the first record that it has not processed.",
		Command: e.DescribeGroup(g.ID),
		Avoid:   "Do not wait for the log to grow: that hides the fault, and skips the records.",
		Confirm: "kafka_consumergroup_offsets_beyond_end is gone, because the commits went back.",
	}
}

func explainRewind(e *rule.Evidence, g *snapshot.Group, _ rule.Fault) api.Finding {
	f := api.Finding{
		Summary: "Group " + words.Name(g.ID) + " moved its commits backwards",
		Cause:   api.CommitRewound, Confidence: api.High,
		Verdict: "The group is reading records again: somebody reset its offsets, or it fell back on auto.offset.reset.",
		Action:  "If nobody planned it, look in the client's log for an out-of-range offset, and expect duplicates downstream.",
		Command: e.DescribeGroup(g.ID),
		Avoid:   "Do not skip forward without knowing where the group had been.",
		Confirm: "kafka_consumergroup_status returns to ok.",
	}
	if rewind := rule.Last(e.Of(snapshot.Rewind, g.ID)); rewind != nil {
		f.Affected.Topics, f.Evidence = []string{rewind.Topic}, []string{words.Sentence(rewind.Evidence)}
	}
	f.Evidence = append(f.Evidence, rule.GroupFact(g))
	return f
}

func explainLoss(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	action := "Raise retention.ms or retention.bytes on " + e.Names(fault.Topics()) + " to stop the loss, then speed up the group."
	if !g.HasMembers() {
		action = "Start the group's application before more is lost. If it is retired, delete the group."
	}
	return api.Finding{
		Summary: fmt.Sprintf("Group %s lost %s before reading them", words.Name(g.ID), words.Count(fault.Sum(), "offset")),
		Cause:   api.RetentionOverrun, Confidence: api.High,
		Verdict:  "Its commits lie before the start of the log: retention, or a deletion of records, overtook the group.",
		Evidence: []string{rule.GroupFact(g)},
		Action:   action,
		Command:  e.DescribeGroup(g.ID),
		Avoid:    "Do not restart it with auto.offset.reset=latest: it would skip what is left as well.",
		Confirm:  "kafka_consumergroup_unread_deleted_offsets returns to 0.",
	}
}
