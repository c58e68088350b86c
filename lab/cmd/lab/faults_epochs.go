package main

import (
	"context"
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

func fencedLeaderEpoch(ctx context.Context, s scene) error {
	return s.wrongEpoch(ctx, s.cluster.FencedLeaderEpoch)
}

func unknownLeaderEpoch(ctx context.Context, s scene) error {
	return s.wrongEpoch(ctx, s.cluster.UnknownLeaderEpoch)
}

func (s scene) wrongEpoch(ctx context.Context, send func(ctx context.Context, topic string, partition int32, count int) error) error {
	topic, err := s.localTopic(ctx)
	if err != nil {
		return err
	}
	return s.repeat(ctx, func(ctx context.Context) error { return send(ctx, topic, 0, 1) })
}

// replicatedTopic returns a topic on the chosen broker and another.
func (s scene) replicatedTopic(ctx context.Context) (string, error) {
	replicas, err := s.hereAndNext()
	if err != nil {
		return "", err
	}
	topic := fmt.Sprintf("on-%d-and-%d", replicas[0], replicas[1])
	return topic, s.ensureTopic(ctx, topic, replicas)
}

func preferredElection(ctx context.Context, s scene) error {
	topic, err := s.replicatedTopic(ctx)
	if err != nil {
		return err
	}
	return s.repeat(ctx, func(ctx context.Context) error { return s.cluster.MoveLeader(ctx, topic, 0) })
}

func cutBroker(ctx context.Context, s scene) error {
	// Only a partition that the broker leads is sure to get a new epoch without it.
	topic, err := s.replicatedTopic(ctx)
	if err != nil {
		return err
	}
	p, err := s.cluster.Partition(ctx, topic, 0)
	if err == nil && p.Leader != s.broker.ID {
		err = s.cluster.MoveLeader(ctx, topic, 0)
	}
	if err != nil {
		return err
	}
	if err := s.broker.Cut(); err != nil {
		return err
	}
	say(s.out, "Broker %d is cut off for %s.", s.broker.ID, s.Duration)
	s.hold(ctx)
	s.broker.Heal()
	return s.cluster.AwaitHealthy(ctx)
}

func killController(ctx context.Context, s scene) error {
	controller, err := s.cluster.KillController(ctx)
	if err != nil {
		return err
	}
	say(s.out, "Node %d is dead for %s.", controller.ID, s.Duration)
	s.hold(ctx)
	return controller.Start(ctx) // The node is launched even if ctx has ended.
}

func rollingRestart(ctx context.Context, s scene) error { return s.cluster.RollingRestart(ctx) }

func truncation(ctx context.Context, s scene) error {
	topic := "audit-" + time.Now().Format("150405")
	say(s.out, "Brokers 3 and then 2 freeze; topic %s loses offsets 10 to 19, which group auditor has read.", topic)
	return s.cluster.Truncate(ctx, lab.Truncation{
		Topic: topic, Group: "auditor", Keep: 10, Lose: 10, Regrow: 50,
		BeforeLoss: func() { s.settle(ctx) },
	})
}

func recreateTopic(ctx context.Context, s scene) error {
	const topic = "reborn"
	if err := s.ensureTopic(ctx, topic, s.here()); err != nil {
		return err
	}
	s.settle(ctx)
	return s.cluster.RecreateTopic(ctx, topic)
}
