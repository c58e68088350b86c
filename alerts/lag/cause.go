package lag

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// most is the share of the lag's growth that one cause must account for to be named alone.
const most = 0.75

// lagging is a group that reads a topic, and is behind on it.
type lagging struct {
	*snapshot.Backlog
	e        *rule.Evidence
	group    *snapshot.Group
	progress *snapshot.GroupTopic
	// growth is how fast the lag grew on the partitions where it did.
	growth float64
}

// whyLagging compares the rates in and out, before and now, by partition and by member.
func whyLagging(e *rule.Evidence, g *snapshot.Group, t *snapshot.GroupTopic) api.Finding {
	f := api.Finding{
		Summary: "Group " + words.Name(g.ID) + " is behind",
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict: "The cause cannot be told yet: its pace has not been measured.",
		Action:  "Watch for another " + words.Span(g.Rhythm.Window) + ". If the lag sits on a few partitions, look at their keys and their members.",
		Command: e.DescribeGroup(g.ID),
		Avoid:   "Do not reset to the latest offset unless the unread records may be lost.",
		Confirm: "kafka_consumergroup_max_lag_seconds falls.",
	}
	if t != nil && t.Backlog != nil {
		l := lagging{Backlog: t.Backlog, e: e, group: g, progress: t}
		for _, rate := range l.Losing.Partitions {
			l.growth += max(rate.Loss(), 0)
		}
		f.Since, f.Evidence = l.Since, l.facts()
		l.judge(&f)
	}
	f.Evidence = append(f.Evidence, rule.GroupFact(g))
	return f
}

func (l *lagging) facts() []string {
	facts := []string{"Now on " + words.Name(l.progress.Topic.Name) + ": " + spell(l.Now.Total()) + "."}
	if !l.Since.IsZero() {
		facts = append(facts, "Before: "+spell(l.Before.Total())+". It last kept up "+l.e.Ago(l.Since)+".")
	}
	if l.Trend != snapshot.Growing && l.growth > 0 {
		facts = append(facts, "While the lag last grew, "+l.e.Ago(l.Losing.From)+": "+spell(l.Losing.Total())+".")
	}
	if margin, known := l.progress.RetentionMargin.Get(); known {
		facts = append(facts, "At this pace retention overtakes it in "+words.Estimate(margin)+".")
	}
	return facts
}

func spell(r snapshot.Rate) string {
	return fmt.Sprintf("%s records a second in, and %s out", words.Figure(r.In), words.Figure(r.Out))
}

func (l *lagging) judge(f *api.Finding) {
	f.Action = "Speed up the handler, or reduce the load. " + l.moreConsumers()
	switch {
	case l.growth == 0 && l.Since.IsZero():
		f.Verdict = "The backlog is older than what was watched, so its cause was not seen."
	case l.growth == 0:
		f.Verdict = "The backlog built up during a pause, or too quickly for its rates to be measured."
	case !l.slowLeader(f) && !l.slowMember(f) && !l.hotPartition(f):
		l.surgeOrSlowdown(f)
		l.slowCoordinator(f)
	}
	if left, gains := l.CatchUpSeconds.Get(); gains {
		f.Verdict = "It is catching up, and needs about " + words.Estimate(left) + ". " + f.Verdict
		f.Action = "Nothing, if that is soon enough. Otherwise: " + f.Action
	} else if now := l.Now.Total(); l.Trend == snapshot.Level && max(now.Loss(), -now.Loss()) <= now.In/10 {
		f.Verdict = "The lag holds steady. " + f.Verdict
	}
}

// surgeOrSlowdown splits the shortfall in two: what comes in above the rate that the group kept up with, and what goes out below it.
func (l *lagging) surgeOrSlowdown(f *api.Finding) {
	was, is := l.Before.Total().In, l.Losing.Total()
	surge, slowdown := max(is.In-was, 0), max(was-is.Out, 0)
	switch {
	case l.Since.IsZero():
		f.Verdict = "It reads more slowly than records arrive. It was never seen to keep up, so the evidence does not separate a surge of the producers from a slowdown of the consumers."
	case surge > 0 && surge >= most*(surge+slowdown):
		f.Cause, f.Confidence = api.ProducerSurge, api.High
		f.Verdict = fmt.Sprintf("The producers surged, from %s to %s records a second. The group did not slow down.", words.Figure(was), words.Figure(is.In))
		f.Action = "If the surge is a backfill or a fault, stop or throttle it. Otherwise the group needs more capacity. " + l.moreConsumers()
	case slowdown > 0 && slowdown >= most*(surge+slowdown):
		f.Cause, f.Confidence = api.ConsumerSlowed, api.High
		f.Verdict = fmt.Sprintf("The consumers slowed, from %s to %s records a second. The producers did not surge.", words.Figure(was), words.Figure(is.Out))
		f.Action = "Find what changed for the handler: a deploy, a lost member, or a database or service that it calls. " + l.moreConsumers()
	default:
		f.Verdict = fmt.Sprintf("The evidence does not single out a cause: from %s records a second, the producers went to %s and the consumers to %s.",
			words.Figure(was), words.Figure(is.In), words.Figure(is.Out))
	}
}

// slowMember needs a contrast: the lag grows on one member's partitions, and another member reads clearly faster.
func (l *lagging) slowMember(f *api.Finding) bool {
	g := l.group
	changed := l.e.Of(snapshot.Rebalance, g.ID)
	if g.Type == snapshot.Share || len(l.progress.Owners) != len(l.Losing.Partitions) || len(changed) > 0 && rule.Last(changed).Time.After(l.Losing.From) {
		return false // who read what during that pace is not known
	}
	members := make([]snapshot.Rate, len(g.Members))
	for p, owner := range l.progress.Owners {
		if owner != snapshot.None {
			members[owner] = members[owner].Add(l.Losing.Partitions[p])
		}
	}
	var growth, fastest float64
	slowest := 0
	for i, rate := range members {
		if growth, fastest = growth+max(rate.Loss(), 0), max(fastest, rate.Out); rate.Loss() > members[slowest].Loss() {
			slowest = i
		}
	}
	own := members[slowest]
	if own.Loss() <= 0 || own.Loss() < most*growth || own.Out > 0.8*fastest {
		return false
	}
	name := rule.MemberName(&g.Members[slowest])
	f.Cause, f.Confidence = api.SlowMember, api.High
	f.Verdict = fmt.Sprintf("One member is slow: %s reads %s of the %s records a second that it gets, while another reads %s.",
		name, words.Figure(own.Out), words.Figure(own.In), words.Figure(fastest))
	f.Action = "Look at " + name + ": its CPU, GC, network and log. Restart it, or move it to another host. More consumers do not cure a slow one."
	f.Command = l.e.DescribeCommand(g.ID, "--members", "--verbose")
	return true
}

// hotPartition looks for partitions that get at least twice the usual share, and whose readers have not slowed.
func (l *lagging) hotPartition(f *api.Finding) bool {
	rates := l.Losing.Partitions
	if len(rates) < 2 || l.group.Type == snapshot.Share {
		return false
	}
	usual := slices.SortedFunc(slices.Values(rates), func(a, b snapshot.Rate) int { return cmp.Compare(a.In, b.In) })[(len(rates)-1)/2].In
	var (
		hot      []int32
		sum, was snapshot.Rate
	)
	for p, rate := range rates {
		if rate.In >= 2*usual && rate.Loss() > 0 {
			hot, sum = append(hot, int32(p)), sum.Add(rate)
			if p < len(l.Before.Partitions) {
				was = was.Add(l.Before.Partitions[p])
			}
		}
	}
	// On a topic that was always uneven, any slowdown shows on the busiest partitions first.
	if slowed := sum.Out < 0.9*was.In && sum.In < 1.25*was.In; slowed || sum.Loss() < most*l.growth {
		return false
	}
	f.Cause, f.Confidence = api.HotPartition, api.High
	f.Verdict = fmt.Sprintf("A hot partition: %s gets %s records a second where the others get about %s, and %s are read.",
		rule.List(l.e, hot, func(p int32) string { return fmt.Sprintf("%s-%d", words.Name(l.progress.Topic.Name), p) }), words.Figure(sum.In), words.Figure(usual), words.Figure(sum.Out))
	f.Action = "Find the key or the producer that sends so much there, and spread it. More consumers cannot help: a partition has one reader."
	f.Avoid = "Do not add partitions for this: one key still goes to one. " + f.Avoid
	return true
}

func (l *lagging) moreConsumers() string {
	partitions := len(l.progress.Commits)
	readers := len(slices.DeleteFunc(words.Distinct(l.progress.Owners), func(owner int32) bool { return owner == snapshot.None }))
	switch {
	case l.group.Type == snapshot.Share:
		return "More consumers can help: a share group's members read the same partitions."
	case readers == 0:
		return "More consumers can help only up to one for each of the " + words.Count(partitions, "partition") + "; how many it has is not visible."
	case readers >= partitions:
		return fmt.Sprintf("More consumers cannot help: it already has %s for %s.", words.Count(readers, "member"), words.Count(partitions, "partition"))
	}
	return fmt.Sprintf("More consumers can help, unless they wait for the same thing: it has %s for %s.", words.Count(readers, "member"), words.Count(partitions, "partition"))
}
