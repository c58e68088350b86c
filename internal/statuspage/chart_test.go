package statuspage

import (
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func evictions(r *snapshot.Reading) opt.Value[float64] { return r.Evictions }

func TestChartBreaksWhereNothingIsKnown(t *testing.T) {
	var history []snapshot.Reading
	for _, r := range []struct {
		second int
		count  opt.Value[float64]
	}{
		{0, opt.Of(0.0)}, {10, opt.Of(20.0)},
		{20, opt.Of(5.0)}, {30, opt.Of(5.0)}, // after a restart
		{40, opt.Value[float64]{}}, {50, opt.Of(9.0)},
		{110, opt.Of(50.0)}, {120, opt.Of(60.0)}, // after missed polls
	} {
		history = append(history, snapshot.Reading{Time: noon().Add(time.Duration(r.second) * time.Second), Evictions: r.count})
	}
	steps := rates(history, evictions, 30*time.Second)
	line, _ := axes{noon(), noon().Add(120 * time.Second), peak(steps)}.draw(steps)
	if want := "M0 1.0H10M20 27.0H30M110 14.0H120"; line != want {
		t.Errorf("line = %q, want %q", line, want)
	}
}

func TestChartKeepsAShortSpike(t *testing.T) {
	steps := make([]step, 3600)
	for i := range steps {
		steps[i] = step{from: noon().Add(time.Duration(i) * time.Second), to: noon().Add(time.Duration(i+1) * time.Second)}
	}
	steps[1810].rate = 50
	line, _ := axes{noon(), noon().Add(time.Hour), peak(steps)}.draw(steps)
	if want := "M0 27.0H59L60 1.0H60L61 27.0H120"; line != want {
		t.Errorf("line = %q, want %q", line, want)
	}
}
