package diagnose

import (
	"slices"
	"sort"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// timeline indexes events, oldest first, so that no check scans them all for each group.
type timeline map[eventKey][]*snapshot.Event

// eventKey with an empty subject holds every event of the kind.
type eventKey struct {
	kind    snapshot.EventKind
	subject string // the group, or else the topic
}

func newTimeline(events []snapshot.Event) timeline {
	sorted := make([]*snapshot.Event, len(events))
	for i := range events {
		sorted[i] = &events[i]
	}
	// A log line can arrive after events that happened later than it.
	slices.SortStableFunc(sorted, func(a, b *snapshot.Event) int { return a.Time.Compare(b.Time) })
	t := timeline{}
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

func (t timeline) all(kind snapshot.EventKind) []*snapshot.Event { return t[eventKey{kind: kind}] }

func (t timeline) of(kind snapshot.EventKind, subject string) []*snapshot.Event {
	if subject == "" {
		return nil
	}
	return t[eventKey{kind, subject}]
}

// recent returns the events of the window that ends with the last poll.
func (e *exam) recent(events []*snapshot.Event, window time.Duration) []*snapshot.Event {
	start := e.c.Time.Add(-window)
	return events[sort.Search(len(events), func(i int) bool { return events[i].Time.After(start) }):]
}

func last(events []*snapshot.Event) *snapshot.Event {
	if len(events) == 0 {
		return nil
	}
	return events[len(events)-1]
}

func once(*snapshot.Event) float64 { return 1 }

func byCount(event *snapshot.Event) float64 { return float64(max(event.Count, 1)) }

func (e *exam) ago(t time.Time) string { return words.Span(e.c.Time.Sub(t)) + " ago" }

// over names the part of a window that was watched.
func (e *exam) over(window time.Duration) string { return words.Span(min(window, e.watched())) }
