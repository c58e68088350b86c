package lag

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func (t *Tracker) restore(s *saved.Cluster, now time.Time) {
	t.measured++ // so that no stored commit passes for one of the last poll
	for _, g := range slices.Concat(s.Progress.Groups, s.Standing.Groups) {
		if h := t.groups[g.ID]; h == nil || h.measuredAt < g.MeasuredAt {
			t.groups[g.ID] = restoreGroup(&g, now.UnixMilli())
		}
	}
	for _, topic := range s.Growth.Topics {
		log := &topicLog{name: topic.Name, id: topic.ID, partitions: make([]partitionLog, len(topic.Partitions)), backloggedAt: now.UnixMilli()}
		for p := range topic.Partitions {
			log.partitions[p] = restoreLog(&topic.Partitions[p])
		}
		t.logs = append(t.logs, log)
	}
}

func restoreGroup(g *saved.Group, now int64) *groupHistory {
	h := newGroupHistory(g.ID, g.MeasuredAt, false)
	h.usualWait, h.hadMembers, h.smallSteps, h.clock = g.UsualWait, g.HadMembers, g.SmallSteps, g.Clock
	h.rhythm = restoreRhythm(&g.Rhythm)
	if h.away = max(0, now-g.MeasuredAt); h.away <= saved.ResumeWithin.Milliseconds() {
		h.clock.Seen += h.away
	}
	h.trend = trend{periods: g.Trend.Periods, periodStart: g.Trend.PeriodStart, current: level{g.Trend.Offsets[3], g.Trend.Seconds[3]}}
	for i := range h.trend.lows {
		h.trend.lows[i] = level{g.Trend.Offsets[i], g.Trend.Seconds[i]}
	}
	rosters := make([][]snapshot.Member, 1, len(g.Rosters)+1)
	for _, ids := range g.Rosters {
		members := make([]snapshot.Member, len(ids))
		for i, id := range ids {
			members[i].ID = id
		}
		rosters = append(rosters, members)
	}
	for _, s := range g.Topics {
		th := &topicHistory{
			name: s.Name, id: s.ID, commits: s.Commits, movedAt: s.MovedAt, members: rosters[s.Roster], owners: s.Owners, left: s.Left, byHand: s.ByHand, wedged: s.Wedged,
		}
		if len(s.Uncommitted) > 0 {
			th.uncommitted = map[int]sighting{}
		}
		for p, first := range s.Uncommitted {
			th.uncommitted[p] = sighting{first.End, first.At}
		}
		if s.Flow != nil {
			th.flow = restoreFlow(s.Flow)
		}
		h.topics = append(h.topics, th)
	}
	return h
}

func restoreRhythm(s *saved.Rhythm) rhythm {
	return rhythm{
		movedAt: s.MovedAt, busy: s.Busy, silentUntil: s.SilentUntil, lastRest: s.LastRest, gap: s.Gap, moves: s.Moves, emptied: s.Emptied, steady: s.Steady,
		run: run{s.Run.Start, s.Run.End, s.Run.Partial}, longest: run{s.Longest.Start, s.Longest.End, s.Longest.Partial}, learnt: s.Learnt,
		streak: streak{s.StreakKind, s.StreakCount, s.StreakShortest, s.StreakLongest},
	}
}

func restoreFlow(s *saved.Flow) flow {
	f := flow{before: span{restoreStep(s.Before[0]), restoreStep(s.Before[1])}, losing: span{restoreStep(s.Losing[0]), restoreStep(s.Losing[1])}, keptUpAt: s.KeptUpAt}
	for _, taken := range s.Steps {
		f.steps = append(f.steps, restoreStep(taken))
	}
	return f
}

func restoreStep(s saved.Step) *step {
	if s.At == 0 {
		return nil
	}
	positions := make([]position, len(s.Commits))
	for p, commit := range s.Commits {
		positions[p] = position{commit, s.Ends[p]}
	}
	return newStep(s.At, positions)
}

// restoreLog lets the search into the past date what was written while we were away, and nothing that was watched.
func restoreLog(s *saved.PartitionGrowth) partitionLog {
	log := partitionLog{start: logStart{s.Start, s.StartMovedAt, s.Distance, s.Millis, s.Jumps}}
	var last mark
	for differences := range slices.Chunk(s.Marks, 3) {
		from := last.until + differences[1]
		last = mark{last.offset + differences[0], from, from + differences[2]}
		log.marks = append(log.marks, last)
	}
	log.past = past{watchedFrom: snapshot.None, steady: s.Steady[max(0, len(s.Steady)-maxLookups):]}
	if s.WatchedFrom != snapshot.None && s.WatchedFrom < last.offset {
		log.steady = append(log.steady, [2]int64{s.WatchedFrom, last.offset})
	}
	if !s.GaveUp {
		log.lookupsLeft = maxLookups
	}
	return log
}
