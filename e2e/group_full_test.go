//go:build full

package e2e

import (
	"testing"
	"time"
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
