package rule

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// justBefore is how long before a fault a change is still worth citing, and mostCited how many are.
const justBefore, mostCited = 15 * time.Minute, 3

// ChangesBefore cites the latest changes that came just before a fault, and that touch what it affects. It does not say that they caused it.
func (e *Evidence) ChangesBefore(began time.Time, affected api.Affected) (facts []string) {
	changes := Once(e, "changes", func() []*snapshot.Event {
		var all []*snapshot.Event
		for _, kind := range []snapshot.EventKind{snapshot.PartitionsAdded, snapshot.Reassignment, snapshot.TopicSetting, snapshot.BrokerSetting, snapshot.GroupSetting, snapshot.BrokerRestart, snapshot.BrokerBack} {
			all = append(all, e.All(kind)...)
		}
		slices.SortStableFunc(all, func(a, b *snapshot.Event) int { return a.Time.Compare(b.Time) })
		return all
	})
	cited := map[int32]bool{} // a restart also shows as a return
	for _, change := range slices.Backward(e.Recent(changes, e.Time.Sub(began)+justBefore)) {
		earliest, returned := change.Earliest, change.Kind == snapshot.BrokerRestart || change.Kind == snapshot.BrokerBack
		if earliest.IsZero() {
			earliest = change.Time
		}
		if earliest.After(began) || returned && cited[change.Broker] || !e.touches(change, affected) {
			continue
		}
		when := fmt.Sprintf("seen %s before this began", words.Span(began.Sub(change.Time)))
		if !change.Time.Before(began) {
			when = "at about the time that this began"
		}
		if facts = append(facts, fmt.Sprintf("What changed, %s: %s", when, change.Evidence)); len(facts) == mostCited {
			break
		}
		cited[change.Broker] = cited[change.Broker] || returned
	}
	return facts
}

func (e *Evidence) touches(change *snapshot.Event, affected api.Affected) bool {
	switch {
	case change.OfGroup():
		return slices.Contains(affected.Groups, change.Group)
	case change.OfBroker():
		return slices.Contains(affected.Brokers, change.Broker) || len(affected.Brokers) == 0 && change.Kind != snapshot.BrokerSetting
	case len(affected.Topics) > 0:
		return slices.Contains(affected.Topics, change.Topic)
	}
	// A fault of a group alone, such as a rebalance storm, may come from any topic that it reads.
	return len(affected.Brokers) == 0 && slices.ContainsFunc(affected.Groups, func(id string) bool {
		g := e.Group(id)
		return g != nil && g.Topic(change.Topic) != nil
	})
}
