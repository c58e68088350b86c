package lag

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// status returns the worst that the evidence shows, and none rather than ok when some of it is missing.
func (c *groupCheck) status() snapshot.Status {
	maps.DeleteFunc(c.rewinds, func(_ place, r rewind) bool { return c.now-r.at > c.window })
	var (
		g                                       = c.group
		stalled, unreadable, unproven, doubtful bool
		backlog                                 level
	)
	for i := range g.Topics {
		gt := &g.Topics[i]
		stalled = stalled || gt.Stalled.V > 0
		unreadable = unreadable || !gt.Lag.Known && !gt.NoCommit
		unproven = unproven || !gt.Stalled.Known
		doubtful = doubtful || gt.Uncommitted > 0 || gt.BeyondEnd > 0
		if !c.topics[i].left && !hasProgress(gt, snapshot.Abandoned) && !hasProgress(gt, snapshot.HeldByTransaction) {
			backlog = level{backlog.offsets + float64(gt.Lag.V), max(backlog.seconds, gt.MaxLagSeconds.V)}
		}
	}
	if !unreadable {
		c.trend.add(backlog, c.now, c.window/2)
	}
	empty, idle := !g.HasMembers(), c.now-c.rhythm.movedAt
	// Connect workers and Schema Registry form groups that read nothing.
	consumes := g.Type != snapshot.Classic || g.ProtocolType == "consumer"
	switch {
	case stalled && (!empty || idle < c.window/2):
		return snapshot.Stalled
	case len(c.rewinds) > 0:
		return snapshot.Rewound
	case stalled, c.stood && empty && idle >= c.window:
		return snapshot.Stopped
	case unreadable, unproven:
		return ""
	case c.trend.rising(c.window / 2):
		return snapshot.FallingBehind
	case doubtful, consumes && !empty && !c.committed:
		return ""
	}
	return snapshot.OK
}

// timeStatus returns since when a status has held. A while without any restarts no clock, for as long as an alert would hold through it.
func (h *groupHistory) timeStatus(status snapshot.Status, now int64) snapshot.StatusClock {
	const longestUnknown = 10 * time.Minute
	if status == "" {
		return snapshot.StatusClock{}
	}
	if lapsed := now-h.clock.Seen > longestUnknown.Milliseconds(); lapsed || status != h.clock.Status {
		h.clock = snapshot.StatusClock{Status: status, Since: now, MayBeOlder: lapsed}
	}
	h.clock.Seen = now
	return h.clock
}

func hasProgress(gt *snapshot.GroupTopic, progress snapshot.Progress) bool {
	return slices.ContainsFunc(gt.Commits, func(c snapshot.Commit) bool { return c.Progress == progress })
}

// level is a group's backlog at one moment.
type level struct{ offsets, seconds float64 }

// trend keeps the lowest backlog of each of the last three periods. Lag rises and drops with every
// commit, so only its lows show whether a group keeps up.
type trend struct {
	lows        [3]level // oldest first
	periods     int
	current     level
	periodStart int64
}

func (t *trend) add(now level, at, period int64) {
	if t.periodStart == 0 {
		t.periodStart, t.current = at, now
	}
	if at-t.periodStart >= period {
		t.lows = [3]level{t.lows[1], t.lows[2], t.current}
		t.periods++
		t.periodStart, t.current = at, now
	}
	t.current = level{math.Min(t.current.offsets, now.offsets), math.Min(t.current.seconds, now.seconds)}
}

// rising is true when the lows grew twice in a row, by at least a tenth of the time that passed, and have not dropped since.
func (t *trend) rising(period int64) bool {
	margin := float64(period) / 1000 / 10
	above := func(later, earlier level) bool {
		return later.offsets > earlier.offsets && later.seconds > earlier.seconds+margin
	}
	return t.periods >= len(t.lows) && above(t.lows[1], t.lows[0]) && above(t.lows[2], t.lows[1]) && t.current.offsets >= t.lows[2].offsets
}
