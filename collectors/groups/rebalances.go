package groups

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// rebalances counts one group's rebalances.
//
// A classic group has two witnesses, polls and the offsets topic. They see the same rebalances at different
// moments and each can only miss some, so the count is the larger of the two and never their sum.
type rebalances struct {
	byEpoch, byPolling, byGeneration int64
	reported                         int64

	generation     opt.Value[int32]
	sessionTimeout time.Duration
}

func (r *rebalances) record(g offsetstopic.Generation) {
	if g.Deleted {
		r.generation, r.sessionTimeout = opt.Value[int32]{}, 0
		return
	}
	switch {
	case r.generation.Known && g.Generation >= r.generation.V:
		r.byGeneration += int64(g.Generation - r.generation.V)
	case g.Generation > 0:
		// The first record shows one rebalance, and nothing of how many came between our start and it.
		r.byGeneration = max(r.byGeneration+1, r.byPolling)
	}
	r.generation, r.sessionTimeout = opt.Of(g.Generation), g.SessionTimeout
}

func (r *rebalances) compare(before, now described, membersChanged bool) {
	switch {
	case now.epoch.Known && before.epoch.Known:
		r.byEpoch += int64(max(0, now.epoch.V-before.epoch.V))
	case now.kind != before.kind:
		r.byEpoch++ // a migration between protocols
	case !rebalancing(before.state) && (membersChanged || rebalancing(now.state)):
		// What changes after a poll that saw a rebalance under way may be that same rebalance.
		r.byPolling++
	}
}

func rebalancing(state string) bool {
	return state == "PreparingRebalance" || state == "CompletingRebalance"
}

func (r *rebalances) report(round *poll.Round, g *snapshot.Group, followingOffsets bool) {
	if g.Type == snapshot.Classic && followingOffsets {
		g.Epoch = r.generation
		g.SessionTimeout = opt.Value[time.Duration]{V: r.sessionTimeout, Known: r.sessionTimeout > 0}
	}
	g.Rebalances, g.RebalancesExact = r.byEpoch+max(r.byPolling, r.byGeneration), g.Epoch.Known
	count := g.Rebalances - r.reported
	if count <= 0 {
		return
	}
	r.reported = g.Rebalances
	evidence := fmt.Sprintf("Group %s rebalanced at least %s; it is %s with %s.", g.ID, words.Count(count, "time"), g.State, g.MembersInWords())
	if g.RebalancesExact {
		evidence = fmt.Sprintf("Group %s rebalanced %s, to epoch %d with %s.", g.ID, words.Count(count, "time"), g.Epoch.V, g.MembersInWords())
	}
	round.Event(snapshot.Event{Kind: snapshot.Rebalance, Group: g.ID, Broker: g.Coordinator, Count: count, Evidence: evidence})
}
