package snapshot

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Backlog is how a group came to be behind on a topic, and where that is heading.
type Backlog struct {
	// Since is when the group last kept up, and Before its pace until then. Both are zero if that was not seen.
	Since  time.Time
	Before Pace
	// Losing is the latest pace at which the lag grew. It is zero if the lag grew unseen, or while nothing was read.
	Losing Pace
	Now    Pace
	Trend  Trend
	// CatchUpSeconds is known while every member that is behind gains.
	CatchUpSeconds opt.Value[float64]
}

// Trend is the way that a lag has gone over the last steps.
type Trend int8

// The trends.
const (
	Shrinking Trend = -1
	Level     Trend = 0
	Growing   Trend = 1
)

// Pace is the rates of a topic's partitions over one span of time.
type Pace struct {
	From       time.Time
	Partitions []Rate
}

// Rate is the offsets a second that are written, and that the group commits.
type Rate struct{ In, Out float64 }

// Add sums two rates.
func (r Rate) Add(other Rate) Rate { return Rate{r.In + other.In, r.Out + other.Out} }

// Loss is how fast the lag grows.
func (r Rate) Loss() float64 { return r.In - r.Out }

// Total sums the partitions.
func (p Pace) Total() (total Rate) {
	for _, r := range p.Partitions {
		total = total.Add(r)
	}
	return total
}
