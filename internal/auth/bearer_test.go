package auth

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestTokenIsRenewedAtHalfItsLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetched := 0
		b := newBearer(func(context.Context) (token, error) {
			fetched++
			return token{"t", time.Now().Add(10 * time.Minute)}, nil
		}, nil)
		for minute, want := range []int{1, 1, 1, 1, 1, 2, 2} {
			if _, _, err := b.Start(t.Context()); err != nil || fetched != want {
				t.Errorf("minute %d: %d tokens fetched, want %d; error %v", minute, fetched, want, err)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestTokenOutlastsAFailingEndpointUntilItExpires(t *testing.T) {
	for name, fail := range map[string]func(context.Context) error{
		"refusing": func(context.Context) error { return errors.New("HTTP 503") },
		"silent":   func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		synctest.Test(t, func(t *testing.T) {
			expiry, down := time.Now().Add(10*time.Minute), false
			b := newBearer(func(ctx context.Context) (token, error) {
				if down {
					return token{}, fail(ctx)
				}
				down = true
				return token{"t", expiry}, nil
			}, nil)
			for range 12 {
				ctx, cancel := context.WithTimeout(t.Context(), time.Second)
				_, _, err := b.Start(ctx)
				if works, want := err == nil && ctx.Err() == nil, time.Now().Before(expiry); works != want {
					t.Errorf("%s endpoint, %v before expiry: error %v, deadline %v", name, time.Until(expiry), err, ctx.Err())
				}
				cancel()
				time.Sleep(time.Minute)
			}
		})
	}
}
