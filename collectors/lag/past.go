package lag

import (
	"slices"
	"time"
)

const (
	// The search into the time before we watched begins a minute back, quadruples, and ends at longestLookBack.
	firstLookBack, longestLookBack = time.Minute, 90 * 24 * time.Hour
	// maxLookups is all that one partition may ever cost its broker.
	maxLookups = 32
	// A stretch of the past is halved until it is this short, or a thirtieth of its age, or proves to be steady.
	shortStretch = 2 * time.Second
)

// past is the state of the search that dates offsets from before we watched, by the records' timestamps.
type past struct {
	lookupsLeft int8
	// rough is true once ages are given although the search, which began at searchedSince, has not ended.
	rough         bool
	searchedSince int64
	// watchedFrom is the log end at our first look since the start, and None before that.
	watchedFrom int64
	// steady holds the ranges of offsets, each from and below, in which interpolation has been checked.
	steady [][2]int64
}

// nextLookup returns the timestamp to ask the leader about, if the marks cannot date offset well enough.
func (g *growth) nextLookup(offset, now int64) (timestamp int64, needed bool) {
	if g.lookupsLeft <= 0 || offset >= g.watchedFrom {
		return 0, false
	}
	at := g.above(offset)
	if at == 0 {
		return now - max(firstLookBack.Milliseconds(), 4*(now-g.marks[0].from)), true
	}
	if at == len(g.marks) || slices.ContainsFunc(g.steady, func(r [2]int64) bool { return r[0] <= offset && offset < r[1] }) {
		return 0, false
	}
	from, to := g.marks[at-1].until, g.marks[at].from
	return (from + to) / 2, to-from > max(shortStretch.Milliseconds(), (now-to)/30)
}

// learn takes the answer to nextLookup: the first record at or after the asked time was at offset,
// stamped with timestamp. The offset is negative when there was none.
func (g *growth) learn(asked, offset, timestamp, now int64) {
	newest := g.marks[len(g.marks)-1].offset
	if offset < 0 {
		offset = newest
	}
	if newest > g.watchedFrom && offset >= newest {
		// Records that we saw arrive carry older stamps, so the stamps are not times of arrival.
		g.lookupsLeft = 0
		return
	}
	if now-asked > longestLookBack.Milliseconds() {
		g.lookupsLeft = 0
	}
	g.makeRoom(now)
	at := slices.IndexFunc(g.marks, func(m mark) bool { return m.from > asked })
	if at < 0 {
		return
	}
	after := &g.marks[at]
	found := mark{offset, asked, min(max(timestamp, asked), after.from)}
	switch {
	case offset >= after.offset:
		after.from = asked
	case at == 0:
		g.marks = slices.Insert(g.marks, 0, found)
	case offset <= g.marks[at-1].offset:
		g.marks[at-1].until = found.until
	default:
		before := g.marks[at-1]
		if miss := writtenAt(before, *after, offset) - found.until; max(miss, -miss) <= (after.from-before.until)/50 {
			g.steady = append(g.steady, [2]int64{before.offset, after.offset})
		}
		g.marks = slices.Insert(g.marks, at, found)
	}
}
