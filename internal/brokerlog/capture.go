package brokerlog

import (
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/requestlog"
)

const (
	// captureEnds is the silence after which the request logger counts as switched off.
	captureEnds = 30 * time.Second
	// longestCapture keeps a client that was mended from being blamed for ever, where the logger stays on.
	longestCapture = 10 * time.Minute
)

// capture tallies the request logger's lines from every source.
type capture struct {
	mu          sync.Mutex
	tally       requestlog.Tally
	began, last time.Time
	unreported  bool
}

// add reports whether the line is a logged request. A nil capture takes none.
func (c *capture) add(line []byte, now time.Time) bool {
	if c == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.tally.Add(line)
	if kind == requestlog.FetchLine {
		if c.last, c.unreported = now, true; c.began.IsZero() {
			c.began = now
		}
	}
	return kind != requestlog.OtherLine && kind != requestlog.CutLine
}

// Requests shows the present capture to report, if fetches have been logged since the last call.
func (f *Follower) Requests(report func(*requestlog.Tally)) {
	c := &f.files.requests
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unreported {
		report(&c.tally)
	}
	if c.unreported = false; time.Since(c.last) > captureEnds || time.Since(c.began) > longestCapture {
		c.tally, c.began = requestlog.Tally{}, time.Time{}
	}
}
