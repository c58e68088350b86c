package truncation

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/saved"
)

// Save fills in the watermarks and the cuts. A claim that is still open is found again from its commit.
func (t *Tracker) Save(s *saved.Latest) {
	s.Logs = make([]saved.Log, 0, len(t.byName))
	for name, state := range t.byName {
		n := len(state.partitions)
		log := saved.Log{Topic: name, ID: state.id, Ends: make([]int64, n), Epochs: make([]int32, n), Truncations: state.count, Cuts: slices.Clone(state.cuts)}
		for i := range state.partitions {
			p := &state.partitions[i]
			if log.Ends[i], log.Epochs[i] = p.seen.offset, p.seen.epoch; len(p.counted) > 0 {
				if log.Counted == nil {
					log.Counted = map[int][]int64{}
				}
				log.Counted[i] = slices.Clone(p.counted)
			}
		}
		s.Logs = append(s.Logs, log)
	}
}

// Restore takes them back.
func (t *Tracker) Restore(s *saved.Latest) {
	t.byName = make(map[string]*topicState, len(s.Logs))
	for _, log := range s.Logs {
		state := &topicState{id: log.ID, count: log.Truncations, cuts: log.Cuts, partitions: make([]partitionState, len(log.Ends))}
		for i, end := range log.Ends {
			state.partitions[i] = partitionState{seen: position{end, log.Epochs[i]}, counted: log.Counted[i]}
		}
		state.reindex()
		t.byName[log.Topic] = state
	}
}
