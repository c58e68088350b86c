// Package jmx reads MBeans from the JDK's stock JMX agent, speaking RMI's wire protocol (JRMP) itself.
// It can list names and get attributes, and nothing else.
package jmx

import (
	"context"
	"crypto/tls"
	"slices"
)

// maxExchangeBytes bounds the replies to one Query or Read. A broker's take some tens of kilobytes.
const maxExchangeBytes = 16 << 20

// Config says how to reach one JVM. Its functions are called for each new session.
type Config struct {
	Host string
	Port int // of the RMI registry: JMX_PORT
	// ConnectorPort, unless 0, replaces the port that the registry advertises, as a port mapping requires.
	ConnectorPort int

	Username string // empty for no login
	Password func() (string, error)
	// TLS is nil for plaintext. Otherwise it returns a configuration that names the server.
	TLS func() (*tls.Config, error)
	// PlainRegistry keeps TLS to the connector, as a JVM does unless it has jmxremote.registry.ssl=true.
	PlainRegistry bool

	// MaxBytes can lower the limit of 16 MiB on the replies to one Query or Read.
	MaxBytes int
}

// Client connects on first use, and again after a restart or an idle expiry. Its calls must not overlap.
// They return once their context ends, with errors whose text stays the same while the fault lasts.
type Client struct {
	cfg     Config
	session *session
}

// Attribute names one attribute of one MBean.
type Attribute struct {
	Bean Name
	Name string
}

// Value is an attribute's value. It is zero for a missing MBean or attribute, and for other types than numbers and strings.
type Value struct {
	Number   float64
	IsNumber bool
	Text     string
}

// New returns a Client without connecting.
func New(cfg Config) *Client {
	if cfg.MaxBytes <= 0 || cfg.MaxBytes > maxExchangeBytes {
		cfg.MaxBytes = maxExchangeBytes
	}
	return &Client{cfg: cfg}
}

// Query returns the names that match each pattern, sorted, in one round trip.
func (c *Client) Query(ctx context.Context, patterns ...Name) ([][]Name, error) {
	matches := make([][]Name, len(patterns))
	err := c.run(ctx, batch{
		size: len(patterns),
		call: func(i int, session objectID) call {
			return newCall(session, methodQueryNames).name(patterns[i]).null().null()
		},
		receive: func(i int, r reply) (err error) {
			if r.thrown != nil {
				return r.thrown
			}
			matches[i], err = namesOf(r.value)
			slices.Sort(matches[i])
			return err
		},
	})
	if err != nil {
		return nil, err
	}
	return matches, nil
}

// Read returns each attribute's value, in one round trip.
//
// It asks for them one by one. The bulk call, getAttributes, drops a failing getter without a word,
// and makes Kafka log a warning with a stack trace for each attribute that its version lacks.
func (c *Client) Read(ctx context.Context, attributes ...Attribute) ([]Value, error) {
	values := make([]Value, len(attributes))
	err := c.run(ctx, batch{
		size: len(attributes),
		call: func(i int, session objectID) call {
			return newCall(session, methodGetAttribute).name(attributes[i].Bean).string(attributes[i].Name).null()
		},
		receive: func(i int, r reply) error {
			if r.thrown != nil && !meansAbsent(r.thrown) {
				return r.thrown
			}
			values[i] = valueOf(r.value)
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

func meansAbsent(e *exception) bool {
	return e.class == "javax.management.InstanceNotFoundException" || e.class == "javax.management.AttributeNotFoundException"
}

// Close ends the session, which frees its thread in the JVM. It takes a second at most.
func (c *Client) Close() error {
	s := c.session
	if s == nil {
		return nil
	}
	c.session = nil
	return s.close(context.Background())
}

// batch is a run of calls that can be repeated on another session.
type batch struct {
	size    int
	call    func(i int, session objectID) call
	receive func(i int, r reply) error
}

// run tries the session in hand and then a new one, so that a restart or an idle expiry costs no reading.
func (c *Client) run(ctx context.Context, b batch) (err error) {
	if b.size == 0 {
		return nil
	}
	if c.session != nil {
		if err = c.session.connect(ctx); err == nil {
			if err = c.exchange(ctx, b); err == nil || ctx.Err() != nil {
				return err
			}
			_ = c.session.close(ctx) // most often it is gone already
		}
		c.session = nil
	}
	if c.session, err = openSession(ctx, c.cfg); err != nil {
		return err
	}
	return c.exchange(ctx, b)
}

func (c *Client) exchange(ctx context.Context, b batch) error {
	calls := make([]call, b.size)
	for i := range calls {
		calls[i] = b.call(i, c.session.id)
	}
	err := c.session.conn.exchange(ctx, calls, c.cfg.MaxBytes, b.receive)
	if err != nil {
		c.session.hangUp()
	}
	return err
}
