package collectors

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// eventsPerKind bounds each kind by itself, and departures by their reason: a rebalance storm cannot push
// a truncation off the timeline, nor a deploy a session timeout.
const eventsPerKind = 500

// eventLog holds the latest events, oldest first.
type eventLog struct{ events []snapshot.Event }

// extend returns the timeline with the new events. Earlier results belong to published snapshots and are not changed.
func (t *eventLog) extend(added []snapshot.Event) []snapshot.Event {
	if len(added) == 0 {
		return t.events
	}
	all := slices.Concat(t.events, added)
	type kind struct {
		snapshot.EventKind
		snapshot.Reason
	}
	excess := map[kind]int{}
	for i := range all {
		excess[kind{all[i].Kind, all[i].Reason}]++
	}
	t.events = slices.DeleteFunc(all, func(e snapshot.Event) bool {
		excess[kind{e.Kind, e.Reason}]--
		return excess[kind{e.Kind, e.Reason}] >= eventsPerKind
	})
	if len(t.events) < len(all)/2 {
		t.events = slices.Clone(t.events) // lets go of the room that a flood took
	}
	return t.events
}

func (t *eventLog) expire(now time.Time, keepFor time.Duration) {
	for keepFor > 0 && len(t.events) > 0 && now.Sub(t.events[0].Time) > keepFor {
		t.events = t.events[1:]
	}
}
