package collectors

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// eventsPerKind bounds each kind by itself, so that a rebalance storm cannot push a truncation off the timeline.
const eventsPerKind = 500

// timeline holds the latest events, oldest first.
type timeline struct{ events []snapshot.Event }

// extend returns the timeline with the new events. Earlier results belong to published snapshots and are not changed.
func (t *timeline) extend(added []snapshot.Event) []snapshot.Event {
	if len(added) == 0 {
		return t.events
	}
	all := slices.Concat(t.events, added)
	excess := map[snapshot.EventKind]int{}
	for i := range all {
		excess[all[i].Kind]++
	}
	t.events = slices.DeleteFunc(all, func(e snapshot.Event) bool {
		excess[e.Kind]--
		return excess[e.Kind] >= eventsPerKind
	})
	if len(t.events) < len(all)/2 {
		t.events = slices.Clone(t.events) // lets go of the room that a flood took
	}
	return t.events
}
