package exposition

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Select decides which families of a snapshot to omit, and counts the series that the limit costs.
//
// Whole families go, from the end of the list, since a family with some series missing would make sums
// silently smaller. Only those that grow with topics or groups go, so health is always served.
func Select(families []metric.Family, c *snapshot.Cluster, cfg config.Cluster) (omitted map[string]bool, dropped int) {
	omitted = map[string]bool{}
	sizes := make([]sampleCount, len(families))
	total := 0
	// An operator's own cluster_id would pass for Kafka's.
	_, ownID := cfg.Labels["cluster_id"]
	for i := range families {
		if families[i].PerPartition && !cfg.PartitionSeries || ownID && slices.Contains(families[i].Labels, "cluster_id") {
			omitted[families[i].Name] = true
			continue
		}
		families[i].Collect(c, &sizes[i])
		total += int(sizes[i])
	}
	for i := len(families) - 1; i >= 0 && total-dropped > int(cfg.Limits.Series); i-- {
		if labels := families[i].Labels; slices.Contains(labels, "topic") || slices.Contains(labels, "consumergroup") {
			omitted[families[i].Name] = true
			dropped += int(sizes[i])
		}
	}
	return omitted, dropped
}

type sampleCount int

func (c *sampleCount) Sample(float64, []string) { *c++ }

// Histogram counts the buckets, the one without a bound, the sum and the count.
func (c *sampleCount) Histogram(h *snapshot.Histogram, _ []string) {
	*c += sampleCount(len(h.Counts) + 3)
}

func (c *sampleCount) Run(values []opt.Value[int64], _ []string) {
	for _, v := range values {
		if v.Known {
			*c++
		}
	}
}
