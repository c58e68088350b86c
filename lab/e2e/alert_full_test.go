//go:build full

package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// Two daemons watch one node, as if it were two clusters: "plain" has only JMX, and "rich" every source.
// The faults overlap, as most of the time goes in waiting.
func TestAlertsOfOneNode(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Properties: map[string]string{"max.incremental.fetch.session.cache.slots": "16"}})
	p := startPager(t, quickSpike,
		"KafkaFetchSessionErrorBurst: {window: 5s}",
		"KafkaFetchSessionCacheThrashing: {window: 5s, for: 3s}",
		"KafkaFetchSessionsRefused: {window: 5s, for: 3s}",
		"KafkaConsumerGroupStalled: {for: 3s, keep_firing_for: 0s}",
		"KafkaRebalanceStorm: {window: 8s, for: 5s, keep_firing_for: 0s, threshold: 70}",
		"KafkaHeartbeatErrors: {window: 5s, for: 3s}",
		"KafkaHeartbeatRateDropped: {window: 4s, for: 2s}",
		"KafkaConsumerLagHigh: {threshold: 5, for: 2s}",
		"KafkaConsumerBehindRetention: {for: 2s}",
		"KafkaCommitBeyondLogEnd: {for: 2s}",
		"KafkaEpochErrorsSustained: {window: 5s, for: 6s}",
		"KafkaUnreachable: {for: 3s}",
		"KafkaMonitoringIncomplete: {for: 3s}",
	)
	busy, trimmed, doomed := newTopic(t, c), newTopic(t, c), newTopic(t, c)
	try(c.Coordinator(ctx, "any"))(t)
	common := p.flags(append(jmxFlags(c), "--group.stall-after=4s")...)
	plain := watch(t, c, slices.Concat(common, []string{"--kafka.cluster=plain"})...)
	rich := watch(t, c, slices.Concat(common, logFlags(c), []string{
		"--kafka.cluster=rich", "--collector.offsets-topic", "--collector.session-probe", "--consumer.metrics=jmx://" + freeAddr(t),
	})...)
	producer := c.StartProducer(ctx, busy, 20)
	steady := try(c.JoinGroup(ctx, "steady", trimmed, time.Minute))(t)
	heartbeats := lab.Repeat(ctx, 20, steady.Heartbeat)

	t.Run("a source that fails", func(t *testing.T) {
		expectDescription(t, p.await(t, "KafkaMonitoringIncomplete", "firing", "kafka_cluster", "rich", "collector", ""), "consumer at")
	})

	t.Run("retention, lag and re-creation", func(t *testing.T) {
		must(t, c.Produce(ctx, trimmed, 0, 30))
		must(t, c.Commit(ctx, "retired", trimmed, 0, 5, -1))
		must(t, c.Commit(ctx, "ahead", trimmed, 0, 8030, -1))
		expectDescription(t, p.await(t, "KafkaCommitBeyondLogEnd", "firing", "consumergroup", "ahead"), "8000 offset(s) past the end of "+trimmed)
		try(c.Tool(ctx, "delete-records", "--offset-json-file",
			tempFile(t, "trim.json", fmt.Sprintf(`{"version":1,"partitions":[{"topic":%q,"partition":0,"offset":17}]}`, trimmed))))(t)
		must(t, c.RecreateTopic(ctx, doomed))
		expectDescription(t, p.await(t, "KafkaConsumerBehindRetention", "firing", "consumergroup", "retired"), "12 offset(s) of "+trimmed)
		expectDescription(t, p.await(t, "KafkaTopicRecreated", "firing", "topic", doomed), "1 time(s)")
		p.await(t, "KafkaConsumerLagHigh", "firing", "consumergroup", "retired", "topic", trimmed)
	})

	t.Run("a stalled consumer", func(t *testing.T) {
		consumer := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: "stuck", Topic: busy}))(t)
		plain.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", "stuck")
		must(t, consumer.Stall(0))
		expectDescription(t, p.await(t, "KafkaConsumerGroupStalled", "firing", "consumergroup", "stuck", "topic", busy), "1 partition(s)")
		must(t, consumer.Resume())
		p.await(t, "KafkaConsumerGroupStalled", "resolved", "consumergroup", "stuck")
		must(t, consumer.Close(ctx))
	})

	t.Run("a rebalance storm", func(t *testing.T) {
		must(t, c.Commit(ctx, "stormy", busy, 0, 1, -1))
		member := try(c.JoinGroup(ctx, "stormy", busy, time.Minute))(t)
		storm := lab.Repeat(t.Context(), 4, member.Rebalance)
		p.await(t, "KafkaRebalanceStorm", "firing", "kafka_cluster", "rich", "consumergroup", "stormy", "evidence", "")
		expectDescription(t, p.await(t, "KafkaRebalanceStorm", "firing", "kafka_cluster", "plain", "broker", "1"), "suspected")
		must(t, storm.Stop())
		must(t, member.Leave(ctx))
		p.await(t, "KafkaRebalanceStorm", "resolved", "consumergroup", "stormy")
	})

	t.Run("heartbeats stop", func(t *testing.T) {
		before := len(p.heard("KafkaHeartbeatRateDropped", "firing"))
		must(t, heartbeats.Stop())
		if p.await(t, "KafkaHeartbeatRateDropped", "firing"); before > 0 {
			t.Error("it fired while the heartbeats went on")
		}
	})

	t.Run("session timeouts", func(t *testing.T) {
		must(t, c.Commit(ctx, "sleepy", trimmed, 0, 30, -1)) // so that the group is known before its first timeout
		rich.waitPolls(2)
		var expelled *lab.Member
		for i := range 3 {
			expelled = try(c.JoinGroup(ctx, "sleepy", trimmed, 2*time.Second))(t)
			rich.waitValue(float64(i+1), "kafka_consumergroup_member_departures_total", "consumergroup", "sleepy", "reason", "session_timeout")
		}
		expectDescription(t, p.await(t, "KafkaConsumerSessionTimeouts", "firing", "kafka_cluster", "rich", "consumergroup", "sleepy"), "lost 3 member(s)")
		lab.Repeat(t.Context(), 5, expelled.Heartbeat)
		expectDescription(t, p.await(t, "KafkaConsumerSessionTimeouts", "firing", "kafka_cluster", "plain", "broker", "1"), "suspected")
		p.await(t, "KafkaHeartbeatErrors", "firing", "broker", "1")
	})

	t.Run("a burst of session errors", func(t *testing.T) {
		must(t, c.Node(1).SessionNotFound(ctx, 300))
		p.await(t, "KafkaFetchSessionErrorBurst", "firing", "error", "FETCH_SESSION_ID_NOT_FOUND")
	})

	t.Run("sustained errors", func(t *testing.T) {
		lab.Repeat(t.Context(), 5, func(ctx context.Context) error { return c.Node(1).InvalidSessionEpoch(ctx, 2) })
		lab.Repeat(t.Context(), 5, func(ctx context.Context) error { return c.UnknownLeaderEpoch(ctx, busy, 0, 2) })
		p.await(t, spikeAlert, "firing", "error", "INVALID_FETCH_SESSION_EPOCH")
		p.await(t, "KafkaEpochErrorsSustained", "firing", "request", "Fetch", "error", "UNKNOWN_LEADER_EPOCH")
	})

	t.Run("a cache that is too small", func(t *testing.T) {
		sessions := try(c.Node(1).FillSessionCache(ctx, busy))(t)
		p.await(t, "KafkaFetchSessionsRefused", "firing", "kafka_cluster", "rich", "broker", "1")
		lab.Repeat(t.Context(), 2, func(ctx context.Context) error { return sessions.Thrash(ctx, 2) })
		p.await(t, "KafkaFetchSessionCacheThrashing", "firing", "broker", "1")
	})

	t.Run("the cluster dies", func(t *testing.T) {
		must(t, producer.Stop())
		if unasked := p.heard("KafkaMonitoringIncomplete", "firing", "kafka_cluster", "plain"); len(unasked) > 0 {
			t.Errorf("sources that were never given raised %v", unasked)
		}
		c.Node(1).Kill()
		p.await(t, "KafkaUnreachable", "firing", "kafka_cluster", "plain")
		must(t, c.Node(1).Start(ctx))
		p.await(t, "KafkaUnreachable", "resolved", "kafka_cluster", "plain")
	})
}

// The same settings first stay quiet through routine work, and then page for faults.
func TestAlertsOfThreeBrokers(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	p := startPager(t, quickSpike,
		"KafkaConsumerGroupStalled: {for: 10s}",
		"KafkaRebalanceStorm: {window: 8s, for: 16s}",
		"KafkaLeaderEpochMismatch: {for: 8s, keep_firing_for: 0s}",
		"KafkaControllerMissing: {for: 8s}",
		"KafkaControllerEpochMismatch: {for: 5s}",
		"KafkaLeaderEpochChurn: {window: 20s, for: 2s}",
		"KafkaUnreachable: {for: 8s}",
		"KafkaPartitionsOffline: {for: 8s}",
		"KafkaUnderReplicated: {for: 8s}",
		// Slow enough for the alerts that it would mute to be heard first.
		"KafkaBrokerDown: {for: 25s}",
	)
	topic := newTopic(t, c, []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2})
	try(c.Coordinator(ctx, "any"))(t)
	d := watch(t, c, p.flags(append(jmxFlags(c), "--group.stall-after=10s")...)...)
	p.await(t, "EpochwatchWatchdog", "firing")

	t.Run("a rolling restart and a deploy page nobody", func(t *testing.T) {
		producer := c.StartProducer(t.Context(), topic, 100)
		start := func() *lab.JavaConsumer {
			return try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: "app", Topic: topic}))(t)
		}
		old := []*lab.JavaConsumer{start(), start()}
		must(t, c.RollingRestart(ctx))
		for _, consumer := range old {
			start()
			must(t, consumer.Close(ctx))
		}
		d.waitAtLeast(float64(producer.Count()), "kafka_consumergroup_current_offset_sum", "consumergroup", "app")
		m := d.waitPolls(20) // longer than any `for` above
		if m.value("kafka_topic_leader_epoch_changes_total", "topic", topic) < 3 || m.value("kafka_consumergroup_rebalances_total", "consumergroup", "app") < 2 {
			t.Error("epochwatch did not see the elections and rebalances")
		}
		expectNoPage(t, p)
	})

	t.Run("leader churn", func(t *testing.T) {
		restless := newTopic(t, c, []int32{1, 2})
		d.waitPolls(2)
		lab.Repeat(t.Context(), 1, func(ctx context.Context) error { return c.MoveLeader(ctx, restless, 0) })
		p.await(t, "KafkaLeaderEpochChurn", "firing", "topic", restless)
	})

	t.Run("a broker cut off from the controller", func(t *testing.T) {
		must(t, c.Node(3).Cut())
		p.await(t, "KafkaLeaderEpochMismatch", "firing", "broker", "3")
		must(t, c.Controllers()[0].Restart(ctx))
		p.await(t, "KafkaControllerEpochMismatch", "firing", "broker", "3")
		must(t, c.Restore(ctx))
		p.await(t, "KafkaLeaderEpochMismatch", "resolved", "broker", "3")
	})

	t.Run("a dead broker", func(t *testing.T) {
		lonely, shared := newTopic(t, c, []int32{2}), newTopic(t, c, []int32{1, 2})
		must(t, c.Node(2).Stop(ctx))
		expectDescription(t, p.await(t, "KafkaPartitionsOffline", "firing", "topic", lonely), "1 partition(s)")
		p.await(t, "KafkaUnderReplicated", "firing", "topic", shared)
		p.await(t, "KafkaBrokerDown", "firing", "broker", "2")
		must(t, c.Restore(ctx))
		p.await(t, "KafkaPartitionsOffline", "resolved", "topic", lonely)
		p.await(t, "KafkaBrokerDown", "resolved", "broker", "2")
	})

	t.Run("an unclean election", func(t *testing.T) {
		cut := uniqueName("cut")
		must(t, c.Truncate(ctx, lab.Truncation{Topic: cut, Group: "reader", Keep: 10, Lose: 7, Regrow: 50, BeforeLoss: func() { d.waitPolls(1) }}))
		expectDescription(t, p.await(t, "KafkaLogTruncated", "firing", "topic", cut), "lost at least 7 offset(s)")
	})
}

func TestAlertsOfTheQuorum(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeControllers})
	p := startPager(t, "KafkaControllerMissing: {for: 12s}")
	d := watch(t, c, p.flags(jmxFlags(c)...)...)
	failOver := func(stop func(*lab.Node)) {
		leader := try(c.ActiveController(ctx))(t)
		d.waitValue(float64(leader.ID), "kafka_controller_id")
		stop(leader)
		must(t, leader.Start(ctx))
		d.waitValue(float64(try(c.ActiveController(ctx))(t).ID), "kafka_controller_id")
	}

	// The worst that a rolling restart can do: the leader moves with each of the three.
	for range 3 {
		failOver(func(n *lab.Node) { must(t, n.Stop(ctx)) })
	}
	d.waitPolls(3)
	expectNoPage(t, p)

	failOver((*lab.Node).Kill)
	expectDescription(t, p.await(t, "KafkaControllerFlapping", "firing"), "elected 4 times")

	for _, n := range c.Controllers()[:2] {
		n.Kill()
	}
	p.await(t, "KafkaControllerMissing", "firing")
	must(t, c.Restore(ctx))
	p.await(t, "KafkaControllerMissing", "resolved")
}

func expectNoPage(t *testing.T, p *pager) {
	t.Helper()
	if strings.Contains(p.summary(), "severity:critical") {
		t.Errorf("somebody was paged:\n%s", p.summary())
	}
}
