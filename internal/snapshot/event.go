package snapshot

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// EventKind names something that happened.
type EventKind string

// The kinds of event, with the fields that each sets besides Time and Evidence.
const (
	LeaderElection      EventKind = "leader_election"   // Topic, Partitions, Count (epoch steps)
	ControllerChange    EventKind = "controller_change" // Broker (the new controller)
	ControllerLost      EventKind = "controller_lost"
	BrokerStale         EventKind = "broker_stale"         // Broker, Count (partitions)
	BrokerCaughtUp      EventKind = "broker_caught_up"     // Broker
	BrokerDown          EventKind = "broker_down"          // Broker
	BrokerBack          EventKind = "broker_back"          // Broker
	BrokerRestart       EventKind = "broker_restart"       // Broker, Earliest
	Truncation          EventKind = "truncation"           // Topic, Partitions, Count (offsets lost)
	SuspectedTruncation EventKind = "suspected_truncation" // as Truncation
	UncleanElection     EventKind = "unclean_election"     // Count
	TopicRecreated      EventKind = "topic_recreated"      // Topic, OldTopicID, NewTopicID
	Rebalance           EventKind = "rebalance"            // Group, Broker (coordinator), Count
	RebalanceCause      EventKind = "rebalance_cause"      // Group, Broker (coordinator), Member (who caused it), Count
	Departure           EventKind = "departure"            // Group, Broker (coordinator), Member, Reason
	Join                EventKind = "join"                 // Group, Broker (coordinator), Member
	Rewind              EventKind = "rewind"               // Group, Topic, Partitions
	PartitionsAdded     EventKind = "partitions_added"     // Topic, Count
	Reassignment        EventKind = "reassignment"         // Topic, Partitions
	TopicSetting        EventKind = "topic_setting"        // Topic, Earliest
	BrokerSetting       EventKind = "broker_setting"       // Broker, Earliest
	GroupSetting        EventKind = "group_setting"        // Group, Earliest
)

// EventKinds lists them all.
func EventKinds() []EventKind {
	return []EventKind{
		LeaderElection, ControllerChange, ControllerLost, BrokerStale, BrokerCaughtUp, BrokerDown, BrokerBack, BrokerRestart, Truncation, SuspectedTruncation, UncleanElection,
		TopicRecreated, Rebalance, RebalanceCause, Departure, Join, Rewind, PartitionsAdded, Reassignment, TopicSetting, BrokerSetting, GroupSetting,
	}
}

// Event is one entry of the timeline.
type Event struct {
	// Time is that of the poll which found it. Earliest is set where it may have happened long before.
	Time, Earliest time.Time
	Kind           EventKind
	// Evidence is one sentence with the observed figures. It may quote ids that clients chose.
	Evidence string

	Broker     int32
	Topic      string
	Partitions []int32
	Group      string
	Count      int64
	// Member has no assignment, and only its ID when no poll ever saw it.
	Member                 Member
	Reason                 Reason
	OldTopicID, NewTopicID TopicID
}

// OfGroup goes by kind, because a group's id may be empty.
func (e *Event) OfGroup() bool {
	return slices.Contains([]EventKind{Rebalance, RebalanceCause, Departure, Join, Rewind, GroupSetting}, e.Kind)
}

// OfBroker reports whether the event befell the broker that it names.
func (e *Event) OfBroker() bool {
	return slices.Contains([]EventKind{BrokerStale, BrokerCaughtUp, BrokerDown, BrokerBack, BrokerRestart, BrokerSetting}, e.Kind)
}

// NamesBroker is also true of the broker that became the controller.
func (e *Event) NamesBroker() bool {
	return e.OfBroker() || e.Kind == ControllerChange && e.Broker != None
}

// Public is the event as the API gives it.
func (e *Event) Public(cluster string) api.Event {
	public := api.Event{
		Time: api.Stamp(e.Time), Kind: string(e.Kind), Cluster: cluster, Evidence: words.Inert(e.Evidence), Partitions: e.Partitions, Reason: string(e.Reason),
		Affected: api.Affected{Brokers: []int32{}, Groups: []string{}, Topics: []string{}},
	}
	if e.NamesBroker() {
		public.Affected.Brokers = []int32{e.Broker}
	}
	if e.OfGroup() {
		public.Affected.Groups = []string{e.Group}
	}
	if e.Topic != "" {
		public.Affected.Topics = []string{e.Topic}
	}
	if e.Member.ID != "" {
		public.Member = new(e.Member.Public())
	}
	return public
}

// NewEvents returns the events that this poll found.
func (c *Cluster) NewEvents() []Event { return c.EventsAfter(c.Time.Add(-1)) }

// EventsAfter returns the end of the timeline.
func (c *Cluster) EventsAfter(t time.Time) []Event {
	first := len(c.Events)
	for first > 0 && c.Events[first-1].Time.After(t) {
		first--
	}
	return c.Events[first:]
}
