// Package brokerlog follows broker logs and reports why group members left.
package brokerlog

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Departure is one member's removal from a group.
type Departure struct {
	Group, Member string
	Reason        snapshot.Reason
	LoggedAt      time.Time
}

// Batch is what came since the last Drain.
type Batch struct {
	Departures []Departure
	LongLines  int
	Dropped    int
	Err        error
	Reading    bool
}

// Follower reads broker logs in the background.
type Follower struct{}

// Follow starts reading the files that match globs. "-" is stdin.
func Follow(globs []string, stdin *Pipe, maxLineBytes int) *Follower { return &Follower{} }

// Drain returns what came since the last call.
func (f *Follower) Drain() Batch { return Batch{} }

// Close stops reading.
func (f *Follower) Close() {}
