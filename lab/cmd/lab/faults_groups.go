package main

import (
	"context"
	"errors"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// withConsumer runs a Java consumer on a busy topic, breaks it, mends it after a while, and lets it leave cleanly.
func (s scene) withConsumer(ctx context.Context, group string, breakIt, mendIt func(*lab.JavaConsumer) error) error {
	const topic, perSecond = "events", 20
	if err := s.ensureTopic(ctx, topic, s.here(), s.here()); err != nil {
		return err
	}
	producer := s.cluster.StartProducer(ctx, topic, perSecond)
	group += "-" + string(s.Protocol)
	consumer, err := s.cluster.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, Protocol: s.Protocol})
	if err != nil {
		return err
	}
	s.settle(ctx)
	if err := breakIt(consumer); err != nil {
		return err
	}
	say(s.out, "The consumer of group %s is now broken, for %s.", group, s.Duration)
	s.hold(ctx)
	if err := errors.Join(mendIt(consumer), producer.Stop()); err != nil {
		return err
	}
	s.settle(ctx) // It rejoins and catches up, so that the group is not left with lag.
	return consumer.Close(ctx)
}

func sessionTimeout(ctx context.Context, s scene) error {
	return s.withConsumer(ctx, "frozen", (*lab.JavaConsumer).Freeze, (*lab.JavaConsumer).Thaw)
}

func pollOverrun(ctx context.Context, s scene) error {
	return s.withConsumer(ctx, "slow", (*lab.JavaConsumer).StopPolling, (*lab.JavaConsumer).Resume)
}

func stall(ctx context.Context, s scene) error {
	return s.withConsumer(ctx, "stuck", func(j *lab.JavaConsumer) error { return j.Stall(0) }, (*lab.JavaConsumer).Resume)
}

func unknownMember(ctx context.Context, s scene) error {
	return s.repeat(ctx, func(ctx context.Context) error { return s.cluster.UnknownMemberHeartbeats(ctx, "expelled", 1) })
}

func rebalanceStorm(ctx context.Context, s scene) error {
	topic, err := s.localTopic(ctx)
	if err != nil {
		return err
	}
	member, err := s.cluster.JoinGroup(ctx, "restless", topic, 30*time.Second)
	if err != nil {
		return err
	}
	return errors.Join(s.repeat(ctx, member.Rebalance), member.Leave(context.WithoutCancel(ctx)))
}

func openTransaction(ctx context.Context, s scene) error {
	const from, to, records = "transfers", "transfers-copy", 10
	if err := errors.Join(s.ensureTopic(ctx, from, s.here()), s.ensureTopic(ctx, to, s.here())); err != nil {
		return err
	}
	pipeline := s.cluster.StartPipeline(ctx, "exactly-once", from, to)
	if err := s.cluster.Produce(ctx, from, 0, records); err != nil {
		return err
	}
	s.settle(ctx)
	transaction, err := s.cluster.OpenTransaction(ctx, from, 0, records)
	if err != nil {
		return err
	}
	s.hold(ctx)
	err = transaction.Commit(context.WithoutCancel(ctx))
	s.settle(ctx)
	return errors.Join(err, pipeline.Stop())
}
