package auth

import (
	"context"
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
