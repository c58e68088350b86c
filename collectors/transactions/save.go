package transactions

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
)

func (t *tracker) save(s *saved.Cluster) {
	for name, topic := range t.topics {
		for p, h := range topic.holds {
			s.Latest.Holds = append(s.Latest.Holds, saved.Hold{Topic: name, TopicID: topic.id, Partition: p, LastStable: h.lastStable, Since: h.since, Transaction: h.transaction})
		}
	}
}

func (t *tracker) restore(s *saved.Cluster, _ time.Time) {
	t.topics = map[string]*topicHolds{}
	for _, h := range s.Latest.Holds {
		if t.topics[h.Topic] == nil {
			t.topics[h.Topic] = &topicHolds{id: h.TopicID, holds: map[int32]*hold{}}
		}
		t.topics[h.Topic].holds[h.Partition] = &hold{lastStable: h.LastStable, since: h.Since, transaction: h.Transaction}
	}
}
