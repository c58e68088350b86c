//go:build full

package e2e

import (
	"testing"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/lab"
)

func TestDashboardsShowATruncation(t *testing.T) {
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	newTopic(t, c)
	d := watch(t, c, append(jmxFlags(c), "--no-metrics.partitions")...)
	g := startGrafanaStandIn(t, d)
	all := variableChoice{}
	g.waitPanel("Offsets lost to truncation", all, func(v model.Vector) bool { return hasPanelSeries(v, "topic", "none") })

	topic, group := uniqueName("topic"), uniqueName("group")
	must(t, c.Truncate(t.Context(), lab.Truncation{Topic: topic, Group: group, Keep: 10, Lose: 7, Regrow: 50, BeforeLoss: func() { d.waitPolls(2) }}))
	g.waitPanel("Logs truncated", all, onlyPanelValue(1, 1))
	g.waitPanel("Offsets lost to truncation", all, func(v model.Vector) bool { return onlyPanelValue(7, 7)(v) && hasPanelSeries(v, "topic", topic) })
	g.waitPanel("Groups that read lost records", all, func(v model.Vector) bool {
		return onlyPanelValue(7, 7)(v) && hasPanelSeries(v, "consumergroup", group)
	})
	g.waitPanel("Alerts", all, func(v model.Vector) bool { return hasPanelSeries(v, "alertname", "KafkaLogTruncated") })
}
