package statuspage

import (
	"fmt"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// The chart's size in SVG units, which the template's viewBox repeats.
const chartWidth, chartHeight = 120, 28

// counter picks one counter out of a reading.
type counter func(*snapshot.Reading) opt.Value[float64]

// step is a counter's rate per second between two readings.
type step struct {
	from, to time.Time
	rate     float64
}

// rates leaves out every interval that it cannot vouch for: one with an unknown end, a restart, or missed polls.
func rates(history []snapshot.Reading, read counter, longest time.Duration) []step {
	var steps []step
	for i := 1; i < len(history); i++ {
		before, after := read(&history[i-1]), read(&history[i])
		from, to := history[i-1].Time, history[i].Time
		if span := to.Sub(from); before.Known && after.Known && after.V >= before.V && span > 0 && span <= longest {
			steps = append(steps, step{from, to, (after.V - before.V) / span.Seconds()})
		}
	}
	return steps
}

func peak(steps []step) float64 {
	highest := 0.0
	for _, s := range steps {
		highest = max(highest, s.rate)
	}
	return highest
}

// chart is a sparkline, ready for the template.
type chart struct {
	Line, Area   string // SVG paths
	Latest, Peak string
	// Alarming is true when a rate that should be zero has not been.
	Alarming bool
}

// axes are shared by all charts of a column, so that brokers can be compared by eye.
type axes struct {
	start, end time.Time
	top        float64
}

func (a axes) x(t time.Time) int {
	return int(chartWidth * t.Sub(a.start).Seconds() / a.end.Sub(a.start).Seconds())
}

func (a axes) y(rate float64) float64 {
	const margin = 1 // keeps the stroke inside the box
	if a.top == 0 {
		return chartHeight - margin
	}
	return chartHeight - margin - (chartHeight-2*margin)*rate/a.top
}

// columns holds the highest rate in each unit of width, so that a short spike survives an hour of readings.
func (a axes) columns(steps []step) (columns [chartWidth + 1]opt.Value[float64]) {
	for _, s := range steps {
		for x := max(a.x(s.from), 0); x <= min(a.x(s.to), chartWidth); x++ {
			columns[x] = opt.Of(max(columns[x].V, s.rate))
		}
	}
	return columns
}

// draw breaks the line wherever nothing is known.
func (a axes) draw(steps []step) (line, area string) {
	var lines, areas strings.Builder
	columns := a.columns(steps)
	for x := 0; x < len(columns); x++ {
		if !columns[x].Known {
			continue
		}
		first := x
		points := fmt.Sprintf("%d %.1f", x, a.y(columns[x].V))
		for ; x+1 < len(columns) && columns[x+1].Known; x++ {
			if columns[x+1].V != columns[x].V {
				points += fmt.Sprintf("H%dL%d %.1f", x, x+1, a.y(columns[x+1].V))
			}
		}
		fmt.Fprintf(&lines, "M%sH%d", points, x)
		fmt.Fprintf(&areas, "M%sH%dV%dH%dZ", points, x, chartHeight, first)
	}
	return lines.String(), areas.String()
}
