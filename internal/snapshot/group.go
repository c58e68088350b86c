package snapshot

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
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

	Epoch           opt.Value[int32] // generation or group epoch
	AssignmentEpoch opt.Value[int32]
	SessionTimeout  opt.Value[time.Duration]
	Rebalances      int64
	// RebalancesExact is false where Rebalances is only a lower bound.
	RebalancesExact bool
	Departures      Departures

	Status Status
	Topics []GroupTopic // those with a commit, by name
}

// Lag is the group's lag in offsets. It is unknown without commits, or when that of any topic is.
func (g *Group) Lag() opt.Value[int64] {
	total := opt.Value[int64]{Known: len(g.Topics) > 0}
	for i := range g.Topics {
		total.V += g.Topics[i].Lag.V
		total.Known = total.Known && g.Topics[i].Lag.Known
	}
	return total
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
}

// Assignment is a member's partitions of one topic.
type Assignment struct {
	Topic      string
	Partitions []int32
}

// GroupTopic is a group's progress on one topic.
type GroupTopic struct {
	Topic   *Topic
	Commits []Commit // indexed by partition number
	// The totals are unknown when a partition that they need could not be read.
	Lag           opt.Value[int64]
	OffsetSum     opt.Value[int64]
	MaxLagSeconds opt.Value[float64]
	UnreadDeleted opt.Value[int64]
	// Stalled is also unknown while a commit is Unproven.
	Stalled opt.Value[int]
	// Standstill is the gravest among the commits, and StandingSeconds how long its oldest case has lasted.
	Standstill      Standstill
	StandingSeconds float64
}

// Commit is a group's position on one partition. For a share group it is the share-partition's start offset.
type Commit struct {
	Offset int64 // None without a commit
	Lag    opt.Value[int64]
	// StuckSince is when the commit was first seen standing still behind records, in Unix milliseconds; else 0.
	StuckSince int64
	Epoch      int32 // None when the client gave no leader epoch
	Progress   Progress
	// Hidden marks a commit that could not be read.
	Hidden bool
	// Watched is true once the commit was seen to move, to be caught up, or to stand for the whole stall window.
	Watched    bool
	Standstill Standstill
}

// Standstill says why a commit that stands behind records is not called stalled. A higher one is graver.
type Standstill uint8

// The standstills.
const (
	NoStandstill    Standstill = iota // moving, pausing or stalled
	Unproven                          // still since it was first seen, for less than the stall window
	Unassigned                        // Abandoned
	OpenTransaction                   // HeldByTransaction for the whole window
)

// String is the value of the reason label.
func (s Standstill) String() string {
	return [...]string{"", "unproven", "unassigned", "open_transaction"}[s]
}

// Progress says how a commit is moving.
type Progress uint8

// The kinds of progress.
const (
	Moving            Progress = iota // or caught up
	Waiting                           // still, behind readable records, but not yet for long enough to judge
	HeldByTransaction                 // still, at the start of an open transaction
	Frozen                            // stalled: somebody should be reading it
	Abandoned                         // still for long, and nobody is assigned
)
