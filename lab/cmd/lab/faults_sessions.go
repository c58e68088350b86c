package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// localTopic returns a topic that only the chosen broker can lead.
func (s scene) localTopic(ctx context.Context) (string, error) {
	topic := fmt.Sprintf("only-on-%d", s.broker.ID)
	return topic, s.ensureTopic(ctx, topic, s.here())
}

func sessionNotFound(ctx context.Context, s scene) error {
	return s.repeat(ctx, func(ctx context.Context) error { return s.broker.SessionNotFound(ctx, 1) })
}

func invalidSessionEpoch(ctx context.Context, s scene) error {
	return s.repeat(ctx, func(ctx context.Context) error { return s.broker.InvalidSessionEpoch(ctx, 1) })
}

func (s scene) withFullCache(ctx context.Context, body func(*lab.Sessions) error) error {
	topic, err := s.localTopic(ctx)
	if err != nil {
		return err
	}
	sessions, err := s.broker.FillSessionCache(ctx, topic)
	if err != nil {
		return err
	}
	say(s.out, "Holding %d sessions on broker %d.", sessions.Len(), s.broker.ID)
	return errors.Join(body(sessions), sessions.Close(ctx))
}

func cacheFull(ctx context.Context, s scene) error {
	return s.withFullCache(ctx, func(sessions *lab.Sessions) error {
		const keepAlive = 30 * time.Second // Anybody may evict a session that has been idle for two minutes.
		use := lab.Repeat(ctx, 1/keepAlive.Seconds(), func(ctx context.Context) error {
			_, err := sessions.Use(ctx)
			return err
		})
		s.hold(ctx)
		return use.Stop()
	})
}

func cacheThrash(ctx context.Context, s scene) error {
	// A round uses every session, so it evicts a second's worth at a time.
	perRound := 1
	if s.Count == 0 {
		perRound = max(1, int(s.Rate))
		s.Rate /= float64(perRound)
	}
	say(s.out, "Each round evicts %d.", perRound)
	return s.withFullCache(ctx, func(sessions *lab.Sessions) error {
		return s.repeat(ctx, func(ctx context.Context) error { return sessions.Thrash(ctx, perRound) })
	})
}

func sessionLeak(ctx context.Context, s scene) error {
	topic, err := s.localTopic(ctx)
	if err != nil {
		return err
	}
	if err := s.cluster.Produce(ctx, topic, 0, 1); err != nil {
		return err
	}
	say(s.out, "The sessions stay until they are evicted or the broker restarts. Its request logger is on meanwhile:\n  epochwatch trace %s", s.broker.LogPath())
	if err := s.broker.LogRequests(ctx, true); err != nil {
		return err
	}
	leaked := s.repeat(ctx, func(ctx context.Context) error { return s.cluster.ReadOnce(ctx, "price-lookup", topic, false) })
	return errors.Join(leaked, s.broker.LogRequests(context.WithoutCancel(ctx), false))
}
