package explain

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const readSize = 256 << 10

// entry is a message with the lines that continue it, such as its stack trace.
type entry struct {
	head, cause   []byte // its first line, and its last exception
	lines, indent int
	level         level
	// thrown is set once it has its exception. Another is then a new entry, as in the output of grep.
	thrown bool
	// counted are the kinds that it has reported: a trace repeats its error in each exception that wraps it.
	counted []kind
	// shown is the sample that its head has become, and that still lacks a cause.
	shown *sample
}

// reader feeds a log to a tally, entry by entry.
type reader struct {
	recogniser *recogniser
	tally      *tally
	entry      entry
}

func readLog(log io.Reader) (*tally, error) {
	r := reader{recogniser: newRecogniser(), tally: newTally()}
	// The decoder reads 4 KiB at a time, which costs too much on a pipe.
	text := transform.NewReader(bufio.NewReaderSize(log, readSize), unicode.BOMOverride(transform.Nop))
	lines := bufio.NewReaderSize(text, longestLine)
	for atStart := true; ; {
		chunk, err := lines.ReadSlice('\n')
		for len(chunk) > 0 && isSpace(chunk[len(chunk)-1]) {
			chunk = chunk[:len(chunk)-1]
		}
		if atStart && len(chunk) > 0 {
			r.add(chunk)
		}
		atStart = err == nil
		switch {
		case errors.Is(err, io.EOF):
			r.endEntry()
			r.tally.findAlternatingIDs()
			return r.tally, nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

func isSpace(c byte) bool { return c == '\n' || c == '\r' || c == ' ' || c == '\t' }

func (r *reader) add(line []byte) {
	e := &r.entry
	p, indent := partOf(line)
	var head []byte
	if e.continuesWith(line, p, indent) {
		head = e.head
	} else {
		r.endEntry()
		e.begin(line, indent)
	}
	e.lines++
	if p != message && e.level == noLevel { // an uncaught exception has no logger
		e.level = failure
	}
	switch p {
	case frame:
		return
	case traceback:
		e.thrown = false
	case exception, causedBy:
		if e.thrown = true; head != nil {
			e.cause = append(e.cause[:0], line...)
		}
	case message:
	}
	if found, ok := r.recogniser.recognise(line, head); ok && !slices.Contains(e.counted, found.kind) {
		e.counted = append(e.counted, found.kind)
		if head != nil && found.cause == nil {
			found.cause = line
		}
		if shown := r.tally.count(found, e.head); found.cause == nil {
			e.shown = shown
		}
	}
}

// begin reuses the buffers, as most lines begin an entry.
func (e *entry) begin(line []byte, indent int) {
	e.head, e.cause, e.counted = append(e.head[:0], line...), e.cause[:0], e.counted[:0]
	e.lines, e.indent, e.level, e.thrown, e.shown = 0, indent, levelOf(line), false, nil
}

func (e *entry) continuesWith(line []byte, p part, indent int) bool {
	switch {
	case e.lines == 0:
		return false
	case p == message:
		return indent > e.indent && levelOf(line) == noLevel
	case p == exception:
		return !e.thrown
	case p == traceback:
		return !e.thrown || !bytes.Contains(line, []byte("Traceback"))
	default:
		return true
	}
}

func (r *reader) endEntry() {
	e := &r.entry
	r.tally.lines += e.lines
	switch {
	case e.shown != nil:
		e.shown.cause = clip(e.cause)
	case len(e.counted) == 0 && e.lines > 0:
		r.tally.unknown.add(e)
	}
}
