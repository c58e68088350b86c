package incident

import (
	"math"
	"slices"
	"time"
)

// mostSteps bounds a curve. Beyond it the steps are joined in pairs.
const mostSteps = 240

// Curve holds an alert's worst value in each step, or NaN where the fault did not show.
type Curve struct {
	Start  time.Time
	Step   time.Duration
	Values []float64
}

// Span is a value that held from one time until another.
type Span struct {
	From, To time.Time
	Value    float64
}

// with returns the curve with one more span, and leaves the old one as it is.
func (c Curve) with(s Span, worse func(value, than float64) bool) Curve {
	pick := func(a, b float64) float64 {
		if math.IsNaN(a) || worse(b, a) {
			return b
		}
		return a
	}
	c.Values = slices.Clone(c.Values)
	for s.To.Sub(c.Start)/c.Step >= mostSteps {
		var joined []float64
		for pair := range slices.Chunk(c.Values, 2) {
			joined = append(joined, pick(pair[0], pair[len(pair)-1]))
		}
		c.Step, c.Values = 2*c.Step, joined
	}
	last := int(s.To.Sub(c.Start) / c.Step)
	for len(c.Values) <= last {
		c.Values = append(c.Values, math.NaN())
	}
	for at := max(0, min(int(s.From.Sub(c.Start)/c.Step), last)); at <= last; at++ {
		c.Values[at] = pick(c.Values[at], s.Value)
	}
	return c
}
