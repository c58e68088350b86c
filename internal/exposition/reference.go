// Package exposition serves snapshots in Prometheus's formats.
//
// There are two paths. The reference one goes through client_golang, which checks every series and can
// write any format. Building those objects is nearly all of a large scrape's cost, so the text format is
// streamed straight from the snapshot instead, and a test holds the two equal.
package exposition

import (
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Source is one cluster's share of a scrape.
type Source struct {
	Snapshot *snapshot.Cluster
	// Labels go on each of its series.
	Labels map[string]string
	// Omitted names the families that are not served.
	Omitted map[string]bool
}

// constantLabels leaves out those that the family has itself, as a series cannot have a label twice.
func (s Source) constantLabels(d *metric.Desc) map[string]string {
	labels := maps.Clone(s.Labels)
	maps.DeleteFunc(labels, func(name, _ string) bool {
		return slices.Contains(d.Labels, name) || name == "le" && d.Kind == metric.Histogram
	})
	return labels
}

// reference is a prometheus.Collector of snapshots.
type reference struct {
	families []metric.Family
	sources  []Source
}

func (r reference) size() (series int) {
	for i := range r.families {
		for _, source := range r.sources {
			if !source.Omitted[r.families[i].Name] {
				series += r.families[i].Size(source.Snapshot)
			}
		}
	}
	return series
}

// Describe sends nothing, which lets clusters differ in their label names.
func (reference) Describe(chan<- *prometheus.Desc) {}

func (r reference) Collect(out chan<- prometheus.Metric) {
	for i := range r.families {
		family := &r.families[i]
		kind := prometheus.GaugeValue
		if family.Kind == metric.Counter {
			kind = prometheus.CounterValue
		}
		for _, source := range r.sources {
			if !source.Omitted[family.Name] {
				family.Collect(source.Snapshot, &constSink{prometheus.NewDesc(family.Name, family.Help, family.Labels, source.constantLabels(&family.Desc)), kind, out})
			}
		}
	}
}

type constSink struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
	out  chan<- prometheus.Metric
}

func (s *constSink) Sample(value float64, labelValues []string) {
	s.send(prometheus.NewConstMetric(s.desc, s.kind, value, labelValues...))
}

func (s *constSink) Histogram(h *snapshot.Histogram, labelValues []string) {
	buckets := map[float64]uint64{}
	for i, bound := range h.Bounds() {
		buckets[bound] = h.Counts[i]
	}
	s.send(prometheus.NewConstHistogram(s.desc, h.Count, h.Sum, buckets, labelValues...))
}

func (s *constSink) send(sample prometheus.Metric, err error) {
	if err != nil {
		sample = prometheus.NewInvalidMetric(s.desc, err)
	}
	s.out <- sample
}
