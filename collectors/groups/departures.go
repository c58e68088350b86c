package groups

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// holdForReason is how long a departure that a poll saw waits for its log line, before it counts as unknown.
	holdForReason = 10 * time.Second
	// rememberCounted is how long the slower source may take to report a departure that is already counted.
	rememberCounted = 10 * time.Minute
	// rejoinedAfter is how long a member must still be listed after its logged departure to have come back.
	// Lines are read after the groups are described, so the next poll is already proof; this allows for a slow commit.
	rejoinedAfter = time.Second
)

// departures counts each departure from one group once, whether a poll, the log or both report it.
type departures struct {
	counts snapshot.Departures
	// logged holds the lines that came since the group was last described.
	logged []brokerlog.Departure
	held   []heldDeparture
	// Members counted from one source, whose report from the other is still to come.
	awaitingPoll, awaitingLog map[string]time.Time
}

type heldDeparture struct {
	member snapshot.Member
	since  time.Time
}

// settle matches the members that this poll found gone with the log's lines, and counts what is decided.
func (d *departures) settle(round *poll.Round, g *snapshot.Group, before, gone []snapshot.Member, readingLogs bool) {
	for _, member := range gone {
		if !take(d.awaitingPoll, member.ID) {
			d.held = append(d.held, heldDeparture{bare(member), round.Start})
		}
	}
	d.expire(round.Start, g.Members)
	for _, line := range d.logged {
		d.countLogged(round, g, before, line)
	}
	d.logged = nil
	d.held = slices.DeleteFunc(d.held, func(h heldDeparture) bool {
		if readingLogs && round.Start.Sub(h.since) < holdForReason {
			return false
		}
		if readingLogs {
			d.awaitingLog = put(d.awaitingLog, h.member.ID, round.Start)
		}
		d.count(round, g, h.member, snapshot.UnknownReason)
		return true
	})
	g.Departures = d.counts
	for _, h := range d.held {
		g.Leaving = append(g.Leaving, h.member)
	}
}

func (d *departures) countLogged(round *poll.Round, g *snapshot.Group, before []snapshot.Member, line brokerlog.Departure) {
	if take(d.awaitingLog, line.Member) {
		return
	}
	member := snapshot.Member{ID: line.Member}
	if at := slices.IndexFunc(d.held, func(h heldDeparture) bool { return h.member.ID == line.Member }); at >= 0 {
		member = d.held[at].member
		d.held = slices.Delete(d.held, at, at+1)
	} else if listed := findMember(g.Members, line.Member); listed != nil {
		member = bare(*listed)
		d.awaitingPoll = put(d.awaitingPoll, line.Member, round.Start)
	} else if earlier := findMember(before, line.Member); earlier != nil {
		member = bare(*earlier)
	}
	d.count(round, g, member, line.Reason)
}

// expire drops what can no longer be matched. A KIP-848 member keeps its id when it comes back, and may depart again.
func (d *departures) expire(now time.Time, members []snapshot.Member) {
	maps.DeleteFunc(d.awaitingPoll, func(_ string, since time.Time) bool { return now.Sub(since) >= rejoinedAfter })
	maps.DeleteFunc(d.awaitingLog, func(id string, since time.Time) bool {
		return now.Sub(since) > rememberCounted || findMember(members, id) != nil
	})
}

func (d *departures) count(round *poll.Round, g *snapshot.Group, member snapshot.Member, reason snapshot.Reason) {
	var happened string
	switch reason {
	case snapshot.SessionTimeout:
		d.counts.SessionTimeout++
		happened = "was expelled from group %s: the coordinator logged that its session expired."
	case snapshot.PollTimeout:
		d.counts.PollTimeout++
		happened = "left group %s: it told the coordinator that it had exceeded max.poll.interval.ms."
	case snapshot.RebalanceTimeout:
		d.counts.RebalanceTimeout++
		happened = "was expelled from group %s: the coordinator logged that it did not finish a rebalance in time."
	case snapshot.Left:
		d.counts.Left++
		happened = "left group %s by its own request."
	case snapshot.UnknownReason:
		d.counts.Unknown++
		happened = "is no longer in group %s; nothing shows why."
	}
	round.Event(snapshot.Event{
		Kind: snapshot.Departure, Group: g.ID, Broker: g.Coordinator, Member: member, Reason: reason,
		Evidence: memberText(member) + " " + fmt.Sprintf(happened, g.ID),
	})
}

func findMember(members []snapshot.Member, id string) *snapshot.Member {
	if at := slices.IndexFunc(members, func(m snapshot.Member) bool { return m.ID == id }); at >= 0 {
		return &members[at]
	}
	return nil
}

// put makes the map on first use: most groups never need one.
func put(m map[string]time.Time, id string, at time.Time) map[string]time.Time {
	if m == nil {
		m = map[string]time.Time{}
	}
	m[id] = at
	return m
}

func take(m map[string]time.Time, id string) bool {
	_, found := m[id]
	delete(m, id)
	return found
}
