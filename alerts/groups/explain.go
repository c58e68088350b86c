package groups

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func explainTimeouts(e *rule.Evidence, fault rule.Fault) []api.Finding {
	window := e.Rules[timeouts].Window
	if fault.Suspected() {
		b := e.MeteredBrokerOf(fault)
		if b == nil {
			return nil
		}
		f := whyDeparted(e, departuresFrom(e, b.ID))
		f.Summary = fmt.Sprintf("Session timeouts are suspected in groups that broker %d coordinates", b.ID)
		f.Evidence = slices.Insert(f.Evidence, 0, fmt.Sprintf("In %s it answered %s with UNKNOWN_MEMBER_ID, as it does when an expelled member comes back.",
			e.Over(window), words.Count(int64(fault.Value()), "heartbeat")))
		return rule.One(f)
	}
	g := e.GroupOf(fault)
	if g == nil {
		return nil
	}
	gone := e.Recent(e.Of(snapshot.Departure, g.ID), window)
	if !slices.ContainsFunc(gone, func(event *snapshot.Event) bool { return event.Reason == snapshot.SessionTimeout }) {
		gone = nil // other groups' timeouts have pushed these off the timeline
	}
	f := whyDeparted(e, gone)
	if gone == nil {
		heartbeatsStopped(&f)
		f.Evidence = []string{rule.GroupFact(g), protocolFact(g)}
	}
	f.Summary = fmt.Sprintf("Group %s lost %s to timeouts in %s", words.Name(g.ID), words.Count(int64(fault.Value()), "member"), e.Over(window))
	return rule.One(f)
}

func explainDepartures(e *rule.Evidence, fault rule.Fault) []api.Finding {
	g, window := e.GroupOf(fault), e.Rules[timeouts].Window
	if g == nil {
		return nil
	}
	gone := e.Recent(e.Of(snapshot.Departure, g.ID), window)
	f := whyDeparted(e, gone)
	f.Summary = fmt.Sprintf(newTally(gone).heading(), words.Count(int64(fault.Value()), "member"), words.Name(g.ID)) + " in " + e.Over(window)
	return rule.One(f)
}

func explainStorm(e *rule.Evidence, fault rule.Fault) []api.Finding {
	if !fault.Suspected() {
		return explainRebalances(e, fault, "The group does not keep up meanwhile.")
	}
	b := e.MeteredBrokerOf(fault)
	if b == nil {
		return nil
	}
	var suspects []string
	for i := range e.Groups {
		g := &e.Groups[i]
		if g.Coordinator == b.ID && !g.Epoch.Known && (g.Status == snapshot.FallingBehind || g.Status == snapshot.Stalled) {
			suspects = append(suspects, g.ID)
		}
	}
	f := whyRebalancing(e, departuresFrom(e, b.ID))
	f.Summary = fmt.Sprintf("A rebalance storm is suspected in a group that broker %d coordinates", b.ID)
	f.Affected.Groups, f.Confidence = suspects, api.Low
	f.Evidence = append(f.Evidence, fmt.Sprintf("The broker completes %s rebalances a minute, and these of its groups are not keeping up: %s.",
		words.Figure(fault.Value()), cmp.Or(e.Names(suspects), "none at this poll")))
	causes := slices.Clone(e.Recent(e.All(snapshot.RebalanceCause), e.Rules[storm].Window))
	nameTrigger(&f, slices.DeleteFunc(causes, func(event *snapshot.Event) bool { return !slices.Contains(suspects, event.Group) }))
	return rule.One(f)
}

func explainRebalances(e *rule.Evidence, fault rule.Fault, progress string) []api.Finding {
	g := e.GroupOf(fault)
	if g == nil {
		return nil
	}
	f := whyRebalancing(e, e.Recent(e.Of(snapshot.Departure, g.ID), e.Rules[storm].Window))
	f.Summary = fmt.Sprintf("Group %s rebalances %s times a minute", words.Name(g.ID), words.Figure(fault.Value()))
	if first := e.Recent(e.Of(snapshot.Rebalance, g.ID), e.Rules[storm].Window); len(first) > 0 {
		f.Since = first[0].Time
		f.Evidence = append(f.Evidence, "The last rebalance was "+e.Ago(rule.Last(first).Time)+".")
	}
	if !g.RebalancesExact {
		f.Evidence = append(f.Evidence, "The count is a lower bound: --collector.offsets-topic would make it exact.")
	}
	f.Evidence = append(f.Evidence, progress)
	nameTrigger(&f, e.Recent(e.Of(snapshot.RebalanceCause, g.ID), e.Rules[storm].Window))
	return rule.One(f)
}

func whyRebalancing(e *rule.Evidence, gone []*snapshot.Event) api.Finding {
	f := whyDeparted(e, gone)
	f.Confirm = "kafka_consumergroup_rebalances_total stops rising, and lag falls."
	if len(gone) == 0 {
		f.Verdict = "No member was seen to leave: members come and go between polls, or keep changing their subscriptions."
		f.Evidence = append(f.Evidence, "No departure was seen.")
		f.Action = `Read the reasons in the coordinator's "Preparing to rebalance" lines, or add --broker.log.`
	}
	return f
}

func explainRejected(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b, window := e.MeteredBrokerOf(fault), e.Rules[rejected].Window
	if b == nil {
		return nil
	}
	failures := rule.OnBroker(errorsTotal, b.ID, onHeartbeats, failure)
	f := whyDeparted(e, departuresFrom(e, b.ID))
	f.Summary = fmt.Sprintf("Broker %d refuses %s of its groups' heartbeats", b.ID, words.Percent(min(fault.Value(), 1)))
	f.Evidence = slices.Insert(f.Evidence, 0, fmt.Sprintf("%.0f of %.0f heartbeats failed in %s.",
		e.Increase(failures, window).V, e.Increase(rule.OnBroker(heartbeatsTotal, b.ID), window).V, e.Over(window)))
	f.Confirm = "kafka_broker_group_errors_total stops rising on this broker."
	return rule.One(e.IfStopped(f, failures))
}

func explainDropped(e *rule.Evidence, fault rule.Fault) []api.Finding {
	window := e.Rules[dropped].Window
	f := whyDeparted(e, e.Recent(e.All(snapshot.Departure), baselineWindows*window))
	f.Summary = "Group heartbeats have fallen by " + words.Percent(fault.Value())
	f.Evidence = slices.Insert(f.Evidence, 0, fmt.Sprintf("%.0f heartbeats in the last %s, compared with the same span %s ago.",
		e.Increase(heartbeatsTotal, window).V, words.Span(window), words.Span(baselineWindows*window)))
	f.Confirm = "kafka_broker_group_heartbeats_total rises at its former rate."
	return rule.One(f)
}
