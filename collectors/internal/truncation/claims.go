package truncation

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// claim is a group's statement that it has read up to a position.
//
// Some clients commit a constant leader epoch, so a commit beyond the end of its epoch is not proof by itself:
// how it came and what the group does next decide.
type claim struct {
	position
	origin origin
	// live is true if the group had members, whose next commit will settle the matter.
	live bool
	// heldSince is the poll that found the claim beyond the end of its epoch.
	heldSince time.Time
	// superseded is set once the group commits under a later epoch, which shows that its epochs are real.
	superseded bool
}

// origin is how a claim's commit stands to the election that ended its epoch.
type origin uint8

const (
	// late commits were made under a newer leader, or kept rising under the old epoch.
	late origin = iota
	// adjacent commits were seen just before or just after the election.
	adjacent
	// unwatched commits were already there when we came to look.
	unwatched
)

// gatherClaims notes the commits that a cut could have overtaken: today's, and those of the last poll,
// which a live consumer may since have replaced.
func (t *Tracker) gatherClaims(c *snapshot.Cluster, history History) {
	for i := range c.Groups {
		g := &c.Groups[i]
		for j := range g.Topics {
			gt := &g.Topics[j]
			state := t.topics[gt.Topic.Index]
			before, current := history.Previous(g.ID, gt.Topic)
			for p := range gt.Commits {
				var earlier *snapshot.Commit
				if p < len(before) && before[p].Offset != snapshot.None {
					earlier = &before[p]
				}
				if gt.Commits[p].Offset != snapshot.None {
					state.partitions[p].consider(g, &gt.Commits[p], earlier, current)
				} else if gt.Commits[p].Hidden && earlier != nil {
					state.partitions[p].considerUnread(g.ID, earlier)
				}
			}
		}
	}
	history.EachUnread(c, func(group string, topic *snapshot.Topic, commits []snapshot.Commit) {
		partitions := t.topics[topic.Index].partitions
		for p := range min(len(commits), len(partitions)) {
			partitions[p].considerUnread(group, &commits[p])
		}
	})
}

// inElection is true from when the leader that we watched is lost until its successor's log is checked.
func (p *partitionState) inElection() bool {
	return p.seen.epoch != snapshot.None && (p.read.epoch == snapshot.None || p.read.epoch > p.seen.epoch)
}

// considerUnread takes the last known commit of a group that this poll could not read, as when its coordinator
// fell with the leader. Without an epoch it is evidence only now, so it cannot wait for the group's return.
func (p *partitionState) considerUnread(group string, last *snapshot.Commit) {
	if p.inElection() && last.Epoch == snapshot.None && last.Offset != snapshot.None && last.Offset <= p.seen.offset {
		p.claim(&snapshot.Group{ID: group}, position{last.Offset, last.Epoch}, adjacent)
	}
}

// consider takes a commit and the one before it, if any. current is false if the group was not read at the last poll.
func (p *partitionState) consider(g *snapshot.Group, commit, earlier *snapshot.Commit, current bool) {
	now := position{commit.Offset, commit.Epoch}
	if len(p.pending) > 0 {
		for i := range p.pending[g.ID] {
			c := &p.pending[g.ID][i]
			c.superseded = c.superseded || c.epoch != snapshot.None && now.epoch > c.epoch
		}
	}
	if p.inElection() {
		p.considerAtElection(g, now, earlier, current)
		return
	}
	// No election was witnessed, so only a commit's own epoch can prove anything.
	switch {
	case p.read.epoch == snapshot.None:
	case p.seen.epoch == snapshot.None || !current:
		if earlier != nil {
			p.claimByEpoch(g, position{earlier.Offset, earlier.Epoch}, unwatched)
		}
		p.claimByEpoch(g, now, unwatched)
	case earlier == nil || now != (position{earlier.Offset, earlier.Epoch}):
		p.claimByEpoch(g, now, late)
	}
}

func (p *partitionState) considerAtElection(g *snapshot.Group, now position, earlier *snapshot.Commit, current bool) {
	// A commit that was already beyond the log before the election is left over from another topic or cluster.
	leftOver := earlier != nil && current && earlier.Offset > p.seen.offset && p.pending[g.ID] == nil
	if leftOver && earlier.Offset == now.offset {
		return
	}
	at := func(commit position) origin {
		if commit.epoch < p.seen.epoch {
			return late
		}
		return adjacent
	}
	if earlier != nil && !leftOver {
		before := position{earlier.Offset, earlier.Epoch}
		p.claim(g, before, at(before))
	}
	// Without an epoch, a commit made after the election may be of new records, unless there are not that many.
	if p.read.epoch == snapshot.None || now.epoch == snapshot.None && now.offset > p.read.offset {
		p.claim(g, now, at(now))
	} else {
		p.claimByEpoch(g, now, at(now))
	}
}

// claimByEpoch notes a commit whose epoch has ended, unless it is already known to lie within that epoch.
func (p *partitionState) claimByEpoch(g *snapshot.Group, at position, from origin) {
	if at.epoch == snapshot.None || at.epoch >= p.read.epoch {
		return
	}
	if end, asked := p.ends[at.epoch]; !asked || p.endsAsOf != p.read.epoch || at.offset > end {
		p.claim(g, at, from)
	}
}

func (p *partitionState) claim(g *snapshot.Group, at position, from origin) {
	if p.pending == nil {
		p.pending = map[string][]claim{}
	}
	claims := p.pending[g.ID]
	same := slices.IndexFunc(claims, func(c claim) bool { return c.epoch == at.epoch })
	switch {
	case same < 0:
		p.pending[g.ID] = append(claims, claim{position: at, origin: from, live: g.HasMembers()})
	case at.offset > claims[same].offset:
		if claims[same].offset = at.offset; !claims[same].heldSince.IsZero() {
			claims[same].origin = late
		}
	}
}
