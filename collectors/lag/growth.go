package lag

import (
	"math"
	"slices"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// maxMarks bounds a partition's history. Thinning keeps it exact for steady stretches and for idle ones.
const maxMarks = 16

// mark says that the log ended at offset from one time until another, in Unix milliseconds.
type mark struct{ offset, from, until int64 }

// growth is the history of one partition's log end, from which the age of any offset follows.
type growth struct {
	marks []mark // offsets and times rising
	past
}

func (g *growth) observe(end, now int64) {
	// A log that was cut regrows with other records.
	for len(g.marks) > 0 && g.marks[len(g.marks)-1].offset > end {
		g.marks = g.marks[:len(g.marks)-1]
	}
	if len(g.marks) == 0 {
		g.marks, g.past = append(g.marks, mark{end, now, now}), past{lookupsLeft: maxLookups, watchedFrom: end}
		return
	}
	if g.watchedFrom == snapshot.None {
		g.watchedFrom = end
	}
	if last := &g.marks[len(g.marks)-1]; last.offset == end {
		last.until = now
		return
	}
	g.makeRoom(now)
	g.marks = append(g.marks, mark{end, now, now})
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

// above returns the index of the first mark beyond offset.
func (g *growth) above(offset int64) int {
	i := len(g.marks)
	for i > 0 && g.marks[i-1].offset > offset {
		i--
	}
	return i
}

// age returns the seconds since the record at offset was written. It is unknown while the search into the past
// is still after that offset; if the search has given up or takes long, it is a lower bound.
func (g *growth) age(offset, now int64) (seconds float64, known bool) {
	if _, searching := g.nextLookup(offset, now); searching && !g.rough {
		return 0, false
	}
	var written int64
	switch after := g.above(offset); after {
	case len(g.marks):
		return 0, true
	case 0:
		written = g.marks[0].from
	default:
		written = writtenAt(g.marks[after-1], g.marks[after], offset)
	}
	return float64(max(0, now-written)) / 1000, true
}

// grewSince reports whether the log end has moved after the given time.
func (g *growth) grewSince(since int64) bool {
	return len(g.marks) > 1 && g.marks[len(g.marks)-1].from > since
}

// rate returns the offsets a second that were written over at least the last span, or over all that is known.
func (g *growth) rate(now, span int64) float64 {
	from := len(g.marks) - 1
	for from > 0 && g.marks[from].from > now-span {
		from--
	}
	since := min(g.marks[from].until, max(g.marks[from].from, now-span))
	return float64(g.marks[len(g.marks)-1].offset-g.marks[from].offset) / float64(max(now-since, 1)) * 1000
}
