package jmx

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/epochwatch/epochwatch/internal/jmx/netfault"
)

// hello opens a JRMP stream. It ends with our own host and port, which a JVM ignores. The host is a
// blank line so that an HTTP server rejects the greeting at once, instead of waiting for the rest of it.
const hello = "JRMI\x00\x02\x4B" + "\x00\x04\r\n\r\n" + "\x00\x00\x00\x00"

// What a port turned out to be, when it is not JMX.
var (
	errSpeaksTLS   = errors.New("the port speaks TLS: use jmxs:// in place of jmx://, without ?registry=plain")
	errSpeaksHTTP  = errors.New("the port speaks HTTP, not JMX: use http://HOST:PORT/metrics if it serves Prometheus text, or give the JVM's JMX_PORT")
	errSpeaksKafka = errors.New("the port speaks the Kafka protocol, not JMX: give the JVM's JMX_PORT")
	errSpeaksOther = errors.New("the port speaks something other than JMX: give the JVM's JMX_PORT")
	errHangsUp     = errors.New("the port hangs up on a JMX greeting: check that it is the JVM's JMX_PORT, and whether it needs jmxs:// or a client certificate")
	errSilent      = errors.New("no answer in time: the JVM is frozen or overloaded, a firewall drops the packets, or this is not its JMX_PORT")
)

// conn is one JRMP connection. It is of no use after a failed exchange.
type conn struct {
	socket net.Conn // closing this, not stream, never waits for the peer
	stream net.Conn // socket, or TLS on top of it
	r      *bufio.Reader
}

// dial connects and greets, with TLS unless secure is nil.
func dial(ctx context.Context, address string, secure *tls.Config) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, explain(ctx, err)
	}
	c := &conn{socket: socket, stream: socket}
	err = c.greet(ctx, secure)
	if err == nil {
		return c, nil
	}
	c.close()
	if errors.Is(err, netfault.ErrClosed) {
		if secure == nil && speaksKafka(ctx, address) {
			return nil, errSpeaksKafka
		}
		return nil, errHangsUp
	}
	return nil, err
}

func (c *conn) greet(ctx context.Context, secure *tls.Config) error {
	defer interruptOn(ctx, c.socket)()
	if secure != nil {
		client := tls.Client(c.socket, secure)
		if err := explain(ctx, client.HandshakeContext(ctx)); errors.Is(err, netfault.ErrClosed) {
			return netfault.ErrNotTLS // a plain JMX port hangs up on a handshake
		} else if err != nil {
			return err
		}
		c.stream = client
	}
	c.r = bufio.NewReader(c.stream)
	// A failed write is left for the read to report: it may find the TLS alert that says why.
	_, _ = io.WriteString(c.stream, hello)

	const tlsAlert = 0x15
	in := input{r: c.r, budget: 1024}
	switch first := in.byte(); {
	case in.err != nil:
		return explain(ctx, in.err)
	case first == tlsAlert:
		return errSpeaksTLS
	case first == 'H' && string(in.bytes(4)) == "TTP/":
		return errSpeaksHTTP
	case first != msgProtocolAck:
		return errSpeaksOther
	}
	in.skip(in.uint(2) + 4) // our host and port, as the JVM sees them
	if errors.Is(in.err, errTooLarge) {
		return errSpeaksOther
	}
	return explain(ctx, in.err)
}

// speaksKafka tells a Kafka listener, the likeliest wrong port, from others that hang up. It sends
// ApiVersions v0, which needs no login, and looks for its correlation id in the answer.
func speaksKafka(ctx context.Context, address string) bool {
	const correlationID = "epoc"
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer func() { _ = socket.Close() }()
	defer interruptOn(ctx, socket)()
	if _, err := io.WriteString(socket, "\x00\x00\x00\x14\x00\x12\x00\x00"+correlationID+"\x00\x0Aepochwatch"); err != nil {
		return false
	}
	var head [8]byte
	_, err = io.ReadFull(socket, head[:])
	return err == nil && string(head[4:]) == correlationID
}

// exchange sends all calls without waiting and hands each reply to receive, in order,
// so that any number of calls costs one round trip.
func (c *conn) exchange(ctx context.Context, calls []call, budget int, receive func(i int, r reply) error) error {
	defer interruptOn(ctx, c.socket)()
	// Writing runs beside reading, or both sides could block on full buffers.
	written := make(chan struct{})
	go func() {
		defer close(written)
		w := bufio.NewWriterSize(c.stream, 16<<10)
		for _, call := range calls {
			_, _ = w.Write(call)
		}
		_ = w.Flush() // the reader meets the same fault
	}()
	defer func() { <-written }()

	in := input{r: c.r, budget: budget}
	for i := range calls {
		r, err := readReply(&in)
		if err == nil {
			err = receive(i, r)
		}
		if err != nil {
			c.close()
			return explain(ctx, err)
		}
	}
	return nil
}

// fetchStub makes a call that returns a remote object.
func (c *conn) fetchStub(ctx context.Context, request call, budget int) (stub, error) {
	var s stub
	var replyID []byte
	err := c.exchange(ctx, []call{request}, budget, func(_ int, r reply) (err error) {
		if r.thrown != nil {
			return r.thrown
		}
		replyID = r.id
		s, err = stubOf(r.value)
		return err
	})
	if err != nil {
		return stub{}, err
	}
	// The JVM holds on to the object for 5 minutes unless the reply is acknowledged.
	return s, c.send(ctx, append([]byte{msgDGCAck}, replyID...))
}

func (c *conn) send(ctx context.Context, message []byte) error {
	defer interruptOn(ctx, c.socket)()
	_, err := c.stream.Write(message)
	return explain(ctx, err)
}

// closeSession ends a session, and waits until the JVM has done so.
func (c *conn) closeSession(ctx context.Context, session objectID) error {
	if err := c.send(ctx, newCall(session, methodClose)); err != nil {
		return err
	}
	defer interruptOn(ctx, c.socket)()
	const voidReplyBytes = 22
	_, err := c.r.Discard(voidReplyBytes)
	return explain(ctx, err)
}

func (c *conn) close() { _ = c.socket.Close() }

// interruptOn makes the socket's reads and writes fail once ctx ends, until stop is called.
func interruptOn(ctx context.Context, socket net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = socket.SetDeadline(time.Unix(1, 0)) })
}

// explain gives a timeout the same words at every step, since a frozen JVM stops us at different ones.
func explain(ctx context.Context, err error) error {
	if err = netfault.Explain(err); !errors.Is(err, netfault.ErrTimeout) {
		return err
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return context.Canceled
	}
	return errSilent
}
