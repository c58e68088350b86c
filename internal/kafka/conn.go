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
	dialer  *Dialer
	address string
	closed  context.Context
	close   context.CancelFunc
	reached atomic.Pointer[netip.AddrPort]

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
	var reply kmsg.Response
	err := c.use(ctx, func(ctx context.Context, s *session) (err error) {
		reply, err = s.do(ctx, req)
		return err
	})
	typed, ok := reply.(R)
	if err == nil && !ok {
		err = fmt.Errorf("%s is answered by %T", kmsg.NameForKey(req.Key()), reply)
	}
	return typed, err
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
		if err == nil || errors.Is(err, ErrUnsupported) {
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
