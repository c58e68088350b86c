// Package series is the one history of a cluster's metrics. Rules, their explanations and the status page's charts
// all read it in PromQL, through Prometheus's own engine.
//
// It remembers only the series that some expression looks back on, and a trail of each group. The present is read from the latest snapshot.
package series

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Store holds what the tracked expressions need. It is safe for concurrent use.
type Store struct {
	engine *promql.Engine

	mu       sync.RWMutex
	families map[string]*metric.Family
	// target holds the labels that every series of the cluster has.
	target labels.Labels
	kept   []string
	tables map[string]*table
	// plans holds the tracked expressions, each parsed when it is first asked.
	plans map[string]func() plan
	// times holds the time of each remembered poll, in Unix milliseconds.
	times  []int64
	latest *snapshot.Cluster
	trails trails
}

// New returns a store that remembers nothing until Track is called. From then on it also serves the kept expressions.
func New(families []metric.Family, kept ...string) *Store {
	s := &Store{
		families: map[string]*metric.Family{}, kept: kept, trails: trails{byGroup: map[string]*trail{}},
		engine: promql.NewEngine(promql.EngineOpts{
			MaxSamples: 50_000_000, // Prometheus's default
			Timeout:    time.Minute,
		}),
	}
	s.Define(families...)
	return s
}

// Define adds families. One without Emit gets its samples from Record.
func (s *Store) Define(families ...metric.Family) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range families {
		s.families[families[i].Name] = &families[i]
	}
}

// Track sets the cluster's labels and the expressions that will be queried. What they still need is kept.
// One that does not parse fails in Query.
func (s *Store) Track(target labels.Labels, expressions []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.tables
	s.target, s.tables, s.plans = target, map[string]*table{}, map[string]func() plan{}
	for _, text := range slices.Concat(s.kept, expressions) {
		s.plans[text] = sync.OnceValue(func() plan { return planOf(text) })
		for _, sel := range planOf(text).selectors {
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = c
	now := c.Time.UnixMilli()
	if n := len(s.times); n > 0 && now == s.times[n-1] {
		return
	} else if n > 0 && now < s.times[n-1] {
		s.forget() // the clock was set back, and rates across that step would be meaningless
	}
	s.times = append(s.times, now)
	s.trails.append(c, now)
	var retention time.Duration
	for _, t := range s.tables {
		if t.family.Emit != nil {
			t.family.Collect(c, t.sink(s.lastTwoPolls()))
		}
		t.expire(s.times[s.pollAt(now-t.retention.Milliseconds())])
		retention = max(retention, t.retention)
	}
	s.times = s.times[s.pollAt(now-retention.Milliseconds()):]
}

// Record stores a query's results under a defined name, at the time of the latest poll, as a recording rule would.
func (s *Store) Record(name string, results promql.Vector) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.tables[name]
	if t == nil {
		return
	}
	sink, values := t.sink(s.lastTwoPolls()), make([]string, len(t.family.Labels))
	for _, result := range results {
		for i, label := range t.family.Labels {
			values[i] = result.Metric.Get(label)
		}
		sink.Sample(result.F, values)
	}
}

func (s *Store) lastTwoPolls() (previous, now int64) {
	return s.times[max(len(s.times)-2, 0)], s.times[len(s.times)-1]
}

// pollAt returns the index of the poll that was the latest at a time, or else of the first.
func (s *Store) pollAt(at int64) int {
	after, _ := slices.BinarySearch(s.times, at+1)
	return max(after-1, 0)
}

func (s *Store) forget() {
	s.times, s.trails.times = nil, nil
	clear(s.trails.byGroup)
	for _, t := range s.tables {
		t.series = nil
		clear(t.index)
	}
}

// Query evaluates an expression at the time of the latest poll. It can look back only as far as a tracked one does.
func (s *Store) Query(ctx context.Context, expression string) (results promql.Vector, err error) {
	err = s.run(ctx, expression, func(result *promql.Result) (err error) {
		results, err = result.Vector()
		return err
	})
	return results, err
}

// Curves evaluates an expression at each multiple of step within the span that ends with the latest poll.
func (s *Store) Curves(ctx context.Context, expression string, span, step time.Duration) (curves promql.Matrix, err error) {
	subquery := fmt.Sprintf("(%s)[%s:%s]", expression, model.Duration(span), model.Duration(step))
	err = s.run(ctx, subquery, func(result *promql.Result) (err error) {
		curves, err = result.Matrix()
		curves = slices.Clone(curves)
		for i := range curves {
			curves[i].Floats = slices.Clone(curves[i].Floats) // the engine reuses them
		}
		return err
	})
	return curves, err
}

func (s *Store) run(ctx context.Context, expression string, take func(*promql.Result) error) error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	source := &querier{store: s, vacant: map[int]bool{}}
	// On a healthy cluster nearly every rule ends here.
	if planned := s.plans[expression]; planned != nil {
		if source.selectors = planned().selectors; source.empty(planned().expr) {
			return take(&promql.Result{Value: promql.Vector{}})
		}
	}
	query, err := s.engine.NewInstantQuery(ctx, source, nil, expression, s.latest.Time)
	if err != nil {
		return err
	}
	defer query.Close()
	if statement, ok := query.Statement().(*parser.EvalStmt); ok {
		source.selectors = selectors(statement.Expr)
	}
	return take(query.Exec(ctx))
}

// Covered returns the shortest range that holds the same polls as a window. Over it, increase() does not extrapolate.
func (s *Store) Covered(window time.Duration) time.Duration {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if len(s.times) == 0 { // a page may still explain a poll of a cluster that has been forgotten
		return window
	}
	_, now := s.lastTwoPolls()
	first, _ := slices.BinarySearch(s.times, min(now-window.Milliseconds()+1, now))
	return time.Duration(now-s.times[first]+1) * time.Millisecond
}

// Len counts the remembered series.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	n := 0
	for _, t := range s.tables {
		n += len(t.series)
	}
	return n
}
