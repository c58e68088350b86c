package series

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// trailPolls is how many polls a trail spans: an hour by default.
const trailPolls = 240

// Each step of a trail begins with one of these. The last two go on with the changes in lag and in written offsets, as varints.
const (
	unread byte = iota
	unchanged
	moved
	// reshaped means that other partitions are summed than before, so that the change is no rate.
	reshaped
)

// trails is the past of every group, for its charts. These values change at every poll, so as runs they would take ten times the room.
type trails struct {
	times   []int64
	byGroup map[string]*trail
}

type trail struct {
	saved.Trail
	// unreadFor counts the polls since it was last read.
	unreadFor int
}

// Reading is a group at one poll.
type Reading struct {
	Time time.Time
	Lag  opt.Value[int64]
	// Written can be compared with that of the reading before if Continues is true.
	Written   int64
	Continues bool
}

func (all *trails) append(c *snapshot.Cluster, now int64) {
	all.times = append(all.times[max(0, len(all.times)-trailPolls+1):], now)
	for _, t := range all.byGroup {
		t.unreadFor++
	}
	for i := range c.Groups {
		g := &c.Groups[i]
		lag, known := g.Lag().Get()
		if !known {
			continue
		}
		if all.byGroup[g.ID] == nil {
			all.byGroup[g.ID] = &trail{Trail: saved.Trail{Group: g.ID}}
		}
		all.byGroup[g.ID].read(g, lag)
	}
	for id, t := range all.byGroup {
		switch {
		case t.unreadFor == 0:
		case t.unreadFor >= trailPolls || c.GroupsComplete.V && c.Group(id) == nil:
			delete(all.byGroup, id)
		default:
			t.add(unread)
		}
	}
}

func (t *trail) read(g *snapshot.Group, lag int64) {
	var (
		written int64
		shape   uint64
	)
	for i := range g.Topics {
		gt := &g.Topics[i]
		topic := uint64(crc32.ChecksumIEEE([]byte(gt.Topic.Name))) + binary.LittleEndian.Uint64(gt.Topic.ID[:])
		for p := range gt.Commits {
			if gt.Commits[p].Offset != snapshot.None {
				written, shape = written+gt.Topic.Partitions[p].End, shape+topic+uint64(p)
			}
		}
	}
	kind := moved
	if shape != t.Shape {
		kind = reshaped
	}
	if kind == moved && lag == t.Lag && written == t.Written {
		t.add(unchanged)
	} else {
		t.add(kind)
		t.Steps = binary.AppendVarint(binary.AppendVarint(t.Steps, lag-t.Lag), written-t.Written)
	}
	t.Lag, t.Written, t.Shape, t.unreadFor = lag, written, shape, 0
}

// add begins a step. It never writes over an earlier one, which the store may be reading.
func (t *trail) add(kind byte) {
	if t.Polls >= trailPolls {
		_, _, _, t.Steps = firstStep(t.Steps)
		t.Polls--
	}
	t.Steps, t.Polls = append(t.Steps, kind), t.Polls+1
}

func firstStep(steps []byte) (kind byte, lag, written int64, rest []byte) {
	if kind, rest = steps[0], steps[1:]; kind < moved {
		return kind, 0, 0, rest
	}
	lag, n := binary.Varint(rest)
	written, m := binary.Varint(rest[n:])
	return kind, lag, written, rest[n+m:]
}

// Trail returns what the latest polls read of a group, oldest first.
func (s *Store) Trail(group string) []Reading {
	s.mu.RLock()
	defer s.mu.RUnlock()
	t := s.trails.byGroup[group]
	if t == nil {
		return nil
	}
	var lag, written int64
	readings, steps := make([]Reading, t.Polls), t.Steps
	for i, at := range s.trails.times[len(s.trails.times)-t.Polls:] {
		kind, lagStep, writtenStep, rest := firstStep(steps)
		lag, written, steps = lag+lagStep, written+writtenStep, rest
		readings[i] = Reading{
			Time: time.UnixMilli(at), Lag: opt.Value[int64]{V: lag, Known: kind != unread}, Written: written,
			Continues: (kind == moved || kind == unchanged) && i > 0 && readings[i-1].Lag.Known && writtenStep >= 0,
		}
	}
	for i := range readings { // the sums began at 0, and must end at the last values
		readings[i].Lag.V += t.Lag - lag
		readings[i].Written += t.Written - written
	}
	return readings
}
