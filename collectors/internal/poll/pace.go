package poll

import (
	"cmp"
	"time"
)

// A search by timestamp reads a disk, and on a tiered topic remote storage. Up to Kafka 3.9 that holds a request handler.
const (
	// The search goes ever further back, so quick answers say little about the next: no request is ever large.
	firstSearches, mostSearches = 4, 100
	// SearchTimeout is how long one request may take. Only one that is quick is followed by another in the same poll.
	SearchTimeout = 2 * time.Second
	quickSearch   = 200 * time.Millisecond
	slowSearch    = time.Second

	firstRest, longestRest = 5 * time.Minute, time.Hour
)

// Pace is how much searching a broker has shown that it can take. The zero value starts small.
type Pace struct {
	size int
	rest time.Duration
	// restUntil is by the poll's clock. spentIn is the number of the poll that has had its share.
	restUntil time.Time
	spentIn   int64
}

// Allowance is the number of partitions that the next request may name.
func (p *Pace) Allowance(round *Round) int {
	if p.Resting(round) || p.spentIn == round.Number {
		return 0
	}
	return cmp.Or(p.size, firstSearches)
}

// Resting reports whether the broker is being left alone.
func (p *Pace) Resting(round *Round) bool { return round.Start.Before(p.restUntil) }

// Record adapts to how a request for some partitions went.
func (p *Pace) Record(round *Round, partitions int, took time.Duration, failed bool) {
	switch {
	case failed || took >= slowSearch:
		p.size, p.rest = 1, min(max(firstRest, 2*p.rest), longestRest)
		p.restUntil = round.Start.Add(p.rest)
	case took >= quickSearch:
		p.size, p.spentIn = max(1, partitions/2), round.Number
	default:
		p.size = min(max(cmp.Or(p.size, firstSearches), 2*partitions), mostSearches)
	}
}
