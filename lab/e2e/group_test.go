package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

func TestGroupsEqualKafkasTools(t *testing.T) {
	c := singleNode(t)
	d := watch(t, c, "--collector.offsets-topic")
	subtests := map[string]func(*testing.T){}
	for protocol, tool := range map[lab.Protocol]string{
		lab.Classic: "consumer-groups", lab.Consumer: "consumer-groups", lab.Share: "share-groups", lab.Streams: "streams-groups",
	} {
		subtests[string(protocol)] = func(t *testing.T) {
			d, group, topic := d.in(t), uniqueName("group"), newTopic(t, c, []int32{1}, []int32{1})
			produce := func(first, second int) {
				must(t, errors.Join(c.Produce(t.Context(), topic, 0, first), c.Produce(t.Context(), topic, 1, second)))
			}
			produce(10, 20)
			consumer := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: group, Topic: topic, Protocol: protocol}))(t)
			for _, partition := range []string{"0", "1"} {
				d.waitValue(0, "kafka_consumergroup_lag", "consumergroup", group, "partition", partition)
			}
			m := d.waitValue(1, "kafka_consumergroup_state", "consumergroup", group, "state", "Stable")
			m.expect(1, "kafka_consumergroup_info", "consumergroup", group, "type", string(protocol), "coordinator", "1")
			m.expect(1, "kafka_consumergroup_members", "consumergroup", group)
			d.waitValue(6, "kafka_consumergroup_session_timeout_seconds", "consumergroup", group) // the offsets topic may be a poll behind
			expectStateOfTool(t, c, d, tool, group)
			if protocol == lab.Streams { // Its tool shows only the partitions that a member holds.
				expectLagOfTool(t, c, d, tool, group)
			}

			must(t, consumer.Close(t.Context()))
			produce(7, 3)
			d.waitMembers(0, group)
			d.waitValue(10, "kafka_consumergroup_lag_sum", "consumergroup", group)
			expectStateOfTool(t, c, d, tool, group)
			if protocol != lab.Streams {
				expectLagOfTool(t, c, d, tool, group)
			}
		}
	}
	sideBySide(t, subtests)
	// Every kind of group has now written its records.
	d.scrape().expect(0, "epochwatch_offsets_topic_skipped_records_total")
}

func expectStateOfTool(t *testing.T, c *lab.Cluster, d *daemon, tool, group string) {
	t.Helper()
	row := toolRows(t, c, tool, group, "--state", "--verbose")[0]
	d.waitUntil(fmt.Sprint("what the tool says: ", row), func(m scraped) error {
		err := errors.Join(
			m.is(1, "kafka_consumergroup_state", "consumergroup", group, "state", row["STATE"]),
			m.is(try(strconv.ParseFloat(row["#MEMBERS"], 64))(t), "kafka_consumergroup_members", "consumergroup", group),
		)
		if row["GROUP-EPOCH"] == "-" { // classic
			return err
		}
		return errors.Join(err, m.is(try(strconv.ParseFloat(row["GROUP-EPOCH"], 64))(t), "kafka_consumergroup_epoch", "consumergroup", group))
	})
}

func expectLagOfTool(t *testing.T, c *lab.Cluster, d *daemon, tool, group string) {
	t.Helper()
	rows, m := toolRows(t, c, tool, group, "--offsets", "--verbose"), d.scrape()
	if series := m.series("kafka_consumergroup_lag", "consumergroup", group); len(series) != len(rows) {
		t.Errorf("the tool shows %v, and epochwatch %v", rows, series)
	}
	for _, row := range rows {
		// Each tool has its own headings, and only one of each pair.
		labels := []string{"consumergroup", group, "topic", row["TOPIC"], "partition", row["PARTITION"]}
		m.expect(try(strconv.ParseFloat(row["LAG"]+row["OFFSET-LAG"], 64))(t), "kafka_consumergroup_lag", labels...)
		m.expect(try(strconv.ParseFloat(row["CURRENT-OFFSET"]+row["START-OFFSET"], 64))(t), "kafka_consumergroup_current_offset", labels...)
	}
}

func TestGroupStormBetweenTwoPollsIsCountedInFull(t *testing.T) {
	// A new cluster has no offsets topic, and this one will compress it with snappy.
	c := ownCluster(t, lab.Options{Properties: map[string]string{"offsets.topic.compression.codec": "2"}})
	topic := newTopic(t, c)
	early := watch(t, c, append(jmxFlags(c), "--collector.offsets-topic")...)
	early.waitPolls(2)
	if topics := try(groupAdmin(t, c).ListTopicsWithInternal(t.Context()))(t); topics.Has("__consumer_offsets") {
		t.Fatal("epochwatch created the offsets topic")
	}
	const group, storm = "stormy", 20
	member := try(c.JoinGroup(t.Context(), group, topic, 5*time.Minute))(t)
	early.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", group)

	late, polling := watch(t, c, "--collector.offsets-topic"), watch(t, c)
	late.waitPolls(2).expectAbsent("kafka_consumergroup_epoch", "consumergroup", group)
	must(t, member.Rebalance(t.Context())) // the baseline
	before := map[*daemon]float64{}
	for _, d := range []*daemon{early, late} {
		m := d.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", group)
		m.expect(300, "kafka_consumergroup_session_timeout_seconds", "consumergroup", group)
		before[d] = m.value("kafka_consumergroup_rebalances_total", "consumergroup", group)
	}

	must(t, late.Freeze()) // so that no poll falls inside the storm
	for range storm {
		must(t, member.Rebalance(t.Context()))
	}
	must(t, late.Thaw())
	for d, count := range before {
		d.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", group).
			expect(count+storm, "kafka_consumergroup_rebalances_total", "consumergroup", group)
	}
	m := early.waitPolls(1)
	m.expect(0, "kafka_fetch_sessions")
	m.expect(0, "epochwatch_offsets_topic_skipped_records_total")
	polling.scrape().expectAbsent("kafka_consumergroup_epoch", "consumergroup", group)

	// The follower keeps its place through the broker's restart.
	must(t, c.Node(1).Restart(t.Context()))
	// A coordinator that is still loading accepts heartbeats, so only the join itself shows that it is ready.
	eventually(t, "a rebalance on the restarted broker", func() error { return member.Rebalance(t.Context()) })
	late.waitValue(float64(member.Generation), "kafka_consumergroup_epoch", "consumergroup", group).
		expect(before[late]+storm+1, "kafka_consumergroup_rebalances_total", "consumergroup", group)
}

// joinBareConsumerGroup makes a KIP-848 member that sends no heartbeat by itself. It returns a way to send one.
func joinBareConsumerGroup(t *testing.T, c *lab.Cluster, group, topic, member string) (heartbeat func(epoch int32) *kmsg.ConsumerGroupHeartbeatResponse) {
	t.Helper()
	coordinator := try(c.Coordinator(t.Context(), group))(t)
	heartbeat = func(epoch int32) *kmsg.ConsumerGroupHeartbeatResponse {
		request := kmsg.NewPtrConsumerGroupHeartbeatRequest()
		request.Group, request.MemberID, request.MemberEpoch = group, member, epoch
		if epoch == 0 {
			request.RebalanceTimeoutMillis, request.SubscribedTopicNames = 60_000, []string{topic}
			request.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		}
		return try(request.RequestWith(t.Context(), coordinator))(t)
	}
	eventually(t, "a place in "+group, func() error {
		if code := heartbeat(0).ErrorCode; code != 0 {
			return fmt.Errorf("error code %d", code)
		}
		return nil
	})
	return heartbeat
}

func TestGroupEpochCountsRebalancesExactlyWithoutTheOffsetsTopic(t *testing.T) {
	c := singleNode(t)
	d, group, topic := watch(t, c), uniqueName("group"), newTopic(t, c)
	const leave, visits = -1, 10
	joinBareConsumerGroup(t, c, group, topic, "first")(leave)
	d.waitMembers(0, group)
	before := d.waitPolls(1).value("kafka_consumergroup_rebalances_total", "consumergroup", group)
	for i := range visits {
		joinBareConsumerGroup(t, c, group, topic, fmt.Sprint("visitor-", i))(leave)
	}
	d.waitPolls(1).expect(before+2*visits, "kafka_consumergroup_rebalances_total", "consumergroup", group)
}

func TestGroupsAndTopicsLeaveMetricsWhenDeleted(t *testing.T) {
	c := singleNode(t)
	kept, doomed := uniqueName("group"), uniqueName("group")
	keptTopic, doomedTopic := newTopic(t, c), newTopic(t, c)
	for _, topic := range []string{keptTopic, doomedTopic} {
		must(t, c.Produce(t.Context(), topic, 0, 5))
		must(t, errors.Join(c.Commit(t.Context(), kept, topic, 0, 2, -1), c.Commit(t.Context(), doomed, topic, 0, 2, -1)))
	}
	d := watch(t, c, logFlags(c)...)
	d.waitValue(6, "kafka_consumergroup_lag_sum", "consumergroup", doomed)

	must(t, try(groupAdmin(t, c).DeleteGroup(t.Context(), doomed))(t).Err)
	must(t, c.DeleteTopic(t.Context(), doomedTopic))
	d.waitUntil("the deleted group and topic to go", func(m scraped) error {
		for _, s := range m.samples {
			if string(s.Metric["consumergroup"]) == doomed || string(s.Metric["topic"]) == doomedTopic {
				return fmt.Errorf("%s is still there", s.Metric)
			}
		}
		return m.is(3, "kafka_consumergroup_lag_sum", "consumergroup", kept)
	})
}
