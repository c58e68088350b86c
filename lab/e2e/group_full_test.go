//go:build full

package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

func TestGroupGenerationsAreFollowedToANewCoordinator(t *testing.T) {
	c := threeBrokers(t)
	group, topic := uniqueName("group"), newTopic(t, c, []int32{1, 2, 3})
	member := try(c.JoinGroup(t.Context(), group, topic, 5*time.Minute))(t)
	d := watch(t, c, "--collector.offsets-topic")
	rebalance := func() scraped {
		eventually(t, "a rebalance", func() error { return member.Rebalance(t.Context()) })
		return d.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", group)
	}
	d.waitPolls(2)
	before := rebalance().value("kafka_consumergroup_rebalances_total", "consumergroup", group)
	baseline := member.Generation

	must(t, try(c.Coordinator(t.Context(), group))(t).Stop(t.Context()))
	m := rebalance()
	m.expect(before+float64(member.Generation-baseline), "kafka_consumergroup_rebalances_total", "consumergroup", group)
	m.expect(1, "kafka_consumergroup_info", "consumergroup", group, "coordinator", brokerLabel(try(c.Coordinator(t.Context(), group))(t).ID))
	m.expect(0, departuresTotal, "consumergroup", group)
	must(t, member.Leave(t.Context()))
}

// Connect and Schema Registry use the classic protocol with payloads of their own, and a consumer may be assigned nothing.
func TestGroupsThatReadNoTopicAreOrdinary(t *testing.T) {
	c := singleNode(t)
	d := watch(t, c, "--collector.offsets-topic")
	for _, kind := range []struct{ protocolType, protocol, payload string }{
		{"connect", "sessioned", "\x00\x02\x7f\xff\xff\xff"}, // as a consumer's, it would hold 2^31 topics
		{"sr", "v0", `{"error":0,"master":"sr-1","version":1}`},
		{"consumer", "range", ""},
	} {
		group := uniqueName(kind.protocolType)
		coordinator := try(c.Coordinator(t.Context(), group))(t)
		d.waitPolls(2) // for the follower to find the offsets topic
		joined := joinClassicGroup(t, coordinator, &kmsg.JoinGroupRequest{
			Group: group, ProtocolType: kind.protocolType, SessionTimeoutMillis: 45_000, RebalanceTimeoutMillis: 45_000,
			Protocols: []kmsg.JoinGroupRequestProtocol{{Name: kind.protocol, Metadata: []byte(kind.payload)}},
		})
		sync := kmsg.SyncGroupRequest{
			Group: group, MemberID: joined.MemberID, Generation: joined.Generation, ProtocolType: joined.ProtocolType, Protocol: joined.Protocol,
			GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: []byte(kind.payload)}},
		}
		must(t, kerr.ErrorForCode(try(sync.RequestWith(t.Context(), coordinator))(t).ErrorCode))

		d.waitValue(float64(joined.Generation), "kafka_consumergroup_epoch", "consumergroup", group)
		m := d.waitValue(1, "kafka_consumergroup_state", "consumergroup", group, "state", "Stable")
		m.expect(1, "kafka_consumergroup_info", "consumergroup", group, "type", "classic", "assignor", kind.protocol)
		m.expect(1, "kafka_consumergroup_members", "consumergroup", group)
		m.expect(45, "kafka_consumergroup_session_timeout_seconds", "consumergroup", group)
		m.expect(1, "epochwatch_collector_success", "collector", "groups")
		m.expect(0, "epochwatch_offsets_topic_skipped_records_total")
		m.expectAbsent("kafka_consumergroup_lag_sum", "consumergroup", group)
		try((&kmsg.LeaveGroupRequest{Group: group, Members: []kmsg.LeaveGroupRequestMember{{MemberID: joined.MemberID}}}).RequestWith(t.Context(), coordinator))(t)
	}
}

func TestGroupIDsOfAnyTextKeepTheirOwnSeries(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	topic := newTopic(t, c)
	ids := []string{"a\nb", `a\nb`, `a"b`, `a\"b`, "a\x00b", "a\tb", "a,b=c}", "组\U0001F600", "a\xffb", `a\xffb`, strings.Repeat("x", 10_000)}
	must(t, c.Produce(t.Context(), topic, 0, len(ids)))
	coordinator, topicID := try(c.Coordinator(t.Context(), "any"))(t), try(c.Partition(t.Context(), topic, 0))(t).TopicID
	for offset, id := range ids {
		// A client cannot look up the coordinator of an id that the broker spells differently.
		commit := kmsg.OffsetCommitRequest{Group: id, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: topic, TopicID: topicID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: int64(offset), LeaderEpoch: -1}},
		}}}
		eventually(t, "a commit", func() error {
			return kerr.ErrorForCode(try(commit.RequestWith(t.Context(), coordinator))(t).Topics[0].Partitions[0].ErrorCode)
		})
	}
	m := watch(t, c).waitPolls(1)
	if series := m.series("kafka_consumergroup_current_offset"); len(series) != len(ids) {
		t.Errorf("%d groups have these series:\n%s", len(ids), series)
	}
	for offset, id := range ids {
		// The broker itself replaces what is not UTF-8.
		m.expect(float64(offset), "kafka_consumergroup_current_offset", "consumergroup", strings.ToValidUTF8(id, "\uFFFD"))
	}
}

func TestGroupRecordsOfAFutureKafkaAreCountedAndSkipped(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{}), t.Context()
	member := try(c.JoinGroup(ctx, "present", newTopic(t, c), time.Minute))(t)
	d := watch(t, c, "--collector.offsets-topic")
	d.waitPolls(2)

	// A broker lets only this client id write to its internal topics.
	writer := try(c.Client(kgo.ClientID("__admin_client"), kgo.DefaultProduceTopic("__consumer_offsets"), kgo.DisableIdempotentWrite()))(t)
	defer writer.Close()
	const futureVersion = "\x00\x63"
	knownKey := (&kmsg.GroupMetadataKey{Version: 2, Group: "future"}).AppendTo(nil)
	must(t, writer.ProduceSync(ctx,
		&kgo.Record{Key: []byte(futureVersion + "a"), Value: []byte("a")},
		&kgo.Record{Key: []byte(futureVersion + "b")},
		&kgo.Record{Key: knownKey, Value: []byte(futureVersion + "c")},
	).FirstErr())
	d.waitValue(3, "epochwatch_offsets_topic_skipped_records_total")

	// A coordinator that finds records of others in its log loads it again.
	eventually(t, "a rebalance", func() error { return member.Rebalance(ctx) })
	d.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", "present").
		expect(3, "epochwatch_offsets_topic_skipped_records_total")
}
