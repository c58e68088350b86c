package groups

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func departuresFrom(e *rule.Evidence, coordinator int32) []*snapshot.Event {
	gone := slices.Clone(e.Recent(e.All(snapshot.Departure), e.Rules[timeouts].Window))
	return slices.DeleteFunc(gone, func(event *snapshot.Event) bool { return event.Broker != coordinator })
}

// tally sums up some departures.
type tally struct {
	reasons map[snapshot.Reason]int
	// stuck counts the members that had stopped committing, and leftStuck those of them that left by their own request.
	stuck, leftStuck int
	// The rest is of those that may have been session timeouts.
	hosts        map[string]int
	coordinators map[int32]int
	groups       map[string]int
}

func newTally(gone []*snapshot.Event) tally {
	x := tally{reasons: map[snapshot.Reason]int{}, hosts: map[string]int{}, coordinators: map[int32]int{}, groups: map[string]int{}}
	for _, event := range gone {
		x.reasons[event.Reason]++
		if event.Member.Stuck {
			if x.stuck++; event.Reason == snapshot.Left {
				x.leftStuck++
			}
		}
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

func (x tally) String() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(x.reasons)) {
		parts = append(parts, fmt.Sprintf("%d %s", x.reasons[reason], reason))
	}
	return strings.Join(parts, ", ")
}

// heading is a format for the members and their group. It says that they left, or were expelled, only if that is known of all.
func (x tally) heading() string {
	left, expelled := x.reasons[snapshot.Left]+x.reasons[snapshot.PollTimeout], x.reasons[snapshot.SessionTimeout]+x.reasons[snapshot.RebalanceTimeout]
	switch {
	case x.reasons[snapshot.UnknownReason] > 0 || (left > 0) == (expelled > 0):
		return "Group %[2]s lost %[1]s"
	case left > 0:
		return "%s left group %s"
	}
	return "The coordinator expelled %s from group %s"
}

// sole returns the only key of counts, provided that it was counted more than once: one case is no pattern.
func sole[K comparable](counts map[K]int) (key K, ok bool) {
	for key, n := range counts {
		return key, len(counts) == 1 && n > 1
	}
	return key, false
}

// comparison is what departures are compared with: all recent ones, and who stayed.
type comparison struct {
	tally
	// byHost and byCoordinator split the recent departures.
	byHost        map[string]tally
	byCoordinator map[int32]tally
	// liveHosts holds the hosts with members now, by coordinator.
	liveHosts map[int32]map[string]bool
	// expelling holds the coordinators that have answered heartbeats with UNKNOWN_MEMBER_ID.
	expelling map[int32]bool
}

func clusterWide(e *rule.Evidence) *comparison {
	return rule.Once(e, fmt.Sprint("departures in ", e.Rules[timeouts].Window), func() *comparison { return newComparison(e) })
}

func newComparison(e *rule.Evidence) *comparison {
	window := e.Rules[timeouts].Window
	gone := e.Recent(e.All(snapshot.Departure), window)
	all := &comparison{
		tally:         newTally(gone),
		byHost:        split(gone, func(event *snapshot.Event) string { return event.Member.Host }),
		byCoordinator: split(gone, func(event *snapshot.Event) int32 { return event.Broker }),
		liveHosts:     map[int32]map[string]bool{}, expelling: map[int32]bool{},
	}
	for i := range e.Groups {
		g := &e.Groups[i]
		for j := range g.Members {
			if all.liveHosts[g.Coordinator] == nil {
				all.liveHosts[g.Coordinator] = map[string]bool{}
			}
			all.liveHosts[g.Coordinator][g.Members[j].Host] = true
		}
	}
	for i := range e.Brokers {
		all.expelling[e.Brokers[i].ID] = e.Increase(rule.OnBroker(errorsTotal, e.Brokers[i].ID, onHeartbeats, unknownMember), window).V > 0
	}
	return all
}

func split[K comparable](gone []*snapshot.Event, key func(*snapshot.Event) K) map[K]tally {
	parts := map[K][]*snapshot.Event{}
	for _, event := range gone {
		parts[key(event)] = append(parts[key(event)], event)
	}
	sums := make(map[K]tally, len(parts))
	for k, part := range parts {
		sums[k] = newTally(part)
	}
	return sums
}
