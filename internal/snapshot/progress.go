package snapshot

import "github.com/epochwatch/epochwatch/internal/opt"

// GroupTopic is a group's progress on one topic.
type GroupTopic struct {
	Topic   *Topic
	Commits []Commit // indexed by partition number
	// Owners holds each partition's index in Members, or None. It is nil when nobody is assigned the topic.
	Owners []int32
	// NoCommit marks a topic that is assigned, and has no commit on any partition. Its totals are unknown.
	NoCommit bool
	// Withheld marks a topic that kafka_exporter would not show.
	Withheld bool
	Excuse   Excuse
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
	// Uncommitted counts the assigned partitions that hold records and have no commit.
	Uncommitted int
	// BeyondEnd is how far the commits lie past the ends of their logs.
	BeyondEnd int64

	// Backlog is nil unless the group is behind, and its pace is known.
	Backlog *Backlog
	// RetentionMargin is the seconds until unread records may be deleted. It is unknown where that is not in sight.
	RetentionMargin opt.Value[float64]
}

// Owner returns the index in Members of a partition's reader, or None.
func (t *GroupTopic) Owner(partition int) int32 {
	if t.Owners == nil {
		return None
	}
	return t.Owners[partition]
}

// Excuse says why lag on a topic is no fault.
type Excuse uint8

// The excuses.
const (
	NoExcuse Excuse = iota
	InRhythm        // the group commits rarely, and is not overdue
	Retired         // a live group has left the topic, or a console consumer has ended
)

// String is the value of the reason label.
func (e Excuse) String() string { return [...]string{"", "rhythm", "retired"}[e] }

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
	NeverSeen                         // Abandoned, by a group without members that was never seen to commit
	OpenTransaction                   // HeldByTransaction for the whole window
)

// String is the value of the reason label.
func (s Standstill) String() string {
	return [...]string{"", "unproven", "unassigned", "never_seen", "open_transaction"}[s]
}

// Progress says how a commit is moving.
type Progress uint8

// The kinds of progress.
const (
	Moving            Progress = iota // or caught up
	Waiting                           // still, behind readable records, but not yet for long enough to judge
	HeldByTransaction                 // still, at the start of an open transaction
	Frozen                            // stalled: somebody should be reading it
	Abandoned                         // still for long, and nobody is expected to read it
)
