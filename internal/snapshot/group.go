package snapshot

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

// GroupType is the protocol that a group speaks.
type GroupType string

// The group types, as Kafka spells them.
const (
	Classic  GroupType = "classic"
	Consumer GroupType = "consumer" // KIP-848
	Share    GroupType = "share"
	Streams  GroupType = "streams"
)

// Status is the verdict on a group's progress. It is empty when lag could not be read, or has not been watched for long enough.
type Status string

// The statuses.
const (
	OK            Status = "ok"
	FallingBehind Status = "falling_behind"
	Stalled       Status = "stalled"
	Stopped       Status = "stopped"
	Rewound       Status = "rewound"
)

// Reason is why a member left its group.
type Reason string

// The reasons. All but UnknownReason need broker logs.
const (
	SessionTimeout   Reason = "session_timeout"
	PollTimeout      Reason = "poll_timeout"
	RebalanceTimeout Reason = "rebalance_timeout"
	Left             Reason = "left"
	UnknownReason    Reason = "unknown"
)

// Group is one group that passes the filters and that its coordinator described.
type Group struct {
	ID           string
	Type         GroupType
	ProtocolType string // of a classic group: consumer, connect, sr
	Coordinator  int32
	Assignor     string
	State        string // as Kafka spells it: Stable, PreparingRebalance, Reconciling
	Members      []Member
	// MembersHidden is true where Kafka will not show them, as one is assigned a topic that we may not describe.
	MembersHidden bool

	Epoch           opt.Value[int32] // generation or group epoch
	AssignmentEpoch opt.Value[int32]
	SessionTimeout  opt.Value[time.Duration]
	Rebalances      int64
	// RebalancesExact is false where Rebalances is only a lower bound.
	RebalancesExact bool
	Departures      Departures
	// Leaving holds the members that have gone, and are not counted yet as their log line may still come.
	Leaving []Member

	Team   string
	Rhythm Rhythm
	Status Status
	Clock  StatusClock
	// Undecided is true while a commit that was never seen to move may yet prove to be stalled.
	Undecided bool
	// Unlisted marks a group that ListGroups has dropped, although its commits can still be fetched.
	Unlisted bool
	Topics   []GroupTopic // those with a commit or an assignment, by name
}

// StatusClock is how long a status has held. Times are Unix milliseconds, and the fields are part of the store's format.
type StatusClock struct {
	Status      Status
	Since, Seen int64
	// MayBeOlder is true where no other status was seen just before.
	MayBeOlder bool
}

// HasMembers reports whether the group has any, shown or not.
func (g *Group) HasMembers() bool { return len(g.Members) > 0 || g.MembersHidden }

// MemberCount is unknown where the members are hidden.
func (g *Group) MemberCount() opt.Value[int] {
	return opt.Value[int]{V: len(g.Members), Known: !g.MembersHidden}
}

// MembersInWords is a count such as "2 members".
func (g *Group) MembersInWords() string {
	if g.MembersHidden {
		return "members that may not be described"
	}
	return words.Count(len(g.Members), "member")
}

// Committed reports whether the group has a commit on any topic.
func (g *Group) Committed() bool {
	return slices.ContainsFunc(g.Topics, func(t GroupTopic) bool { return !t.NoCommit })
}

// Lag is the group's lag in offsets. It is unknown without commits, or when that of any topic is.
func (g *Group) Lag() opt.Value[int64] {
	total := opt.Value[int64]{Known: g.Committed()}
	for i := range g.Topics {
		if t := &g.Topics[i]; !t.NoCommit {
			total.V += t.Lag.V
			total.Known = total.Known && t.Lag.Known
		}
	}
	return total
}

// Topic returns the group's progress on a topic, or nil.
func (g *Group) Topic(name string) *GroupTopic {
	return find(g.Topics, name, func(t *GroupTopic) string { return t.Topic.Name })
}

// Departures counts the members that left a group, by reason.
type Departures struct{ SessionTimeout, PollTimeout, RebalanceTimeout, Left, Unknown int64 }

// Member is one member of a group.
type Member struct {
	ID, InstanceID, ClientID, Host string
	Epoch                          opt.Value[int32]
	Assigned                       []Assignment
	// Reconciling is true while the member has not reached its target assignment.
	Reconciling bool
	// Stuck is true while one of its commits has stood behind records for much longer than is usual in its group.
	Stuck bool
}

// Public is the member as the API gives it, without its assignment.
func (m *Member) Public() api.Member {
	return api.Member{ID: m.ID, InstanceID: m.InstanceID, ClientID: m.ClientID, Host: m.Host, Epoch: m.Epoch, Reconciling: m.Reconciling}
}

// Assignment is a member's partitions of one topic.
type Assignment struct {
	Topic      string
	Partitions []int32
}
