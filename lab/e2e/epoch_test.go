package e2e

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	leaderEpochMetric = "kafka_topic_partition_leader_epoch"
	mismatchesMetric  = "kafka_broker_leader_epoch_mismatches"
	epochErrorsMetric = "kafka_epoch_errors_total"
)

func TestEpochErrorsAreCountedExactly(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers}), t.Context()
	topic := newTopic(t, c, []int32{1, 2})
	d := watch(t, c, jmxFlags(c)...)
	m := d.waitPolls(1)
	for _, name := range []string{"FENCED_LEADER_EPOCH", "UNKNOWN_LEADER_EPOCH"} {
		m.expect(0, epochErrorsMetric, "broker", "3", "request", "Fetch", "error", name)
	}
	m.expect(0, epochErrorsMetric, "broker", "101", "request", "BrokerHeartbeat", "error", "STALE_BROKER_EPOCH")

	// The election may cost the follower an error or two of its own, so count from after it.
	must(t, c.MoveLeader(ctx, topic, 0))
	must(t, c.Produce(ctx, topic, 0, 1))
	before := d.waitPolls(1)
	must(t, c.FencedLeaderEpoch(ctx, topic, 0, 13))
	must(t, c.UnknownLeaderEpoch(ctx, topic, 0, 6))
	must(t, c.FencedLeaderEpoch(ctx, newTopic(t, c, []int32{3}), 0, 4))
	m = d.waitPolls(3)
	expectRise := func(by float64, labels ...string) {
		t.Helper()
		m.expect(before.value(epochErrorsMetric, labels...)+by, epochErrorsMetric, labels...)
	}
	expectRise(13, "broker", "2", "request", "Fetch", "error", "FENCED_LEADER_EPOCH")
	expectRise(6, "broker", "2", "request", "Fetch", "error", "UNKNOWN_LEADER_EPOCH")
	expectRise(4, "broker", "3", "request", "ListOffsets", "error", "FENCED_LEADER_EPOCH")
	expectRise(13 + 6 + 4)
	// Only epochwatch and this test send ListOffsets, and epochwatch lived through the election.
	m.expect(4, epochErrorsMetric, "request", "ListOffsets")
}

// expectNoEpochAlarm scrapes while work runs and for two polls more. No scrape may show a mismatch, a truncation or a re-creation.
func expectNoEpochAlarm(t *testing.T, d *daemon, work func() error) scraped {
	t.Helper()
	done := make(chan error, 1)
	go func() { done <- work() }()
	check := func(m scraped) {
		for _, name := range []string{mismatchesMetric, "kafka_topic_truncations_total", "kafka_topic_recreations_total", "kafka_consumergroup_truncated_offsets"} {
			if sum, _ := m.lookup(name); sum > 0 {
				t.Fatalf("false alarm:\n%s", m.series(name))
			}
		}
	}
	for len(done) == 0 {
		check(d.waitPolls(0))
	}
	must(t, <-done)
	check(d.waitPolls(0))
	m := d.waitPolls(1)
	check(m)
	return m
}

func TestEpochsRiseWithoutAlarmOverElectionsAndARollingRestart(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic, group := newTopic(t, c, []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}), uniqueName("group")
	producer := c.StartProducer(ctx, topic, 100)
	// The Java client commits with leader epochs, which is what the truncation check looks at.
	try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic}))(t)
	d := watch(t, c)
	d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", group).expect(0, leaderEpochMetric, "topic", topic)

	expectEpochsOfKafka := func(m scraped, atLeast float64) {
		t.Helper()
		var sum float64
		for _, p := range try(c.Node(1).Partitions(ctx, topic))(t) {
			m.expect(float64(p.LeaderEpoch), leaderEpochMetric, "topic", topic, "partition", fmt.Sprint(p.Index))
			m.expect(float64(p.Leader), "kafka_topic_partition_leader", "topic", topic, "partition", fmt.Sprint(p.Index))
			sum += float64(p.LeaderEpoch)
		}
		if sum < atLeast {
			t.Errorf("Kafka's epochs add up to %v, want at least %v", sum, atLeast)
		}
		m.expect(sum, "kafka_topic_leader_epoch_changes_total", "topic", topic)
		m.expect(0, "kafka_topic_truncations_total", "topic", topic)
		m.expect(0, mismatchesMetric)
	}
	expectEpochsOfKafka(expectNoEpochAlarm(t, d, func() error { return c.MoveLeader(ctx, topic, 0) }), 1)
	expectEpochsOfKafka(expectNoEpochAlarm(t, d, func() error { return c.RollingRestart(ctx) }), 1+3)
	must(t, producer.Stop())
}

func TestEpochMismatchNamesTheBrokerThatIsCutOff(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	stale := c.Node(1)
	topic := newTopic(t, c, []int32{1, 2}, []int32{1, 3}, []int32{2, 3})
	// The broker to be cut off is the only bootstrap server.
	d := startDaemon(t, "--kafka.server="+stale.Addr)
	d.waitValue(0, mismatchesMetric, "broker", "1")

	must(t, stale.Cut())
	eventually(t, "the others to take over", func() error {
		if p, err := c.Partition(ctx, topic, 0); err != nil || p.Leader != 2 {
			return errors.Join(fmt.Errorf("the leader is %d", p.Leader), err)
		}
		return nil
	})
	m := d.waitPolls(3)
	m.expect(float64(countStalePartitions(t, stale, c.Node(2))), mismatchesMetric, "broker", "1")
	if m.value(mismatchesMetric, "broker", "1") < 2 {
		t.Error("broker 1 led two partitions of the topic, so at least those are stale")
	}
	m.expect(0, mismatchesMetric, "broker", "2")
	m.expect(0, mismatchesMetric, "broker", "3")
	m.expect(1, "kafka_controller_elected")
	m.expect(101, "kafka_controller_id")
	// The cluster's metrics come from the brokers that are up to date.
	m.expect(2, "kafka_brokers")
	m.expect(2, "kafka_topic_partition_leader", "topic", topic, "partition", "0")
	m.expect(1, leaderEpochMetric, "topic", topic, "partition", "0")

	must(t, c.Restore(ctx))
	d.waitValue(0, mismatchesMetric, "broker", "1")
	d.waitValue(3, "kafka_brokers").expect(0, "kafka_topic_truncations_total")
}

// countStalePartitions compares two brokers' own answers.
func countStalePartitions(t *testing.T, stale, fresh *lab.Node) (count int) {
	t.Helper()
	for _, topic := range try(fresh.Metadata(t.Context()))(t).Topics {
		old := try(stale.Partitions(t.Context(), *topic.Topic))(t)
		for _, p := range topic.Partitions {
			if old[p.Partition].LeaderEpoch < p.LeaderEpoch {
				count++
			}
		}
	}
	return count
}

func TestEpochTruncationReportsTheOffsetsThatAGroupLost(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic, group, careful := uniqueName("topic"), uniqueName("group"), uniqueName("careful")
	d := watch(t, c, jmxFlags(c)...)
	uncleanBefore := d.waitAtLeast(0, "kafka_unclean_elections_total").value("kafka_unclean_elections_total")
	must(t, c.Truncate(ctx, lab.Truncation{
		Topic: topic, Group: group, Keep: 10, Lose: 10, Regrow: 50,
		BeforeLoss: func() {
			must(t, c.Commit(ctx, careful, topic, 0, 10, 0))
			d.waitValue(20, "kafka_consumergroup_current_offset", "consumergroup", group)
			d.waitValue(20, "kafka_topic_partition_current_offset", "topic", topic)
		},
		// No poll sees the log while it is short.
		WhileOffline: func() { must(t, d.Freeze()) },
	}))
	must(t, d.Thaw())
	if end := try(c.EndOffset(ctx, topic, 0))(t); end != 10+50 {
		t.Fatalf("the log ends at %d, want 60", end)
	}
	expectLoss := func(m scraped) {
		t.Helper()
		m.expect(10, "kafka_consumergroup_truncated_offsets", "consumergroup", group, "topic", topic, "partition", "0")
		m.expectAbsent("kafka_consumergroup_truncated_offsets", "consumergroup", careful)
		m.expect(1, "kafka_topic_truncations_total", "topic", topic)
		m.expect(10, "kafka_topic_truncated_offsets", "topic", topic)
		m.expect(0, "kafka_topic_recreations_total", "topic", topic)
	}
	expectLoss(d.waitAtLeast(1, "kafka_consumergroup_truncated_offsets", "consumergroup", group))
	d.waitValue(uncleanBefore+1, "kafka_unclean_elections_total")

	// The commit's epoch is evidence enough for a watcher that starts afterwards.
	late := watch(t, c)
	late.waitValue(10, "kafka_consumergroup_truncated_offsets", "consumergroup", group)

	// The result outlasts a commit over the evidence.
	must(t, c.Commit(ctx, group, topic, 0, 60, try(c.Partition(ctx, topic, 0))(t).LeaderEpoch))
	expectLoss(d.waitValue(60, "kafka_consumergroup_current_offset", "consumergroup", group))
	must(t, c.DeleteTopic(ctx, topic)) // The cluster is shared.
}

func TestEpochRecreationBetweenPollsCountsOnce(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic, group := newTopic(t, c, []int32{1, 2}), uniqueName("group")
	must(t, c.MoveLeader(ctx, topic, 0))
	must(t, c.Produce(ctx, topic, 0, 30))
	must(t, c.Commit(ctx, group, topic, 0, 30, 1))
	d := watch(t, c)
	m := d.waitValue(30, "kafka_consumergroup_current_offset", "consumergroup", group)
	m.expect(1, leaderEpochMetric, "topic", topic)
	m.expect(0, "kafka_topic_recreations_total", "topic", topic)

	d.waitPolls(0)
	must(t, d.Freeze())
	must(t, c.RecreateTopic(ctx, topic))
	must(t, c.Produce(ctx, topic, 0, 5))
	must(t, d.Thaw())

	m = d.waitPolls(3)
	m.expect(1, "kafka_topic_recreations_total", "topic", topic)
	m.expect(0, leaderEpochMetric, "topic", topic)
	m.expect(0, "kafka_topic_truncations_total", "topic", topic)
	m.expect(0, mismatchesMetric)
	m.expectAbsent("kafka_consumergroup_truncated_offsets", "consumergroup", group)
	m.expectAbsent("kafka_consumergroup_status", "consumergroup", group, "status", "rewound")
}

// quorumOfTool returns the leader and epoch that kafka-metadata-quorum prints.
func quorumOfTool(t *testing.T, c *lab.Cluster) (leader, epoch float64) {
	t.Helper()
	output := try(c.Tool(t.Context(), "metadata-quorum", "describe", "--status"))(t)
	match := regexp.MustCompile(`LeaderId:\s+(\d+)\s+LeaderEpoch:\s+(\d+)`).FindStringSubmatch(output)
	if match == nil {
		t.Fatalf("no leader in:\n%s", output)
	}
	return try(strconv.ParseFloat(match[1], 64))(t), try(strconv.ParseFloat(match[2], 64))(t)
}

func TestEpochOfTheControllerRisesWhenItIsKilled(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	d := watch(t, c, jmxFlags(c)...)
	leader, before := quorumOfTool(t, c)
	m := d.waitValue(before, "kafka_controller_epoch")
	m.expect(leader, "kafka_controller_id")
	m.expect(1, "kafka_controller_elected")
	m.expect(0, "kafka_quorum_voter_lag_offsets", "broker", "101")

	controller := try(c.KillController(ctx))(t)
	m = d.waitValue(0, "kafka_controller_elected")
	m.expect(1, "kafka_up")
	m.expect(3, "kafka_broker_up")

	must(t, controller.Start(ctx))
	d.waitValue(1, "kafka_controller_elected")
	_, after := quorumOfTool(t, c)
	if after <= before {
		t.Fatalf("Kafka's own epoch went from %v to %v", before, after)
	}
	d.waitValue(after, "kafka_controller_epoch")
	for _, n := range c.Nodes() {
		d.waitValue(after, "kafka_broker_controller_epoch", "broker", brokerLabel(n.ID))
	}
}
