package brokerlog

import (
	"regexp"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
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

// Every time zone is a whole number of quarter hours from UTC, within these bounds.
const (
	zoneStep = 15 * time.Minute
	minZone  = -12 * time.Hour
	maxZone  = 14 * time.Hour
)

// history tells the lines that a source replays from those written since the start.
//
// Kafka's default stamp has no zone. But no line comes from the future, so the newest stamp gives the most westerly
// zone that the broker can be in, and a line that has just been written gives the true one.
type history struct {
	start time.Time
	// ahead is the furthest that a stamp, read as UTC, has been ahead of our clock.
	ahead opt.Value[time.Duration]
}

func (h *history) observe(s stamps, now time.Time) {
	if s.logged.IsZero() || !s.exact.IsZero() {
		return
	}
	// The broker's clock may be fast. Allow little for that at first, when a replay is most likely.
	skew := min(time.Second+now.Sub(h.start), zoneStep/2)
	ahead := max(s.logged.Sub(now.Add(skew)), minZone)
	if ahead <= maxZone && (!h.ahead.Known || ahead > h.ahead.V) {
		h.ahead = opt.Of(ahead)
	}
}

func (h *history) predatesStart(s stamps) bool {
	start := h.start.Truncate(time.Millisecond) // as the stamps are
	switch {
	case !s.exact.IsZero():
		return s.exact.Before(start)
	case s.logged.IsZero() || !h.ahead.Known:
		return false
	}
	zone := h.ahead.V.Truncate(zoneStep)
	if zone < h.ahead.V {
		zone += zoneStep
	}
	return s.logged.Add(-zone).Before(start)
}

// forgetZone keeps one odd stamp, or a change to winter time, from hiding later lines.
func (h *history) forgetZone() { h.ahead = opt.Value[time.Duration]{} }
