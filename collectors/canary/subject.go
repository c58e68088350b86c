// Package canary writes a record through each broker and reads it back. It creates no topic, joins no group and opens no fetch session.
package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// canary holds the counts of each broker that it has tried.
type canary struct {
	counts map[int32]snapshot.Canary
	// offer is that of topic, so that a new topic is tried at once.
	topic string
	offer poll.Offer
	// refusal is the message for the last request that was refused.
	refusal snapshot.Gap
}

type partition = kmsg.MetadataResponseTopicPartition

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject {
	y := &canary{counts: map[int32]snapshot.Canary{}}
	return poll.Subject{Metrics: metrics(), Ask: y.ask}
}

func (y *canary) ask(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	if !round.Config.Collectors[config.Canary] {
		return
	}
	if y.topic != round.Config.CanaryTopic {
		y.topic, y.offer = round.Config.CanaryTopic, poll.Offer{}
	}
	maps.DeleteFunc(y.counts, func(id int32, _ snapshot.Canary) bool { return round.Trusted && c.Broker(id) == nil })
	for id, counts := range y.counts {
		counts.Passed, counts.Problem, counts.Missing = opt.Value[bool]{}, "", nil
		y.counts[id] = counts
	}
	round.Run(string(config.Canary), func(report poll.Report) {
		if !round.Trusted || len(round.Brokers) == 0 {
			report.Miss("the canary", "no broker with current metadata answers")
			return
		}
		switch err := y.offer.Ask(round, func() error { return y.fly(ctx, report, c) }); {
		case kafka.Refused(err):
			report.FailWith(slog.LevelWarn, y.refusal)
		case errors.Is(err, kafka.UnknownTopicOrPartition):
			report.FailWith(slog.LevelWarn, mending{round.Config}.missingTopic(listed(c)))
		case err != nil:
			report.Fail("the canary", err)
		}
	})
	for id, counts := range y.counts {
		if b := c.Broker(id); b != nil {
			b.Canary = &counts
		}
	}
}

func listed(c *snapshot.Cluster) (ids []int32) {
	for i := range c.Brokers {
		if c.Brokers[i].Listed {
			ids = append(ids, c.Brokers[i].ID)
		}
	}
	return ids
}

// fly tries every broker once. It returns what is wrong with the set-up, which says nothing about any broker.
func (y *canary) fly(ctx context.Context, report poll.Report, c *snapshot.Cluster) error {
	ctx, cancel := poll.Share(ctx, 0.8)
	defer cancel()
	mend := mending{report.Config}
	partitions, err := describe(ctx, report.Brokers[0], y.topic)
	if err != nil {
		y.refusal = mend.refused("describe", err)
		return err
	}
	chosen := choose(partitions)
	if idle := slices.DeleteFunc(listed(c), func(id int32) bool { return chosen[id] != nil }); len(idle) > 0 {
		report.FailWith(slog.LevelWarn, mend.leadsNone(idle, listed(c), partitions))
	}
	ids := slices.Sorted(maps.Keys(chosen))
	results := make([]result, len(ids))
	poll.Each(ids, func(i int, id int32) {
		switch broker := report.Broker(id); {
		case chosen[id].Leader != id:
			results[i].err = errors.New("the partition has no leader")
		case broker == nil:
			results[i].err = kafka.ErrNoAnswer
		default:
			results[i] = probe(ctx, broker.Canary, y.topic, chosen[id].Partition)
		}
	})
	silent := func(id int32) bool {
		i := slices.Index(ids, id)
		return report.Broker(id) == nil || i >= 0 && errors.Is(results[i].err, kafka.ErrNoAnswer)
	}
	for i, r := range results {
		switch {
		case kafka.Refused(r.err):
			err, y.refusal = r.err, mend.refused(r.stage(), r.err)
		case errors.Is(r.err, kafka.ErrThrottled): // which says nothing of the broker
			err = cmp.Or(err, r.err)
		case errors.Is(r.err, kafka.RequestTimedOut) && slices.ContainsFunc(chosen[ids[i]].ISR, silent):
			// The leader answered, and was waiting for a follower that does not. That one is to blame.
		default:
			y.count(ids[i], chosen[ids[i]], r)
		}
	}
	return err
}

// describe asks for the topic by name, whatever the filters say. Only from version 4 can a request forbid creating it.
func describe(ctx context.Context, broker *poll.Broker, topic string) ([]partition, error) {
	if !broker.Versions.Has(kmsg.Metadata, 4) {
		return nil, fmt.Errorf("Metadata v4: %w", kafka.ErrUnsupported) //nolint:staticcheck // It is Kafka's name.
	}
	ctx, cancel := poll.Share(ctx, 0.3)
	defer cancel()
	reply, err := kafka.Do[*kmsg.MetadataResponse](ctx, broker.Canary, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
	switch {
	case err != nil:
		return nil, err
	case len(reply.Topics) == 0:
		return nil, kafka.UnknownTopicOrPartition
	}
	partitions := reply.Topics[0].Partitions
	slices.SortFunc(partitions, func(a, b partition) int { return int(a.Partition - b.Partition) })
	return partitions, kafka.ErrorFor(reply.Topics[0].ErrorCode)
}

// choose returns a partition for each broker: one that it leads, or else one that it should lead and nobody does.
func choose(partitions []partition) map[int32]*partition {
	chosen := map[int32]*partition{}
	for i := range slices.Backward(partitions) {
		if p := &partitions[i]; p.Leader >= 0 {
			chosen[p.Leader] = p
		}
	}
	for i := range partitions {
		if p := &partitions[i]; p.Leader < 0 && len(p.Replicas) > 0 && chosen[p.Replicas[0]] == nil {
			chosen[p.Replicas[0]] = p
		}
	}
	return chosen
}

func (y *canary) count(broker int32, p *partition, r result) {
	counts := y.counts[broker]
	if counts.Passed = opt.Of(r.err == nil); errors.Is(r.err, kafka.NotEnoughReplicas) {
		counts.Missing = slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(p.ISR, id) })
	}
	if r.written.Known {
		counts.Produce.Observe(r.written.V.Seconds())
	}
	switch {
	case r.err == nil:
		counts.OK++
		counts.Consume.Observe(r.read.Seconds())
	case r.written.Known:
		counts.ConsumeFailed++
	default:
		counts.ProduceFailed++
	}
	if r.err != nil {
		counts.Problem = fmt.Sprintf("cannot %s %s-%d: %v", r.stage(), y.topic, p.Partition, r.err)
	}
	y.counts[broker] = counts
}
