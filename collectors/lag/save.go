package lag

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// save shares the commits and owners with the store, as no poll changes those of an earlier one.
func (t *Tracker) save(s *saved.Cluster) {
	for id, h := range t.groups {
		if s.Progress != nil {
			s.Progress.Groups, h.savedAt = append(s.Progress.Groups, h.save(id)), h.measuredAt
		} else if s.Standing != nil && slices.ContainsFunc(h.topics, func(th *topicHistory) bool { return th.standsSince(h.savedAt) }) {
			s.Standing.Groups = append(s.Standing.Groups, h.save(id))
		}
	}
	for _, log := range t.logs {
		// A short backlog is soon dated again, and the growth of every log would be half of the store.
		if s.Growth == nil || log == nil || s.Head.Time.Sub(time.UnixMilli(log.backloggedAt)) > saved.ResumeWithin {
			continue
		}
		topic := saved.TopicGrowth{Name: log.name, ID: log.id, Partitions: make([]saved.PartitionGrowth, len(log.partitions))}
		for p := range log.partitions {
			topic.Partitions[p] = log.partitions[p].save()
		}
		s.Growth.Topics = append(s.Growth.Topics, topic)
	}
}

// standsSince reports whether a stall clock has started after the given time.
func (th *topicHistory) standsSince(at int64) bool {
	return slices.ContainsFunc(th.commits, func(c snapshot.Commit) bool { return c.Progress != snapshot.Moving && c.StuckSince > at })
}

func (h *groupHistory) save(id string) saved.Group {
	r := &h.rhythm
	g := saved.Group{
		ID: id, MeasuredAt: h.measuredAt, UsualWait: h.usualWait, HadMembers: h.hadMembers, SmallSteps: h.smallSteps, Clock: h.clock,
		Rhythm: saved.Rhythm{
			MovedAt: r.movedAt, Busy: r.busy, SilentUntil: r.silentUntil, LastRest: r.lastRest, Gap: r.gap, Moves: r.moves, Emptied: r.emptied, Steady: r.steady,
			Run: r.run.save(), Longest: r.longest.save(), Learnt: r.learnt,
			StreakKind: r.streak.kind, StreakCount: r.streak.count, StreakShortest: r.streak.shortest, StreakLongest: r.streak.longest,
		},
		Trend:  saved.Trend{Periods: h.trend.periods, PeriodStart: h.trend.periodStart},
		Topics: make([]saved.GroupTopic, len(h.topics)),
	}
	for i, low := range append(h.trend.lows[:], h.trend.current) {
		g.Trend.Offsets[i], g.Trend.Seconds[i] = low.offsets, low.seconds
	}
	for i, th := range h.topics {
		g.Topics[i] = saved.GroupTopic{
			Name: th.name, ID: th.id, Commits: th.commits, MovedAt: th.movedAt, Roster: addRoster(&g, th.members), Owners: th.owners,
			Left: th.left, ByHand: th.byHand, Wedged: th.wedged, Flow: th.flow.save(),
		}
		if len(th.uncommitted) > 0 {
			g.Topics[i].Uncommitted = map[int]saved.Sighting{}
		}
		for p, first := range th.uncommitted {
			g.Topics[i].Uncommitted[p] = saved.Sighting{End: first.end, At: first.at}
		}
	}
	return g
}

func (r run) save() saved.Stretch {
	return saved.Stretch{Start: r.start, End: r.end, Partial: r.partial}
}

// addRoster returns the number of the members' list in the group. Most topics share one.
func addRoster(g *saved.Group, members []snapshot.Member) int {
	if members == nil {
		return 0
	}
	if at := slices.IndexFunc(g.Rosters, func(ids []string) bool {
		return slices.EqualFunc(ids, members, func(id string, m snapshot.Member) bool { return id == m.ID })
	}); at >= 0 {
		return at + 1
	}
	ids := make([]string, len(members))
	for i := range members {
		ids[i] = members[i].ID
	}
	g.Rosters = append(g.Rosters, ids)
	return len(g.Rosters)
}

// save returns nil for a group that keeps up, whose pace is soon measured again.
func (f *flow) save() *saved.Flow {
	if f.losing.to == nil {
		return nil
	}
	s := &saved.Flow{Before: [2]saved.Step{f.before.from.save(), f.before.to.save()}, Losing: [2]saved.Step{f.losing.from.save(), f.losing.to.save()}, KeptUpAt: f.keptUpAt}
	for _, taken := range f.steps {
		s.Steps = append(s.Steps, taken.save())
	}
	return s
}

func (s *step) save() saved.Step {
	if s == nil {
		return saved.Step{}
	}
	positions := s.positions(make([]position, 0, usualPartitions))
	kept := saved.Step{At: s.at, Commits: make([]int64, len(positions)), Ends: make([]int64, len(positions))}
	for p, at := range positions {
		kept.Commits[p], kept.Ends[p] = at.commit, at.end
	}
	return kept
}

func (l *partitionLog) save() saved.PartitionGrowth {
	s := saved.PartitionGrowth{
		Marks: make([]int64, 0, 3*len(l.marks)), GaveUp: l.lookupsLeft <= 0, WatchedFrom: l.watchedFrom, Steady: slices.Clone(l.steady),
		Start: l.start.offset, StartMovedAt: l.start.movedAt, Distance: l.start.distance, Millis: l.start.millis, Jumps: l.start.jumps,
	}
	var before mark
	for _, m := range l.marks {
		s.Marks, before = append(s.Marks, m.offset-before.offset, m.from-before.until, m.until-m.from), m
	}
	return s
}
