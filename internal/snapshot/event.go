package snapshot

import "time"

// EventKind names something that happened.
type EventKind string

// The kinds of event, with the fields that each sets besides Time and Evidence.
const (
	LeaderElection   EventKind = "leader_election"   // Topic, Partitions, Count (epoch steps)
	ControllerChange EventKind = "controller_change" // Broker (the new controller)
	ControllerLost   EventKind = "controller_lost"
	BrokerStale      EventKind = "broker_stale"     // Broker, Count (partitions)
	BrokerCaughtUp   EventKind = "broker_caught_up" // Broker
	BrokerDown       EventKind = "broker_down"      // Broker
	BrokerBack       EventKind = "broker_back"      // Broker
	BrokerRestart    EventKind = "broker_restart"   // Broker
	Truncation       EventKind = "truncation"       // Topic, Partitions, Count (offsets lost)
	UncleanElection  EventKind = "unclean_election" // Count
	TopicRecreated   EventKind = "topic_recreated"  // Topic, OldTopicID, NewTopicID
	Rebalance        EventKind = "rebalance"        // Group, Broker (coordinator), Count
	RebalanceCause   EventKind = "rebalance_cause"  // Group, Broker (coordinator), Member (who caused it), Count
	Departure        EventKind = "departure"        // Group, Broker (coordinator), Member, Reason
	Join             EventKind = "join"             // Group, Broker (coordinator), Member
	Rewind           EventKind = "rewind"           // Group, Topic, Partitions
)

// Event is one entry of the timeline.
type Event struct {
	Time time.Time
	Kind EventKind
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
