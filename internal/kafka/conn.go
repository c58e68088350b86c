// Package kafka talks to one broker at a time: kafka-go connections, with kmsg as the codec.
//
// kafka-go's Transport is not used because it splits batches, serves metadata from a cache
// and decodes replies in a goroutine where a damaged one would end the process.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// defaultTimeout bounds a request whose context has no deadline.
const defaultTimeout = 30 * time.Second

// Conn is a connection to one address that dials on first use and again after any failure.
// It carries one request at a time; callers queue.
type Conn struct {
	dialer   *Dialer
	address  string
	closed   context.Context
	close    context.CancelFunc
	reached  atomic.Pointer[netip.AddrPort]
	throttle throttle

	turn    chan struct{} // holding its one token guards the fields below
	session *session
	dialing chan dialResult
}

type dialResult struct {
	session *session
	err     error
}

// Conn returns an unopened connection to a host:port.
func (d *Dialer) Conn(address string) *Conn {
	closed, cancel := context.WithCancel(context.Background())
	return &Conn{dialer: d, address: address, closed: closed, close: cancel, turn: make(chan struct{}, 1)}
}

// Address is the host:port that the connection dials.
func (c *Conn) Address() string { return c.address }

// Reached is what the address last resolved to. It is not valid before the first use.
func (c *Conn) Reached() netip.AddrPort { return *cmp.Or(c.reached.Load(), &netip.AddrPort{}) }

// Close ends the connection and any request or dial under way.
func (c *Conn) Close() { c.close() }

// Do sends a request at the highest version that both sides know, and returns its reply.
func Do[R kmsg.Response](ctx context.Context, c *Conn, req kmsg.Request) (R, error) {
	return only[R](c.send(ctx, req))
}

// only returns the reply to a single request.
func only[R kmsg.Response](replies []kmsg.Response, err error) (reply R, _ error) {
	if err != nil {
		return reply, err
	}
	reply, ok := replies[0].(R)
	if !ok {
		return reply, fmt.Errorf("%s is answered by %T", kmsg.NameForKey(replies[0].Key()), replies[0])
	}
	return reply, nil
}

// DoAll sends requests of one kind without waiting for each reply, so that they cost one round trip.
// With an error it returns the replies that came before it.
func DoAll[R kmsg.Response, Q kmsg.Request](ctx context.Context, c *Conn, reqs []Q) (replies []R, err error) {
	untyped := make([]kmsg.Request, len(reqs))
	for i, req := range reqs {
		untyped[i] = req
	}
	got, err := c.send(ctx, untyped...)
	for i := range got {
		reply, err := only[R](got[i:], nil)
		if err != nil {
			return nil, err
		}
		replies = append(replies, reply)
	}
	return replies, err
}

func (c *Conn) send(ctx context.Context, reqs ...kmsg.Request) (replies []kmsg.Response, err error) {
	began := time.Now()
	err = c.use(ctx, func(ctx context.Context, s *session) (err error) {
		if err = c.throttle.wait(ctx); err == nil {
			s.throttle = &c.throttle
			replies, err = s.do(ctx, reqs...)
		}
		return err
	})
	if errors.Is(err, ErrNoAnswer) && c.throttle.lastsBeyond(began) { // it took the time that the reply needed
		err = ErrThrottled
	}
	return replies, err
}

// Versions returns what the broker speaks.
func (c *Conn) Versions(ctx context.Context) (Versions, error) {
	var versions Versions
	err := c.use(ctx, func(_ context.Context, s *session) error {
		versions = s.versions
		return nil
	})
	return versions, err
}

func (c *Conn) use(ctx context.Context, work func(context.Context, *session) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	if ctx.Err() != nil {
		return ErrNoAnswer
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ErrNoAnswer
	}
	for {
		reused := c.session != nil
		if err := c.connect(ctx); err != nil {
			return err
		}
		c.reached.Store(&c.session.remote)
		err := work(ctx, c.session)
		if err == nil || errors.Is(err, ErrUnsupported) || errors.Is(err, ErrThrottled) { // nothing was sent
			return err
		}
		c.session.close()
		c.session = nil
		// Brokers close idle connections, and a restart closes all: that is only seen on the next use.
		if !reused || !errors.Is(err, errRedial) {
			return err
		}
	}
}

// connect lets a dial go on after its request has given up, so that a slow login
// still succeeds under a short poll timeout, one poll later.
func (c *Conn) connect(ctx context.Context) error {
	for c.session == nil {
		inherited := c.dialing != nil
		if !inherited {
			result := make(chan dialResult, 1)
			c.dialing = result
			go func() {
				s, err := c.dialer.dial(c.closed, c.address)
				result <- dialResult{s, err}
			}()
		}
		select {
		case result := <-c.dialing:
			// The failure of an earlier dial says nothing about the broker now.
			if c.dialing, c.session = nil, result.session; result.err != nil && !inherited {
				return result.err
			}
		case <-ctx.Done():
			return ErrNoAnswer
		}
	}
	return nil
}

// plainly words a network error without the local port, so that a repeat reads the same and is logged once.
func plainly(err error) error {
	var (
		lookup  *net.DNSError
		network net.Error
		op      *net.OpError
	)
	switch {
	case errors.As(err, &lookup):
		return fmt.Errorf("cannot resolve %s: %s", lookup.Name, lookup.Err)
	case errors.As(err, &network) && network.Timeout(), errors.Is(err, context.Canceled):
		return ErrNoAnswer
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return errRedial
	case errors.Is(err, syscall.ECONNREFUSED):
		return syscall.ECONNREFUSED
	case errors.As(err, &op) && op.Op != "remote error":
		return op.Err
	}
	return err
}
