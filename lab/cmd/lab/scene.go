package main

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/epochwatch/epochwatch/lab"
)

// scene is one run of a fault.
type scene struct {
	order
	cluster *lab.Cluster
	broker  *lab.Node
	out     io.Writer
}

// repeat does step exactly Count times or, without a count, at Rate for Duration.
func (s scene) repeat(ctx context.Context, step func(context.Context) error) error {
	for range s.Count {
		if err := step(ctx); err != nil {
			return err
		}
	}
	done := int64(s.Count)
	if s.Count == 0 {
		activity := lab.Repeat(ctx, s.Rate, step)
		s.hold(ctx)
		if err := activity.Stop(); err != nil {
			return err
		}
		done = activity.Count()
	}
	say(s.out, "Done %d times.", done)
	return nil
}

// hold lets the fault last.
func (s scene) hold(ctx context.Context) { pause(ctx, s.Duration) }

// settle gives a watcher on its default interval of 15 s time to see how things were before the fault.
func (s scene) settle(ctx context.Context) { pause(ctx, min(s.Duration/3, 20*time.Second)) }

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// ensureTopic creates a topic unless an earlier fault has.
func (s scene) ensureTopic(ctx context.Context, topic string, replicas ...[]int32) error {
	if err := s.cluster.CreateTopicOn(ctx, topic, replicas...); !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

// here is a replica list of the chosen broker alone.
func (s scene) here() []int32 { return []int32{s.broker.ID} }

// hereAndNext is a replica list of the chosen broker and another.
func (s scene) hereAndNext() ([]int32, error) {
	brokers := int32(len(s.cluster.Brokers()))
	if brokers < 2 {
		return nil, errors.New("this fault needs several brokers: start the lab with --shape=three-brokers")
	}
	return []int32{s.broker.ID, s.broker.ID%brokers + 1}, nil
}
