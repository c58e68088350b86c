// Package metric declares metrics as data, so that one catalogue feeds /metrics, the rule evaluator,
// the reference page and the checks on rules and dashboards.
package metric

import (
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// ClusterLabel is on every series of a cluster that has a name.
const ClusterLabel = "kafka_cluster"

// Kind is a metric's Prometheus type.
type Kind string

// The kinds in use.
const (
	Gauge     Kind = "gauge"
	Counter   Kind = "counter"
	Histogram Kind = "histogram"
)

// Desc describes a metric.
type Desc struct {
	Name   string
	Kind   Kind
	Labels []string
	Help   string
	// Needs names the flag or ACL without which the metric is absent.
	Needs string
	// PerPartition families are left out with topic-level series, so rules and dashboards must not rely on them.
	PerPartition bool
}

// Family is a metric that is read from a snapshot.
type Family struct {
	Desc
	Emit func(*snapshot.Cluster, *Emitter)
}

// Sink receives the samples of one family. The label values are valid UTF-8, in the order of Desc.Labels,
// and the slice is reused after the call.
type Sink interface {
	Sample(value float64, labelValues []string)
}

// RunSink is a Sink that takes all the partitions of a topic at once, which spares work on the labels they share.
type RunSink interface {
	Sink
	// Run takes values by partition number. The last label value, the partition's, is not set.
	Run(values []opt.Value[int64], labelValues []string)
}

// HistogramSink is a Sink that takes whole histograms. Any other gets each one's count.
type HistogramSink interface {
	Sink
	Histogram(h *snapshot.Histogram, labelValues []string)
}

// PickySink is a Sink that can say ahead which values of the first label it would drop.
type PickySink interface {
	Sink
	Wants(first string) bool
}

// Collect sends the family's samples in a snapshot to a sink.
func (f *Family) Collect(c *snapshot.Cluster, sink Sink) {
	n := len(f.Labels)
	f.Emit(c, &Emitter{sink: sink, raw: make([]string, n), valid: make([]string, n)})
}
