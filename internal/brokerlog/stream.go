package brokerlog

import (
	"bytes"
	"errors"
	"time"

	"github.com/epochwatch/epochwatch/internal/requestlog"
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
	reading, behind    bool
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
	h.behind = h.behind || other.behind
	h.err = errors.Join(h.err, other.err)
}

// stream turns the bytes of one source into entries.
type stream struct {
	maxLineBytes int
	requests     *capture
	// history is nil unless the source may be replaying, so that a wrong zone or clock never costs a live line.
	history *history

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
	if requestlog.IsRequest(line) && (s.history != nil && s.history.holds(leadingStamps(line)) || s.requests.add(line, now)) {
		return
	}
	entries := parseLine(line)
	for i := range entries {
		entries[i].replayed = s.history != nil && s.history.holds(entries[i].stamps)
	}
	s.found.add(entries)
}

func (s *stream) take() scanResult {
	found := s.found
	s.found = scanResult{}
	return found
}
