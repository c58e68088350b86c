// Package offsetstopic follows __consumer_offsets for the generations of classic groups, which no request returns.
package offsetstopic

import "time"

// Topic is the topic in which coordinators keep their groups.
const Topic = "__consumer_offsets"

// Generation is one stored state of a classic group. A generation is stored again when a static member is replaced.
type Generation struct {
	Group      string
	Generation int32
	// SessionTimeout is the shortest among the members, and 0 with none.
	SessionTimeout time.Duration
	// Deleted marks a tombstone: the group was deleted, has expired, or has moved to another protocol.
	Deleted bool
}

// Batch is what came since the last Drain.
type Batch struct {
	Generations []Generation // in log order within a group
	// Skipped counts, since the start, the records of an unknown type or version and those that could not be decoded.
	Skipped int64
	// Err says why some partition is not being followed now. It wraps the broker's refusal, if there was one.
	Err error
}
