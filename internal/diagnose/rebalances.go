package diagnose

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (e *exam) rebalancesOf(g *snapshot.Group) counter {
	return e.occurrences(e.events.of(snapshot.Rebalance, g.ID), byCount)
}

// stormy spreads the count over the whole window even when less was watched: two rebalances in 20 s are a deploy.
func stormy(r rule) func(counter) bool {
	return func(c counter) bool { return c.rise(r.Window).by > r.Threshold*r.Window.Minutes() }
}

func (e *exam) rebalances() {
	r := e.rules[rebalanceStorm]
	for i := range e.c.Groups {
		g := &e.c.Groups[i]
		if len(e.events.of(snapshot.Rebalance, g.ID)) == 0 {
			continue
		}
		rebalances := e.rebalancesOf(g)
		since, held := rebalances.heldSince(stormy(r))
		if !held || !r.coversGroup(g.ID) {
			continue
		}
		count := rebalances.rise(r.Window).by
		f := e.whyRebalancing(e.recent(e.events.of(snapshot.Departure, g.ID), r.Window))
		f.Affected.Groups, f.Since = []string{g.ID}, rebalances.firstRise(e.c.Time.Sub(since)+r.Window)
		f.Summary = fmt.Sprintf("Group %s rebalanced %s in %s", words.Name(g.ID), words.Count(int64(count), "time"), e.over(r.Window))
		if !g.RebalancesExact {
			f.Evidence = append(f.Evidence, "The count is a lower bound: --collector.offsets-topic would make it exact.")
		}
		switch {
		case losingGround(g) || g.Status == snapshot.Stopped:
			if g.StatusSince.After(since) {
				since = g.StatusSince
			}
			e.alert(r, since, count, f)
		case e.stillness(g).progress != snapshot.Moving: // too short a sample for a status
			e.alert(r, since, count, f)
		default:
			f.Evidence = append(f.Evidence, "The group was not seen falling behind, so no alert fires.")
			e.note(rebalancesNote, count, f)
		}
	}
	e.suspectedStorms(r)
}

func losingGround(g *snapshot.Group) bool {
	return g.Status == snapshot.FallingBehind || g.Status == snapshot.Stalled
}

// suspectedStorms falls back on the coordinators' counts: without its epoch, a group that rebalances between two polls looks calm.
func (e *exam) suspectedStorms(r rule) {
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		rebalances := meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.Rebalances })
		since, held := rebalances.heldSince(stormy(r))
		if !held || !r.coversBroker(b.ID) {
			continue
		}
		var suspects []string
		behindSince := e.c.Time
		for j := range e.c.Groups {
			g := &e.c.Groups[j]
			if g.Coordinator == b.ID && losingGround(g) && !g.Epoch.Known && r.coversGroup(g.ID) && !stormy(r)(e.rebalancesOf(g)) {
				suspects = append(suspects, g.ID)
				if g.StatusSince.Before(behindSince) {
					behindSince = g.StatusSince
				}
			}
		}
		if len(suspects) == 0 {
			continue
		}
		recent := rebalances.rise(r.Window)
		f := e.whyRebalancing(e.departuresFrom(b.ID))
		f.Summary = fmt.Sprintf("A rebalance storm is suspected in a group that broker %d coordinates", b.ID)
		f.Affected, f.Since, f.Confidence = api.Affected{Brokers: []int32{b.ID}, Groups: suspects}, time.Time{}, api.Low
		f.Evidence = append(f.Evidence, fmt.Sprintf("The broker completed %.0f rebalances in %s, and these of its groups are not keeping up: %s.",
			recent.by, words.Span(recent.over), words.Names(suspects)))
		e.alert(r, later(since, behindSince), recent.by, f)
	}
}

func (e *exam) whyRebalancing(gone []*snapshot.Event) api.Finding {
	f := e.whyDeparted(gone)
	f.Confirm = "kafka_consumergroup_rebalances_total stops rising, and lag falls."
	if len(gone) == 0 {
		f.Verdict = "No member was seen to leave: members come and go between polls, or keep changing their subscriptions."
		f.Evidence = append(f.Evidence, "No departure was seen.")
		f.Action = `Read the reasons in the coordinator's "Preparing to rebalance" lines, or add --broker.log.`
	}
	return f
}
