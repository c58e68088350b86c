package lab

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// The bounds of every background load, so that a forgotten one cannot run away.
const (
	MaxDuration = 2 * time.Hour
	MaxRate     = 10_000
)

// Activity is a workload or a lasting fault. It ends by Stop, with its context, or after MaxDuration.
type Activity struct {
	count   atomic.Int64
	cancel  context.CancelFunc
	done    chan struct{}
	lastErr error
}

// Repeat calls step perSecond times a second, or as often as it can if that is less. It goes on
// after an error, as a client does while a broker restarts.
func Repeat(ctx context.Context, perSecond float64, step func(context.Context) error) *Activity {
	return repeat(ctx, perSecond, func(ctx context.Context) (int, error) { return 1, step(ctx) }, func() {})
}

// repeat is Repeat with a step that says how much it did, and a finish that runs after the last one.
func repeat(ctx context.Context, perSecond float64, step func(context.Context) (int, error), finish func()) *Activity {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	a := &Activity{cancel: cancel, done: make(chan struct{})}
	if !(perSecond > 0) || perSecond > MaxRate {
		perSecond = MaxRate
	}
	go func() {
		defer close(a.done)
		defer finish()
		ticker := time.NewTicker(time.Duration(float64(time.Second) / perSecond))
		defer ticker.Stop()
		for ctx.Err() == nil {
			if count, err := step(ctx); err == nil {
				a.count.Add(int64(count))
			} else if ctx.Err() == nil {
				a.lastErr = err
				_ = sleep(ctx, retryInterval)
			}
			select {
			case <-ctx.Done():
			case <-ticker.C:
			}
		}
	}()
	return a
}

// failed is an activity that could not begin.
func failed(err error) *Activity {
	a := &Activity{cancel: func() {}, done: make(chan struct{}), lastErr: err}
	close(a.done)
	return a
}

// Count is the number of steps, or for a workload records, that have succeeded.
func (a *Activity) Count() int64 { return a.count.Load() }

// Stop ends the activity and waits for it. It is an error if there were failures and no success.
func (a *Activity) Stop() error {
	a.cancel()
	<-a.done
	if a.Count() == 0 && a.lastErr != nil {
		return errors.Join(errors.New("the activity never succeeded"), a.lastErr)
	}
	return nil
}
