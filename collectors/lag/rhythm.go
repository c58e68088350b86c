package lag

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// steadyAfter is how long a group must run to be taken for a service.
	steadyAfter = int64(30 * time.Minute / time.Millisecond)
	// likeGaps is how many gaps in a row, within a quarter of each other, make a rhythm.
	likeGaps = 3
	// longRunCounts is how long a long run speaks against shorter ones, so that a service in a crash loop is not taken for a job.
	longRunCounts = int64(24 * time.Hour / time.Millisecond)
)

// beat is what one poll saw of a whole group. Times are Unix milliseconds.
type beat struct {
	now, lastPoll int64
	// window is the shortest silence that is a gap.
	window int64
	// waiting is true if some commit stood still behind records.
	moved, waiting bool
	// subscribes is false for a group whose consumers assign their own partitions, and so are never members.
	members, subscribes bool
}

// run is a stretch of work between two gaps.
type run struct {
	start, end int64
	// partial marks a run that was under way at our first poll.
	partial bool
}

func (r run) length() int64 { return r.end - r.start }

// streak is the latest gaps that were alike.
type streak struct {
	kind              snapshot.RhythmKind
	count             int
	shortest, longest int64
}

func (s *streak) add(kind snapshot.RhythmKind, gap, pollGap int64) {
	shortest, longest := min(s.shortest, gap), max(s.longest, gap)
	if s.kind == kind && longest <= shortest*5/4+pollGap {
		*s = streak{kind, s.count + 1, shortest, longest}
	} else {
		*s = streak{kind, 1, gap, gap}
	}
}

// rhythm learns how a group commits. A gap is a silence that would count as a stall: a rest if the members were gone, and else a pause.
type rhythm struct {
	movedAt int64
	run     run
	// moves counts the polls of this run at which a commit moved, and busy the time between those that lay close together.
	moves int
	busy  int64
	// silentUntil is the last poll of the silence since run.end, or 0. emptied says that the members went during it.
	silentUntil int64
	emptied     bool

	steady   bool
	longest  run
	lastRest int64
	streak   streak
	// learnt is Slow or Batch once a streak has shown it, with its gap.
	learnt snapshot.RhythmKind
	gap    int64
}

func (r *rhythm) observe(b beat) {
	if r.movedAt == 0 && !b.moved && !b.members && (b.subscribes || b.now-r.run.start >= b.window) {
		r.run.start, r.run.partial = b.now, false // its first run is still to come
	}
	if !b.moved && (b.waiting || b.subscribes && !b.members) {
		r.silentUntil, r.emptied = b.now, r.emptied || !b.members
		return
	}
	if r.silentUntil-r.run.end >= b.window {
		r.endGap(b)
	}
	r.silentUntil, r.emptied, r.run.end = 0, false, b.now
	if b.moved {
		if r.moves > 0 && b.now-r.movedAt < b.window {
			r.busy += b.now - r.movedAt
		}
		r.moves, r.movedAt = r.moves+1, b.now
	}
	if r.moves > 0 && b.members || r.moves > 1 && b.moved {
		r.steady = r.steady || r.run.partial || r.run.length() >= steadyAfter
	}
	if r.learnt == snapshot.Slow && r.busy > r.gap || r.learnt == snapshot.Batch && r.isService() {
		r.learnt, r.gap, r.streak = snapshot.Unseen, 0, streak{}
	}
}

// resume goes on after a restart. A commit that has not moved shows that the group was silent all the while.
// One that has, after long enough for a gap, shows neither when nor for how long it ran: so that time is left out.
func (r *rhythm) resume(away, window int64, moved bool) {
	if !moved || away < window {
		return
	}
	r.run.start, r.run.end = r.run.start+away, r.run.end+away
	if r.movedAt != 0 {
		r.movedAt += away
	}
	if r.silentUntil != 0 {
		r.silentUntil += away
	}
}

func (r *rhythm) endGap(b beat) {
	rested := r.emptied && (b.subscribes || !r.inBursts(b.window))
	switch {
	case r.movedAt == 0: // it began before we watched
	case rested:
		r.streak.add(snapshot.Batch, b.now-r.run.end, b.now-b.lastPoll)
		if r.streak.count >= likeGaps && (max(r.run.length(), r.longest.length()) < steadyAfter || r.comesBack()) {
			r.learnt, r.gap, r.steady = snapshot.Batch, r.streak.longest, false
		}
	case b.moved:
		if !r.inBursts(b.window) {
			r.streak = streak{}
		}
		if r.streak.add(snapshot.Slow, b.now-r.movedAt, b.now-b.lastPoll); r.streak.count >= likeGaps {
			r.learnt, r.gap = snapshot.Slow, r.streak.longest
		}
	}
	if rested {
		r.lastRest = b.now - r.run.end
	}
	if r.moves > 0 && (r.run.length() >= r.longest.length() || r.run.end-r.longest.end > longRunCounts) {
		r.longest = r.run
	}
	r.run, r.moves, r.busy = run{start: b.now}, 0, 0
}

// inBursts is true while this run's commits could all be one commit of a job that polls happen to split.
func (r *rhythm) inBursts(window int64) bool { return r.busy <= window/2 }

// comesBack tells a job from a service that has had an outage: a job has rested for at least as long as it runs.
func (r *rhythm) comesBack() bool {
	rest, longest := r.lastRest, max(r.run.length(), r.longest.length())
	if r.learnt == snapshot.Batch {
		rest = max(rest, r.gap)
	}
	if r.longest.partial { // it may have been much longer
		return rest >= max(steadyAfter, 2*longest)
	}
	return rest > 0 && rest >= longest
}

func (r *rhythm) isService() bool { return r.steady && !r.comesBack() }

// silence is how long the group has neither committed nor kept up.
func (r *rhythm) silence() int64 { return max(0, r.silentUntil-r.run.end) }

func (r *rhythm) kind() snapshot.RhythmKind {
	switch {
	case r.learnt != snapshot.Unseen:
		return r.learnt
	case r.movedAt == 0:
		return snapshot.Unseen
	case r.isService():
		return snapshot.Steady
	}
	return snapshot.Unsettled
}
