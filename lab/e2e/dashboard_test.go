//go:build full

package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/lab"
)

func TestDashboardsOnRealPrometheus(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{})
	topic, group, idle := newTopic(t, c), uniqueName("group"), uniqueName("idle")
	must(t, c.Produce(ctx, topic, 0, 50))
	must(t, c.Commit(ctx, idle, topic, 0, 8, -1))
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, Protocol: lab.Consumer, JMX: true}))(t)

	everySource := slices.Concat(jmxFlags(c), logFlags(c), []string{"--consumer.metrics=" + consumer.JMXURL(), "--collector.session-probe", "--collector.disks", "--collector.canary", "--canary.topic=" + newTopic(t, c), "--group.stall-after=10s"})
	topicLevel := append(slices.Clone(everySource), "--kafka.cluster=lab", "--no-metrics.partitions")
	g := startGrafanaStandIn(t, watch(t, c, everySource...), watch(t, c, topicLevel...), watch(t, c, topicLevel...))
	unnamed, replicated := variableChoice{"cluster": ""}, variableChoice{"cluster": "lab"}
	narrowed := variableChoice{"job": "epochwatch", "cluster": "lab", "broker": "1", "group": group, "topic": topic}

	for _, chosen := range []variableChoice{{}, unnamed, replicated, narrowed} {
		g.waitPanels("data in every panel", chosen, func(_ grafanaPanel, known model.Vector) bool { return len(known) > 0 })
	}
	g.expectOffered(narrowed)

	// Two replicas show what one would.
	g.waitPanel("Lag in offsets", variableChoice{"cluster": "lab", "group": idle}, onlyPanelValue(42, 42))
	g.waitPanel("Members", narrowed, onlyPanelValue(1, 1))
	g.waitPanel("Fetch session errors", replicated, onlyPanelValue(0, 0))
	spike := lab.Repeat(ctx, 5, func(ctx context.Context) error { return c.Node(1).SessionNotFound(ctx, 1) })
	g.waitPanel("Fetch session errors", replicated, onlyPanelValue(1, 6))
	g.waitPanel("Error spikes", replicated, onlyPanelValue(1, 1))
	g.waitPanel("INVALID_FETCH_SESSION_EPOCH", replicated, onlyPanelValue(0, 0))
	must(t, spike.Stop())

	c.Node(1).Kill()
	g.waitPanel("Kafka", replicated, onlyPanelValue(1, 1))
	g.waitPanels("no claim that a dead cluster is well", variableChoice{}, func(p grafanaPanel, known model.Vector) bool {
		return !slices.ContainsFunc(known, func(s *model.Sample) bool {
			return p.Type == "stat" && s.Value == 0 || s.Metric["topic"] == "none" || s.Metric["consumergroup"] == "none" || s.Metric["error"] == "none"
		})
	})
}
