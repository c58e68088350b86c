package snapshot

import "github.com/epochwatch/epochwatch/internal/opt"

// Load is how busy a broker is, by its MBeans.
type Load struct {
	BytesIn, BytesOut opt.Value[float64]
	// Idle is the share of about the last minute in which the request handlers had nothing to do.
	Idle opt.Value[float64]
	// Requests holds the timed kinds of request that the node shows.
	Requests []RequestLoad
}

// RequestLoad is one kind of request on one broker.
type RequestLoad struct {
	Name  string
	Count opt.Value[float64]
	// P99 is in seconds. It is unknown while no such request comes, as Kafka would repeat the last figure.
	P99 opt.Value[float64]
}

// Canary is the canary's results on one broker.
type Canary struct {
	OK, ProduceFailed, ConsumeFailed int64
	Produce, Consume                 Histogram
	// Passed is unknown if this poll did not try the broker, or could not judge it. Problem says what failed.
	Passed  opt.Value[bool]
	Problem string
	// Missing holds the replicas that were out of sync, if the write was refused for that.
	Missing []int32
}

// Histogram counts durations in seconds. Counts[i] holds those of at most Bounds()[i].
type Histogram struct {
	Counts [11]uint64
	Count  uint64
	Sum    float64
}

// Bounds returns the upper bounds of the buckets.
func (h *Histogram) Bounds() []float64 {
	return []float64{0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5}
}

// Observe adds one duration.
func (h *Histogram) Observe(seconds float64) {
	h.Count, h.Sum = h.Count+1, h.Sum+seconds
	for i, bound := range h.Bounds() {
		if seconds <= bound {
			h.Counts[i]++
		}
	}
}
