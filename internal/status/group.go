package status

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Group returns one group in full. Of one that is missing, it still has the charts and what is related.
func (c Cluster) Group(id string) (api.GroupDetail, *Missing) {
	g := c.Snapshot.Group(id)
	detail := api.GroupDetail{Charts: c.chartGroup(id), Related: c.related(incident.Filter{Group: opt.Of(id)}, bearsOn(id, g)), Age: Age(c)}
	if g == nil {
		return detail, c.whyNoGroup(id)
	}
	detail.Group, detail.Assignor, detail.Epoch, detail.AssignmentEpoch = new(c.rank(g)).row(), g.Assignor, g.Epoch, g.AssignmentEpoch
	detail.SessionTimeoutSeconds = opt.Value[float64]{V: g.SessionTimeout.V.Seconds(), Known: g.SessionTimeout.Known}
	if g.Rhythm.Window > 0 {
		detail.Rhythm = g.Rhythm.String()
	}
	detail.Members, detail.Partitions = api.ListOf(g.Members, member), api.ListOf(c.rankPartitions(g), c.groupPartition)
	return detail, nil
}

func (c Cluster) whyNoGroup(id string) *Missing {
	switch {
	case !c.Config.Collectors[config.Groups]:
		return absent("group", id, "The groups collector is switched off.")
	case !c.Config.Groups.Allows(id):
		return absent("group", id, "--group.filter or --group.exclude leaves it out.")
	case c.Blind() != "":
		return unread("group", id, c.Blind())
	case c.Snapshot.Dropped[snapshot.GroupsLimit] > 0:
		return unread("group", id, "there are more groups than --limit.groups allows")
	case !c.Snapshot.GroupsComplete.V:
		return unread("group", id, "the last poll did not account for every group, so its coordinator may be away or on the move")
	}
	return absent("group", id, "It may have been deleted, or an ACL may hide it.")
}

func member(m snapshot.Member) api.Member {
	public := m.Public()
	for _, a := range m.Assigned {
		if len(a.Partitions) > 0 {
			public.Assigned = append(public.Assigned, api.Assignment{Topic: a.Topic, Partitions: slices.Sorted(slices.Values(a.Partitions))})
		}
	}
	return public
}

type place struct {
	topic  string
	number int32
}

type rankedPartition struct {
	place
	commit *snapshot.Commit
	// partition is nil if the topic is not watched, and owner without a reader.
	partition *snapshot.Partition
	owner     *snapshot.Member
	tone      api.Tone
	behind    int
}

// rankPartitions lists every partition that the group has committed or been assigned, worst first.
func (p *Poll) rankPartitions(g *snapshot.Group) (rows []*rankedPartition) {
	owners := map[place]*snapshot.Member{}
	for i := range g.Members {
		for _, a := range g.Members[i].Assigned {
			for _, number := range a.Partitions {
				owners[place{a.Topic, number}] = &g.Members[i]
			}
		}
	}
	add := func(at place, commit *snapshot.Commit, trails bool) {
		row := &rankedPartition{place: at, commit: commit, owner: owners[at]}
		if t := p.Snapshot.Topic(at.topic); t != nil && at.number >= 0 && int(at.number) < len(t.Partitions) {
			row.partition = &t.Partitions[at.number]
		}
		// Healthy partitions wait and move by turns, and their lags swap places.
		if row.tone = max(row.progress().Tone(), api.ToneInfo); trails {
			row.behind = bits.Len64(uint64(max(commit.Lag.V, 0)))
		}
		delete(owners, at)
		rows = append(rows, row)
	}
	for i := range g.Topics {
		t := &g.Topics[i]
		for number := range t.Commits {
			if commit := &t.Commits[number]; commit.Offset != snapshot.None || commit.StuckSince != 0 || commit.Hidden {
				add(place{t.Topic.Name, int32(number)}, commit, doublings(t.MaxLagSeconds.V, g) > 0)
			}
		}
	}
	for at := range owners {
		add(at, &snapshot.Commit{Offset: snapshot.None, Epoch: snapshot.None, Hidden: g.Topics == nil}, false)
	}
	slices.SortFunc(rows, func(a, b *rankedPartition) int {
		return cmp.Or(cmp.Compare(b.tone, a.tone), cmp.Compare(b.behind, a.behind), cmp.Compare(a.topic, b.topic), cmp.Compare(a.number, b.number))
	})
	return rows
}

func (r *rankedPartition) progress() api.Progress {
	switch c := r.commit; {
	case r.partition != nil && r.partition.Leader == snapshot.None:
		return api.Leaderless
	case c.Hidden:
		return api.NoProgressKnown
	case c.Offset == snapshot.None && c.Progress == snapshot.Frozen:
		return api.FrozenBeforeCommit
	case c.Offset == snapshot.None:
		return api.NoCommitSeen
	case !c.Lag.Known:
		return api.NoProgressKnown
	case c.Lag.V < 0:
		return api.PastTheEnd
	case c.Standstill == snapshot.Unproven:
		return api.NotYetSeenMoving
	case c.Progress == snapshot.Frozen:
		return api.Frozen
	case c.Progress == snapshot.HeldByTransaction:
		return api.HeldByTransaction
	case c.Progress == snapshot.Abandoned:
		return api.Abandoned
	case c.Progress == snapshot.Waiting:
		return api.Waiting
	case c.Lag.V == 0:
		return api.CaughtUp
	}
	return api.Moving
}

func (p *Poll) groupPartition(r *rankedPartition) api.GroupPartition {
	row := api.GroupPartition{Topic: r.topic, Partition: r.number, Progress: r.progress(), Lag: r.commit.Lag}
	if !r.commit.Hidden {
		row.Commit, row.CommitEpoch = known(r.commit.Offset), known(r.commit.Epoch)
	}
	if r.partition != nil {
		row.End, row.Leader, row.LeaderEpoch = known(r.partition.End), known(r.partition.Leader), known(r.partition.Epoch)
	}
	// A commit that has just moved has a clock too, which starts within the poll.
	if r.commit.StuckSince != 0 && row.Progress != api.Moving {
		row.StandingSeconds = max(0, p.Snapshot.Time.Sub(time.UnixMilli(r.commit.StuckSince)).Round(time.Second).Seconds())
	}
	if r.owner != nil {
		row.ReadBy = new(r.owner.Public())
	}
	return row
}
