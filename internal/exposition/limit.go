package exposition

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Select decides which families of a snapshot to omit, and counts the series that the limit costs.
//
// Whole families go, from the end of the list, since a family with some series missing would make sums
// silently smaller. Only those that grow with topics or groups go, so health is always served.
func Select(families []metric.Family, c *snapshot.Cluster, cfg config.Cluster) (omitted map[string]bool, dropped int) {
	omitted = map[string]bool{}
	sizes := make([]int, len(families))
	total := 0
	// An operator's own cluster_id would pass for Kafka's.
	_, ownID := cfg.Labels["cluster_id"]
	for i := range families {
		if families[i].PerPartition && !cfg.PartitionSeries || ownID && slices.Contains(families[i].Labels, "cluster_id") {
			omitted[families[i].Name] = true
			continue
		}
		sizes[i] = families[i].Size(c)
		total += sizes[i]
	}
	for i := len(families) - 1; i >= 0 && total-dropped > int(cfg.Limits.Series); i-- {
		if labels := families[i].Labels; slices.Contains(labels, "topic") || slices.Contains(labels, "consumergroup") {
			omitted[families[i].Name] = true
			dropped += sizes[i]
		}
	}
	return omitted, dropped
}
