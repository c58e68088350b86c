package lag

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// electionReach is how far from the start of a stall an election may lie and still be its likely trigger.
// It reaches both ways, as a client commits what it had already fetched, and records may arrive only later.
const electionReach = time.Minute

// whyStill joins commits that stand still to what came before, and says which process to restart.
func whyStill(e *rule.Evidence, g *snapshot.Group, s standstill) api.Finding {
	f := api.Finding{
		Since:    s.since,
		Evidence: []string{"Commits stand at " + rule.List(e, s.partitions, standing) + ", since " + e.Ago(s.since) + ".", rule.GroupFact(g), "Rhythm. " + g.Rhythm.String()},
		Command:  e.DescribeGroup(g.ID),
		Avoid:    "Do not reset the offsets: that skips records and cures nothing.",
		Confirm:  "The commits advance, and kafka_consumergroup_status returns to ok.",
	}
	for _, verdict := range []func(*rule.Evidence, *api.Finding, *snapshot.Group, standstill) bool{
		restsByDesign, hungAndLeft, nobodyReads, transactionHolds, brokerIsStale, neverSettles, electionCameFirst,
	} {
		if verdict(e, &f, g, s) {
			return f
		}
	}
	f.Cause, f.Confidence = api.StuckClient, api.Medium
	f.Verdict = "The client is stuck: it is running, and no election, stale broker or open transaction was seen. " +
		"Suspect a blocked thread, or a record that fails again and again."
	if e.FromStart(s.since) {
		f.Confidence = api.Low
		f.Evidence = append(f.Evidence, "What came before the first poll was not seen.")
	}
	f.Action = "Take a thread dump and read its log, then restart the client" + owners(e, g, s) + "."
	if g.Rhythm.Kind != snapshot.Steady && g.Rhythm.Kind != snapshot.Slow {
		f.Action += " If it commits this rarely by design, give its team a stall_after."
	}
	f.Avoid = "Do not restart a broker. " + f.Avoid
	return f
}

func standing(p stillPartition) string {
	if p.commit.Offset == snapshot.None {
		return fmt.Sprintf("%s (no commit yet)", p)
	}
	if lag, known := p.commit.Lag.Get(); known {
		return fmt.Sprintf("%s offset %d (%d behind)", p, p.commit.Offset, lag)
	}
	return fmt.Sprintf("%s offset %d", p, p.commit.Offset)
}

// owners names the members that are assigned the first few partitions, as the end of a sentence.
func owners(e *rule.Evidence, g *snapshot.Group, s standstill) string {
	var names []string
	for _, p := range s.partitions[:min(len(s.partitions), words.Shown)] {
		for i := range g.Members {
			m := &g.Members[i]
			if slices.ContainsFunc(m.Assigned, func(a snapshot.Assignment) bool {
				return a.Topic == p.topic.Name && slices.Contains(a.Partitions, p.number)
			}) {
				names = append(names, rule.MemberName(m))
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	return ": " + e.Texts(words.Distinct(names))
}

// unread reports whether no member is assigned the partitions, and no consumer reads the topic by hand.
func unread(g *snapshot.Group, s standstill) bool {
	if !g.HasMembers() {
		return s.progress != snapshot.Frozen || g.Status != snapshot.Stalled
	}
	return s.progress == snapshot.Abandoned ||
		!g.MembersHidden && g.State == "Stable" && !slices.ContainsFunc(s.partitions, func(p stillPartition) bool { return g.Topic(p.topic.Name).Owners != nil })
}

func restsByDesign(e *rule.Evidence, f *api.Finding, g *snapshot.Group, s standstill) bool {
	excuse := snapshot.Retired
	for _, p := range s.partitions {
		excuse = min(excuse, g.Topic(p.topic.Name).Excuse)
	}
	if excuse == snapshot.NoExcuse || s.progress != snapshot.Abandoned {
		return false
	}
	f.Cause, f.Confidence, f.Avoid = api.Harmless, api.Medium, "Do not restart anything."
	if excuse == snapshot.InRhythm {
		f.Verdict, f.Action = "It is a job, and rests between runs.", "Nothing, unless it should run sooner."
	} else {
		f.Verdict = "These commits are left over: the group reads other topics now, or was one run of a console consumer."
		f.Action = "Nothing is urgent. " + howToRetire(e, g)
	}
	return true
}

func howToRetire(e *rule.Evidence, g *snapshot.Group) string {
	if g.HasMembers() {
		return "To retire a topic, delete the group's commits on it, with " + e.GroupTool(g.ID) + " --delete-offsets."
	}
	return "To retire the group, delete it, with " + e.GroupTool(g.ID) + " --delete."
}

func hungAndLeft(e *rule.Evidence, f *api.Finding, g *snapshot.Group, s standstill) bool {
	gone := rule.Last(e.Of(snapshot.Departure, g.ID))
	if gone == nil || s.progress != snapshot.Frozen || !unread(g, s) || gone.Time.Before(s.since) {
		return false
	}
	// The session of a dead member does not last for the stall window.
	outlived := gone.Reason != snapshot.SessionTimeout && gone.Time.Sub(s.since) >= g.Rhythm.Window
	if leftStuck := gone.Reason == snapshot.PollTimeout || gone.Reason == snapshot.Left && gone.Member.Stuck; !leftStuck && !outlived {
		return false
	}
	who := rule.MemberName(&gone.Member)
	f.Cause, f.Confidence = api.StuckClient, api.Medium
	f.Verdict = fmt.Sprintf("The handler hung: %s stayed in the group for %s without committing, and then left, as a client does after max.poll.interval.ms. "+
		"Its process may still be running.", who, words.Span(gone.Time.Sub(s.since)))
	f.Action = "Take a thread dump and read its log, then restart the client: " + who + "."
	f.Avoid = "Do not restart a broker. " + f.Avoid
	return true
}

func nobodyReads(e *rule.Evidence, f *api.Finding, g *snapshot.Group, s standstill) bool {
	if !unread(g, s) {
		return false
	}
	f.Cause, f.Confidence = api.NoMembers, api.High
	f.Action = "Start its application, and find out why it stopped. " + howToRetire(e, g)
	switch {
	case g.MembersHidden:
		f.Confidence, f.Verdict = api.Low, "These commits were never seen to move. The group has members, but Kafka hides what they are assigned: they may be stuck, or read other topics now."
		f.Action = "Grant epochwatch Describe on all of the group's topics, to tell which. " + howToRetire(e, g)
	case g.HasMembers():
		f.Verdict = "Nobody is reading: the group has members, but none is assigned these partitions."
	case s.progress == snapshot.Frozen:
		f.Verdict = "Nobody is reading, although the group should be: it has no members. Its application has crashed or was stopped, or assigns partitions by hand and is stuck."
	case g.Rhythm.Kind == snapshot.Batch:
		f.Verdict = "The job is overdue, or will come too late: it has no members."
		f.Action = "Find out why it has not run. " + howToRetire(e, g)
	case g.Rhythm.Kind == snapshot.Unseen:
		f.Verdict = "Nobody is reading: the group has no members, and was never seen to commit. It crashed before the first poll, rests between runs, or is retired."
		f.Action = "Start it if it should be running; expect: running on its team makes this a page. " + howToRetire(e, g)
	default:
		f.Verdict = "Nobody is reading: the group has no members. It was not seen to run steadily, so it may be a job between runs."
		f.Action = "Start it if it should be running. For a job, give its team expect: batch. " + howToRetire(e, g)
	}
	if departure := rule.Last(e.Of(snapshot.Departure, g.ID)); departure != nil {
		f.Evidence = append(f.Evidence, fmt.Sprintf("The last member to go was %s, %s (reason: %s).",
			rule.MemberName(&departure.Member), e.Ago(departure.Time), departure.Reason))
	}
	f.Avoid = "Do not restart a broker."
	return true
}

func transactionHolds(e *rule.Evidence, f *api.Finding, _ *snapshot.Group, s standstill) bool {
	if s.progress != snapshot.HeldByTransaction {
		return false
	}
	p := s.partitions[0]
	holds := slices.DeleteFunc(slices.Clone(p.topic.Held), func(h snapshot.Hold) bool { return h.Partition != p.number })
	if len(holds) == 0 {
		holds = []snapshot.Hold{{Partition: p.number, LastStable: p.commit.Offset}}
	}
	e.BlameTransaction(f, p.topic, holds)
	return true
}

func brokerIsStale(e *rule.Evidence, f *api.Finding, _ *snapshot.Group, s standstill) bool {
	b := e.StaleBroker()
	if b == nil {
		return false
	}
	if b.StaleSince.After(s.since.Add(electionReach)) {
		return false // the stall came first
	}
	f.Cause, f.Confidence = api.StaleBroker, api.Medium
	f.Affected.Brokers = []int32{b.ID}
	f.Verdict = fmt.Sprintf("A broker is the likely cause: broker %d serves old leader epochs, and a client that asks it fetches from the wrong leader.", b.ID)
	f.Evidence = append(f.Evidence, fmt.Sprintf("Broker %d is stale on %s, first seen %s.", b.ID, words.Count(b.StalePartitions.V, "partition"), e.Ago(b.StaleSince)))
	f.Action = rule.RelinkBroker(b.ID)
	f.Avoid = "Do not restart the client first: it may ask the same broker again."
	return true
}

func neverSettles(e *rule.Evidence, f *api.Finding, g *snapshot.Group, _ standstill) bool {
	rate := e.ValueOf(storm, rule.Group, metric.LabelValue(g.ID)).V
	if g.State != "PreparingRebalance" && g.State != "CompletingRebalance" && rate <= e.Rules[storm].Threshold {
		return false
	}
	f.Cause, f.Confidence = api.Rebalancing, api.Medium
	f.Verdict = "The group does not get through its rebalances, so nothing is committed. A member keeps leaving, or holds up the rest."
	f.Evidence = append(f.Evidence, words.Figure(rate)+" rebalances a minute.")
	f.Action = "Feed the coordinator's log to epochwatch explain to find that member, and restart that client only."
	f.Avoid = "Do not restart every member: each restart is another rebalance."
	return true
}

func electionCameFirst(e *rule.Evidence, f *api.Finding, g *snapshot.Group, s standstill) bool {
	for _, p := range s.partitions {
		for _, election := range slices.Backward(e.Of(snapshot.LeaderElection, p.topic.Name)) {
			if election.Time.Sub(s.since).Abs() > electionReach || !slices.Contains(election.Partitions, p.number) {
				continue
			}
			// A commit that stood still before we could have seen it move was not stopped by a later election.
			if e.FromStart(s.since) && election.Time.After(s.since) {
				continue
			}
			f.Cause, f.Confidence = api.AfterElection, api.Medium
			f.Verdict = "The client did not get over a leader election: the commit stopped then, and no broker is stale. It is likely stuck on the old leader epoch."
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s had an election %s; broker %d leads it now.", p, e.Ago(election.Time), p.leader()))
			f.Action = "Restart the client" + owners(e, g, s) + ". Then upgrade its library."
			f.Avoid = "Do not restart a broker: that causes more elections."
			return true
		}
	}
	return false
}
