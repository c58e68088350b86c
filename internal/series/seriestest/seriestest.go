// Package seriestest fills a history with series that a test makes up.
package seriestest

import (
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Sample is one series in one poll.
type Sample struct {
	Labels labels.Labels
	Value  float64
}

// Given reads a series such as kafka_broker_up{broker="1"}. It panics on any other text.
func Given(text string, value float64) Sample {
	parsed, err := parser.NewParser(parser.Options{}).ParseMetric(text)
	if err != nil {
		panic(err)
	}
	return Sample{parsed, value}
}

// History returns a store whose families, the catalogue's, emit the samples that are current at each poll.
func History(current *[]Sample, kept ...string) *series.Store {
	families := collectors.Catalogue()
	for i := range families {
		desc := families[i].Desc
		families[i].Emit = func(_ *snapshot.Cluster, e *metric.Emitter) {
			for _, sample := range *current {
				if sample.Labels.Get("__name__") != desc.Name {
					continue
				}
				var values []string
				for _, name := range desc.Labels {
					values = append(values, sample.Labels.Get(name))
				}
				e.Add(sample.Value, values...)
			}
		}
	}
	return series.New(families, kept...)
}
