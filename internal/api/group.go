package api

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Groups is one page of groups, worst first.
type Groups struct {
	Groups []Group `json:"groups"`
	// Complete is false when a group may be missing because it could not be read.
	Complete bool `json:"complete"`
	Page
	Age
}

// Group is one row of the list.
type Group struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster,omitempty"`
	Team    string `json:"team,omitempty"`
	Status  Status `json:"status"`
	// StatusSince is zero while the status is unknown.
	StatusSince      time.Time `json:"status_since,omitzero"`
	StatusMayBeOlder bool      `json:"status_may_be_older,omitempty"`
	WorstFinding     *Concern  `json:"worst_finding,omitempty"`

	State       string         `json:"state"`
	Type        string         `json:"type"`
	Coordinator int32          `json:"coordinator"`
	MemberCount opt.Value[int] `json:"member_count"`

	HasCommits       opt.Value[bool]    `json:"has_commits"`
	Lag              opt.Value[int64]   `json:"lag"`
	LagSeconds       opt.Value[float64] `json:"lag_seconds"`
	OffsetsBeyondEnd int64              `json:"offsets_beyond_end,omitempty"`

	Rebalances      int64      `json:"rebalances"`
	RebalancesExact bool       `json:"rebalances_exact"`
	Departures      Departures `json:"departures"`
}

// Status is the label of kafka_consumergroup_status, or unknown.
type Status string

// The statuses.
const (
	OK            Status = "ok"
	FallingBehind Status = "falling_behind"
	Stalled       Status = "stalled"
	Stopped       Status = "stopped"
	Rewound       Status = "rewound"
	NoStatus      Status = "unknown"
)

// Statuses lists them, worst first.
func Statuses() []Status { return []Status{Stalled, FallingBehind, Rewound, NoStatus, Stopped, OK} }

// Tone is that of the status alone.
func (s Status) Tone() Tone {
	switch s {
	case OK:
		return ToneGood
	case Stopped:
		return ToneInfo
	case FallingBehind, Rewound:
		return ToneWarning
	case Stalled:
		return ToneCritical
	}
	return ToneUnknown
}

// Departures counts the members that went. While some are unexplained, the count of a reason is a lower bound, and unknown in place of 0.
type Departures struct {
	Total            int64            `json:"total"`
	Unexplained      int64            `json:"unexplained"`
	SessionTimeout   opt.Value[int64] `json:"session_timeout"`
	PollTimeout      opt.Value[int64] `json:"poll_timeout"`
	RebalanceTimeout opt.Value[int64] `json:"rebalance_timeout"`
	Left             opt.Value[int64] `json:"left"`
}

// GroupDetail is one group in full.
type GroupDetail struct {
	Group
	Assignor              string               `json:"assignor,omitempty"`
	Epoch                 opt.Value[int32]     `json:"epoch"`
	AssignmentEpoch       opt.Value[int32]     `json:"assignment_epoch"`
	SessionTimeoutSeconds opt.Value[float64]   `json:"session_timeout_seconds"`
	Rhythm                string               `json:"rhythm,omitempty"`
	Members               List[Member]         `json:"members"`
	Partitions            List[GroupPartition] `json:"partitions"`
	// Charts holds lag, rate_in and rate_out.
	Charts []Chart `json:"charts"`
	Related
	Age
}

// Member is one member of a group.
type Member struct {
	ID          string           `json:"id"`
	InstanceID  string           `json:"instance_id,omitempty"`
	ClientID    string           `json:"client_id"`
	Host        string           `json:"host"`
	Epoch       opt.Value[int32] `json:"epoch"`
	Reconciling bool             `json:"reconciling,omitempty"`
	Assigned    []Assignment     `json:"assigned,omitempty"`
}

// Assignment is a member's partitions of one topic, in order.
type Assignment struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
}

// GroupPartition is a partition that a group has committed, or is assigned.
type GroupPartition struct {
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Progress  Progress `json:"progress"`
	// StandingSeconds is 0 unless the commit stands still behind records.
	StandingSeconds float64          `json:"standing_seconds,omitempty"`
	Lag             opt.Value[int64] `json:"lag"`
	Commit          opt.Value[int64] `json:"commit"`
	CommitEpoch     opt.Value[int32] `json:"commit_epoch"`
	End             opt.Value[int64] `json:"end"`
	Leader          opt.Value[int32] `json:"leader"`
	LeaderEpoch     opt.Value[int32] `json:"leader_epoch"`
	// ReadBy is nil unless a member is assigned the partition. It has no assignment.
	ReadBy *Member `json:"read_by,omitempty"`
}

// Progress says how a group's commit on one partition moves.
type Progress string

// The kinds of progress.
const (
	CaughtUp           Progress = "caught_up"
	Moving             Progress = "moving"
	Waiting            Progress = "waiting"
	Abandoned          Progress = "abandoned"
	NotYetSeenMoving   Progress = "not_yet_seen_moving"
	NoCommitSeen       Progress = "no_commit_seen"
	NoProgressKnown    Progress = "unknown"
	PastTheEnd         Progress = "past_the_end"
	HeldByTransaction  Progress = "open_transaction"
	Frozen             Progress = "stalled"
	FrozenBeforeCommit Progress = "stalled_without_commit"
	Leaderless         Progress = "no_leader"
)

// Tone is that of the progress alone.
func (p Progress) Tone() Tone {
	switch p {
	case CaughtUp, Moving:
		return ToneGood
	case Waiting, Abandoned:
		return ToneInfo
	case PastTheEnd, HeldByTransaction:
		return ToneWarning
	case Frozen, FrozenBeforeCommit, Leaderless:
		return ToneCritical
	}
	return ToneUnknown
}
