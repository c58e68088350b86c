package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (e *exam) departures() {
	r := e.rules[sessionTimeouts]
	told := e.suspectedTimeouts(r)
	for i := range e.c.Groups {
		g := &e.c.Groups[i]
		gone := e.recent(e.events.of(snapshot.Departure, g.ID), r.Window)
		if len(gone) == 0 {
			continue
		}
		expiries := e.occurrences(gone, func(event *snapshot.Event) float64 { return expiry(event.Reason) })
		since, held := expiries.heldSince(func(asOf counter) bool { return asOf.rise(r.Window).by > r.Threshold })
		switch {
		case held && r.coversGroup(g.ID):
			f := e.whyDeparted(gone)
			lost := expiries.rise(r.Window).by
			f.Summary = fmt.Sprintf("Group %s lost %s to timeouts in %s", words.Name(g.ID), words.Count(int64(lost), "member"), e.over(r.Window))
			e.alert(r, since, lost, f)
		case !held && !told[g.Coordinator]:
			f := e.whyDeparted(gone)
			f.Summary = fmt.Sprintf("%s left group %s in %s", words.Count(len(gone), "member"), words.Name(g.ID), e.over(r.Window))
			e.note(departuresNote, float64(len(gone)), f)
		}
	}
}

func expiry(reason snapshot.Reason) float64 {
	if reason == snapshot.SessionTimeout {
		return 1
	}
	return 0
}

// suspectedTimeouts falls back on the coordinators' error counts where no log shows a session timeout.
// It returns the coordinators that it reported.
func (e *exam) suspectedTimeouts(r rule) map[int32]bool {
	told, logged := map[int32]bool{}, e.loggedTimeouts(r.Window)
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		errors := unknownMembers(b)
		since, held := errors.heldSince(func(asOf counter) bool { return asOf.rise(r.Window).by > r.Threshold })
		if logged[b.ID] || !held || !r.coversBroker(b.ID) {
			continue
		}
		told[b.ID] = true
		recent := errors.rise(r.Window)
		f := e.whyDeparted(e.departuresFrom(b.ID))
		f.Summary = fmt.Sprintf("Session timeouts are suspected in groups that broker %d coordinates", b.ID)
		f.Affected.Brokers, f.Since = []int32{b.ID}, errors.firstRise(r.Window)
		f.Evidence = append([]string{fmt.Sprintf("In %s it answered %s with UNKNOWN_MEMBER_ID, as it does when an expelled member comes back.",
			words.Span(recent.over), words.Count(int64(recent.by), "heartbeat"))}, f.Evidence...)
		e.alert(r, since, recent.by, f)
	}
	return told
}

// loggedTimeouts returns the coordinators of the groups with a logged session timeout in the window.
func (e *exam) loggedTimeouts(window time.Duration) map[int32]bool {
	logged := map[int32]bool{}
	for _, event := range e.recent(e.events.all(snapshot.Departure), window) {
		if g := e.c.Group(event.Group); g != nil && event.Reason == snapshot.SessionTimeout {
			logged[g.Coordinator] = true
		}
	}
	return logged
}

func unknownMembers(b *snapshot.Broker) counter {
	return meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.UnknownMember })
}

func (e *exam) departuresFrom(coordinator int32) []*snapshot.Event {
	gone := slices.Clone(e.recent(e.events.all(snapshot.Departure), e.rules[sessionTimeouts].Window))
	return slices.DeleteFunc(gone, func(event *snapshot.Event) bool { return event.Broker != coordinator })
}

// exodus sums up some departures.
type exodus struct {
	reasons map[snapshot.Reason]int
	// The rest is of those that may have been session timeouts.
	hosts        map[string]int
	coordinators map[int32]int
	groups       map[string]int
}

func newExodus(gone []*snapshot.Event) exodus {
	x := exodus{map[snapshot.Reason]int{}, map[string]int{}, map[int32]int{}, map[string]int{}}
	for _, event := range gone {
		x.reasons[event.Reason]++
		if event.Reason != snapshot.SessionTimeout && event.Reason != snapshot.UnknownReason {
			continue
		}
		x.coordinators[event.Broker]++
		x.groups[event.Group]++
		if event.Member.Host != "" {
			x.hosts[event.Member.Host]++
		}
	}
	return x
}

func (x exodus) String() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(x.reasons)) {
		parts = append(parts, fmt.Sprintf("%d %s", x.reasons[reason], reason))
	}
	return strings.Join(parts, ", ")
}

// sole returns the only key of counts, provided that it was counted more than once: one case is no pattern.
func sole[K comparable](counts map[K]int) (key K, ok bool) {
	for key, n := range counts {
		return key, len(counts) == 1 && n > 1
	}
	return key, false
}

// surroundings is what departures are compared with: all recent ones, and who stayed.
type surroundings struct {
	exodus
	// byHost and byCoordinator split the recent departures.
	byHost        map[string]exodus
	byCoordinator map[int32]exodus
	// liveHosts holds the hosts with members now, by coordinator.
	liveHosts map[int32]map[string]bool
	// expelling holds the coordinators that have answered heartbeats with UNKNOWN_MEMBER_ID.
	expelling map[int32]bool
}

func (e *exam) surroundings() *surroundings {
	if e.around != nil {
		return e.around
	}
	window := e.rules[sessionTimeouts].Window
	gone := e.recent(e.events.all(snapshot.Departure), window)
	e.around = &surroundings{
		exodus:        newExodus(gone),
		byHost:        split(gone, func(event *snapshot.Event) string { return event.Member.Host }),
		byCoordinator: split(gone, func(event *snapshot.Event) int32 { return event.Broker }),
		liveHosts:     map[int32]map[string]bool{}, expelling: map[int32]bool{},
	}
	for i := range e.c.Groups {
		g := &e.c.Groups[i]
		for j := range g.Members {
			if e.around.liveHosts[g.Coordinator] == nil {
				e.around.liveHosts[g.Coordinator] = map[string]bool{}
			}
			e.around.liveHosts[g.Coordinator][g.Members[j].Host] = true
		}
	}
	for i := range e.c.Brokers {
		e.around.expelling[e.c.Brokers[i].ID] = unknownMembers(&e.c.Brokers[i]).rise(window).by > 0
	}
	return e.around
}

func split[K comparable](gone []*snapshot.Event, key func(*snapshot.Event) K) map[K]exodus {
	parts := map[K][]*snapshot.Event{}
	for _, event := range gone {
		parts[key(event)] = append(parts[key(event)], event)
	}
	sums := make(map[K]exodus, len(parts))
	for k, part := range parts {
		sums[k] = newExodus(part)
	}
	return sums
}
