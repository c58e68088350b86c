package exporter

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/metric"
)

var update = flag.Bool("update", false, "rewrite docs/metrics.md")

const metricsPageIntro = `<!-- Written by "make generate" from the metric catalogue. -->
# Metrics

- A value that could not be read is absent, never 0. ` + "`epochwatch_collector_success`" + `, the log and the status page say why.
- A counter exists at 0 before its first event, while its source is being read.
- Every series of a named cluster also carries ` + "`kafka_cluster`. `broker`" + ` is a node id. No label holds a member id.
- The stock ` + "`go_*`, `process_*` and `promhttp_*`" + ` families are served too.

[Groups and lag](groups-and-lag.md) and [Epochs](epochs.md) explain how the values are derived, and their limits.
`

func metricsPage() string {
	var cluster, perPartition, own []metric.Desc
	for _, family := range collectors.Catalogue() {
		switch {
		case family.PerPartition:
			perPartition = append(perPartition, family.Desc)
		case strings.HasPrefix(family.Name, "epochwatch_"):
			own = append(own, family.Desc)
		default:
			cluster = append(cluster, family.Desc)
		}
	}
	self := describeSelf()
	own = append(append(own, alerts.Metrics()...), self.reloadOK, self.reloadTime, self.buildInfo, self.legacyBuildInfo)
	return metricsPageIntro + table("## Brokers, groups and topics", cluster) +
		table("## Partitions\n\n`--no-metrics.partitions` leaves these out. No shipped rule or dashboard needs them.", perPartition) +
		table("## epochwatch itself", own)
}

func table(heading string, descs []metric.Desc) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n%s\n\n| Metric | Type | Labels | Meaning | Needs |\n|---|---|---|---|---|\n", heading)
	for _, d := range descs {
		help := strings.ReplaceAll(d.Help, "__consumer_offsets", "`__consumer_offsets`")
		fmt.Fprintf(&page, "| `%s` | %s | %s | %s | %s |\n", d.Name, d.Kind, strings.Join(d.Labels, ", "), help, d.Needs)
	}
	return page.String()
}

func TestMetricsPageIsCurrent(t *testing.T) {
	const path = "../docs/metrics.md"
	if *update {
		if err := os.WriteFile(path, []byte(metricsPage()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if page, err := os.ReadFile(path); err != nil || string(page) != metricsPage() {
		t.Errorf(`%s is out of date (%v): run "make generate"`, path, err)
	}
}
