package brokerlog

import (
	"regexp"
	"strings"
	"time"
)

// stamps are the times written on one line. Either may be zero.
type stamps struct {
	// logged is the innermost stamp, normally the broker's own. Without a zone it is read as UTC.
	logged time.Time
	// exact is a stamp that has a zone, perhaps added by a container runtime.
	exact time.Time
}

var stampPattern = regexp.MustCompile(`(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:[.,]\d{1,9})?)(Z|[+-]\d\d:?\d\d)?`)

// scan takes in the stamps of text, which lies further inside the line than any before.
func (s *stamps) scan(text string) {
	for _, m := range stampPattern.FindAllStringSubmatch(text, 3) {
		zone := strings.ReplaceAll(m[3], ":", "")
		if zone == "" {
			if t, err := time.Parse(time.DateTime, m[1]+" "+m[2]); err == nil {
				s.logged = t
			}
		} else if t, err := time.Parse(time.DateTime+"Z0700", m[1]+" "+m[2]+zone); err == nil {
			s.setExact(t)
		}
	}
}

func (s *stamps) setExact(t time.Time) { s.logged, s.exact = t.UTC(), t.UTC() }

// leadingStamps reads the stamps of a line that is otherwise of no interest.
func leadingStamps(line []byte) (s stamps) {
	const room = 128 // for a pod's name and two stamps
	s.scan(string(line[:min(len(line), room)]))
	return s
}

// history says which lines of a source are a replay of what was logged before we started.
type history struct {
	start time.Time
	// zone is that of stamps which name none.
	zone *time.Location
}

// holds is false for a line without a stamp.
func (h *history) holds(s stamps) bool {
	written := s.exact
	if t := s.logged; written.IsZero() && !t.IsZero() {
		written = time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), h.zone)
	}
	return !written.IsZero() && written.Before(h.start.Truncate(time.Millisecond)) // as the stamps are
}
