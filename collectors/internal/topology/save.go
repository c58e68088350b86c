package topology

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// formerBrokers is the brokers that the last run knew. One that has been fenced is in nobody's list, although it may still mislead clients.
type formerBrokers struct {
	clusterID string
	byID      map[int32]saved.Broker
}

// Save fills in the brokers and the topics.
func (t *Tracker) Save(s *saved.Latest) {
	s.Brokers = map[int32]saved.Broker{}
	maps.Copy(s.Brokers, t.former.byID)
	for id := range t.unlisted {
		s.Brokers[id] = saved.Broker{Down: true}
	}
	for id, n := range t.nodes {
		s.Brokers[id] = saved.Broker{Address: n.Conn.Address(), Down: n.down, StaleSince: n.staleSince}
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
	t.former = formerBrokers{s.Head.ID, s.Latest.Brokers}
	for _, topic := range s.Latest.Topics {
		t.topics[topic.Name] = &topicHistory{
			id: topic.ID, formerID: topic.FormerID, lastSeen: now, partitions: topic.Partitions, epochs: topic.Epochs,
			epochChanges: topic.EpochChanges, recreations: topic.Recreations, recreatedAt: topic.RecreatedAt,
		}
		known := snapshot.Topic{Name: topic.Name, ID: topic.ID}
		for _, epoch := range topic.Epochs {
			known.Partitions = append(known.Partitions, snapshot.Partition{Epoch: epoch})
		}
		t.last.Watched = append(t.last.Watched, known)
	}
	slices.SortFunc(t.last.Watched, func(a, b snapshot.Topic) int { return strings.Compare(a.Name, b.Name) })
}

// recallBrokers goes on with the former brokers, once the cluster has proved to be the same. It returns those that it had to add.
func (t *Tracker) recallBrokers(up []*node, now time.Time) (added []*node) {
	if len(up) == 0 {
		return nil
	}
	former := t.former
	if t.former = (formerBrokers{}); up[0].greeting.ClusterID == nil || *up[0].greeting.ClusterID != former.clusterID {
		return nil
	}
	for id, b := range former.byID {
		n := t.nodes[id]
		if n == nil && b.Address == "" {
			t.unlisted[id] = true
			continue
		} else if n == nil {
			n = t.newNode(id, b.Address)
			n.lastKnown, n.reached, t.nodes[id], added = now, true, n, append(added, n)
		}
		n.down, n.suspectSince, n.staleSince = b.Down, b.StaleSince, b.StaleSince
	}
	return added
}
