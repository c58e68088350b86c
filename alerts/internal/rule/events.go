package rule

import (
	"slices"
	"sort"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// eventIndex holds events, oldest first, so that no explanation scans them all for each group.
type eventIndex map[eventKey][]*snapshot.Event

// eventKey with an empty subject holds every event of the kind.
type eventKey struct {
	kind    snapshot.EventKind
	subject string // the group, or else the topic
}

func indexEvents(events []snapshot.Event) eventIndex {
	sorted := make([]*snapshot.Event, len(events))
	for i := range events {
		sorted[i] = &events[i]
	}
	// A log line can arrive after events that happened later than it.
	slices.SortStableFunc(sorted, func(a, b *snapshot.Event) int { return a.Time.Compare(b.Time) })
	t := eventIndex{}
	for _, event := range sorted {
		key := eventKey{kind: event.Kind}
		t[key] = append(t[key], event)
		if key.subject = event.Group; key.subject == "" {
			key.subject = event.Topic
		}
		if key.subject != "" {
			t[key] = append(t[key], event)
		}
	}
	return t
}

// All returns the events of a kind, oldest first.
func (e *Evidence) All(kind snapshot.EventKind) []*snapshot.Event {
	if e.events == nil {
		e.events = indexEvents(e.Events)
	}
	return e.events[eventKey{kind: kind}]
}

// Of returns the events of a kind about one group or topic, oldest first.
func (e *Evidence) Of(kind snapshot.EventKind, subject string) []*snapshot.Event {
	if subject == "" || len(e.All(kind)) == 0 {
		return nil
	}
	return e.events[eventKey{kind, subject}]
}

// Recent returns the events of the window that ends with the last poll.
func (e *Evidence) Recent(events []*snapshot.Event, window time.Duration) []*snapshot.Event {
	start := e.Time.Add(-window)
	return events[sort.Search(len(events), func(i int) bool { return events[i].Time.After(start) }):]
}

// Last returns the latest event, or nil.
func Last(events []*snapshot.Event) *snapshot.Event {
	if len(events) == 0 {
		return nil
	}
	return events[len(events)-1]
}
