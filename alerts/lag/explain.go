package lag

import (
	"fmt"
	"time"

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
	return metric.Bool(g != nil && len(g.Members) > 0)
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
	if kind == snapshot.Unproven && s.progress != snapshot.HeldByTransaction && len(g.Members) > 0 {
		f.Confidence = api.Low
		f.Verdict = "Not proven: a group that commits rarely looks the same. If it is a stall, this fits. " + f.Verdict
		f.Action = fmt.Sprintf("Watch for longer before you act: epochwatch diagnose --duration=%s.", provingTime(e))
	}
	return f
}

func explainLag(e *rule.Evidence, g *snapshot.Group, fault rule.Fault) api.Finding {
	f := api.Finding{
		Cause: api.SlowProcessing, Confidence: api.Low,
		Verdict:  "The group reads more slowly than records arrive, or is working off a backlog.",
		Evidence: []string{rule.GroupFact(g)},
		Action:   "If the lag is spread evenly, add consumers, up to one per partition. If it sits on one partition, look at its key or its member.",
		Command:  e.DescribeGroup(g.ID),
		Avoid:    "Do not reset to the latest offset unless the unread records may be lost.",
		Confirm:  "kafka_consumergroup_max_lag_seconds falls.",
	}
	if s := stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.Progress == snapshot.Frozen }); len(s.partitions) > 0 {
		f = whyStill(e, g, s)
	} else if s, kind := gravestStandstill(g, fault); kind > snapshot.Unproven {
		f = whyStill(e, g, s)
	}
	f.Summary = fmt.Sprintf("Group %s is %s behind", words.Name(g.ID), words.Span(time.Duration(fault.Value()*float64(time.Second))))
	return f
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
	action := "Raise retention.ms or retention.bytes on " + words.Names(fault.Topics()) + " to stop the loss, then speed up the group."
	if len(g.Members) == 0 {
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
