package bench

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	partitionsPerTopic = 10
	topicsPerGroup     = 5
	replicationFactor  = 3
)

// shape is the size of a cluster. Every group has a commit on each partition of its topics.
type shape struct {
	brokers, topics, groups int
	// live gives the groups members, and makes ends and commits advance.
	live bool
}

func topicName(i int) string { return fmt.Sprintf("topic-%05d", i) }
func groupName(i int) string { return fmt.Sprintf("group-%05d", i) }

func (s shape) topicNames() []string {
	names := make([]string, s.topics)
	for i := range names {
		names[i] = topicName(i)
	}
	return names
}

func (s shape) topicsOf(group int) []string {
	names := make([]string, topicsPerGroup)
	for i := range names {
		names[i] = topicName((group*topicsPerGroup + i) % s.topics)
	}
	return names
}

func (s shape) commits() int { return s.groups * topicsPerGroup * partitionsPerTopic }

// cluster is Kafka, fake or real, behind a tap.
type cluster struct {
	shape
	addrs []string
	tap   *tap
	close func()
	// broker is nil for a fake cluster, whose CPU time says nothing.
	broker *brokerClock
	// script is nil for a real one.
	script *script
}

// polls counts the exporters' polls: each asks every broker for its groups once.
func (c *cluster) polls() int64 { return c.tap.read().groupLists / int64(len(c.addrs)) }

// awaitPoll returns when the next poll has begun and its traffic has ceased.
func (c *cluster) awaitPoll(ctx context.Context, interval time.Duration) error {
	before := c.polls()
	return await(ctx, "a poll", interval+time.Minute, func() bool {
		begun := c.polls() > before
		_, over := c.tap.burst()
		return begun && over
	})
}

func await(ctx context.Context, what string, limit time.Duration, done func() bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("it took over "+limit.String()))
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
