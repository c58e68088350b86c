package statuspage

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// The chart's size in SVG units, which the template's viewBox repeats.
const chartWidth, chartHeight = 120, 28

// step is a counter's rate per second over a stretch of a chart.
type step struct {
	from, to time.Time
	rate     float64
}

// rates returns, by broker, the counters' rate along the span and at the last poll. It leaves out the times when they were not read.
func rates(ctx context.Context, c Cluster, counters string, span time.Duration) (steps map[string][]step, latest map[string]float64) {
	// Each window holds two polls and overlaps the one before, so that no spike falls between them.
	width := (span / chartWidth).Truncate(time.Millisecond)
	expr := fmt.Sprintf("sum by (broker) (rate(%[1]s[%[2]s]) and %[1]s)", counters, model.Duration(max(width, c.PollInterval)+c.PollInterval*3/2))
	// A query fails only once the client has gone.
	curves, _ := c.History.Curves(ctx, expr, span, width)
	now, _ := c.History.Query(ctx, expr)
	steps, latest = map[string][]step{}, map[string]float64{}
	for _, curve := range curves {
		id := curve.Metric.Get("broker")
		for _, point := range curve.Floats {
			steps[id] = append(steps[id], step{time.UnixMilli(point.T).Add(-width), time.UnixMilli(point.T), point.F})
		}
	}
	for _, sample := range now {
		id := sample.Metric.Get("broker")
		latest[id], steps[id] = sample.F, append(steps[id], step{c.Snapshot.Time.Add(-width), c.Snapshot.Time, sample.F})
	}
	return steps, latest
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
