package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type electionType int8

const (
	preferredElection electionType = 0
	uncleanElection   electionType = 1
)

// MoveLeader hands a partition to its next replica by a preferred election, which raises the leader epoch.
func (c *Cluster) MoveLeader(ctx context.Context, topic string, partition int32) error {
	p, _, err := c.leaderOf(ctx, topic, partition)
	if err != nil {
		return err
	}
	if len(p.Replicas) < 2 {
		return fmt.Errorf("%s-%d has one replica, so its leader cannot move: use a cluster of several brokers", topic, partition)
	}
	next := slices.Index(p.Replicas, p.Leader) + 1
	order := slices.Concat(p.Replicas[next:], p.Replicas[:next])
	request := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	request.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: topic, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: order}},
	}}
	response, err := request.RequestWith(ctx, controllerRoute{c})
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("reorder the replicas of %s-%d: %w", topic, partition, err)
	}
	return c.elect(ctx, preferredElection, p, order[0])
}

// elect holds elections until every undisturbed broker sees the wanted leader.
func (c *Cluster) elect(ctx context.Context, kind electionType, p Partition, want int32) error {
	request := kmsg.NewPtrElectLeadersRequest()
	request.ElectionType = int8(kind)
	request.Topics = []kmsg.ElectLeadersRequestTopic{{Topic: p.Topic, Partitions: []int32{p.Index}}}
	what := fmt.Sprintf("broker %d to lead %s-%d", want, p.Topic, p.Index)
	return c.everyBrokerAgrees(ctx, what, func(ctx context.Context, n *Node) error {
		now, err := n.partition(ctx, p.Topic, p.Index)
		if err != nil {
			return err
		}
		if now.Leader != want {
			_, err = request.RequestWith(ctx, controllerRoute{c})
			return errors.Join(fmt.Errorf("the leader is %d", now.Leader), err)
		}
		if n.ID == want {
			_, err = n.endOffset(ctx, now, noEpoch)
		}
		return err
	})
}

// RollingRestart restarts the brokers as a careful operator does: one at a time, each once all are in sync.
func (c *Cluster) RollingRestart(ctx context.Context) error {
	for _, n := range c.Brokers() {
		if err := n.Restart(ctx); err != nil {
			return err
		}
		if err := c.AwaitHealthy(ctx); err != nil {
			return err
		}
	}
	everyPartition := kmsg.NewPtrElectLeadersRequest()
	_, err := everyPartition.RequestWith(ctx, controllerRoute{c})
	return err
}

// KillController kills the active controller and returns it. Where it was the only one, there is none until its Start.
func (c *Cluster) KillController(ctx context.Context) (*Node, error) {
	active, err := c.ActiveController(ctx)
	if err != nil {
		return nil, err
	}
	active.Kill()
	return active, nil
}

// RecreateTopic deletes a topic and creates it again on the same replicas: a new id, no records, epoch 0.
func (c *Cluster) RecreateTopic(ctx context.Context, topic string) error {
	n, err := c.healthyBroker()
	if err != nil {
		return err
	}
	partitions, err := n.Partitions(ctx, topic)
	if err != nil {
		return err
	}
	var replicas [][]int32
	for _, p := range partitions {
		replicas = append(replicas, p.Replicas)
	}
	if err := c.DeleteTopic(ctx, topic); err != nil {
		return err
	}
	// Under ZooKeeper the name stays taken for a moment after the topic has left the metadata.
	waitErr := waitFor(ctx, "the name "+topic+" to be free", func(context.Context) error {
		if err = c.CreateTopicOn(ctx, topic, replicas...); errors.Is(err, kerr.TopicAlreadyExists) {
			return err
		}
		return nil
	})
	return cmp.Or(waitErr, err)
}
