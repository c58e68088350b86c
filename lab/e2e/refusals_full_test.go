//go:build full

package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

func TestRefusalOfASecondStaticMemberIsCountedExactly(t *testing.T) {
	c := singleNode(t)
	group, topic := uniqueName("group"), newTopic(t, c)
	coordinator := try(c.Coordinator(t.Context(), group))(t)
	d := watch(t, c, jmxFlags(c)...)
	try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{
		Group: group, Topic: topic, Protocol: lab.Consumer, Properties: map[string]string{"group.instance.id": "pod-0"},
	}))(t)
	twin := &kmsg.ConsumerGroupHeartbeatRequest{
		Group: group, MemberID: "twin", InstanceID: kmsg.StringPtr("pod-0"), RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: []string{topic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	expectErrorsCounted(t, d, groupErrorsMetric, []refusal{{coordinator, twin, kerr.UnreleasedInstanceID, 4}})
}

func TestRefusalsOfAFailingCoordinatorAreCountedExactly(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 2, Properties: map[string]string{
		"offsets.topic.num.partitions": "1", "min.insync.replicas": "2",
	}}), t.Context()
	topic := newTopic(t, c, []int32{1, 2})
	must(t, c.Commit(ctx, "group", topic, 0, 0, -1))
	coordinator := try(c.Coordinator(ctx, "group"))(t)
	follower := c.Node(3 - coordinator.ID)
	d := watch(t, c, jmxFlags(c)...)
	commit := &kmsg.OffsetCommitRequest{Group: "group", Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, TopicID: try(c.Partition(ctx, topic, 0))(t).TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}},
	}}}

	// A long log keeps the next coordinator loading for a while.
	bulk := *commit
	bulk.Topics = slices.Clone(commit.Topics)
	bulk.Topics[0].Partitions = slices.Repeat(commit.Topics[0].Partitions, 5000)
	for range 100 {
		must(t, kerr.ErrorForCode(try(bulk.RequestWith(ctx, coordinator))(t).Topics[0].Partitions[0].ErrorCode))
	}
	answers := map[int16]float64{}
	commits := lab.Repeat(ctx, 50, func(ctx context.Context) error {
		reply, err := commit.RequestWith(context.WithoutCancel(ctx), follower) // Every answer must be seen.
		if err == nil {
			answers[reply.Topics[0].Partitions[0].ErrorCode]++
		}
		return err
	})
	// The follower takes over, and with one replica in sync it can store no commit.
	must(t, coordinator.Stop(ctx))
	labels := func(err *kerr.Error) []string {
		return []string{"broker", brokerLabel(follower.ID), "request", "OffsetCommit", "error", err.Message}
	}
	d.waitAtLeast(5, groupErrorsMetric, labels(kerr.CoordinatorNotAvailable)...)
	must(t, commits.Stop())

	m := d.waitPolls(1)
	for _, err := range []*kerr.Error{kerr.NotCoordinator, kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable} {
		if answers[err.Code] == 0 {
			t.Errorf("the broker never answered %s: %v", err.Message, answers)
		}
		m.expect(answers[err.Code], groupErrorsMetric, labels(err)...)
	}
}

func TestRefusalOfAStaleBrokerEpochByTheQuorumIsCountedExactly(t *testing.T) {
	c := threeBrokers(t)
	controller := c.Controllers()[0]
	d := watch(t, c, jmxFlags(c)...)
	labels := []string{"broker", brokerLabel(controller.ID), "request", "BrokerHeartbeat", "error", kerr.StaleBrokerEpoch.Message}
	before := d.waitPolls(1).value(epochErrorsMetric, labels...)

	client := try(kgo.NewClient(kgo.SeedBrokers(controller.Listener("CONTROLLER")), kgo.DisableClientMetrics()))(t)
	defer client.Close()
	const times = 6
	for range times { // as from an earlier life of broker 1
		reply := try((&kmsg.BrokerHeartbeatRequest{BrokerID: 1, BrokerEpoch: 1}).RequestWith(t.Context(), client.SeedBrokers()[0]))(t)
		if reply.ErrorCode != kerr.StaleBrokerEpoch.Code {
			t.Fatalf("the controller answered %v", kerr.ErrorForCode(reply.ErrorCode))
		}
	}
	d.waitPolls(1).expect(before+times, epochErrorsMetric, labels...)
}
