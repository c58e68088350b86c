package explain

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"
)

// mostShapes bounds the distinct messages that are kept, per level.
const mostShapes = 1000

// unknown holds the lines that were not recognised.
type unknown struct {
	lines            int
	first            string
	errors, warnings shapes
}

// shapes groups the entries of one level that differ only in their numbers and ids.
type shapes struct {
	entries, lines int
	seed           maphash.Seed
	byHash         map[uint64]*shape
}

type shape struct {
	sample
	count, order int
}

func (u *unknown) add(e *entry) {
	if u.lines == 0 {
		u.first = clip(e.head)
	}
	u.lines += e.lines
	switch e.level {
	case failure:
		u.errors.add(e)
	case warning:
		u.warnings.add(e)
	default:
	}
}

func (s *shapes) add(e *entry) {
	if s.byHash == nil {
		s.seed, s.byHash = maphash.MakeSeed(), map[uint64]*shape{}
	}
	s.entries++
	s.lines += e.lines
	hash := s.hash(e.head, e.cause)
	if known := s.byHash[hash]; known != nil {
		known.count++
	} else if len(s.byHash) < mostShapes {
		s.byHash[hash] = &shape{sample: sample{clip(e.head), clip(e.cause)}, count: 1, order: s.entries}
	}
}

// hash takes the words without a digit. A hyphen does not end a word, so a UUID drops out whole.
func (s *shapes) hash(texts ...[]byte) uint64 {
	var h maphash.Hash
	h.SetSeed(s.seed)
	for _, text := range texts {
		for i := 0; i < len(text); i++ {
			start, numbered := i, false
			for ; i < len(text) && (isLetter(text[i]) || isDigit(text[i]) || text[i] == '-' || text[i] >= 0x80); i++ {
				numbered = numbered || isDigit(text[i])
			}
			if !numbered && i > start {
				h.Write(text[start:i])
			}
		}
	}
	return h.Sum64()
}

func (s *shapes) commonest() []*shape {
	all := slices.SortedFunc(maps.Values(s.byHash), func(a, b *shape) int {
		return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.order, b.order))
	})
	return all[:min(len(all), shownShapes)]
}
