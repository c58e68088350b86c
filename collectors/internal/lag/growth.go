package lag

import (
	"math"
	"slices"
	"time"
)

const (
	// maxMarks bounds a partition's history. Thinning keeps it exact for steady stretches and for idle ones.
	maxMarks = 16
	// The search into the time before our start begins a minute back, quadruples, and ends here.
	firstLookBack, longestLookBack = time.Minute, 90 * 24 * time.Hour
	maxFailedLookups               = 3
)

// mark says that the log ended at offset from one time until another, in Unix milliseconds.
type mark struct{ offset, from, until int64 }

// growth is the history of one partition's log end, from which the age of any offset follows.
type growth struct {
	marks []mark // offsets and times rising
	// lookupsLeft counts down with each search into the past that gets no answer.
	lookupsLeft int8
	watchedGrow bool
}

func (g *growth) observe(end, now int64) {
	// A log that was cut regrows with other records.
	for len(g.marks) > 0 && g.marks[len(g.marks)-1].offset > end {
		g.marks = g.marks[:len(g.marks)-1]
	}
	if len(g.marks) == 0 {
		g.marks, g.lookupsLeft = append(g.marks, mark{end, now, now}), maxFailedLookups
		return
	}
	if last := &g.marks[len(g.marks)-1]; last.offset == end {
		last.until = now
		return
	}
	g.makeRoom(now)
	g.marks, g.watchedGrow = append(g.marks, mark{end, now, now}), true
}

// makeRoom drops the mark that its neighbours predict best, for its age: recent times need the most precision.
func (g *growth) makeRoom(now int64) {
	if len(g.marks) < maxMarks {
		return
	}
	drop, least := 1, math.Inf(1)
	for i := 1; i < len(g.marks)-1; i++ {
		m := g.marks[i]
		predicted := writtenAt(g.marks[i-1], g.marks[i+1], m.offset)
		if loss := float64(max(predicted-m.from, m.until-predicted)) / float64(now-m.until+1); loss < least {
			drop, least = i, loss
		}
	}
	g.marks = slices.Delete(g.marks, drop, drop+1)
}

// writtenAt assumes that records arrived evenly between two marks.
func writtenAt(before, after mark, offset int64) int64 {
	return before.until + int64(float64(after.from-before.until)*float64(offset-before.offset)/float64(after.offset-before.offset))
}

// age returns the seconds since the record at offset was written. It is unknown while the search into the past
// has not reached the offset; if that search has given up, it is a lower bound.
func (g *growth) age(offset, now int64) (seconds float64, known bool) {
	after := len(g.marks)
	for after > 0 && g.marks[after-1].offset > offset {
		after--
	}
	var written int64
	switch after {
	case len(g.marks):
		return 0, true
	case 0:
		if written = g.marks[0].from; g.lookupsLeft > 0 || written >= now {
			return 0, false
		}
	default:
		written = writtenAt(g.marks[after-1], g.marks[after], offset)
	}
	return float64(max(0, now-written)) / 1000, true
}

// grewSince reports whether the log end has moved after the given time.
func (g *growth) grewSince(since int64) bool {
	return len(g.marks) > 1 && g.marks[len(g.marks)-1].from > since
}

// nextLookup returns the timestamp to ask the leader about, if the history does not reach back to offset.
func (g *growth) nextLookup(offset, now int64) (timestamp int64, needed bool) {
	if len(g.marks) == 0 || g.lookupsLeft <= 0 || offset >= g.marks[0].offset {
		return 0, false
	}
	return now - max(firstLookBack.Milliseconds(), 4*(now-g.marks[0].from)), true
}

// learn extends the history into the past. The first record at or after the asked time was at offset,
// stamped with timestamp; offset is negative when there was none.
func (g *growth) learn(asked, offset, timestamp, now int64) {
	g.lookupsLeft = maxFailedLookups
	oldest := &g.marks[0]
	switch {
	case g.watchedGrow && (offset < 0 || offset >= g.marks[len(g.marks)-1].offset):
		// Records that we saw arrive carry older stamps, so the stamps are not times of arrival.
		g.lookupsLeft = 0
	case offset < 0 || offset >= oldest.offset:
		oldest.from = asked
	default:
		until := min(max(timestamp, asked), oldest.from)
		g.makeRoom(now)
		g.marks = slices.Insert(g.marks, 0, mark{offset, asked, until})
	}
	if now-asked > longestLookBack.Milliseconds() {
		g.lookupsLeft = 0
	}
}
