package lag

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// groupHistory is one group's past.
type groupHistory struct {
	topics   []topicHistory // by name
	rewinds  map[place]rewind
	trend    trend
	measured int
}

type place struct {
	topic     snapshot.TopicID
	name      string
	partition int
}

// rewind is a commit that went back, until it has caught up with where it was.
type rewind struct{ from, at int64 }

func (h *groupHistory) topic(t *snapshot.Topic) *topicHistory {
	at, found := slices.BinarySearchFunc(h.topics, t.Name, func(th topicHistory, name string) int { return strings.Compare(th.name, name) })
	if !found || h.topics[at].id != t.ID {
		return nil
	}
	return &h.topics[at]
}

func (t *Tracker) judge(round *poll.Round, c *snapshot.Cluster, now time.Time) {
	t.measured++
	for i := range c.Groups {
		g := &c.Groups[i]
		if g.Topics == nil {
			continue // its commits could not be read
		}
		h := t.groups[g.ID]
		if h == nil {
			h = &groupHistory{}
			t.groups[g.ID] = h
		}
		t.measureGroup(round, g, h, now.UnixMilli())
		g.Status = h.verdict(g, now.UnixMilli(), round.Config.StallAfter.Milliseconds())
		if !round.Config.ShowAllOffsets {
			hideUnassigned(g)
		}
	}
}

func (t *Tracker) measureGroup(round *poll.Round, g *snapshot.Group, h *groupHistory, now int64) {
	topics := make([]topicHistory, len(g.Topics))
	for i := range g.Topics {
		gt := &g.Topics[i]
		topics[i] = topicHistory{name: gt.Topic.Name, id: gt.Topic.ID}
		if known := h.topic(gt.Topic); known != nil {
			topics[i] = *known
		}
		a := assessment{group: g, progress: gt, log: t.logs[gt.Topic.Index], history: &topics[i], now: now, after: round.Config.StallAfter.Milliseconds()}
		a.measure()
		h.followRewinds(round, &a)
		topics[i].commits = a.remembered()
		if g.Type == snapshot.Share {
			restoreStartOffsets(gt, t.startOffsets[gt])
		}
	}
	h.topics, h.measured = topics, t.measured
}

func (h *groupHistory) followRewinds(round *poll.Round, a *assessment) {
	topic := a.progress.Topic
	var (
		partitions []int32
		distance   int64
	)
	for p := range a.progress.Commits {
		commit, before := &a.progress.Commits[p], a.before(p)
		if before == nil || commit.Offset == snapshot.None || commit.Offset >= before.Offset && len(h.rewinds) == 0 {
			continue
		}
		at := place{topic.ID, topic.Name, p}
		if commit.Offset < before.Offset {
			if h.rewinds == nil {
				h.rewinds = map[place]rewind{}
			}
			h.rewinds[at] = rewind{from: before.Offset, at: a.now}
			partitions, distance = append(partitions, int32(p)), distance+before.Offset-commit.Offset
		} else if commit.Offset >= h.rewinds[at].from {
			delete(h.rewinds, at)
		}
	}
	if len(partitions) > 0 {
		round.Event(snapshot.Event{
			Kind: snapshot.Rewind, Group: a.group.ID, Topic: topic.Name, Partitions: partitions, Count: distance,
			Evidence: fmt.Sprintf("Group %s moved its commits back by %s on %s of %s.",
				a.group.ID, words.Count(distance, "offset"), words.Count(len(partitions), "partition"), topic.Name),
		})
	}
}

// verdict returns the worst status that the evidence shows, and none rather than ok when some of it is missing.
func (h *groupHistory) verdict(g *snapshot.Group, now, window int64) snapshot.Status {
	maps.DeleteFunc(h.rewinds, func(_ place, r rewind) bool { return now-r.at > window })
	var (
		stalled, abandoned, moving, unreadable, unproven bool
		backlog                                          level
	)
	for i := range g.Topics {
		gt := &g.Topics[i]
		stalled = stalled || gt.Stalled.V > 0
		moving = moving || now-h.topics[i].movedAt < window
		unreadable = unreadable || !gt.Lag.Known
		unproven = unproven || !gt.Stalled.Known
		switch {
		case hasProgress(gt, snapshot.Abandoned):
			abandoned = true
		case !hasProgress(gt, snapshot.HeldByTransaction):
			backlog = level{backlog.offsets + float64(gt.Lag.V), max(backlog.seconds, gt.MaxLagSeconds.V)}
		}
	}
	if !unreadable {
		h.trend.add(backlog, now, window/2)
	}
	switch {
	case stalled:
		return snapshot.Stalled
	case len(h.rewinds) > 0:
		return snapshot.Rewound
	case abandoned && !moving && len(g.Members) == 0:
		return snapshot.Stopped
	case unreadable, unproven:
		return ""
	case h.trend.rising(window / 2):
		return snapshot.FallingBehind
	}
	return snapshot.OK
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
