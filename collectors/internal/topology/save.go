package topology

import (
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
)

// formerBrokers is the brokers that the last run knew. One that has been fenced is in nobody's list, although it may still mislead clients.
type formerBrokers struct {
	clusterID string
	addresses map[int32]string
}

// Save fills in the brokers and the topics.
func (t *Tracker) Save(s *saved.Latest) {
	s.Addresses = map[int32]string{}
	maps.Copy(s.Addresses, t.former.addresses)
	for id, n := range t.nodes {
		s.Addresses[id] = n.Conn.Address()
	}
	s.Topics = make([]saved.Topic, 0, len(t.topics))
	for name, l := range t.topics {
		s.Topics = append(s.Topics, saved.Topic{
			Name: name, ID: l.id, FormerID: l.formerID, Partitions: l.partitions, Epochs: slices.Clone(l.epochs),
			EpochChanges: l.epochChanges, Recreations: l.recreations, RecreatedAt: l.recreatedAt,
		})
	}
}

// Restore takes them back.
func (t *Tracker) Restore(s *saved.Cluster, now time.Time) {
	t.former = formerBrokers{s.Head.ID, s.Latest.Addresses}
	for _, topic := range s.Latest.Topics {
		t.topics[topic.Name] = &topicHistory{
			id: topic.ID, formerID: topic.FormerID, lastSeen: now, partitions: topic.Partitions, epochs: topic.Epochs,
			epochChanges: topic.EpochChanges, recreations: topic.Recreations, recreatedAt: topic.RecreatedAt,
		}
	}
}

// recallBrokers adds the former brokers that are not listed, once the cluster has proved to be the same.
func (t *Tracker) recallBrokers(up []*node, now time.Time) (added []*node) {
	if len(up) == 0 {
		return nil
	}
	if id := up[0].greeting.ClusterID; id != nil && *id == t.former.clusterID {
		for id, address := range t.former.addresses {
			if t.nodes[id] == nil {
				n := t.newNode(id, address)
				n.lastKnown, n.reached = now, true
				t.nodes[id], added = n, append(added, n)
			}
		}
	}
	t.former = formerBrokers{}
	return added
}
