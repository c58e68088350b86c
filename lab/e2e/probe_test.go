//go:build full

package e2e

import (
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

func TestSessionProbe(t *testing.T) {
	const slots, probes = 16, "kafka_fetch_session_probes_total"
	c, ctx := ownCluster(t, lab.Options{Properties: map[string]string{cacheSlotsSetting: "16"}}), t.Context()
	broker, topic := c.Node(1), newTopic(t, c)
	unprobed := watch(t, c, jmxFlags(c)...)
	unprobed.waitPolls(1).expectAbsent(probes)

	d := watch(t, c, "--collector.session-probe")
	m := d.waitAtLeast(3, probes, "result", "granted")
	m.expect(0, probes, "result", "refused")
	m.expect(0, probes, "result", "throttled")
	must(t, d.Stop(ctx))
	sessions := try(broker.FillSessionCache(ctx, topic))(t)
	if sessions.Len() != slots {
		t.Fatalf("only %d of %d slots were free: the probe left sessions behind", sessions.Len(), slots)
	}

	// Eight probes in a row try each of the cache's eight shards.
	d = watch(t, c, "--collector.session-probe")
	d.waitAtLeast(8, probes, "result", "refused").expect(0, probes, "result", "granted")
	if lost := try(sessions.Use(ctx))(t); lost != 0 {
		t.Errorf("the probe displaced %d live sessions", lost)
	}
	m = unprobed.waitPolls(1)
	m.expect(0, "kafka_fetch_session_evictions_total")
	m.expect(0, "kafka_fetch_session_errors_total")

	must(t, sessions.Close(ctx))
	d.waitAtLeast(1, probes, "result", "granted")
}
