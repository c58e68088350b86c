package groups

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// A group is forgotten once this many complete listings lack it: one may fall into a move of its coordinator.
	listingsToForget = 2
	// forgetUnseenAfter ends the wait for a complete listing.
	forgetUnseenAfter = time.Hour
)

// Churn counts each group's rebalances and departures from poll to poll.
type Churn struct {
	groups map[string]*history
}

// followed is what the sources other than polling brought since the last poll.
type followed struct {
	Departures  []brokerlog.Departure
	Rebalances  []brokerlog.Rebalance
	ReadingLogs bool
	Generations []offsetstopic.Generation
	// FollowingOffsets is true while no partition of the offsets topic is being missed.
	FollowingOffsets bool
}

// history is what is remembered of one group.
type history struct {
	lastSeen       time.Time
	missedListings int
	// last is the group as a poll last described it; its state is empty if none has.
	last       described
	committed  bool
	rebalances rebalances
	departures departures
	// logged holds the rebalances that are still to be told, and departed the members that the last poll found gone.
	logged   []brokerlog.Rebalance
	departed []snapshot.Member
}

type described struct {
	kind    snapshot.GroupType
	state   string
	epoch   opt.Value[int32]
	members []snapshot.Member // by id
	hidden  bool
}

// follow compares the listing with earlier ones, fills in the groups' counters and records the events.
// allowed says which group ids the other sources may add.
func (c *Churn) follow(round *poll.Round, listing groupList, evidence followed, allowed func(id string) bool) {
	if c.groups == nil {
		c.groups = map[string]*history{}
	}
	for _, generation := range evidence.Generations {
		if allowed(generation.Group) {
			c.history(generation.Group, round.Start).rebalances.record(generation)
		}
	}
	for _, logged := range evidence.Departures {
		if allowed(logged.Group) {
			h := c.history(logged.Group, round.Start)
			h.departures.logged = append(h.departures.logged, logged)
		}
	}
	for _, logged := range evidence.Rebalances {
		if !allowed(logged.Group) {
			continue
		}
		if h := c.history(logged.Group, round.Start); len(h.logged) < mostUntold {
			h.logged = append(h.logged, logged)
		}
	}
	for i := range listing.Groups {
		g := &listing.Groups[i]
		c.history(g.ID, round.Start).follow(round, g, evidence)
	}
	for id, h := range c.groups {
		unseen := round.Start.Sub(h.lastSeen)
		if unseen > 0 && listing.Complete {
			h.missedListings++
		}
		if h.missedListings >= listingsToForget || unseen > forgetUnseenAfter {
			delete(c.groups, id)
		}
	}
}

// Knows reports whether a group is still remembered, so that other per-group state can go when it does.
func (c *Churn) Knows(id string) bool { return c.groups[id] != nil }

func (c *Churn) committers(yield func(string, snapshot.GroupType) bool) {
	for id, h := range c.groups {
		if h.committed && !yield(id, h.last.kind) {
			return
		}
	}
}

func (c *Churn) history(id string, now time.Time) *history {
	h := c.groups[id]
	if h == nil {
		h = &history{lastSeen: now}
		c.groups[id] = h
	}
	return h
}

func (h *history) follow(round *poll.Round, g *snapshot.Group, evidence followed) {
	now := described{kind: g.Type, state: g.State, epoch: g.Epoch, members: g.Members, hidden: g.MembersHidden}
	var gone, joined []snapshot.Member
	if h.last.state != "" && !h.last.hidden && !now.hidden {
		gone, joined = difference(h.last.members, now.members)
		h.rebalances.compare(h.last, now, needsRebalance(gone, joined))
	}
	for _, member := range joined {
		round.Event(snapshot.Event{
			Kind: snapshot.Join, Group: g.ID, Broker: g.Coordinator, Member: bare(member),
			Evidence: fmt.Sprintf("%s joined group %s.", memberText(member), g.ID),
		})
	}
	h.tellCauses(round, g)
	h.departed = gone
	h.departures.settle(round, g, h.last.members, gone, evidence.ReadingLogs)
	h.rebalances.report(round, g, evidence.FollowingOffsets)
	if g.Topics != nil {
		h.committed = len(g.Topics) > 0
	}
	h.last, h.lastSeen, h.missedListings = now, round.Start, 0
}

// difference compares two member lists that are sorted by id.
func difference(before, after []snapshot.Member) (gone, joined []snapshot.Member) {
	for len(before) > 0 || len(after) > 0 {
		switch {
		case len(after) == 0 || len(before) > 0 && before[0].ID < after[0].ID:
			gone, before = append(gone, before[0]), before[1:]
		case len(before) == 0 || after[0].ID < before[0].ID:
			joined, after = append(joined, after[0]), after[1:]
		default:
			before, after = before[1:], after[1:]
		}
	}
	return gone, joined
}

// needsRebalance is false when static members only restarted: each takes over its old place under a new member id.
func needsRebalance(gone, joined []snapshot.Member) bool {
	instances := func(members []snapshot.Member) []string {
		ids := make([]string, len(members))
		for i := range members {
			ids[i] = members[i].InstanceID
		}
		slices.Sort(ids)
		return ids
	}
	left := instances(gone)
	return slices.Contains(left, "") || !slices.Equal(left, instances(joined))
}

// bare keeps the timeline from holding on to assignments.
func bare(m snapshot.Member) snapshot.Member {
	m.Assigned = nil
	return m
}

func memberText(m snapshot.Member) string {
	switch {
	case m.Host == "" && m.ClientID == "":
		return "Member " + m.ID
	case m.Host == "":
		return "Client " + m.ClientID
	}
	return fmt.Sprintf("Client %s on %s", m.ClientID, m.Host)
}
