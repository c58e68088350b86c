//go:build full

package e2e

import (
	"io"
	"log"
	"strconv"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

func TestControllerFailoverAmongThree(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeControllers}), t.Context()
	d := watch(t, c, jmxFlags(c)...)
	leader, before := quorumOfTool(t, c)
	m := d.waitValue(before, "kafka_controller_epoch")
	m.expect(leader, "kafka_controller_id")
	if voters := m.series("kafka_quorum_voter_lag_offsets"); len(voters) != 3 {
		t.Errorf("want the lag of three voters, got:\n%s", voters)
	}

	killed := try(c.KillController(ctx))(t)
	successor := try(c.ActiveController(ctx))(t)
	_, after := quorumOfTool(t, c)
	if after <= before {
		t.Fatalf("Kafka's own epoch went from %v to %v", before, after)
	}
	m = d.waitValue(after, "kafka_controller_epoch")
	m.expect(float64(successor.ID), "kafka_controller_id")
	m.expect(1, "kafka_controller_elected")
	m.expect(1, "kafka_controller_changes_total")
	m.expect(0, "kafka_broker_metrics_up", "broker", brokerLabel(killed.ID))
	d.waitValue(after, "kafka_broker_controller_epoch", "broker", "1")

	// One of three is no majority.
	successor.Kill()
	d.waitValue(0, "kafka_controller_elected").expect(1, "kafka_up")
	must(t, c.Restore(ctx))
	d.waitValue(1, "kafka_controller_elected")

	// A voter that has stopped fetching falls behind.
	active := try(c.ActiveController(ctx))(t)
	follower := c.Node(101 + (active.ID-101+1)%3)
	d.waitAtLeast(0, "kafka_quorum_voter_lag_offsets", "broker", brokerLabel(follower.ID))
	follower.Kill()
	d.waitAtLeast(5, "kafka_quorum_voter_lag_offsets", "broker", brokerLabel(follower.ID))
}

// epochOfZooKeeper reads the znode with a client of its own.
func epochOfZooKeeper(t *testing.T, c *lab.Cluster) float64 {
	t.Helper()
	host, chroot, _ := strings.Cut(c.ZooKeeperAddr, "/")
	conn, _, err := zk.Connect([]string{host}, waitLimit, zk.WithLogger(log.New(io.Discard, "", 0)))
	must(t, err)
	defer conn.Close()
	text, _, err := conn.Get("/" + chroot + "/controller_epoch")
	must(t, err)
	return try(strconv.ParseFloat(string(text), 64))(t)
}

func TestControllerFailoverUnderZooKeeper(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ZooKeeper, Brokers: 3}), t.Context()
	d := watch(t, c, append(jmxFlags(c), "--zookeeper.server="+c.ZooKeeperAddr)...)
	blind := watch(t, c)
	before, first := epochOfZooKeeper(t, c), try(c.ActiveController(ctx))(t)
	d.waitValue(before, "kafka_controller_epoch").expect(float64(first.ID), "kafka_controller_id")
	m := blind.waitValue(float64(first.ID), "kafka_controller_id")
	m.expect(1, "kafka_controller_elected")
	m.expectAbsent("kafka_controller_epoch")

	try(c.KillController(ctx))(t)
	second := try(c.ActiveController(ctx))(t)
	if after := epochOfZooKeeper(t, c); after != before+1 {
		t.Fatalf("ZooKeeper's epoch went from %v to %v", before, after)
	}
	d.waitValue(before+1, "kafka_controller_epoch")
	d.waitValue(float64(second.ID), "kafka_controller_id").expect(1, "kafka_controller_elected")
	blind.waitValue(1, "kafka_controller_changes_total")

	// These are what the deposed controller would send, to a broker as it is now and as it once was.
	deposed := &kmsg.UpdateMetadataRequest{ControllerID: first.ID, ControllerEpoch: int32(before), BrokerEpoch: -1}
	outdated := &kmsg.UpdateMetadataRequest{ControllerID: first.ID, ControllerEpoch: int32(before), BrokerEpoch: 1}
	expectErrorsCounted(t, d, epochErrorsMetric, []refusal{
		{second, deposed, kerr.StaleControllerEpoch, 3},
		{second, outdated, kerr.StaleBrokerEpoch, 2},
	})
	must(t, c.Restore(ctx))

	// A controller that loses ZooKeeper goes on naming itself.
	topic := newTopic(t, c, []int32{second.ID, first.ID})
	d.waitValue(0, leaderEpochMetric, "topic", topic)
	must(t, second.Cut())
	third := try(c.ActiveController(ctx))(t)
	d.waitValue(float64(third.ID), "kafka_controller_id")
	m = d.waitValue(1, mismatchesMetric, "broker", brokerLabel(second.ID))
	m.expect(float64(second.ID), "kafka_broker_controller_id", "broker", brokerLabel(second.ID))
	m.expect(float64(third.ID), "kafka_broker_controller_id", "broker", brokerLabel(third.ID))
	m.expect(before+2, "kafka_controller_epoch")
	must(t, c.Restore(ctx))
	d.waitValue(0, mismatchesMetric, "broker", brokerLabel(second.ID))
}
