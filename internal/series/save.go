package series

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Save returns a copy of the history.
func (s *Store) Save() *saved.Series {
	s.mu.RLock()
	defer s.mu.RUnlock()
	history := &saved.Series{Polls: slices.Clone(s.times), TrailPolls: slices.Clone(s.trails.times), Trails: make([]saved.Trail, 0, len(s.trails.byGroup))}
	for _, t := range s.trails.byGroup {
		history.Trails = append(history.Trails, t.Trail)
	}
	for name, t := range s.tables {
		family := saved.Family{Name: name, Labels: t.family.Labels, Series: make([]saved.Runs, len(t.series))}
		for i, one := range t.series {
			family.Series[i] = saved.Runs{LabelValues: one.values, Runs: slices.Clone(one.runs)}
		}
		history.Families = append(history.Families, family)
	}
	return history
}

// Restore replaces the history with the part of a stored one that is still tracked.
func (s *Store) Restore(history *saved.Series) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.forget(); len(history.Polls) == 0 {
		return
	}
	// A poll that found nothing marks every series stale, as a failed scrape would. Otherwise the time away would pass for read.
	s.times = slices.Concat(history.Polls, []int64{history.Polls[len(history.Polls)-1] + 1})
	s.trails.times = history.TrailPolls
	for _, t := range history.Trails {
		s.trails.byGroup[t.Group] = &trail{Trail: t}
	}
	s.trails.append(&snapshot.Cluster{}, s.times[len(s.times)-1])
	for _, family := range history.Families {
		t := s.tables[family.Name]
		if t == nil || !slices.Equal(t.family.Labels, family.Labels) {
			continue
		}
		for _, one := range family.Series {
			t.add(appendKey(nil, one.LabelValues), one.LabelValues).runs = one.Runs
		}
	}
}

// Runs returns the past of one series, given the values of its family's labels.
func (s *Store) Runs(name string, labelValues []string) []saved.Run {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if t := s.tables[name]; t != nil {
		if one := t.index[string(appendKey(nil, labelValues))]; one != nil {
			return slices.Clone(one.runs)
		}
	}
	return nil
}
