//go:build full

package e2e

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

const groupErrorsMetric = "kafka_broker_group_errors_total"

func TestHeartbeatRates(t *testing.T) {
	c := singleNode(t)
	const consumers, perSecond = 3, 2.0 // the lab's interval is 500 ms
	subtests := map[string]func(*testing.T){}
	for protocol, request := range map[lab.Protocol]string{lab.Classic: "Heartbeat", lab.Consumer: "ConsumerGroupHeartbeat"} {
		subtests[string(protocol)] = func(t *testing.T) {
			options := lab.JavaConsumerOptions{Group: uniqueName("group"), Topic: newTopic(t, c), Protocol: protocol, JMX: true}
			first := try(c.StartJavaConsumer(t.Context(), options))(t)
			options.JMX = false
			for range consumers - 1 {
				try(c.StartJavaConsumer(t.Context(), options))(t)
			}
			d := watch(t, c, append(jmxFlags(c), "--consumer.metrics="+first.JMXURL())...)
			d.waitMembers(consumers, options.Group)
			d.waitValue(1, "kafka_consumergroup_state", "consumergroup", options.Group, "state", "Stable")
			client := []string{"client_id", first.ClientID}

			start := d.waitAtLeast(1, "kafka_client_heartbeats_total", client...)
			end := d.waitPolls(12)
			expectRate(t, start, end, consumers*perSecond, "kafka_broker_group_heartbeats_total", "broker", "1", "request", request)
			expectRate(t, start, end, perSecond, "kafka_client_heartbeats_total", client...)

			// A blocked application shows in the age of its poll, while its heartbeats go on.
			must(t, first.StopPolling())
			m := d.waitAtLeast(3, "kafka_client_last_poll_age_seconds", client...)
			if age := m.value("kafka_client_last_heartbeat_age_seconds", client...); age > 2 {
				t.Errorf("the last heartbeat is %v s old", age)
			}
			first.Kill()
			d.waitValue(0, "kafka_client_metrics_up").expectAbsent("kafka_client_heartbeats_total")
		}
	}
	sideBySide(t, subtests)
}

func expectRate(t *testing.T, start, end scraped, want float64, name string, labels ...string) {
	t.Helper()
	const clock = "epochwatch_last_poll_timestamp_seconds"
	got := (end.value(name, labels...) - start.value(name, labels...)) / (end.value(clock) - start.value(clock))
	report := t.Logf
	if math.Abs(got-want) > 0.15*want {
		report = t.Errorf
	}
	report("%s%q rises by %.2f a second; %v is due, within 15%%", name, labels, got, want)
}

func TestHeartbeatErrorsAndRebalancesAreCountedExactly(t *testing.T) {
	c := singleNode(t)
	d, group, topic := watch(t, c, jmxFlags(c)...), uniqueName("group"), newTopic(t, c)
	member := try(c.JoinGroup(t.Context(), group, topic, time.Minute))(t)
	before := d.waitPolls(1)

	for range 5 {
		must(t, member.Rebalance(t.Context()))
	}
	must(t, c.UnknownMemberHeartbeats(t.Context(), group, 7))
	member.Generation--
	for range 3 {
		if err := member.Heartbeat(t.Context()); !errors.Is(err, kerr.IllegalGeneration) {
			t.Fatalf("a heartbeat of an old generation gave %v", err)
		}
	}
	must(t, member.Leave(t.Context()))

	const leave, unearnedEpoch = -1, 99
	heartbeat := joinBareConsumerGroup(t, c, uniqueName("group"), topic, "member")
	for _, beat := range []struct {
		epoch int32
		want  error
	}{{unearnedEpoch, kerr.FencedMemberEpoch}, {unearnedEpoch, kerr.FencedMemberEpoch}, {leave, nil}, {1, kerr.UnknownMemberID}} {
		if err := kerr.ErrorForCode(heartbeat(beat.epoch).ErrorCode); !errors.Is(err, beat.want) {
			t.Fatalf("a heartbeat at epoch %d gave %v, want %v", beat.epoch, err, beat.want)
		}
	}

	after := d.waitPolls(1)
	expectRise := func(by float64, name string, labels ...string) {
		t.Helper()
		after.expect(before.value(name, labels...)+by, name, labels...)
	}
	expectRise(7, groupErrorsMetric, "request", "Heartbeat", "error", "UNKNOWN_MEMBER_ID")
	expectRise(3, groupErrorsMetric, "request", "Heartbeat", "error", "ILLEGAL_GENERATION")
	expectRise(2, groupErrorsMetric, "request", "ConsumerGroupHeartbeat", "error", "FENCED_MEMBER_EPOCH")
	expectRise(1, groupErrorsMetric, "request", "ConsumerGroupHeartbeat", "error", "UNKNOWN_MEMBER_ID")
	expectRise(0, groupErrorsMetric, "error", "FENCED_INSTANCE_ID")
	expectRise(10, "kafka_broker_group_heartbeats_total", "request", "Heartbeat")
	expectRise(5, "kafka_broker_group_rebalances_total", "protocol", "classic")
}

func TestGroupErrorsOfMisplacedRequestsAreCountedExactly(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers}), t.Context()
	topic, classic, modern := newTopic(t, c), uniqueName("classic"), uniqueName("modern")
	coordinator := try(c.Coordinator(ctx, classic))(t)
	bystander := c.Node(coordinator.ID%3 + 1)
	joinBareConsumerGroup(t, c, modern, topic, "member")

	// A static member that joins and never syncs holds its group in the rebalance.
	join := kmsg.NewPtrJoinGroupRequest()
	join.Group, join.InstanceID, join.ProtocolType = classic, kmsg.StringPtr("instance"), "consumer"
	join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = 60_000, 60_000
	join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: new(kmsg.ConsumerMemberMetadata).AppendTo(nil)}}
	joined := joinClassicGroup(t, coordinator, join)

	impostor := &kmsg.HeartbeatRequest{Group: classic, InstanceID: join.InstanceID, MemberID: "impostor", Generation: joined.Generation}
	commit := &kmsg.OffsetCommitRequest{Group: classic, MemberID: joined.MemberID, Generation: joined.Generation, Topics: []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, TopicID: try(c.Partition(ctx, topic, 0))(t).TopicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{LeaderEpoch: -1}},
	}}}
	staleFetch := &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: modern, MemberID: kmsg.StringPtr("member"), MemberEpoch: 99}}}
	expectErrorsCounted(t, watch(t, c, jmxFlags(c)...), groupErrorsMetric, []refusal{
		{coordinator, impostor, kerr.FencedInstanceID, 2},
		{bystander, impostor, kerr.NotCoordinator, 3},
		{coordinator, commit, kerr.RebalanceInProgress, 4},
		{try(c.Coordinator(ctx, modern))(t), staleFetch, kerr.StaleMemberEpoch, 5},
	})
}
