package statuspage

import (
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

type eventRow struct{ *snapshot.Event }

// timeline lists the wanted events, newest first.
func timeline(snap *snapshot.Cluster, wanted func(*snapshot.Event) bool) []eventRow {
	var rows []eventRow
	for i := range slices.Backward(snap.Events) {
		if event := &snap.Events[i]; wanted(event) {
			rows = append(rows, eventRow{event})
		}
	}
	return rows
}

// concerns picks a group's own events and those that may explain them: its topics' and its coordinator's.
func concerns(g *snapshot.Group) func(*snapshot.Event) bool {
	topics := map[string]bool{}
	for _, t := range g.Topics {
		topics[t.Topic.Name] = true
	}
	for _, m := range g.Members {
		for _, a := range m.Assigned {
			topics[a.Topic] = true
		}
	}
	return func(e *snapshot.Event) bool {
		switch {
		case e.OfGroup():
			return e.Group == g.ID
		case e.OfBroker():
			return e.Broker == g.Coordinator
		}
		return topics[e.Topic]
	}
}

// Subject names what an event that is not a group's happened to.
func (e eventRow) Subject() string {
	switch {
	case e.OfBroker():
		return fmt.Sprintf("broker %d", e.Broker)
	case e.Topic != "":
		return formatID(e.Topic)
	}
	return "cluster"
}

// Badge colours only what is bad in itself. Elections and rebalances are routine.
func (e eventRow) Badge() badge {
	switch e.Kind {
	case snapshot.Truncation, snapshot.UncleanElection, snapshot.ControllerLost, snapshot.BrokerDown:
		return badge{critical, prose(e.Kind)}
	case snapshot.BrokerStale, snapshot.BrokerRestart, snapshot.TopicRecreated, snapshot.Rewind, snapshot.SuspectedTruncation:
		return badge{warning, prose(e.Kind)}
	case snapshot.Departure:
		if slices.Contains([]snapshot.Reason{snapshot.SessionTimeout, snapshot.PollTimeout, snapshot.RebalanceTimeout}, e.Reason) {
			return badge{warning, prose(e.Reason)}
		}
	}
	return badge{info, prose(e.Kind)}
}
