package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// Truncation describes the loss of acknowledged records in an unclean election.
type Truncation struct {
	// Topic must not exist yet. It gets one partition, on brokers 2 and 3.
	Topic string
	// Group, if set, commits offset Keep+Lose with its leader epoch before the loss.
	Group string
	// Keep records reach both replicas, and Lose more only the leader. Regrow are produced after the election.
	Keep, Lose, Regrow int
	// BeforeLoss, if set, runs while the doomed records can still be seen.
	BeforeLoss func()
	// WhileOffline, if set, runs while the partition has no leader.
	WhileOffline func()
}

// Truncate causes a truncation on a cluster of three brokers, and leaves the cluster healthy.
// It freezes brokers where an outage would stop them, which has the same effect sooner.
func (c *Cluster) Truncate(ctx context.Context, t Truncation) error {
	if c.options.Brokers < 3 {
		return fmt.Errorf("a truncation needs three brokers: use the %s shape", ThreeBrokers)
	}
	leader, follower := c.Node(2), c.Node(3)
	err := c.diverge(ctx, t, leader, follower)
	if err == nil {
		err = c.failOver(ctx, t, leader, follower)
	}
	if err := errors.Join(err, leader.Thaw(), follower.Thaw()); err != nil {
		return fmt.Errorf("truncate %s: %w", t.Topic, err)
	}
	return c.AwaitHealthy(ctx)
}

// diverge leaves the leader with records that the frozen follower lacks.
func (c *Cluster) diverge(ctx context.Context, t Truncation, leader, follower *Node) error {
	if err := c.CreateTopicOn(ctx, t.Topic, []int32{leader.ID, follower.ID}); err != nil {
		return err
	}
	if err := c.Produce(ctx, t.Topic, 0, t.Keep); err != nil {
		return err
	}
	if t.Group != "" {
		// A first commit creates the offsets topic, which takes three live brokers.
		if err := c.Commit(ctx, t.Group, t.Topic, 0, int64(t.Keep), 0); err != nil {
			return err
		}
	}
	if err := follower.Freeze(); err != nil {
		return err
	}
	p, err := c.awaitPartition(ctx, t.Topic, "the follower to leave the ISR", func(p Partition) bool {
		return !slices.Contains(p.ISR, follower.ID)
	})
	if err != nil {
		return err
	}
	if err := c.Produce(ctx, t.Topic, 0, t.Lose); err != nil {
		return err
	}
	if t.Group == "" {
		return nil
	}
	return c.Commit(ctx, t.Group, t.Topic, 0, int64(t.Keep+t.Lose), p.LeaderEpoch)
}

// failOver makes the follower lead although it is behind.
func (c *Cluster) failOver(ctx context.Context, t Truncation, leader, follower *Node) error {
	if t.BeforeLoss != nil {
		t.BeforeLoss()
	}
	if err := errors.Join(leader.Freeze(), follower.Thaw()); err != nil {
		return err
	}
	p, err := c.awaitPartition(ctx, t.Topic, "the partition to go offline", func(p Partition) bool { return p.Leader < 0 })
	if err != nil {
		return err
	}
	if t.WhileOffline != nil {
		t.WhileOffline()
	}
	if err := c.elect(ctx, uncleanElection, p, follower.ID); err != nil {
		return err
	}
	end, err := c.EndOffset(ctx, t.Topic, 0)
	if err != nil {
		return err
	}
	if end != int64(t.Keep) {
		return fmt.Errorf("the new leader's log ends at %d, not %d: it copied records that it was meant to miss", end, t.Keep)
	}
	return c.Produce(ctx, t.Topic, 0, t.Regrow)
}

func (c *Cluster) awaitPartition(ctx context.Context, topic, what string, reached func(Partition) bool) (p Partition, err error) {
	err = c.everyBrokerAgrees(ctx, what, func(ctx context.Context, n *Node) error {
		if p, err = n.partition(ctx, topic, 0); err == nil && !reached(p) {
			return fmt.Errorf("the leader is %d and the ISR %v", p.Leader, p.ISR)
		}
		return err
	})
	return p, err
}
