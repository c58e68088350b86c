package kafka

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// longestThrottle keeps a wrong reply from silencing a broker for good. Kafka's own limit for requests is a second.
const longestThrottle = time.Minute

// throttle is when a broker will take the next request, after a reply over a quota. It outlives a socket, as a new one would dodge the quota.
type throttle struct{ until atomic.Pointer[time.Time] }

// note passes over old brokers, which have done the waiting for us. A nil throttle takes no notice.
func (t *throttle) note(reply kmsg.Response) {
	if throttled, can := reply.(kmsg.ThrottleResponse); can && t != nil {
		if millis, afterReply := throttled.Throttle(); afterReply && millis > 0 {
			t.until.Store(new(time.Now().Add(min(time.Duration(millis)*time.Millisecond, longestThrottle))))
		}
	}
}

// lastsBeyond reports whether the throttle ends after a time.
func (t *throttle) lastsBeyond(at time.Time) bool {
	until := t.until.Load()
	return until != nil && until.After(at)
}

// wait fails at once if the throttle outlasts ctx.
func (t *throttle) wait(ctx context.Context) error {
	if !t.lastsBeyond(time.Now()) {
		return nil
	}
	if deadline, _ := ctx.Deadline(); t.lastsBeyond(deadline) {
		return ErrThrottled
	}
	select {
	case <-time.After(time.Until(*t.until.Load())):
		return nil
	case <-ctx.Done():
		return ErrThrottled
	}
}

// Throttled reports whether a request would now have to wait for a quota.
func (c *Conn) Throttled() bool { return c.throttle.lastsBeyond(time.Now()) }

// Ready logs in and waits out any throttle, so that the next request can be timed.
func (c *Conn) Ready(ctx context.Context) error {
	return c.use(ctx, func(ctx context.Context, _ *session) error { return c.throttle.wait(ctx) })
}
