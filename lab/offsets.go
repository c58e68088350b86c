package lab

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// noEpoch stands for an unknown leader epoch; a broker does not check it.
const noEpoch int32 = -1

// Produce appends exactly count records to a partition, acknowledged by all in-sync replicas.
func (c *Cluster) Produce(ctx context.Context, topic string, partition int32, count int) error {
	client, err := c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return err
	}
	defer client.Close()
	return produce(ctx, client, topic, partition, count)
}

func produce(ctx context.Context, client *kgo.Client, topic string, partition int32, count int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(strconv.Itoa(i))}
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("produce to %s-%d: %w", topic, partition, err)
	}
	return nil
}

// Commit stores an offset for a group that has no members. A leaderEpoch of -1 means none.
func (c *Cluster) Commit(ctx context.Context, group, topic string, partition int32, offset int64, leaderEpoch int32) error {
	var offsets kadm.Offsets
	offsets.Add(kadm.Offset{Topic: topic, Partition: partition, At: offset, LeaderEpoch: leaderEpoch})
	return waitFor(ctx, "a commit of group "+group, func(ctx context.Context) error {
		client, err := c.Client()
		if err != nil {
			return err
		}
		defer client.Close()
		return kadm.NewClient(client).CommitAllOffsets(ctx, group, offsets)
	})
}

// EndOffset returns a partition's high watermark.
func (c *Cluster) EndOffset(ctx context.Context, topic string, partition int32) (offset int64, err error) {
	err = waitFor(ctx, "the end offset of "+topic, func(ctx context.Context) error {
		p, leader, err := c.leaderOf(ctx, topic, partition)
		if err == nil {
			offset, err = leader.endOffset(ctx, p, noEpoch)
		}
		return err
	})
	return offset, err
}

func (c *Cluster) leaderOf(ctx context.Context, topic string, partition int32) (Partition, *Node, error) {
	p, err := c.Partition(ctx, topic, partition)
	if err != nil {
		return p, nil, err
	}
	if p.Leader < 0 {
		return p, nil, fmt.Errorf("%s-%d has no leader", topic, partition)
	}
	return p, c.Node(p.Leader), nil
}

// endOffset asks for the high watermark, claiming to know the given leader epoch.
func (n *Node) endOffset(ctx context.Context, p Partition, leaderEpoch int32) (int64, error) {
	const latest = -1
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{
		{Partition: p.Index, CurrentLeaderEpoch: leaderEpoch, Timestamp: latest},
	}}}
	response, err := request.RequestWith(ctx, n)
	if err != nil {
		return 0, err
	}
	answer := response.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}
