package brokerlog

import (
	"bytes"
	"errors"
	"slices"
	"time"
)

const (
	readSize = 64 << 10
	// maxEntries bounds the departures that wait for a Drain.
	maxEntries = 50_000
)

// scanResult is what some sources have yielded, and their state.
type scanResult struct {
	entries            []entry
	longLines, dropped int
	reading            bool
	err                error
}

func (h *scanResult) add(entries []entry) {
	kept := min(len(entries), maxEntries-len(h.entries))
	h.entries = append(h.entries, entries[:kept]...)
	h.dropped += len(entries) - kept
}

func (h *scanResult) merge(other scanResult) {
	h.add(other.entries)
	h.longLines += other.longLines
	h.dropped += other.dropped
	h.reading = h.reading || other.reading
	h.err = errors.Join(h.err, other.err)
}

// stream turns the bytes of one source into entries.
type stream struct {
	maxLineBytes int
	requests     *capture
	history      *history // nil when the source cannot replay old lines

	partial  []byte // a line whose end has not come
	skipping bool   // inside a line that is too long
	found    scanResult
}

func (s *stream) write(data []byte, now time.Time) {
	for len(data) > 0 {
		line, rest, complete := bytes.Cut(data, []byte("\n"))
		data = rest
		if len(s.partial) == 0 {
			// A writer that keeps its position after a truncation leaves a hole before its next line.
			line = bytes.TrimLeft(line, "\x00")
		}
		if !s.skipping && len(s.partial)+len(line) > s.maxLineBytes {
			s.partial, s.skipping = nil, true
			s.found.longLines++
		}
		switch {
		case s.skipping:
			s.skipping = !complete
		case !complete:
			s.partial = append(s.partial, line...)
		case len(s.partial) > 0:
			s.parse(append(s.partial, line...), now)
			s.partial = nil
		default:
			s.parse(line, now)
		}
	}
}

func (s *stream) parse(line []byte, now time.Time) {
	var stamped stamps
	if s.history != nil {
		stamped = leadingStamps(line)
		s.history.observe(stamped, now)
	}
	if replayed := s.history != nil && s.history.predatesStart(stamped); !replayed && s.requests.add(line, now) {
		return
	}
	entries := parseLine(line)
	if len(entries) > 0 && s.history != nil {
		s.history.observe(entries[0].stamps, now)
	}
	s.found.add(entries)
}

func (s *stream) take() scanResult {
	found := s.found
	s.found = scanResult{}
	if s.history != nil {
		found.entries = slices.DeleteFunc(found.entries, func(e entry) bool { return s.history.predatesStart(e.stamps) })
		s.history.forgetZone()
	}
	return found
}
