package lag

import (
	"encoding/binary"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// usualPartitions is how many positions are unpacked without allocating.
const usualPartitions = 32

// position is a commit and its log's end. Both are 0 without a commit.
type position struct{ commit, end int64 }

// step is where a group stood on a topic at one time. Steps are taken just after a commit, so that its interval adds little noise.
type step struct {
	at    int64
	total position
	// packed holds two varints for each partition: its end less that of the one before, and its lag.
	// Every group keeps several steps on each topic, which would otherwise be the largest part of the heap.
	packed []byte
}

func newStep(at int64, positions []position) *step {
	s, packed, before := &step{at: at}, make([]byte, 0, usualPartitions*binary.MaxVarintLen64), position{}
	for _, p := range positions {
		packed = binary.AppendVarint(binary.AppendVarint(packed, p.end-before.end), p.end-p.commit)
		s.total, before = position{s.total.commit + p.commit, s.total.end + p.end}, p
	}
	s.packed = append(s.packed, packed...)
	return s
}

// positions appends those of the step to room.
func (s *step) positions(room []position) []position {
	var end int64
	for rest := s.packed; len(rest) > 0; {
		rise, n := binary.Varint(rest)
		lag, m := binary.Varint(rest[n:])
		end, rest = end+rise, rest[n+m:]
		room = append(room, position{end - lag, end})
	}
	return room
}

// span is zero, or has both of its steps.
type span struct{ from, to *step }

// loss is how much the lag grew, and written how much the log did.
func (s span) loss() int64    { return s.written() - (s.to.total.commit - s.from.total.commit) }
func (s span) written() int64 { return s.to.total.end - s.from.total.end }

func (s span) trend() snapshot.Trend {
	switch noise := s.written() / 50; {
	case s.loss() > noise:
		return snapshot.Growing
	case s.loss() < -noise:
		return snapshot.Shrinking
	}
	return snapshot.Level
}

// level allows the lag to differ by a tenth of what was written, or by what is written in the given time.
func (s span) level(millis int64) bool {
	return max(s.loss(), -s.loss()) <= max(s.written()/10, s.written()*millis/(s.to.at-s.from.at+1))+idleAllowance
}

func (s span) pace() snapshot.Pace {
	if s.to == nil || s.to.at <= s.from.at {
		return snapshot.Pace{}
	}
	var fromRoom, toRoom [usualPartitions]position
	from, to, seconds := s.from.positions(fromRoom[:0]), s.to.positions(toRoom[:0]), float64(s.to.at-s.from.at)/1000
	pace := snapshot.Pace{From: time.UnixMilli(s.from.at), Partitions: make([]snapshot.Rate, len(to))}
	for p := range to {
		pace.Partitions[p] = snapshot.Rate{In: float64(to[p].end-from[p].end) / seconds, Out: float64(to[p].commit-from[p].commit) / seconds}
	}
	return pace
}
