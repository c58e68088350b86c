package lab

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// patience bounds every wait. It is long because a loaded machine starts JVMs slowly.
	patience       = 3 * time.Minute
	attemptTimeout = 15 * time.Second
	retryInterval  = 100 * time.Millisecond
)

// waitFor retries check until it returns nil. The error carries the last failure.
func waitFor(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(ctx, attemptTimeout)
		err := check(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		if sleep(ctx, retryInterval) != nil {
			return fmt.Errorf("waiting for %s: %w", what, errors.Join(context.Cause(ctx), err))
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
