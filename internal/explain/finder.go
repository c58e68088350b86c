package explain

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// A line is probed every stride bytes for the last windowLetters letters. So each phrase is indexed
	// by stride overlapping windows, and needs windowLetters+stride-1 letters.
	windowLetters = 10
	stride        = 4
	letterBits    = 5
	filterBits    = 16
	// mostMatches bounds the work on a line that repeats a phrase thousands of times.
	mostMatches = 64
)

// finder finds hundreds of phrases in one pass over a line. It compares letters only and ignores case,
// so UNKNOWN_MEMBER_ID also finds UnknownMemberIdException and "Unknown Member ID".
type finder struct {
	// letter is 1 to 26 and shift is letterBits for a letter. Both are 0 for other bytes, which so leave the window as it is without a branch.
	letter, shift [256]uint8
	// filter spares nearly every probe the look-up in anchors.
	filter  [1 << filterBits / 64]uint64
	anchors map[uint64][]anchor
	matches []match
}

// anchor is a window of a phrase, which ends after so many of its letters.
type anchor struct {
	*phrase
	after int
}

// phrase is one way to say a kind. Of several in a line, the lowest rank wins.
type phrase struct {
	kind    kind
	rank    int
	letters []uint8
	// between are the bytes that may stand between its letters, so that "state=unknown, memberId=" is no error's name.
	between string
	// also must be somewhere in the line, exactly as written.
	also [][]byte
}

// match is a phrase at line[start:end].
type match struct {
	*phrase
	start, end int
}

func newFinder(wordings []wording) *finder {
	f := &finder{anchors: map[uint64][]anchor{}}
	for i := range uint8(26) {
		for _, c := range []byte{'a' + i, 'A' + i} {
			f.letter[c], f.shift[c] = i+1, letterBits
		}
	}
	for rank, w := range wordings {
		for _, text := range w.phrases {
			f.add(&phrase{kind: w.kind, rank: rank, between: " _"}, text)
		}
	}
	return f
}

func (f *finder) add(p *phrase, text string) {
	parts := strings.Split(text, with)
	for _, part := range parts[1:] {
		p.also = append(p.also, []byte(part))
	}
	for _, c := range []byte(parts[0]) {
		switch {
		case f.letter[c] != 0:
			p.letters = append(p.letters, f.letter[c])
		case isDigit(c):
			p.between += "0123456789"
		default:
			p.between += string(c)
		}
	}
	// The middle of a phrase spans words, so it is rarer in other lines than either end.
	from := (len(p.letters) + windowLetters - stride + 1) / 2
	var window uint64
	for i, letter := range p.letters {
		if window = window<<letterBits | uint64(letter); from <= i+1 && i+1 < from+stride {
			f.anchors[ending(window)] = append(f.anchors[ending(window)], anchor{p, i + 1})
			word, first, second := slots(window)
			f.filter[word] |= 1<<first | 1<<second
		}
	}
}

func ending(window uint64) uint64 { return window << (64 - windowLetters*letterBits) }

// slots hashes the ending to two bits of one word of the filter. The multiplier's low zeros drop the letters before it.
func slots(window uint64) (word, first, second uint64) {
	hash := window * (0x278dde6e5fd29 << (64 - windowLetters*letterBits))
	return hash >> (64 - filterBits + 6), hash >> (64 - filterBits) % 64, hash >> (64 - filterBits - 6) % 64
}

// best returns the match of the lowest rank that is not part of a look-alike.
func best(line []byte, matches []match) (best match, found bool) {
	for _, m := range matches {
		if m.kind == lookAlike || found && m.rank >= best.rank {
			continue
		}
		hides := func(o match) bool { return o.kind == lookAlike && o.start <= m.start && m.end <= o.end }
		lacks := func(text []byte) bool { return !bytes.Contains(line, text) }
		if !slices.ContainsFunc(matches, hides) && !slices.ContainsFunc(m.also, lacks) {
			best, found = m, true
		}
	}
	return best, found
}

// find returns the phrases in a line. The next call reuses the slice.
func (f *finder) find(line []byte) []match {
	f.matches = f.matches[:0]
	for at, window, probed := 0, uint64(0), uint64(0); at < len(line) && len(f.matches) < mostMatches; probed = window {
		// A long run without letters keeps its window, which is checked once.
		from := at
		if at, window = f.next(line, at, window); window == probed && at-from <= stride || !f.passes(window) {
			continue
		}
		for _, a := range f.anchors[ending(window)] {
			if start, end, ok := f.spans(a, line, at); ok && startsWord(line, start) && endsWord(line, end) && !denied(line[end:]) {
				f.matches = append(f.matches, match{a.phrase, start, end})
			}
		}
	}
	return f.matches
}

// next goes on to a window that passes the filter, or to the end. Every byte of a log goes through this loop.
func (f *finder) next(line []byte, at int, window uint64) (int, uint64) {
	for ; at+stride <= len(line); at += stride {
		b := (*[stride]byte)(line[at : at+stride])
		if window = f.push(f.push(f.push(f.push(window, b[0]), b[1]), b[2]), b[3]); f.passes(window) {
			return at + stride, window
		}
	}
	for _, c := range line[at:] {
		window = f.push(window, c)
	}
	return len(line), window
}

func (f *finder) push(window uint64, c byte) uint64 {
	return window<<(f.shift[c]%64) | uint64(f.letter[c])
}

func (f *finder) passes(window uint64) bool {
	word, first, second := slots(window)
	return f.filter[word]&(1<<first) != 0 && f.filter[word]&(1<<second) != 0
}

// spans checks the whole phrase around a window whose last letter is the last before line[at].
func (f *finder) spans(a anchor, line []byte, at int) (start, end int, ok bool) {
	start, end = at, at
	for i := a.after - 1; i >= 0; i-- {
		// What follows the phrase's last letter is not inside it.
		for start--; start >= 0 && f.letter[line[start]] == 0; start-- {
			if i < len(a.letters)-1 && strings.IndexByte(a.between, line[start]) < 0 {
				return 0, 0, false
			}
		}
		if start < 0 || f.letter[line[start]] != a.letters[i] {
			return 0, 0, false
		}
		if i == len(a.letters)-1 {
			end = start + 1
		}
	}
	for _, letter := range a.letters[a.after:] {
		for end < len(line) && strings.IndexByte(a.between, line[end]) >= 0 {
			end++
		}
		if end == len(line) || f.letter[line[end]] != letter {
			return 0, 0, false
		}
		end++
	}
	return start, end, true
}

func startsWord(line []byte, i int) bool {
	// The letter before it may be the end of an escape: JSON's \n, or a terminal's colour.
	return i == 0 || endsWord(line, i) || i > 1 && (line[i-2] == '\\' || line[i-1] == 'm' && isDigit(line[i-2]))
}

// endsWord also takes a capital for the start of the next word.
func endsWord(line []byte, i int) bool {
	if i == len(line) || !isLetter(line[i]) || !isLetter(line[i-1]) {
		return true
	}
	return isUpper(line[i]) && (!isUpper(line[i-1]) || i+1 < len(line) && isLower(line[i+1]))
}

// denied spots a flag or a count which says that the thing did not happen, as in rebalanceInProgress=false.
func denied(rest []byte) bool {
	rest = bytes.TrimLeft(rest, `\"`)
	if len(rest) == 0 || rest[0] != '=' && rest[0] != ':' {
		return false
	}
	rest = bytes.TrimLeft(rest[1:], " ")
	return hasPrefix(rest, "false") || hasPrefix(rest, "0") && (len(rest) == 1 || strings.IndexByte(" ,})", rest[1]) >= 0)
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isUpper(c byte) bool  { return c-'A' < 26 }
func isLower(c byte) bool  { return c-'a' < 26 }
func isLetter(c byte) bool { return isLower(c | ' ') }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}
