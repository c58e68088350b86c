package alerts

import (
	"log/slog"
	"time"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// sample is a look at a cluster that is too short for most windows and waits.
type sample struct {
	duration time.Duration
	// windows holds the rate rules' own windows.
	windows map[*runningRule]time.Duration
}

// NewSampler returns an evaluator that will see the cluster for about the given time, and sends nothing.
func NewSampler(rules []Rule, cluster config.Cluster, duration time.Duration) *Evaluator {
	e := NewEvaluator(rules, series.New(collectors.Catalogue()), cluster, nil, slog.New(slog.DiscardHandler))
	e.sample = &sample{duration: duration, windows: map[*runningRule]time.Duration{}}
	for _, r := range e.rules {
		if r.Rate {
			e.sample.windows[r] = r.Window
		}
	}
	return e
}

// fitWindows shortens the window of each rate to what has been watched, which a longer one would dilute.
// It stops at half the sample, so that one early burst has passed by the end.
func (e *Evaluator) fitWindows(c *snapshot.Cluster) {
	span := min(c.Time.Sub(c.Since), e.sample.duration/2)
	if !e.now.IsZero() {
		span = max(span, c.Time.Sub(e.now))
	}
	span = span.Truncate(time.Millisecond) + 2*time.Millisecond // a range leaves out its start
	for r, window := range e.sample.windows {
		r.Window = min(window, span)
		r.PromQL, _ = r.Expand(r.params, r.own) // it parsed with another window
		e.tunings[r.Team][r.Name] = r.tuning()
	}
}
