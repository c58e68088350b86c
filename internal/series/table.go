package series

import (
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// table remembers the series of one family that pass any of its filters.
type table struct {
	family    *metric.Family
	filters   []filter
	retention time.Duration
	series    []*series
	index     map[string]*series
}

// series is a list of runs, since most counters here stand still for days.
type series struct {
	key    string
	values []string
	runs   []saved.Run
}

func newTable(family *metric.Family, previous *table) *table {
	if previous == nil {
		return &table{family: family, index: map[string]*series{}}
	}
	return &table{family: family, series: previous.series, index: previous.index}
}

// sinkFunc adapts a function to metric.Sink.
type sinkFunc func(value float64, labelValues []string)

func (f sinkFunc) Sample(value float64, labelValues []string) { f(value, labelValues) }

// sink takes the samples of the poll at now.
func (t *table) sink(previous, now int64) metric.Sink {
	var key []byte
	return sinkFunc(func(value float64, values []string) {
		if !t.wants(values) {
			return
		}
		key = appendKey(key[:0], values)
		s := t.index[string(key)]
		if s == nil {
			s = t.add(key, values)
		}
		s.add(previous, now, value)
	})
}

func appendKey(key []byte, values []string) []byte {
	for _, v := range values {
		key = append(append(key, v...), 0xff) // never part of valid UTF-8
	}
	return key
}

func (t *table) add(key []byte, values []string) *series {
	s := &series{key: string(key), values: slices.Clone(values)}
	t.index[s.key], t.series = s, append(t.series, s)
	return s
}

func (t *table) wants(values []string) bool {
	for i := range t.filters {
		if t.filters[i].accepts(values) {
			return true
		}
	}
	return false
}

func (t *table) expire(before int64) {
	t.series = slices.DeleteFunc(t.series, func(s *series) bool {
		for len(s.runs) > 0 && s.runs[0].Last < before {
			s.runs = s.runs[1:]
		}
		if len(s.runs) == 0 {
			delete(t.index, s.key)
		}
		return len(s.runs) == 0
	})
}

func (s *series) add(previous, now int64, value float64) {
	if len(s.runs) > 0 {
		if latest := &s.runs[len(s.runs)-1]; latest.Last == now || latest.Last == previous && latest.Value == value {
			latest.Last = now
			return
		}
	}
	s.runs = append(s.runs, saved.Run{First: now, Last: now, Value: value})
}

// between returns the runs that overlap a span.
func (s *series) between(start, end int64) []saved.Run {
	runs := s.runs
	for len(runs) > 0 && runs[0].Last < start {
		runs = runs[1:]
	}
	for len(runs) > 0 && runs[len(runs)-1].First > end {
		runs = runs[:len(runs)-1]
	}
	return runs
}

func flat(runs []saved.Run) bool {
	return !slices.ContainsFunc(runs, func(r saved.Run) bool { return r.Value != runs[0].Value })
}

// points spells runs out as the samples of the given polls. A poll that missed the series marks it stale, as a scrape would.
func points(runs []saved.Run, times []int64) []promql.FPoint {
	out := make([]promql.FPoint, 0, len(times))
	present := false
	for _, t := range times {
		for len(runs) > 0 && runs[0].Last < t {
			runs = runs[1:]
		}
		wasPresent := present
		if present = len(runs) > 0 && runs[0].First <= t; present {
			out = append(out, promql.FPoint{T: t, F: runs[0].Value})
		} else if wasPresent {
			out = append(out, promql.FPoint{T: t, F: math.Float64frombits(value.StaleNaN)})
		}
	}
	return out
}
