package snapshot

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/internal/words"
)

// Rhythm is how a group commits, and so when its silence is a fault.
type Rhythm struct {
	Kind RhythmKind
	// Declared is true where the group's team has said what to expect.
	Declared bool
	// Gap is the usual time without commits of a Slow or Batch group. It is 0 until it has been learnt.
	Gap time.Duration
	// Window is how long a commit must stand still to count as stalled.
	Window time.Duration
}

// RhythmKind tells a service from a job.
type RhythmKind uint8

// The rhythms.
const (
	Unseen    RhythmKind = iota // never seen to commit
	Unsettled                   // seen to commit, but neither for long nor at regular times
	Steady
	Slow  // commits at long, regular gaps
	Batch // runs, and rests without members
)

// Overdue is how long a Batch group may rest before its lag counts. It is 0 until the gap has been learnt.
func (r Rhythm) Overdue() time.Duration { return r.Gap * 3 / 2 }

// String says what the rhythm is, and when the group counts as overdue.
func (r Rhythm) String() string {
	stall := "It counts as stalled once a commit has stood behind records for " + words.Span(r.Window)
	switch {
	case r.Kind == Steady && r.Declared:
		return "Always running, as its team expects. " + stall + ", with or without members."
	case r.Kind == Steady:
		return "Steady, as learnt from its commits. " + stall + ", with or without members."
	case r.Kind == Slow:
		return fmt.Sprintf("Slow but regular: it commits about every %s. It is overdue, and counts as stalled, after %s.", words.Span(r.Gap), words.Span(r.Window))
	case r.Kind == Batch && r.Gap == 0:
		return "Batch, as its team expects. It cannot be overdue until three like rests have been seen."
	case r.Kind == Batch:
		return fmt.Sprintf("Batch: it rests for about %s between runs. It is overdue after %s.", words.Span(r.Gap), words.Span(r.Overdue()))
	case r.Kind == Unsettled:
		return "Not known yet: its runs have been short, or it has rested and come back. " + stall + " while it has members."
	}
	return "Not known: it has not been seen to commit. " + stall + " while it has members."
}
