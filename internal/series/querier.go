package series

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// querier gives the engine the series of one query.
type querier struct {
	// The engine never asks for label names or values.
	storage.LabelQuerier
	store     *Store
	selectors []selector
	// vacant caches, by place in selectors, whether one has no series.
	vacant map[int]bool
}

func (q *querier) Querier(_, _ int64) (storage.Querier, error) { return q, nil }

func (q *querier) Close() error { return nil }

func (q *querier) Select(_ context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	i := q.find(matchers)
	if i < 0 {
		return storage.ErrSeriesSet(errors.New("the engine asked for a selector that is not in the expression"))
	}
	sel := q.selectors[i]
	family := q.store.families[sel.name]
	if family == nil || q.vacant[i] || slices.ContainsFunc(sel.partners, q.empty) {
		return storage.EmptySeriesSet()
	}
	set := &seriesSet{family: family, builder: labels.NewBuilder(q.store.target), target: q.store.target}
	if sel.reach == 0 && family.Emit != nil {
		now := q.store.latest.Time.UnixMilli()
		q.eachLatest(sel, func(value float64, values []string) { set.add(values, []promql.FPoint{{T: now, F: value}}) })
	} else {
		q.selectRange(set, sel, newFilter(family, q.store.target, matchers), hints.Start, hints.End)
	}
	return set
}

// find goes by address, as the engine passes the very matchers of its syntax tree.
func (q *querier) find(matchers []*labels.Matcher) int {
	return slices.IndexFunc(q.selectors, func(s selector) bool { return slices.Equal(s.matchers, matchers) })
}

// empty reports whether an expression is sure to have no result. Looking is cheap, where handing series to the engine is not.
func (q *querier) empty(expr parser.Expr) bool {
	switch expr := expr.(type) {
	case *parser.ParenExpr:
		return q.empty(expr.Expr)
	case *parser.AggregateExpr:
		return q.empty(expr.Expr)
	case *parser.BinaryExpr:
		if expr.Op == parser.LOR {
			return q.empty(expr.LHS) && q.empty(expr.RHS)
		}
		return q.empty(expr.LHS) || expr.Op != parser.LUNLESS && q.empty(expr.RHS)
	case *parser.Call:
		return slices.Contains([]string{"increase", "rate", "last_over_time", "round", "label_replace"}, expr.Func.Name) && q.empty(expr.Args[0])
	case *parser.MatrixSelector:
		return q.empty(expr.VectorSelector)
	case *parser.VectorSelector:
		i := q.find(expr.LabelMatchers)
		if _, known := q.vacant[i]; !known {
			q.vacant[i] = !q.hasSeries(q.selectors[i])
		}
		return q.vacant[i]
	}
	return false
}

// hasSeries looks at the whole history for a selector that reads any of it.
func (q *querier) hasSeries(sel selector) (found bool) {
	family, t := q.store.families[sel.name], q.store.tables[sel.name]
	if family != nil && sel.reach == 0 && family.Emit != nil {
		q.eachLatest(sel, func(float64, []string) { found = true })
	} else if t != nil {
		wanted := newFilter(t.family, q.store.target, sel.matchers)
		found = slices.ContainsFunc(t.series, func(s *series) bool { return (!sel.mustChange || !flat(s.runs)) && wanted.accepts(s.values) })
	}
	return found
}

func (q *querier) eachLatest(sel selector, take sinkFunc) {
	family := q.store.families[sel.name]
	family.Collect(q.store.latest, &latestSink{newFilter(family, q.store.target, sel.matchers), sel.above, take})
}

// latestSink passes on the samples that a selector wants.
type latestSink struct {
	filter
	above opt.Value[float64]
	take  sinkFunc
}

func (s *latestSink) Wants(first string) bool { return s.acceptsFirst(first) }

func (s *latestSink) Sample(value float64, values []string) {
	if (!s.above.Known || value > s.above.V) && s.accepts(values) {
		s.take(value, values)
	}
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
