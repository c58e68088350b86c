//go:build full

package e2e

import (
	"fmt"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// TestEveryCollectorOnEveryVersion is the evidence for the table of versions in docs/kafka-versions.md.
func TestEveryCollectorOnEveryVersion(t *testing.T) {
	for _, v := range []struct {
		name      string
		options   lab.Options
		protocols []lab.Protocol
	}{
		{"3.9 ZooKeeper", lab.Options{Version: lab.Kafka39, Shape: lab.ZooKeeper, Brokers: 3}, []lab.Protocol{lab.Classic}},
		{"3.9 KRaft", lab.Options{Version: lab.Kafka39, Shape: lab.ThreeBrokers}, []lab.Protocol{lab.Classic}},
		{"4.0", lab.Options{Version: lab.Kafka40, Shape: lab.ThreeBrokers}, []lab.Protocol{lab.Classic, lab.Consumer}},
		{"4.4", lab.Options{Version: lab.Kafka44, Shape: lab.ThreeBrokers}, []lab.Protocol{lab.Classic, lab.Consumer, lab.Share, lab.Streams}},
	} {
		t.Run(v.name, func(t *testing.T) {
			c := ownCluster(t, v.options)
			try(c.Coordinator(t.Context(), "any"))(t) // Creates the offsets topic.
			args := append(append(jmxFlags(c), logFlags(c)...), "--collector.offsets-topic", "--collector.session-probe")
			if c.ZooKeeperAddr != "" {
				args = append(args, "--zookeeper.server="+c.ZooKeeperAddr)
			}
			d := watch(t, c, args...)
			t.Run("health", func(t *testing.T) { smokeHealth(t, d.in(t)) })
			t.Run("fetch sessions", func(t *testing.T) { smokeFetchSessions(t, c, d.in(t)) })
			groups := map[string]func(*testing.T){}
			for _, protocol := range v.protocols {
				groups[string(protocol)+" group"] = func(t *testing.T) { smokeGroup(t, c, d.in(t), protocol) }
			}
			sideBySide(t, groups)
			t.Run("epochs", func(t *testing.T) { smokeEpochs(t, c, d.in(t)) })
			t.Run("truncation", func(t *testing.T) { smokeTruncation(t, c, d.in(t)) })
		})
	}
}

func smokeHealth(t *testing.T, d *daemon) {
	m := d.waitUntil("every collector to succeed", func(m scraped) error {
		return m.is(float64(len(m.series("epochwatch_collector_success"))), "epochwatch_collector_success")
	})
	m.expect(3, "kafka_broker_up")
	m.expect(1, "kafka_controller_elected")
	for _, name := range []string{"kafka_controller_epoch", "kafka_controller_id", "kafka_broker_start_time_seconds"} {
		if m.value(name) < 1 {
			t.Errorf("%s is below 1", name)
		}
	}
}

func smokeFetchSessions(t *testing.T, c *lab.Cluster, d *daemon) {
	const slots = 1000 // Kafka's default
	ctx, broker := t.Context(), c.Node(1)
	d.waitAtLeast(1, "kafka_fetch_session_probes_total", "broker", "1", "result", "granted")
	must(t, broker.InvalidSessionEpoch(ctx, 4))
	sessions := fillBesideFollowers(t, c, slots)
	d.waitAtLeast(1, "kafka_fetch_session_probes_total", "broker", "1", "result", "refused")
	d.waitValue(slots, "kafka_fetch_sessions", "broker", "1").expect(slots, "kafka_fetch_session_slots", "broker", "1")
	must(t, sessions.Thrash(ctx, 3))
	must(t, sessions.Close(ctx))
	m := d.waitPolls(1)
	m.expect(3, sessionErrorsMetric, "broker", "1", "error", error70)
	m.expect(4, sessionErrorsMetric, "broker", "1", "error", error71)
	m.expect(3, "kafka_fetch_session_evictions_total", "broker", "1")
}

// fillBesideFollowers takes every slot of broker 1 but those of its two followers.
func fillBesideFollowers(t *testing.T, c *lab.Cluster, slots int) (sessions *lab.Sessions) {
	const followers = 2
	ctx, topic := t.Context(), newTopic(t, c, []int32{1, 2, 3})
	// A follower that came to a full cache would evict a session. Once a write is acknowledged, both have theirs.
	must(t, c.Produce(ctx, topic, 0, 1))
	eventually(t, "a full cache", func() error { // The probe may hold the last slot for a moment.
		sessions = try(c.Node(1).FillSessionCache(ctx, topic))(t)
		if opened := sessions.Len(); opened != slots-followers {
			must(t, sessions.Close(ctx))
			return fmt.Errorf("opened %d sessions, want %d", opened, slots-followers)
		}
		return nil
	})
	return sessions
}

func smokeGroup(t *testing.T, c *lab.Cluster, d *daemon, protocol lab.Protocol) {
	ctx, topic, group := t.Context(), newTopic(t, c), uniqueName(string(protocol))
	must(t, c.Produce(ctx, topic, 0, 20))
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, Protocol: protocol}))(t)
	d.waitMembers(1, group).expect(1, "kafka_consumergroup_info", "consumergroup", group, "type", string(protocol))
	d.waitValue(0, "kafka_consumergroup_lag_sum", "consumergroup", group)
	d.waitAtLeast(1, "kafka_consumergroup_epoch", "consumergroup", group)
	d.waitAtLeast(1, "kafka_broker_group_rebalances_total", "protocol", string(protocol))
	d.waitAtLeast(1, "kafka_broker_group_heartbeats_total", "request", map[lab.Protocol]string{
		lab.Classic: "Heartbeat", lab.Consumer: "ConsumerGroupHeartbeat", lab.Share: "ShareGroupHeartbeat", lab.Streams: "StreamsGroupHeartbeat",
	}[protocol])

	consumer.Kill()
	d.waitValue(1, "kafka_consumergroup_member_departures_total", "consumergroup", group, "reason", "session_timeout")
	must(t, c.Produce(ctx, topic, 0, 7))
	d.waitValue(7, "kafka_consumergroup_lag_sum", "consumergroup", group)
}

func smokeEpochs(t *testing.T, c *lab.Cluster, d *daemon) {
	ctx, topic := t.Context(), newTopic(t, c, []int32{1, 2})
	d.waitValue(0, leaderEpochMetric, "topic", topic)
	must(t, c.MoveLeader(ctx, topic, 0))
	must(t, c.Produce(ctx, topic, 0, 1))
	before := d.waitPolls(1)
	before.expect(float64(try(c.Partition(ctx, topic, 0))(t).LeaderEpoch), leaderEpochMetric, "topic", topic)
	before.expect(0, mismatchesMetric)

	must(t, c.FencedLeaderEpoch(ctx, topic, 0, 5))
	must(t, c.UnknownLeaderEpoch(ctx, topic, 0, 2))
	m := d.waitPolls(1)
	for name, rise := range map[string]float64{"FENCED_LEADER_EPOCH": 5, "UNKNOWN_LEADER_EPOCH": 2} {
		labels := []string{"broker", "2", "request", "Fetch", "error", name}
		m.expect(before.value(epochErrorsMetric, labels...)+rise, epochErrorsMetric, labels...)
	}
	must(t, c.RecreateTopic(ctx, topic))
	d.waitValue(1, "kafka_topic_recreations_total", "topic", topic)

	must(t, c.Node(2).Cut()) // It leads the new topic.
	d.waitAtLeast(1, mismatchesMetric, "broker", "2").expect(0, mismatchesMetric, "broker", "1")
	must(t, c.Restore(ctx))
	d.waitValue(0, mismatchesMetric)
}

func smokeTruncation(t *testing.T, c *lab.Cluster, d *daemon) {
	topic, group := uniqueName("topic"), uniqueName("group")
	must(t, c.Truncate(t.Context(), lab.Truncation{Topic: topic, Group: group, Keep: 10, Lose: 10, Regrow: 50}))
	d.waitValue(10, "kafka_consumergroup_truncated_offsets", "consumergroup", group)
	d.waitAtLeast(1, "kafka_unclean_elections_total")
}
