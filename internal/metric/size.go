package metric

import (
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Size counts the family's series in a snapshot.
func (f *Family) Size(c *snapshot.Cluster) int {
	var n count
	f.Emit(c, &Emitter{sink: &n})
	return int(n)
}

type count int

func (c *count) Sample(float64, []string) { *c++ }

// Histogram counts the buckets, the one without a bound, the sum and the count.
func (c *count) Histogram(h *snapshot.Histogram, _ []string) { *c += count(len(h.Counts) + 3) }

func (c *count) Run(values []opt.Value[int64], _ []string) {
	for _, v := range values {
		if v.Known {
			*c++
		}
	}
}
