package rule

import (
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// NeverEditEpochs is the warning of every finding about an epoch.
const NeverEditEpochs = "Never edit an epoch, a checkpoint file or the metadata log."

// NoticeableStill is two of the Java client's auto-commit intervals, in seconds: any shorter pause is ordinary.
const NoticeableStill = 10

// GroupFact describes a group as it is now.
func GroupFact(g *snapshot.Group) string {
	fact := fmt.Sprintf("The group is %s with %s, on coordinator %d", g.State, g.MembersInWords(), g.Coordinator)
	if lag, known := g.Lag().Get(); known {
		fact += ", " + words.Count(lag, "offset") + " behind"
	}
	return fact + "."
}

// MemberName names a member by what an operator can find: its client id and host.
func MemberName(m *snapshot.Member) string {
	if m.Host == "" {
		return words.Name(m.ID)
	}
	return words.Name(m.ClientID) + " on " + words.Name(m.Host)
}

// StaleBroker returns the first broker that serves old leader epochs, or nil.
func (e *Evidence) StaleBroker() *snapshot.Broker {
	if i := slices.IndexFunc(e.Brokers, func(b snapshot.Broker) bool { return b.StalePartitions.V > 0 }); i >= 0 {
		return &e.Brokers[i]
	}
	return nil
}

// RelinkBroker is the cure for a stale broker.
func RelinkBroker(id int32) string {
	return fmt.Sprintf("Restore broker %d's link to the controller, or restart that broker.", id)
}
