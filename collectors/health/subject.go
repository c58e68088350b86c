// Package health says whether Kafka answers and what epochwatch could read, and notices restarts.
package health

import (
	"fmt"
	"maps"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject { return poll.Subject{Metrics: metrics(), Compare: startTimes{}.compare} }

// startTimes holds when each node was last seen to have started.
type startTimes map[int32]time.Time

func (s startTimes) compare(round *poll.Round, c *snapshot.Cluster) {
	maps.DeleteFunc(s, func(id int32, _ time.Time) bool { return c.Broker(id) == nil })
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans == nil || !b.MBeans.StartTime.Known {
			continue
		}
		started := b.MBeans.StartTime.V
		if before, known := s[b.ID]; known && started.After(before) {
			round.Event(snapshot.Event{
				Kind: snapshot.BrokerRestart, Broker: b.ID,
				Evidence: fmt.Sprintf("Node %d started again at %s.", b.ID, started.UTC().Format(time.TimeOnly+" MST")),
			})
		}
		s[b.ID] = started
	}
}
