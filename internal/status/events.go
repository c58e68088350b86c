package status

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// EventFilter picks events by whom they befell. What is not set picks all.
type EventFilter struct {
	incident.Filter
	Kinds []snapshot.EventKind
	Since time.Time
}

// Events lists those of some clusters that a filter picks, newest first.
func Events(clusters []Cluster, f EventFilter) api.List[api.Event] {
	return timeline(clusters, f.picks)
}

func (f EventFilter) picks(e *snapshot.Event) bool {
	return (f.Kinds == nil || slices.Contains(f.Kinds, e.Kind)) && !e.Time.Before(f.Since) && (!f.Topic.Known || e.Topic == f.Topic.V) &&
		(!f.Group.Known || e.Group == f.Group.V && e.OfGroup()) && (!f.Broker.Known || e.Broker == f.Broker.V && e.NamesBroker())
}

type eventTest func(*snapshot.Event) bool

func timeline(clusters []Cluster, wanted eventTest) api.List[api.Event] {
	type placed struct {
		*snapshot.Event
		in *Poll
	}
	var events []placed
	for _, c := range clusters {
		for i := range slices.Backward(c.Snapshot.Events) {
			if event := &c.Snapshot.Events[i]; wanted(event) {
				events = append(events, placed{event, c.Poll})
			}
		}
	}
	if len(clusters) > 1 {
		slices.SortStableFunc(events, func(a, b placed) int { return b.Time.Compare(a.Time) })
	}
	return api.ListOf(events, func(e placed) api.Event { return e.Public(e.in.Config.Name) })
}

// bearsOn picks a group's own events and those that may explain them: its topics' and its coordinator's. g is nil if it was not read.
func bearsOn(id string, g *snapshot.Group) eventTest {
	topics := map[string]bool{}
	if g != nil {
		for name := range topicsOf(g) {
			topics[name] = true
		}
	}
	return func(e *snapshot.Event) bool {
		switch {
		case e.OfGroup():
			return e.Group == id
		case e.OfBroker():
			return g == nil || e.Broker == g.Coordinator
		}
		return topics[e.Topic]
	}
}
