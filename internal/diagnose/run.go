// Package diagnose is the diagnose command: the daemon's loop of polls and rules, run for a short time, and its report.
package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/layout"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// The exit codes, which are those of a Nagios check.
const (
	ExitHealthy      = 0
	ExitWarning      = 1
	ExitCritical     = 2
	ExitCouldNotLook = 3
)

// Target is one cluster to look at.
type Target struct {
	Cluster config.Cluster
	Rules   []alerts.Rule
	Poll    func(context.Context) *snapshot.Cluster
	// Linger, if set, lets a sample go on while a group may be stalled. It is told of those groups once.
	Linger func(groups []string)
}

// Options are the flags and streams of the diagnose command.
type Options struct {
	Duration time.Duration
	// Linger allows more than Duration, to settle whether a group is stalled.
	Linger         bool
	JSON           bool
	Stdout, Stderr io.Writer
}

// Run is the diagnose command. It returns the exit code. When ctx ends, it reports what it has seen so far.
func Run(ctx context.Context, clusters []Target, o Options) int {
	fail := func(format string, args ...any) int {
		_, _ = fmt.Fprintf(o.Stderr, "epochwatch: "+format+"\n", args...) // nowhere is left to report a failure
		return ExitCouldNotLook
	}
	if o.Duration < 0 {
		return fail("--duration is %s; give a time to watch for, such as 20s", o.Duration)
	}
	seen, reports := make([]*snapshot.Cluster, len(clusters)), make([]api.Report, len(clusters))
	stopProgress := sync.OnceFunc(showProgress(o.Stderr, o.Duration))
	var (
		sampling sync.WaitGroup
		saying   sync.Mutex
	)
	for i, target := range clusters {
		if o.Linger {
			target.Linger = func(groups []string) {
				saying.Lock()
				defer saying.Unlock()
				stopProgress()
				_, _ = fmt.Fprintf(o.Stderr, "epochwatch: %sno commit has moved in %s. Watching until one does, for up to %s in all. Ctrl-C reports now; --duration sets the time.\n",
					inCluster(target.Cluster.Name), api.Affected{Groups: groups}, words.Span(time.Duration(target.Cluster.StallAfter)))
			}
		}
		sampling.Go(func() { seen[i], reports[i] = target.Sample(ctx, o.Duration) })
	}
	sampling.Wait()
	stopProgress()
	if len(seen) == 0 || slices.Contains(seen, nil) {
		return fail("stopped before the first poll had finished")
	}

	report := api.Merge(reports...)
	code := exitCode(report, seen)
	var err error
	if o.JSON {
		err = writeJSON(o.Stdout, report)
	} else {
		err = writeText(o.Stdout, report, seen, code)
	}
	if err != nil {
		return fail("write the report: %v", err)
	}
	return code
}

// Sample polls and evaluates the rules for the duration. It returns the last snapshot that ctx did not cut short, or nil, and its report.
// It gives up at once on a cluster that the first poll cannot reach.
func (t Target) Sample(ctx context.Context, duration time.Duration) (latest *snapshot.Cluster, report api.Report) {
	// Ten polls show whether a rate lasts; a long sample need not poll harder than the daemon.
	interval := min(max(duration/10, time.Second), 15*time.Second)
	start := time.Now()
	evaluator := alerts.NewSampler(t.Rules, t.Cluster, duration)
	for end := duration; ; {
		began := time.Since(start)
		c := t.Poll(ctx)
		if ctx.Err() != nil {
			return latest, report
		}
		report = evaluator.Evaluate(context.WithoutCancel(ctx), c).Report
		// The last poll starts when the time is up, so that rates cover all of it.
		if waiting := undecided(c); began >= duration && t.Linger != nil && len(waiting) > 0 {
			if end == duration {
				t.Linger(waiting)
			}
			end = duration + time.Duration(t.Cluster.StallAfter) + interval
		} else if began >= duration || latest == nil && !c.Up {
			return c, report
		}
		if latest = c; began >= end {
			return c, report
		}
		select {
		case <-time.After(min(began+interval, end) - time.Since(start)):
		case <-ctx.Done():
			return latest, report
		}
	}
}

// undecided lists the groups that may be stalled, and have not been watched for long enough to tell.
func undecided(c *snapshot.Cluster) (ids []string) {
	for i := range c.Groups {
		if c.Groups[i].Undecided {
			ids = append(ids, c.Groups[i].ID)
		}
	}
	return ids
}

func exitCode(r api.Report, seen []*snapshot.Cluster) int {
	switch {
	case slices.ContainsFunc(seen, func(c *snapshot.Cluster) bool { return !c.Up }):
		return ExitCouldNotLook
	case len(r.Findings) == 0 || r.Findings[0].Severity == api.Info:
		return ExitHealthy
	case r.Findings[0].Severity == api.Warning:
		return ExitWarning
	default:
		return ExitCritical
	}
}

// showProgress counts seconds on a terminal until stop is called, then wipes its line.
func showProgress(terminal io.Writer, duration time.Duration) (stop func()) {
	if !layout.Interactive(terminal) {
		return func() {}
	}
	const wipe = "\r\x1b[K"
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		ticker := time.NewTicker(time.Second)
		defer ticker.Stop()
		for elapsed := time.Duration(0); ; elapsed += time.Second {
			_, _ = fmt.Fprintf(terminal, wipe+"Watching Kafka: %s of %s (Ctrl-C reports now)", words.Span(min(elapsed, duration)), words.Span(duration))
			select {
			case <-ticker.C:
			case <-done:
				_, _ = io.WriteString(terminal, wipe)
				return
			}
		}
	})
	return func() {
		close(done)
		drawing.Wait()
	}
}

// writeJSON also escapes what encoding/json lets through and a terminal would obey, such as C1 controls.
func writeJSON(out io.Writer, r api.Report) error {
	encoded, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, words.InertJSON(string(encoded))+"\n")
	return err
}
