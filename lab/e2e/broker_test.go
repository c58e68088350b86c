//go:build full

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

const underMinISR, canaryProbes = "kafka_topic_under_min_isr_partitions", "kafka_canary_probes_total"

func TestRefusedWritesPage(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	strict, lenient, lone := newTopic(t, c, []int32{1, 3}, []int32{1, 2}), newTopic(t, c, []int32{1, 2, 3}), newTopic(t, c)
	for _, topic := range []string{strict, lenient, lone} {
		must(t, c.SetTopicSetting(ctx, topic, "min.insync.replicas", "2"))
		t.Cleanup(func() { must(t, c.DeleteTopic(context.Background(), topic)) }) // or other tests would find the ticket
	}
	p := startPager(t, "KafkaUnderMinISR: {for: 8s}", "KafkaBrokerDown: {for: 1s}", "KafkaTooFewReplicas: {for: 1s}")
	d := watch(t, c, p.flags(fmt.Sprintf("--topic.filter=%s|%s|%s", strict, lenient, lone))...)
	p.await(t, "KafkaTooFewReplicas", "firing", "topic", lone)
	must(t, write(t, c, lone, 0, 1)) // so it would be wrong to page for it
	d.scrape().expect(0, underMinISR)

	must(t, c.Node(3).Stop(ctx))
	p.await(t, "KafkaBrokerDown", "firing", "broker", "3")
	page := p.await(t, "KafkaUnderMinISR", "firing", "topic", strict)
	expectPhrases(t, page.Annotations["verdict"], "acks=all writes fail now", "Missing: broker 3.")
	if err := write(t, c, strict, 0, 1); !errors.Is(err, kerr.NotEnoughReplicas) {
		t.Errorf("a producer gets %v", err)
	}
	must(t, errors.Join(write(t, c, strict, 1, 1), write(t, c, lenient, 0, 1)))
	m := d.scrape()
	m.expect(1, underMinISR, "topic", strict)
	m.expect(1, underMinISR)

	must(t, c.Node(3).Start(ctx))
	p.await(t, "KafkaUnderMinISR", "resolved", "topic", strict)
	must(t, write(t, c, strict, 0, 1))
}

func TestDisksAndLoadMatchTheirSources(t *testing.T) {
	c := threeBrokers(t)
	topic := newTopic(t, c, []int32{1, 2}, []int32{1, 3})
	args := append(jmxFlags(c), "--collector.disks", "--topic.filter="+topic)
	const traffic = "kafka_broker_network_bytes_total"
	before := watch(t, c, args...).scrape().value(traffic, "broker", "1", "direction", "in")
	must(t, errors.Join(write(t, c, topic, 0, 640), write(t, c, topic, 1, 64)))

	m := watch(t, c, args...).waitAtLeast(0, "kafka_broker_request_handler_idle_ratio", "broker", "1")
	size := toolSize(t, c, topic)
	if m.expect(size, "kafka_topic_size_bytes", "topic", topic); size < 2*704<<10 {
		t.Errorf("the tool lists only %v bytes", size)
	}
	free, total := volume(t, c.Node(2).Dir)
	m.expect(1, "kafka_broker_log_dir_online", "broker", "2")
	m.expect(total, "kafka_broker_log_dir_total_bytes", "broker", "2")
	if got := m.value("kafka_broker_log_dir_free_bytes", "broker", "2"); math.Abs(got-free) > total/100 {
		t.Errorf("%v bytes are free, and the kernel says %v", got, free)
	}
	if got := m.value(traffic, "broker", "1", "direction", "in") - before; got < 704<<10 || got > 750<<10 {
		t.Errorf("%v bytes came in, want 704 KiB and their headers", got)
	}
	if idle := m.value("kafka_broker_request_handler_idle_ratio", "broker", "1"); idle <= 0 || idle > 1 {
		t.Errorf("the handlers are idle for %v of the time", idle)
	}
	if p99 := m.value("kafka_broker_request_p99_seconds", "broker", "1", "request", "Produce"); p99 <= 0 || p99 > 30 {
		t.Errorf("a produce takes %v s", p99)
	}
	m.expectAbsent(traffic, "broker", "101")
}

func TestTheCanaryFailsOnAFrozenBrokerOnly(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic := newTopic(t, c, []int32{1}, []int32{2})
	must(t, c.SetTopicSetting(ctx, topic, "compression.type", "zstd"))
	p := startPager(t, "KafkaCanaryFailing: {for: 3s}")
	canary := []string{"--collector.canary", "--canary.topic=" + topic, "--topic.filter=none-such"}
	d, replica := watch(t, c, p.flags(append(jmxFlags(c), canary...)...)...), watch(t, c, canary...)
	runFix(t, c, awaitFix(t, d, "is led by broker 3"))
	start := d.waitAtLeast(1, canaryProbes, "broker", "3", "result", "ok")
	replica.waitAtLeast(1, canaryProbes, "broker", "3", "result", "ok").expect(0, canaryProbes, "result", "consume_failed")
	start.expect(start.value(canaryProbes, "broker", "1", "result", "ok"), "kafka_canary_latency_seconds_count", "broker", "1", "stage", "consume")
	must(t, replica.Stop(ctx))

	must(t, c.Node(2).Freeze())
	p.await(t, "KafkaCanaryFailing", "firing", "broker", "2")
	m := d.scrape()
	for _, broker := range []string{"1", "3"} {
		m.expect(1, "kafka_canary_up", "broker", broker)
		m.expect(start.value(canaryProbes, "broker", broker, "result", "produce_failed"), canaryProbes, "broker", broker, "result", "produce_failed")
		m.expect(0, canaryProbes, "broker", broker, "result", "consume_failed")
	}
	must(t, c.Node(2).Thaw())
	p.await(t, "KafkaCanaryFailing", "resolved", "broker", "2")
	if heard := p.heard("KafkaCanaryFailing", "firing"); len(heard) != len(p.heard("KafkaCanaryFailing", "firing", "broker", "2")) {
		t.Errorf("other brokers paged too:\n%s", p.summary())
	}
}
