//go:build full

package e2e

import (
	"errors"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

func TestAStallPageOutlivesItsCoordinatorAndEpochwatch(t *testing.T) {
	const stalled, group = "KafkaConsumerGroupStalled", "stuck"
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	// Without keep_firing_for, one evaluation that lacks the alert would resolve it.
	p := startPager(t, stalled+": {for: 5s, keep_firing_for: 0s}")
	topic := newTopic(t, c, []int32{1, 2, 3})
	coordinator := try(c.Coordinator(ctx, group))(t)
	flags := []string{"--group.stall-after=8s", "--web.listen-address=" + freeAddr(t)}
	d := watch(t, c, flags...)
	prometheus := startPrometheus(t, lab.PrometheusOptions{
		Targets: []string{d.addr}, RuleFiles: []string{p.generate(t, "rules", "rules.yml")}, Alertmanagers: []string{p.alertmanager.Addr},
	})
	awaitQuery := func(query string) {
		t.Helper()
		eventually(t, query, func() error {
			if len(try(prometheus.Query(ctx, query))(t)) == 0 {
				return errors.New("no result")
			}
			return nil
		})
	}
	const blind, seen = `absent_over_time(kafka_consumergroup_stalled_partitions[3s])`, `min_over_time(kafka_consumergroup_stalled_partitions[5s]) > 0`

	c.StartProducer(ctx, topic, 20)
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic}))(t)
	d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", group)
	must(t, consumer.Stall(0))
	p.await(t, stalled, "firing", "consumergroup", group)
	stuckAt := toolRows(t, c, "consumer-groups", group)[0]["CURRENT-OFFSET"]

	d.waitValue(1, "epochwatch_groups_complete")
	coordinator.Kill()
	d.waitValue(0, "epochwatch_groups_complete")
	awaitQuery(blind)
	awaitQuery(seen)
	d.waitValue(1, "epochwatch_groups_complete")

	d.Kill()
	awaitQuery(blind)
	d = watch(t, c, flags...)
	d.waitAtLeast(1, "kafka_consumergroup_standing_seconds", "reason", "unproven").expectAbsent("kafka_consumergroup_stalled_partitions")
	awaitQuery(seen)
	d.waitPolls(8) // time for a second page, had the wait begun again

	if now := toolRows(t, c, "consumer-groups", group)[0]["CURRENT-OFFSET"]; now != stuckAt {
		t.Fatalf("Kafka's own tool shows that the commit moved from %s to %s", stuckAt, now)
	}
	if firing, resolved := p.heard(stalled, "firing"), p.heard(stalled, "resolved"); len(firing) != 1 || len(resolved) != 0 {
		t.Fatalf("the page was sent %d times and resolved %d times, want once and never", len(firing), len(resolved))
	}
	must(t, consumer.Resume())
	p.await(t, stalled, "resolved", "consumergroup", group)
}
