package series

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// querier gives the engine the series of one query.
type querier struct {
	// The engine never asks for label names or values.
	storage.LabelQuerier
	store     *Store
	selectors []selector
}

func (q *querier) Querier(_, _ int64) (storage.Querier, error) { return q, nil }

func (q *querier) Close() error { return nil }

func (q *querier) Select(_ context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	// The engine passes the very matchers of its syntax tree, so their addresses tell which selector is asking.
	i := slices.IndexFunc(q.selectors, func(s selector) bool { return slices.Equal(s.matchers, matchers) })
	if i < 0 {
		return storage.ErrSeriesSet(errors.New("the engine asked for a selector that is not in the expression"))
	}
	sel := q.selectors[i]
	family := q.store.families[sel.name]
	if family == nil {
		return storage.EmptySeriesSet()
	}
	set := &seriesSet{family: family, builder: labels.NewBuilder(q.store.target), target: q.store.target}
	wanted := newFilter(family, q.store.target, matchers)
	if sel.reach == 0 && family.Emit != nil {
		q.selectLatest(set, sel, wanted)
	} else {
		q.selectRange(set, sel, wanted, hints.Start, hints.End)
	}
	return set
}

func (q *querier) selectLatest(set *seriesSet, sel selector, wanted filter) {
	now := q.store.latest.Time.UnixMilli()
	set.family.Collect(q.store.latest, sinkFunc(func(value float64, values []string) {
		if (!sel.above.Known || value > sel.above.V) && wanted.accepts(values) {
			set.add(values, []promql.FPoint{{T: now, F: value}})
		}
	}))
}

func (q *querier) selectRange(set *seriesSet, sel selector, wanted filter, start, end int64) {
	t := q.store.tables[sel.name]
	if t == nil {
		return
	}
	from, _ := slices.BinarySearch(q.store.times, start)
	to, _ := slices.BinarySearch(q.store.times, end+1)
	for _, s := range t.series {
		runs := s.between(start, end)
		if len(runs) > 0 && (!sel.mustChange || !flat(runs)) && wanted.accepts(s.values) {
			set.add(s.values, points(runs, q.store.times[from:to]))
		}
	}
}

// seriesSet gathers the series of one family.
type seriesSet struct {
	family  *metric.Family
	target  labels.Labels
	builder *labels.Builder
	series  []storage.Series
	next    int
}

func (s *seriesSet) add(values []string, samples []promql.FPoint) {
	s.builder.Reset(s.target)
	s.builder.Set(model.MetricNameLabel, s.family.Name)
	for i, name := range s.family.Labels {
		s.builder.Set(name, values[i])
	}
	s.series = append(s.series, promql.NewStorageSeries(promql.Series{Metric: s.builder.Labels(), Floats: samples}))
}

func (s *seriesSet) Next() bool {
	s.next++
	return s.next <= len(s.series)
}

func (s *seriesSet) At() storage.Series              { return s.series[s.next-1] }
func (*seriesSet) Err() error                        { return nil }
func (*seriesSet) Warnings() annotations.Annotations { return nil }
