package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errNoTopic = errors.New("no such topic")

// Partition is one broker's view of a partition.
type Partition struct {
	Topic         string
	TopicID       [16]byte
	Index         int32
	Leader        int32
	LeaderEpoch   int32
	Replicas, ISR []int32
}

// Partitions is this broker's view of a topic, by partition index.
func (n *Node) Partitions(ctx context.Context, topic string) ([]Partition, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	request.AllowAutoTopicCreation = false
	response, err := request.RequestWith(ctx, n)
	if err != nil {
		return nil, err
	}
	t := response.Topics[0]
	if t.ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return nil, fmt.Errorf("%w: %s", errNoTopic, topic)
	}
	partitions := make([]Partition, len(t.Partitions))
	for _, p := range t.Partitions {
		partitions[p.Partition] = Partition{topic, t.TopicID, p.Partition, p.Leader, p.LeaderEpoch, p.Replicas, p.ISR}
	}
	return partitions, kerr.ErrorForCode(t.ErrorCode)
}

// Partition describes one partition, as an undisturbed broker sees it.
func (c *Cluster) Partition(ctx context.Context, topic string, index int32) (Partition, error) {
	n, err := c.healthyBroker()
	if err != nil {
		return Partition{}, err
	}
	return n.partition(ctx, topic, index)
}

func (n *Node) partition(ctx context.Context, topic string, index int32) (Partition, error) {
	partitions, err := n.Partitions(ctx, topic)
	if err != nil {
		return Partition{}, err
	}
	if index < 0 || int(index) >= len(partitions) {
		return Partition{}, fmt.Errorf("topic %s has no partition %d", topic, index)
	}
	return partitions[index], nil
}

// CreateTopic creates a topic and waits until its leaders serve it.
func (c *Cluster) CreateTopic(ctx context.Context, topic string, partitions int32, replicas int16) error {
	return c.createTopic(ctx, kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: partitions, ReplicationFactor: replicas})
}

// CreateTopicOn creates a topic with one partition for each list of replicas, led by the first.
func (c *Cluster) CreateTopicOn(ctx context.Context, topic string, replicas ...[]int32) error {
	t := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}
	for i, brokers := range replicas {
		t.ReplicaAssignment = append(t.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: brokers})
	}
	return c.createTopic(ctx, t)
}

func (c *Cluster) createTopic(ctx context.Context, t kmsg.CreateTopicsRequestTopic) error {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, t)
	response, err := request.RequestWith(ctx, controllerRoute{c})
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("create topic %s: %w", t.Topic, err)
	}
	return c.everyBrokerAgrees(ctx, "topic "+t.Topic, func(ctx context.Context, n *Node) error {
		partitions, err := n.Partitions(ctx, t.Topic)
		for _, p := range partitions {
			switch {
			case err != nil:
			case p.Leader < 0:
				err = fmt.Errorf("partition %d has no leader", p.Index)
			case p.Leader == n.ID:
				_, err = n.endOffset(ctx, p, noEpoch)
			}
		}
		return err
	})
}

// DeleteTopic deletes a topic and waits until it is gone.
func (c *Cluster) DeleteTopic(ctx context.Context, topic string) error {
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames = []string{topic}
	request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, controllerRoute{c})
	if err == nil {
		err = kerr.ErrorForCode(response.Topics[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("delete topic %s: %w", topic, err)
	}
	return c.everyBrokerAgrees(ctx, "the deletion of "+topic, func(ctx context.Context, n *Node) error {
		if _, err := n.Partitions(ctx, topic); !errors.Is(err, errNoTopic) {
			return errors.Join(errors.New("it is still listed"), err)
		}
		return nil
	})
}

// everyBrokerAgrees waits until check passes on each undisturbed broker.
func (c *Cluster) everyBrokerAgrees(ctx context.Context, what string, check func(context.Context, *Node) error) error {
	return waitFor(ctx, what, func(ctx context.Context) error {
		for _, n := range c.Brokers() {
			if n.State() != Running {
				continue
			}
			if err := check(ctx, n); err != nil {
				return fmt.Errorf("broker %d: %w", n.ID, err)
			}
		}
		return nil
	})
}
