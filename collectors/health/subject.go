// Package health says whether Kafka answers and what epochwatch could read, and notices restarts.
package health

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject {
	started := startTimes{}
	return poll.Subject{
		Metrics: metrics(),
		Compare: func(round *poll.Round, c *snapshot.Cluster) {
			started.compare(round, c)
			noteEmptyListings(round)
		},
		Save:    func(s *saved.Cluster) { s.Latest.Started = maps.Clone(started) },
		Restore: func(s *saved.Cluster, _ time.Time) { maps.Copy(started, s.Latest.Started) },
	}
}

// noteEmptyListings is for a user without ACLs, to whom Kafka shows an empty cluster and no error.
func noteEmptyListings(round *poll.Round) {
	noTopics, noGroups := round.Trusted && !round.ListsTopics, round.GroupsListed && !round.ListsGroups
	if !round.Refused() || !noTopics && !noGroups {
		return
	}
	var what, fix []string
	if noTopics {
		what, fix = append(what, "topics"), append(fix, poll.Grant("Describe", "topics", "--topic '*'"))
	}
	if noGroups {
		what, fix = append(what, "groups"), append(fix, poll.Grant("Describe", "groups", "--group '*'"))
	}
	kinds := strings.Join(what, " and ")
	round.Note(slog.LevelWarn, snapshot.Gap{
		What: kinds, Why: "none is listed, and other requests are refused: Describe on " + kinds + " may be missing", Fix: strings.Join(fix, "; "),
	})
}

// startTimes holds when each node was last seen to have started.
type startTimes map[int32]time.Time

func (s startTimes) compare(round *poll.Round, c *snapshot.Cluster) {
	maps.DeleteFunc(s, func(id int32, _ time.Time) bool { return round.Trusted && c.Broker(id) == nil })
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans == nil || !b.MBeans.StartTime.Known {
			continue
		}
		started := b.MBeans.StartTime.V
		if before, known := s[b.ID]; known && started.After(before) {
			round.Event(snapshot.Event{
				Kind: snapshot.BrokerRestart, Broker: b.ID, Earliest: started,
				Evidence: fmt.Sprintf("Node %d started again at %s.", b.ID, words.Clock(started, round.Start)),
			})
		}
		s[b.ID] = started
	}
}
