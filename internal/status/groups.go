package status

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// GroupFilter picks groups. What is not set picks all.
type GroupFilter struct {
	Statuses    []api.Status
	Team        string
	Topic       opt.Value[string]
	Coordinator opt.Value[int32]
	Search      string
}

// Groups lists those of some clusters that a filter picks, worst first.
func Groups(clusters []Cluster, f GroupFilter) api.List[api.Group] {
	return api.ListOf(pickGroups(clusters, f), (*rankedGroup).row)
}

func pickGroups(clusters []Cluster, f GroupFilter) (picked []*rankedGroup) {
	search := newSearch(f.Search)
	for _, c := range clusters {
		for _, g := range c.groups() {
			if (f.Statuses == nil || slices.Contains(f.Statuses, statusOf(g.Group))) && (f.Team == "" || c.teamOf(g.Group) == f.Team) &&
				(!f.Coordinator.Known || g.Coordinator == f.Coordinator.V) && (!f.Topic.Known || reads(g.Group, f.Topic.V)) && search.findsGroup(g) {
				picked = append(picked, g)
			}
		}
	}
	if len(clusters) > 1 {
		slices.SortStableFunc(picked, worstGroupFirst)
	}
	return picked
}

type rankedGroup struct {
	*snapshot.Group
	in      *Poll
	concern concern
	// A group's own trouble counts first, because a finding about a broker names all its readers.
	trouble, urgency api.Tone
	behind           int
}

func (p *Poll) rankGroups() []*rankedGroup {
	all, ranked := make([]rankedGroup, len(p.Snapshot.Groups)), make([]*rankedGroup, len(p.Snapshot.Groups))
	for i := range all {
		all[i] = p.rank(&p.Snapshot.Groups[i])
		ranked[i] = &all[i]
	}
	slices.SortStableFunc(ranked, worstGroupFirst) // and then by id, as the snapshot has them
	return ranked
}

func (p *Poll) rank(g *snapshot.Group) rankedGroup {
	concern, tone := p.concerns().groups[g.ID], statusOf(g).Tone()
	r := rankedGroup{Group: g, in: p, concern: concern, trouble: max(tone, api.ToneUnknown), urgency: max(tone, concern.tone), behind: doublings(lagSeconds(g).V, g)}
	if concern.own {
		r.trouble = max(r.trouble, concern.tone)
	}
	return r
}

func worstGroupFirst(a, b *rankedGroup) int {
	return cmp.Or(cmp.Compare(b.trouble, a.trouble), cmp.Compare(b.urgency, a.urgency), cmp.Compare(b.behind, a.behind))
}

// doublings measures a time behind coarsely, and is 0 within the group's stall window. Finer, healthy rows would swap places at every poll.
func doublings(seconds float64, g *snapshot.Group) int {
	_, exponent := math.Frexp(seconds / max(g.Rhythm.Window, 2*time.Minute).Seconds())
	return max(exponent, 0)
}

func statusOf(g *snapshot.Group) api.Status { return cmp.Or(api.Status(g.Status), api.NoStatus) }

// teamOf also serves a group whose commits were not read, and which has therefore not been given its team.
func (p *Poll) teamOf(g *snapshot.Group) string {
	if g.Topics == nil {
		return p.Config.TeamOf(g.ID).Name
	}
	return g.Team
}

// lagSeconds is unknown unless every topic has its share.
func lagSeconds(g *snapshot.Group) opt.Value[float64] {
	longest := opt.Value[float64]{Known: g.Committed()}
	for i := range g.Topics {
		t := &g.Topics[i]
		longest.V, longest.Known = max(longest.V, t.MaxLagSeconds.V), longest.Known && (t.MaxLagSeconds.Known || t.NoCommit)
	}
	return longest
}

// topicsOf yields the topics that a group has committed or is assigned, some of them more than once.
func topicsOf(g *snapshot.Group) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range g.Topics {
			if !yield(g.Topics[i].Topic.Name) {
				return
			}
		}
		for i := range g.Members {
			for _, a := range g.Members[i].Assigned {
				if !yield(a.Topic) {
					return
				}
			}
		}
	}
}

func reads(g *snapshot.Group, topic string) bool {
	for name := range topicsOf(g) {
		if name == topic {
			return true
		}
	}
	return false
}

func (g *rankedGroup) row() api.Group {
	row := api.Group{
		ID: g.ID, Cluster: g.in.Config.Name, Team: g.in.teamOf(g.Group), Status: statusOf(g.Group), WorstFinding: g.concern.public(),
		State: g.State, Type: string(g.Type), Coordinator: g.Coordinator, MemberCount: g.MemberCount(),
		HasCommits: opt.Value[bool]{V: g.Committed(), Known: g.Topics != nil}, Lag: g.Lag(), LagSeconds: lagSeconds(g.Group),
		Rebalances: g.Rebalances, RebalancesExact: g.RebalancesExact, Departures: g.departures(),
	}
	if g.Clock.Since != 0 {
		row.StatusSince, row.StatusMayBeOlder = api.Stamp(time.UnixMilli(g.Clock.Since)), g.Clock.MayBeOlder
	}
	for i := range g.Topics {
		row.OffsetsBeyondEnd += g.Topics[i].BeyondEnd
	}
	return row
}

// departures knows of no timeout only if every departure has a reason: the logs that are read need not be its coordinator's.
func (g *rankedGroup) departures() api.Departures {
	d, logsRead := g.Departures, g.in.Snapshot.DepartureReasons
	d.Unknown += int64(len(g.Leaving))
	count := func(n int64) opt.Value[int64] {
		return opt.Value[int64]{V: n, Known: n > 0 || logsRead && d.Unknown == 0}
	}
	return api.Departures{
		Total: d.SessionTimeout + d.PollTimeout + d.RebalanceTimeout + d.Left + d.Unknown, Unexplained: d.Unknown,
		SessionTimeout: count(d.SessionTimeout), PollTimeout: count(d.PollTimeout), RebalanceTimeout: count(d.RebalanceTimeout), Left: count(d.Left),
	}
}
