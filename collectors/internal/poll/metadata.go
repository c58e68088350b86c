package poll

import (
	"cmp"
	"iter"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Metadata is all of a cluster's topics, each list by name. Those that the filter leaves out are never reported,
// but they explain what the brokers count. A partition without replicas was restored from the store, and has only its epoch.
type Metadata struct{ Watched, Unwatched []snapshot.Topic }

// All yields the topics of both lists.
func (m Metadata) All() iter.Seq[*snapshot.Topic] {
	return func(yield func(*snapshot.Topic) bool) {
		for _, topics := range [][]snapshot.Topic{m.Watched, m.Unwatched} {
			for i := range topics {
				if !yield(&topics[i]) {
					return
				}
			}
		}
	}
}

// Same returns the topic with the name and id of another, or nil.
func (m Metadata) Same(t *snapshot.Topic) *snapshot.Topic {
	found := cmp.Or(snapshot.FindTopic(m.Watched, t.Name), snapshot.FindTopic(m.Unwatched, t.Name))
	if found == nil || found.ID != t.ID {
		return nil
	}
	return found
}
