package bench

import (
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// silence ends a burst of traffic. It is longer than any pause within a poll, and shorter than that between two.
const silence = 300 * time.Millisecond

// tap counts what crosses the brokers' listeners, and can hold back each reply.
type tap struct {
	delay atomic.Int64 // nanoseconds

	mu sync.Mutex
	traffic
	// unanswered counts the requests in flight.
	unanswered int
	// first and last bound the latest burst of traffic.
	first, last time.Time
}

type traffic struct{ requests, groupLists, bytes int64 }

func (t *tap) read() traffic {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.traffic
}

// burst tells how long the latest burst of traffic has lasted, from its first request to its last reply, and whether it is over.
func (t *tap) burst() (length time.Duration, over bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last.Sub(t.first), t.quiet()
}

func (t *tap) quiet() bool { return t.unanswered == 0 && time.Since(t.last) >= silence }

func (t *tap) listen(network, address string) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return tappedListener{listener, t}, nil
}

type tappedListener struct {
	net.Listener
	tap *tap
}

func (l tappedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &tappedConn{Conn: conn, tap: l.tap}, nil
}

// tappedConn is the broker's end of a connection. The tap's lock guards its fields.
type tappedConn struct {
	net.Conn
	tap               *tap
	requests, replies framer
	unanswered        int
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.tap.bytes += int64(n)
	c.requests.scan(p[:n], func(key kmsg.Key) {
		if c.tap.quiet() {
			c.tap.first = time.Now()
		}
		c.unanswered++
		c.tap.requests++
		c.tap.unanswered++
		if key == kmsg.ListGroups {
			c.tap.groupLists++
		}
	})
	return n, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	time.Sleep(time.Duration(c.tap.delay.Load()))
	c.tap.mu.Lock()
	c.tap.bytes += int64(len(p))
	c.tap.last = time.Now()
	c.replies.scan(p, func(kmsg.Key) {
		if c.unanswered > 0 {
			c.unanswered--
			c.tap.unanswered--
		}
	})
	c.tap.mu.Unlock()
	return c.Conn.Write(p)
}

func (c *tappedConn) Close() error {
	c.tap.mu.Lock()
	c.tap.unanswered -= c.unanswered
	c.unanswered = 0
	c.tap.mu.Unlock()
	return c.Conn.Close()
}

// framer finds the starts of Kafka's messages in a stream that is cut anywhere.
type framer struct {
	head []byte // the size, and the two bytes after it: a request's key
	rest int
}

func (f *framer) scan(data []byte, found func(kmsg.Key)) {
	const headSize = 6
	for len(data) > 0 {
		if f.rest > 0 {
			n := min(f.rest, len(data))
			f.rest, data = f.rest-n, data[n:]
			continue
		}
		n := min(headSize-len(f.head), len(data))
		f.head, data = append(f.head, data[:n]...), data[n:]
		if len(f.head) == headSize {
			found(kmsg.Key(binary.BigEndian.Uint16(f.head[4:])))
			f.rest, f.head = int(binary.BigEndian.Uint32(f.head))-2, f.head[:0]
		}
	}
}
