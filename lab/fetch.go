package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// The session epochs that have a meaning of their own.
const (
	openEpoch  int32 = 0
	closeEpoch int32 = -1
)

// newFetch builds a consumer's fetch that the broker answers at once. Each partition claims its LeaderEpoch.
func newFetch(sessionID, sessionEpoch int32, partitions ...Partition) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionID, request.SessionEpoch, request.MaxBytes = -1, sessionID, sessionEpoch, 1
	for _, p := range partitions {
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.CurrentLeaderEpoch, wanted.PartitionMaxBytes = p.Index, p.LeaderEpoch, 1
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{
			Topic: p.Topic, TopicID: p.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{wanted},
		})
	}
	return request
}

// provoke sends a fetch count times, and checks that each answer carries the wanted error.
func (n *Node) provoke(ctx context.Context, request *kmsg.FetchRequest, want *kerr.Error, count int) error {
	for range count {
		response, err := request.RequestWith(ctx, n)
		if err != nil {
			return err
		}
		code := response.ErrorCode
		if code == 0 && len(response.Topics) > 0 {
			code = response.Topics[0].Partitions[0].ErrorCode
		}
		if code != want.Code {
			return fmt.Errorf("broker %d answered with error code %d, not %s", n.ID, code, want.Message)
		}
	}
	return nil
}

// SessionNotFound makes the broker answer FETCH_SESSION_ID_NOT_FOUND (70) exactly count times.
func (n *Node) SessionNotFound(ctx context.Context, count int) error {
	// Ids are random among 2^31, so this one is as good as never in use, and it needs no free slot.
	const unusedID = 1
	return n.provoke(ctx, newFetch(unusedID, 1), kerr.FetchSessionIDNotFound, count)
}

// InvalidSessionEpoch makes the broker answer INVALID_FETCH_SESSION_EPOCH (71) exactly count times.
func (n *Node) InvalidSessionEpoch(ctx context.Context, count int) error {
	id, err := n.openSession(ctx, newFetch(0, openEpoch))
	if err != nil {
		return err
	}
	const wrongEpoch = 5 // The broker expects 1.
	defer func() { _ = n.closeSession(ctx, id) }()
	return n.provoke(ctx, newFetch(id, wrongEpoch), kerr.InvalidFetchSessionEpoch, count)
}

// SessionTopicIDError makes the broker answer FETCH_SESSION_TOPIC_ID_ERROR (106) exactly count times: a session that began with topic ids goes on with names.
func (n *Node) SessionTopicIDError(ctx context.Context, count int) error {
	id, err := n.openSession(ctx, newFetch(0, openEpoch))
	if err != nil {
		return err
	}
	defer func() { _ = n.closeSession(ctx, id) }()
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(int16(kmsg.Fetch), 12)
	client, err := kgo.NewClient(clientOptions([]string{n.Addr}, kgo.MaxVersions(versions))...)
	if err != nil {
		return err
	}
	defer client.Close()
	for range count {
		response, err := newFetch(id, 1).RequestWith(ctx, client.SeedBrokers()[0])
		if err != nil || response.ErrorCode != kerr.FetchSessionTopicIDError.Code {
			return errors.Join(fmt.Errorf("broker %d did not answer FETCH_SESSION_TOPIC_ID_ERROR", n.ID), err)
		}
	}
	return nil
}

// FencedLeaderEpoch makes a partition's leader answer a fetch with FENCED_LEADER_EPOCH (74) exactly count times.
// A fetch cannot claim an epoch below 0, so while the partition is at epoch 0 ListOffsets requests get the error.
func (c *Cluster) FencedLeaderEpoch(ctx context.Context, topic string, partition int32, count int) error {
	p, leader, err := c.leaderOf(ctx, topic, partition)
	if err != nil {
		return err
	}
	if p.LeaderEpoch > 0 {
		p.LeaderEpoch--
		return leader.provoke(ctx, newFetch(0, closeEpoch, p), kerr.FencedLeaderEpoch, count)
	}
	for range count {
		if _, err := leader.endOffset(ctx, p, noEpoch-1); !errors.Is(err, kerr.FencedLeaderEpoch) {
			return errors.Join(fmt.Errorf("broker %d did not answer FENCED_LEADER_EPOCH", leader.ID), err)
		}
	}
	return nil
}

// UnknownLeaderEpoch makes a partition's leader answer a fetch with UNKNOWN_LEADER_EPOCH (75) exactly count times.
func (c *Cluster) UnknownLeaderEpoch(ctx context.Context, topic string, partition int32, count int) error {
	p, leader, err := c.leaderOf(ctx, topic, partition)
	if err != nil {
		return err
	}
	p.LeaderEpoch++
	return leader.provoke(ctx, newFetch(0, closeEpoch, p), kerr.UnknownLeaderEpoch, count)
}
