// Package history runs PromQL over the snapshots of one cluster, with Prometheus's own engine.
//
// It remembers only the series that a range selector reads. An instant selector reads the latest
// snapshot directly, so a series that vanishes is stale at once.
package history

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Store holds what the expressions need. It is not safe for concurrent use.
type Store struct {
	engine   *promql.Engine
	families map[string]*metric.Family
	// target holds the labels that every series of the cluster has.
	target labels.Labels
	tables map[string]*table
	// times holds the time of each remembered poll, in Unix milliseconds.
	times  []int64
	latest *snapshot.Cluster
}

// New returns a store that remembers nothing until Track is called.
func New(families []metric.Family) *Store {
	s := &Store{
		families: map[string]*metric.Family{},
		engine: promql.NewEngine(promql.EngineOpts{
			MaxSamples: 50_000_000, // Prometheus's default
			Timeout:    time.Minute,
		}),
	}
	for i := range families {
		s.families[families[i].Name] = &families[i]
	}
	return s
}

// Track sets the cluster's labels and the expressions that will be queried. What they still need is kept.
// They may not hold subqueries, nor an offset on an instant selector. One that does not parse fails in Query.
func (s *Store) Track(target labels.Labels, expressions []string) {
	previous := s.tables
	s.target, s.tables = target, map[string]*table{}
	for _, text := range expressions {
		expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
		if err != nil {
			continue
		}
		for _, sel := range selectors(expr) {
			family := s.families[sel.name]
			if family == nil || sel.reach == 0 {
				continue
			}
			t := s.tables[sel.name]
			if t == nil {
				t = newTable(family, previous[sel.name])
				s.tables[sel.name] = t
			}
			t.filters = append(t.filters, newFilter(family, target, sel.matchers))
			t.retention = max(t.retention, sel.reach)
		}
	}
}

// Append records a poll, which becomes the present for Query.
func (s *Store) Append(c *snapshot.Cluster) {
	s.latest = c
	now, previous := c.Time.UnixMilli(), int64(0)
	if len(s.times) > 0 {
		previous = s.times[len(s.times)-1]
		if now == previous {
			return
		}
		if now < previous {
			s.forget() // the clock was set back, and rates across that step would be meaningless
		}
	}
	var retention time.Duration
	for _, t := range s.tables {
		t.record(c, previous, now)
		retention = max(retention, t.retention)
	}
	expired, _ := slices.BinarySearch(s.times, now-retention.Milliseconds())
	s.times = append(s.times[expired:], now)
}

func (s *Store) forget() {
	s.times = nil
	for _, t := range s.tables {
		t.series = nil
		clear(t.index)
	}
}

// Query evaluates a tracked expression at the time of the latest poll.
func (s *Store) Query(ctx context.Context, expression string) (promql.Vector, error) {
	source := &querier{store: s}
	query, err := s.engine.NewInstantQuery(ctx, source, nil, expression, s.latest.Time)
	if err != nil {
		return nil, err
	}
	defer query.Close()
	if statement, ok := query.Statement().(*parser.EvalStmt); ok {
		source.selectors = selectors(statement.Expr)
	}
	return query.Exec(ctx).Vector()
}

// Series counts the remembered series.
func (s *Store) Series() int {
	n := 0
	for _, t := range s.tables {
		n += len(t.series)
	}
	return n
}
