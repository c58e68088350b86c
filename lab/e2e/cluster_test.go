package e2e

import (
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

func TestKafkaDownAtStartIsReportedAndOutlived(t *testing.T) {
	c := singleNode(t)
	must(t, c.Node(1).Stop(t.Context()))
	d := watch(t, c, jmxFlags(c)...)
	m := d.scrape()
	m.expect(0, "kafka_up")
	m.expectAbsent("kafka_brokers")
	m.expectAbsent(sessionErrorsMetric)

	must(t, c.Node(1).Start(t.Context()))
	d.waitValue(1, "kafka_up")
	d.waitValue(1, "kafka_brokers")
	d.waitValue(0, sessionErrorsMetric)
}

func TestOffsetsAndLagEqualKafkasTool(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic, group := newTopic(t, c, []int32{1, 2}, []int32{2, 3}, []int32{3, 1}), uniqueName("group")
	for partition, at := range []struct{ end, commit int }{{100, 40}, {7, 7}, {33, 0}} {
		must(t, c.Produce(ctx, topic, int32(partition), at.end))
		must(t, c.Commit(ctx, group, topic, int32(partition), int64(at.commit), -1))
	}
	m := watch(t, c).waitValue(60+0+33, "kafka_consumergroup_lag_sum", "consumergroup", group, "topic", topic)
	m.expect(3, "kafka_brokers")
	m.expect(3, "kafka_topic_partitions", "topic", topic)
	rows := toolRows(t, c, "consumer-groups", group)
	if len(rows) != 3 {
		t.Fatalf("the tool printed %d partitions, want 3", len(rows))
	}
	for _, row := range rows {
		printed := func(column string) float64 { return try(strconv.ParseFloat(row[column], 64))(t) }
		partition := row["PARTITION"]
		m.expect(printed("LAG"), "kafka_consumergroup_lag", "consumergroup", group, "topic", topic, "partition", partition)
		m.expect(printed("CURRENT-OFFSET"), "kafka_consumergroup_current_offset", "consumergroup", group, "topic", topic, "partition", partition)
		m.expect(printed("LOG-END-OFFSET"), "kafka_topic_partition_current_offset", "topic", topic, "partition", partition)
	}
}

func TestPartitionsAndBrokersMatchWhatWasDone(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic := newTopic(t, c, []int32{1, 2, 3}, []int32{2, 3, 1})
	must(t, c.Produce(ctx, topic, 0, 20))
	var upTo kadm.Offsets
	upTo.AddOffset(topic, 0, 6, -1)
	must(t, try(groupAdmin(t, c).DeleteRecords(ctx, upTo))(t).Error())

	m := watch(t, c).waitPolls(1)
	for _, n := range c.Brokers() {
		m.expect(1, "kafka_broker_info", "id", brokerLabel(n.ID), "address", n.Addr)
	}
	m.expect(1, "kafka_cluster_info", "cluster_id", try(groupAdmin(t, c).BrokerMetadata(ctx))(t).Cluster)
	for partition, oldest := range []float64{6, 0} {
		labels := []string{"topic", topic, "partition", strconv.Itoa(partition)}
		m.expect(oldest, "kafka_topic_partition_oldest_offset", labels...)
		m.expect(3, "kafka_topic_partition_replicas", labels...)
		m.expect(3, "kafka_topic_partition_in_sync_replica", labels...)
		m.expect(0, "kafka_topic_partition_under_replicated_partition", labels...)
		m.expect(1, "kafka_topic_partition_leader_is_preferred", labels...)
	}
}

func TestFrozenBrokerCostsOnlyItsOwnShare(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	alone, replicated, elsewhere := newTopic(t, c, []int32{3}), newTopic(t, c, []int32{2, 3}), newTopic(t, c, []int32{1})
	failedOver := newTopic(t, c, []int32{3, 1})
	d := watch(t, c, jmxFlags(c)...)
	m := d.waitValue(3, "kafka_broker_up")
	m.expect(0, "kafka_topic_offline_partitions")
	m.expect(0, "kafka_topic_under_replicated_partitions")

	must(t, c.Node(3).Freeze())
	// Until the broker is fenced, the producer may pick it for a request and hang.
	d.waitValue(1, "kafka_topic_offline_partitions", "topic", alone)
	must(t, c.Produce(ctx, elsewhere, 0, 12))
	m = d.waitValue(12, "kafka_topic_partition_current_offset", "topic", elsewhere)
	m.expect(1, "kafka_topic_offline_partitions", "topic", alone)
	m.expect(1, "kafka_up")
	m.expect(0, "kafka_broker_up", "broker", "3")
	m.expect(2, "kafka_broker_up")
	m.expect(1, "kafka_topic_under_replicated_partitions", "topic", replicated)
	m.expect(0, "kafka_topic_offline_partitions", "topic", replicated)
	m.expect(1, "kafka_topic_partition_under_replicated_partition", "topic", replicated)
	m.expect(2, "kafka_topic_partition_replicas", "topic", replicated)
	m.expect(1, "kafka_topic_partition_in_sync_replica", "topic", replicated)
	m.expect(0, "kafka_topic_partition_leader_is_preferred", "topic", failedOver)
	m.expect(1, "kafka_broker_metrics_up", "broker", "1")
	m.expectAbsent("kafka_topic_partition_current_offset", "topic", alone)
	m.expectAbsent("kafka_fetch_sessions", "broker", "3")

	must(t, c.Restore(ctx))
	d.waitValue(3, "kafka_broker_up")
	d.waitValue(0, "kafka_topic_under_replicated_partitions").expect(0, "kafka_topic_offline_partitions")
}
