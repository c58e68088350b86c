package explain

import (
	"bytes"
	"strings"
)

// These bound the memory that a log of any size can take.
const (
	longestLine   = 64 << 10 // a longer line is judged by its start
	longestSample = 400
	longestName   = 1 << 10
	mostSubjects  = 1000 // per trouble
)

// tally groups the lines of a log by trouble and subject.
type tally struct {
	lines   int // not counting blank ones
	known   map[trouble]*repeats
	unknown unknown
}

// repeats are the lines of one trouble.
type repeats struct {
	sample
	count    int
	subjects map[subject]int
}

// sample is the first of some lines, and the exception that came with it.
type sample struct{ line, cause string }

func newTally() *tally { return &tally{known: map[trouble]*repeats{}} }

func (t *tally) of(what trouble) *repeats {
	if t.known[what] == nil {
		t.known[what] = &repeats{subjects: map[subject]int{}}
	}
	return t.known[what]
}

// count returns the sample, if the line has become one.
func (t *tally) count(found reading, line []byte) *sample {
	r := t.of(found.trouble)
	r.name(found.subject, 1)
	if r.count++; r.count > 1 {
		return nil
	}
	r.sample = sample{clip(line), clip(found.cause)}
	return &r.sample
}

func clip(line []byte) string {
	if line = bytes.TrimSpace(line); len(line) > longestSample {
		return string(line[:longestSample]) + "..."
	}
	return string(line)
}

func (r *repeats) name(s subject, count int) {
	if _, known := r.subjects[s]; max(len(s.group), len(s.topic)) > longestName || !known && len(r.subjects) == mostSubjects {
		return
	}
	// A substring would keep its whole line alive.
	for _, text := range []*string{&s.group, &s.topic, &s.oldID, &s.newID} {
		*text = strings.Clone(*text)
	}
	r.subjects[s] += count
}

// findAlternatingIDs sets apart the topics whose id changed and changed back, which no single line shows.
func (t *tally) findAlternatingIDs() {
	changed, alternates := t.of(trouble{kind: topicIDChanged}), t.of(trouble{kind: topicIDAlternates})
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
		changed.sample = sample{} // it may be one of those moved
	}
}
