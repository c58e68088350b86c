package truncation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// holdLiveClaims is how long a group with members gets to show, by its next commit, whether its epochs are real.
const holdLiveClaims = 2 * time.Minute

type verdict uint8

const (
	dismissed verdict = iota
	undecided
	suspected
	proven
)

// cutBelow returns where a position's epoch now ends, if that is below the position.
func (p *partitionState) cutBelow(at position) (end int64, cut bool) {
	end, asked := p.ends[at.epoch]
	return end, asked && end != snapshot.None && end < at.offset
}

// settle draws the conclusions for one partition, once every epoch that it needs has been answered.
func (s *topicState) settle(round *poll.Round, topic *snapshot.Topic, partition int32) {
	p := &s.partitions[partition]
	if _, waiting := p.nextQuestion(); waiting || p.read.epoch == snapshot.None {
		return
	}
	var found map[int64]*snapshot.Cut
	note := func(end int64, reached position) *snapshot.Cut {
		if found == nil {
			found = map[int64]*snapshot.Cut{}
		}
		if found[end] == nil {
			found[end] = &snapshot.Cut{Time: round.Start, Topic: topic.Name, Partition: partition, Epoch: reached.epoch, At: end, Suspected: true}
		}
		found[end].Lost = max(found[end].Lost, reached.offset-end)
		return found[end]
	}
	var witnessed *snapshot.Cut
	if end, cut := p.cutBelow(p.seen); cut {
		witnessed = note(end, p.seen)
		witnessed.Suspected = false
	}
	for group, claims := range p.pending {
		var held []claim
		for _, c := range claims {
			switch end, outcome := s.judge(partition, &c, witnessed, round.Start); outcome {
			case dismissed:
				s.acquit(partition, end, group)
			case undecided:
				held = append(held, c)
			case suspected, proven:
				cut := note(end, c.position)
				cut.Suspected = cut.Suspected && outcome == suspected
				// The group's next commit may still settle it, either way.
				if outcome == suspected && round.Start.Sub(c.heldSince) < keepCutsFor {
					held = append(held, c)
				}
				cut.Readers = append(cut.Readers, snapshot.Reader{Group: group, Commit: c.offset, ByEpoch: c.epoch != snapshot.None})
			}
		}
		if p.pending[group] = held; held == nil {
			delete(p.pending, group)
		}
	}
	if found != nil {
		for _, at := range slices.Sorted(maps.Keys(found)) {
			found[at].Readers = highestPerGroup(found[at].Readers)
			s.record(round, p, found[at], found[at] == witnessed)
		}
	}
	if p.seen = p.read; len(p.pending) == 0 {
		p.pending, p.recentFrom.Known = nil, false
	}
}

// judge decides whether a claim proves that its group read past a cut, and returns where that cut is.
func (s *topicState) judge(partition int32, c *claim, witnessed *snapshot.Cut, now time.Time) (end int64, outcome verdict) {
	p := &s.partitions[partition]
	if c.epoch == snapshot.None {
		if witnessed == nil || c.offset <= witnessed.At {
			return 0, dismissed
		}
		return witnessed.At, proven
	}
	end, cut := p.cutBelow(c.position)
	known := s.keptCut(partition, end)
	if witnessed != nil && witnessed.At == end {
		known = witnessed
	}
	switch {
	case !cut:
		return end, dismissed
	case known != nil && !known.Suspected && c.offset <= known.At+known.Lost:
		return end, proven
	case c.origin == unwatched && !p.recentFrom.Known:
		return end, undecided
	case c.origin == unwatched && (p.recentFrom.V == snapshot.None || p.recentFrom.V > end):
		return end, dismissed // an old cut, or a constant epoch on a group that stopped long ago
	case c.origin == late:
		return end, dismissed
	case c.offset > p.read.offset, c.superseded:
		return end, proven
	case c.offset == p.read.offset:
		return end, dismissed // the group has simply caught up with the new leader's log
	case c.heldSince.IsZero():
		c.heldSince = now
		return end, undecided
	case c.live && now.Sub(c.heldSince) < holdLiveClaims:
		return end, undecided
	}
	return end, suspected // a group with a constant epoch that stopped just after the election looks the same
}

// record adds a cut, or adds new readers to it if an earlier poll found it.
func (s *topicState) record(round *poll.Round, p *partitionState, cut *snapshot.Cut, witnessed bool) {
	known := s.keptCut(cut.Partition, cut.At)
	switch {
	case known != nil && known.Suspected && !cut.Suspected:
		cut.Readers = highestPerGroup(slices.Concat(known.Readers, cut.Readers))
		*known = *cut
		s.tell(round, cut)
	// A watermark is checked only once, so a cut that it shows is new even at an offset that was cut before.
	case witnessed || !slices.Contains(p.counted, cut.At):
		const maxCounted = 8
		p.counted = append(p.counted[max(0, len(p.counted)-maxCounted+1):], cut.At)
		s.index(cut, len(s.cuts))
		s.cuts = append(s.cuts, *cut)
		s.tell(round, cut)
	case known != nil:
		known.Lost, known.Readers = max(known.Lost, cut.Lost), highestPerGroup(slices.Concat(known.Readers, cut.Readers))
	}
}

// acquit takes a group off a suspected cut, and the cut away with its last reader.
func (s *topicState) acquit(partition int32, at int64, group string) {
	if cut := s.keptCut(partition, at); cut != nil && cut.Suspected {
		cut.Readers = slices.DeleteFunc(slices.Clone(cut.Readers), func(r snapshot.Reader) bool { return r.Group == group })
		if len(cut.Readers) == 0 {
			delete(s.latestCut, place{partition, at}) // tidy takes it from the list
		}
	}
}

func (s *topicState) tell(round *poll.Round, cut *snapshot.Cut) {
	event := snapshot.Event{Kind: snapshot.Truncation, Topic: cut.Topic, Partitions: []int32{cut.Partition}, Count: cut.Lost}
	event.Evidence = fmt.Sprintf("Leader epoch %d of %s-%d now ends at offset %d, but ", cut.Epoch, cut.Topic, cut.Partition, cut.At)
	if cut.Suspected {
		event.Kind = snapshot.SuspectedTruncation
		event.Evidence += fmt.Sprintf("a commit under that epoch lies at %d: a loss is suspected.", cut.At+cut.Lost)
	} else {
		s.count++
		event.Evidence += fmt.Sprintf("had reached %d: at least %s lost, read by %s.", cut.At+cut.Lost, words.Count(cut.Lost, "offset"), words.Count(len(cut.Readers), "group"))
	}
	round.Event(event)
}

func (s *topicState) keptCut(partition int32, at int64) *snapshot.Cut {
	if i, found := s.latestCut[place{partition, at}]; found {
		return &s.cuts[i]
	}
	return nil
}

func (s *topicState) index(cut *snapshot.Cut, i int) {
	if s.latestCut == nil {
		s.latestCut = map[place]int{}
	}
	s.latestCut[place{cut.Partition, cut.At}] = i
}

// tidy drops the cuts that are old or acquitted.
func (s *topicState) tidy(now time.Time) {
	s.cuts = slices.DeleteFunc(s.cuts, func(c snapshot.Cut) bool { return now.Sub(c.Time) > keepCutsFor || c.Suspected && len(c.Readers) == 0 })
	s.reindex()
}

func (s *topicState) reindex() {
	s.latestCut = nil
	for i := range s.cuts {
		s.index(&s.cuts[i], i)
	}
}

func highestPerGroup(readers []snapshot.Reader) []snapshot.Reader {
	slices.SortStableFunc(readers, func(a, b snapshot.Reader) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(b.Commit, a.Commit))
	})
	return slices.CompactFunc(readers, func(a, b snapshot.Reader) bool { return a.Group == b.Group })
}
