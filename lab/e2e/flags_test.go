package e2e

import "testing"

func TestConfigFlagsNarrowWhatIsServed(t *testing.T) {
	c := singleNode(t)
	topic, kept, excluded := newTopic(t, c), uniqueName("kept"), uniqueName("excluded")
	must(t, c.Produce(t.Context(), topic, 0, 5))
	for _, group := range []string{kept, excluded} {
		must(t, c.Commit(t.Context(), group, topic, 0, 1, -1))
	}

	d := watch(t, c, "--kafka.cluster=prod", "--kafka.labels=env=test", "--group.exclude=^excluded", "--metrics.partitions=false", "--no-collector.controller")
	m := d.waitValue(4, "kafka_consumergroup_lag_sum", "consumergroup", kept, "kafka_cluster", "prod", "env", "test")
	m.expectAbsent("kafka_consumergroup_lag_sum", "consumergroup", excluded)
	m.expectAbsent("kafka_consumergroup_lag")
	m.expectAbsent("kafka_topic_partition_current_offset")
	m.expectAbsent("kafka_controller_epoch")

	d = watch(t, c, "--group.filter="+kept+"|"+excluded, "--limit.groups=1")
	m = d.waitValue(1, "epochwatch_limit_dropped", "limit", "groups")
	m.expect(4, "kafka_consumergroup_lag_sum") // one group's, of the two

	d = watch(t, c, "--collector.lag=false")
	m = d.waitValue(0, "kafka_consumergroup_members", "consumergroup", excluded, "kafka_cluster", "")
	m.expect(5, "kafka_topic_partition_current_offset", "topic", topic)
	m.expectAbsent("kafka_consumergroup_lag_sum")
	d.waitAtLeast(1, "kafka_controller_epoch")
}
