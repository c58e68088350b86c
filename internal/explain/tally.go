package explain

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// These bound the memory that a log of any size can take.
const (
	longestLine   = 64 << 10 // a longer line is judged by its start
	longestSample = 400
	longestGroup  = 1 << 10
	mostSubjects  = 1000 // per kind
)

// tally groups the lines of a log by kind and subject.
type tally struct {
	recogniser   *recogniser
	lines        int // not counting blank ones
	unrecognised repeats
	byKind       [kinds]repeats
}

// repeats are the lines of one kind.
type repeats struct {
	count    int
	sample   string
	subjects map[subject]int
}

func (t *tally) read(log io.Reader) error {
	reader := bufio.NewReaderSize(log, longestLine)
	for atStart := true; ; {
		chunk, err := reader.ReadSlice('\n')
		if line := bytes.TrimSpace(chunk); atStart && len(line) > 0 {
			t.add(string(line))
		}
		atStart = err == nil
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}

func (t *tally) add(line string) {
	t.lines++
	k, s, ok := t.recogniser.recognise(line)
	if !ok {
		t.unrecognised.note(line)
		return
	}
	t.byKind[k].note(line)
	t.byKind[k].name(s, 1)
}

func (r *repeats) note(line string) {
	if r.count++; r.count > 1 {
		return
	}
	r.sample = line
	if len(line) > longestSample {
		r.sample = line[:longestSample] + "..."
	}
}

func (r *repeats) name(s subject, count int) {
	if _, known := r.subjects[s]; len(s.group) > longestGroup || !known && len(r.subjects) == mostSubjects {
		return
	}
	if r.subjects == nil {
		r.subjects = map[subject]int{}
	}
	// A substring would keep its whole line alive.
	for _, text := range []*string{&s.group, &s.topic, &s.oldID, &s.newID} {
		*text = strings.Clone(*text)
	}
	r.subjects[s] += count
}

// findAlternatingIDs sets apart the topics whose id changed and changed back, which no single line shows.
func (t *tally) findAlternatingIDs() {
	changed, alternates := &t.byKind[topicIDChanged], &t.byKind[topicIDAlternates]
	for s, count := range changed.subjects {
		back := s
		back.oldID, back.newID = s.newID, s.oldID
		if changed.subjects[back] > 0 && back != s {
			alternates.name(s, count)
		}
	}
	for s, count := range alternates.subjects {
		delete(changed.subjects, s)
		changed.count -= count
		alternates.count += count
		changed.sample = "" // it may be one of those moved
	}
}
