package auth

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/sasl"

	"github.com/epochwatch/epochwatch/internal/config"
)

// A token is a bearer credential. A zero expiry means that its lifetime is unknown.
type token struct {
	value  string
	expiry time.Time
}

type cachedToken struct {
	token
	renewAt time.Time
}

func (c *cachedToken) valid() bool { return c != nil && time.Now().Before(c.expiry) }

// bearer is the OAUTHBEARER mechanism of RFC 7628. All connections of a cluster share its token.
type bearer struct {
	fetch      func(context.Context) (token, error)
	extensions string
	// fetching lets one login fetch while the others wait. It is a channel so that they can give up.
	fetching chan struct{}
	cached   atomic.Pointer[cachedToken]
}

const separator = "\x01"

func newBearer(fetch func(context.Context) (token, error), extensions map[string]string) *bearer {
	b := &bearer{fetch: fetch, fetching: make(chan struct{}, 1)}
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		b.extensions += name + "=" + extensions[name] + separator
	}
	return b
}

func (*bearer) Name() string { return config.OAuthBearer }

func (b *bearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	current, err := b.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	message := "n,," + separator + "auth=Bearer " + current.value + separator + b.extensions + separator
	return &bearerExchange{bearer: b, sent: current}, []byte(message), nil
}

// token falls back on the cached token, while that is valid, if no newer one can be had.
func (b *bearer) token(ctx context.Context) (*cachedToken, error) {
	if deadline, ok := ctx.Deadline(); ok && b.cached.Load().valid() {
		// A silent endpoint must leave time for the login itself.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	current, err := b.renewIfDue(ctx)
	if old := b.cached.Load(); err != nil && old.valid() {
		return old, nil
	}
	return current, err
}

func (b *bearer) renewIfDue(ctx context.Context) (*cachedToken, error) {
	select {
	case b.fetching <- struct{}{}:
		defer func() { <-b.fetching }()
	case <-ctx.Done():
		return nil, fmt.Errorf("no token in time: %w", ctx.Err())
	}
	if current := b.cached.Load(); current != nil && time.Now().Before(current.renewAt) {
		return current, nil
	}
	asked := time.Now()
	fresh, err := b.fetch(ctx)
	if err != nil {
		return nil, err
	}
	// A broker ends a session when its token expires, so prefer tokens with some life left.
	current := &cachedToken{token: fresh}
	if !fresh.expiry.IsZero() {
		current.renewAt = asked.Add(fresh.expiry.Sub(asked) / 2)
	}
	b.cached.Store(current)
	return current, nil
}

type bearerExchange struct {
	bearer  *bearer
	sent    *cachedToken
	refused bool
}

// Refused forgets the token, which may have been revoked or signed with a retired key.
// MSK fails a login outright, without the challenge that would tell Next.
func (e *bearerExchange) Refused() { e.bearer.cached.CompareAndSwap(e.sent, nil) }

// Next acknowledges a refusal, upon which the broker fails the login with its reason.
func (e *bearerExchange) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	switch {
	case e.refused:
		return false, nil, errors.New("the broker refused the token")
	case len(challenge) == 0:
		return true, nil, nil
	}
	e.refused = true
	e.Refused()
	return false, []byte(separator), nil
}
