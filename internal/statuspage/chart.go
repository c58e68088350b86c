package statuspage

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// The size of a chart in SVG units, which the templates' viewBox repeats.
const chartWidth, chartHeight = 120, 28

// axes always hold 0.
type axes struct {
	start, end  time.Time
	bottom, top float64
}

// axesOf fits some charts of one span.
func axesOf(charts ...api.Chart) axes {
	a := axes{start: charts[0].From, end: charts[0].To}
	for _, chart := range charts {
		for _, s := range chart.Steps {
			a.bottom, a.top = min(a.bottom, s.Value), max(a.top, s.Value)
		}
	}
	return a
}

func (a axes) x(t time.Time) int {
	return int(chartWidth * t.Sub(a.start).Seconds() / a.end.Sub(a.start).Seconds())
}

func (a axes) y(value float64) float64 {
	const margin = 1 // keeps the stroke inside the box
	if a.top == a.bottom {
		return chartHeight - margin
	}
	return chartHeight - margin - (chartHeight-2*margin)*(value-a.bottom)/(a.top-a.bottom)
}

// columns holds the highest value in each unit of width, so that a short spike survives an hour of readings.
func (a axes) columns(steps []api.Step) (columns [chartWidth + 1]opt.Value[float64]) {
	for _, s := range steps {
		for x, last := max(a.x(s.From), 0), min(a.x(s.To), chartWidth); x <= last; x++ {
			if !columns[x].Known || s.Value > columns[x].V {
				columns[x] = opt.Of(s.Value)
			}
		}
	}
	return columns
}

// draw breaks the line wherever nothing is known.
func (a axes) draw(steps []api.Step) (line, area string) {
	var lines, areas []byte
	columns := a.columns(steps)
	for x := 0; x < len(columns); x++ {
		if !columns[x].Known {
			continue
		}
		first, start := x, len(lines)
		moveTo := func(command byte, x int) {
			lines = strconv.AppendFloat(append(strconv.AppendInt(append(lines, command), int64(x), 10), ' '), a.y(columns[x].V), 'f', 1, 64)
		}
		levelTo := func(x int) { lines = strconv.AppendInt(append(lines, 'H'), int64(x), 10) }
		for moveTo('M', x); x+1 < len(columns) && columns[x+1].Known; x++ {
			if columns[x+1].V != columns[x].V {
				levelTo(x)
				moveTo('L', x+1)
			}
		}
		levelTo(x)
		areas = fmt.Appendf(areas, "%sV%.0fH%dZ", lines[start:], a.y(0), first)
	}
	return string(lines), string(areas)
}

// plot says which charts share a figure.
type plot struct {
	title  string
	curves []curve
}

type curve struct{ chart, label string }

// figure is a large chart, ready for the template.
type figure struct {
	Title, Unit, Top, Bottom string
	From, To                 time.Time
	Lines                    []line
	Marks                    []mark
}

type line struct{ Label, Latest, Line, Area string }

// mark stands for the events at one place, and is that of the gravest.
type mark struct {
	X int
	badge
	more int
}

// Title says what it marks.
func (m mark) Title() string {
	if m.more > 0 {
		return m.Text + " (with " + plural(m.more, "other event") + ")"
	}
	return m.Text
}

// drawAll leaves out a plot of which nothing was read.
func drawAll(charts []api.Chart, events api.List[api.Event], plots []plot) (figures []figure) {
	if len(charts) == 0 {
		return nil
	}
	marks := axesOf(charts[0]).marks(events)
	for _, p := range plots {
		drawn := api.ListOf(p.curves, func(s curve) api.Chart {
			return charts[slices.IndexFunc(charts, func(c api.Chart) bool { return c.Name == s.chart })]
		}).All()
		if !slices.ContainsFunc(drawn, func(c api.Chart) bool { return len(c.Steps) > 0 }) {
			continue
		}
		scale, unit := axesOf(drawn...), drawn[0].Unit
		f := figure{Title: p.title, Unit: unit, Top: formatFigure(opt.Of(scale.top), unit), Bottom: formatFigure(opt.Of(scale.bottom), unit), From: scale.start, To: scale.end, Marks: marks}
		for i, chart := range drawn {
			l := line{Label: p.curves[i].label, Latest: formatFigure(chart.Latest, unit)}
			l.Line, l.Area = scale.draw(chart.Steps)
			f.Lines = append(f.Lines, l)
		}
		figures = append(figures, f)
	}
	return figures
}

// marks takes the events newest first.
func (a axes) marks(events api.List[api.Event]) []mark {
	byPlace := map[int]mark{}
	for i := range events.Len {
		e := events.At(i)
		if e.Time.Before(a.start) {
			break
		}
		x, kind := a.x(e.Time), eventBadge(e)
		m, taken := byPlace[x]
		if !taken || kind.Tone > m.Tone {
			m.X, m.badge = x, badge{kind.Tone, e.Time.Format(time.TimeOnly) + " " + e.Evidence}
		}
		if taken {
			m.more++
		}
		byPlace[x] = m
	}
	return slices.SortedFunc(maps.Values(byPlace), func(a, b mark) int { return a.X - b.X })
}
