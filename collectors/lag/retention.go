package lag

import (
	"context"
	"math"
	"strings"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// logStart is how the start of one partition's log moves: in jumps, as whole segments are deleted.
type logStart struct {
	offset, movedAt int64
	// distance and millis are sums over the jumps, in which older ones count less. jumps is the same sum of ones.
	distance, millis, jumps float32
}

func (s *logStart) observe(offset, now int64, first bool) {
	switch {
	case first || offset < s.offset:
		*s = logStart{offset: offset}
	case offset == s.offset:
	case s.movedAt == 0: // one jump may be a deletion by hand
		s.offset, s.movedAt = offset, now
	default:
		const fade = 0.75
		*s = logStart{offset, now, s.distance*fade + float32(offset-s.offset), s.millis*fade + float32(now-s.movedAt), s.jumps*fade + 1}
	}
}

// heading returns the offsets a second at which the start moves, and where it would be if it moved evenly. It stops after three missed jumps.
func (s *logStart) heading(now int64) (speed, front float64) {
	since := float64(now - s.movedAt)
	if s.millis == 0 || since > 3*float64(s.millis/s.jumps) {
		return 0, 0
	}
	speed = float64(s.distance/s.millis) * 1000
	return speed, float64(s.offset) + speed*since/1000
}

// trails reports whether a group is far enough behind on a topic for retention to matter.
func trails(g *snapshot.Group, gt *snapshot.GroupTopic) bool {
	return gt.Excuse != snapshot.Retired && gt.Lag.V > idleAllowance && gt.MaxLagSeconds.Known && gt.MaxLagSeconds.V >= g.Rhythm.Window.Seconds()/12
}

func (t *Tracker) estimateRetention(ctx context.Context, report poll.Report, c *snapshot.Cluster, now int64) {
	t.readRetention(ctx, report, c, now)
	for i := range c.Groups {
		g := &c.Groups[i]
		for j := range g.Topics {
			if gt := &g.Topics[j]; trails(g, gt) {
				gt.RetentionMargin = t.margin(g, gt, now)
			}
		}
	}
}

// margin is the least time that any partition has left.
func (t *Tracker) margin(g *snapshot.Group, gt *snapshot.GroupTopic, now int64) opt.Value[float64] {
	h, log, window := t.groups[g.ID], t.logs[gt.Topic.Index], g.Rhythm.Window.Milliseconds()
	th, least := h.topic(gt.Topic), math.Inf(1)
	var readers map[int32]load
	if gt.Backlog != nil {
		readers = loads(g, gt, gt.Backlog.Now)
	}
	for p := range th.commits {
		commit, partition := &th.commits[p], &gt.Topic.Partitions[p]
		unread, behind := firstUnread(commit, partition)
		if !behind {
			continue
		}
		race := race{log: &log.partitions[p], unread: unread, end: partition.End, now: now}
		race.age, _ = race.log.age(unread, now)
		switch still := now - commit.StuckSince; {
		case still >= window || min(still, now-th.movedAt) >= h.unusualWait(window):
			race.In = race.log.rate(now, window)
		case readers != nil && p < len(gt.Backlog.Now.Partitions):
			reader := readers[readerOf(g, gt, p)]
			race.In = gt.Backlog.Now.Partitions[p].In
			race.Out = max(0, race.In-reader.Loss()*float64(commit.Lag.V)/max(reader.lag, 1))
		default:
			continue
		}
		// Any pause leads to a loss if it never ends. Only one that is long, or long for this log, is worth a figure.
		if left := race.left(&log.retention, p, gt.Topic.Name); race.age*1000 >= float64(window) || race.age >= left/4 {
			least = min(least, left)
		}
	}
	if math.IsInf(least, 1) {
		return opt.Value[float64]{}
	}
	return opt.Of(math.Round(max(least, 0)))
}

// race is a reader against the deletion of one partition's records. Its methods return seconds, or +Inf where the reader stays ahead.
type race struct {
	log         *partitionLog
	unread, end int64
	now         int64
	age         float64
	snapshot.Rate
}

func (r *race) left(settings *retention, partition int, topic string) float64 {
	left := math.Inf(1)
	if settings.millis > 0 {
		left = r.againstAge(float64(settings.millis) / 1000)
	}
	if capacity := settings.capacity[int32(partition)]; capacity > 0 {
		left = min(left, closing(float64(capacity-(r.end-r.unread)), r.Loss()))
	}
	// Kafka Streams deletes what it has read from a repartition topic, so there the start follows the commit.
	if speed, front := r.log.start.heading(r.now); speed > 0 && !settings.compactOnly && !strings.HasSuffix(topic, "-repartition") {
		if r.Out > 0 {
			speed *= r.Loss() / max(r.In, r.Out) // the start repeats the end's past, so only a reader that loses ground is caught
		}
		if speed > 0 {
			left = min(left, closing(float64(r.unread)-front, speed))
		}
	}
	return left
}

func closing(distance, speed float64) float64 {
	switch {
	case distance <= 0:
		return 0
	case speed <= 0:
		return math.Inf(1)
	}
	return distance / speed
}

// againstAge follows the reader through the log's history, to the first record that it would reach too late.
func (r *race) againstAge(retention float64) float64 {
	reached, spare := 0.0, retention-r.age
	if spare <= 0 || r.Out == 0 {
		return spare
	}
	for _, m := range r.log.marks[r.log.above(r.unread):] {
		at := float64(m.offset-r.unread) / r.Out
		next := retention - float64(r.now-m.from)/1000 - at
		if next <= 0 {
			return reached + (at-reached)*spare/(spare-next)
		}
		reached, spare = at, next+float64(m.until-m.from)/1000
	}
	return reached + closing(spare, r.Loss()/max(r.In, r.Out))
}
