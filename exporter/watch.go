package exporter

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync/atomic"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/exposition"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
)

// A snapshot is served for three poll intervals and one poll timeout. The grace is at least the status page's,
// so that the page says "no current data" before the data goes.
const withdrawAfterIntervals, leastGrace = 3, 30 * time.Second

// state is one poll, and what the rules made of it. It never changes.
type state struct {
	exposition.Source
	*alerts.Outcome
	status *status.Poll
}

// watch is the poll loop of one cluster.
type watch struct {
	cfg       config.Cluster
	labels    map[string]string
	logger    *slog.Logger
	families  []metric.Family
	poller    *collectors.Poller
	history   *series.Store
	evaluator *alerts.Evaluator
	sender    *alerts.Sender
	storage   config.Storage
	keeper    *keeper

	latest    atomic.Pointer[state]
	overLimit bool
	// cutShort is true once a poll has been cancelled, which leaves the poller believing that every broker is down.
	cutShort   bool
	cancel     context.CancelFunc
	quit, done chan struct{}
}

func (d *daemon) newWatch(cfg config.Cluster) (*watch, error) {
	w := &watch{
		cfg: cfg, labels: map[string]string{}, logger: d.options.Logger, families: d.families, sender: d.sender, storage: d.options.Flags.Storage,
		quit: make(chan struct{}), done: make(chan struct{}),
	}
	maps.Copy(w.labels, cfg.Labels)
	if cfg.Name != "" {
		w.labels[metric.ClusterLabel] = cfg.Name
		w.logger = d.options.Logger.With("cluster", cfg.Name)
	}
	var err error
	w.poller, err = collectors.NewPoller(cfg, collectors.Options{Logger: w.logger, Stdin: d.options.Stdin, Dial: d.options.Dial, KeepEventsFor: w.storage.Retention})
	if err != nil && cfg.Name != "" {
		err = fmt.Errorf("cluster %s: %w", cfg.Name, err)
	}
	return w, err
}

func (w *watch) start(ctx context.Context) {
	ctx, w.cancel = context.WithCancel(ctx)
	go func() {
		defer close(w.done)
		if w.keeper.journal == nil {
			w.guess()
		}
		ticker := time.NewTicker(time.Duration(w.cfg.PollInterval))
		defer ticker.Stop()
		for {
			w.poll(ctx)
			select {
			case <-ctx.Done():
				return
			case <-w.quit:
				return
			case <-ticker.C:
			}
		}
	}()
}

func (w *watch) close() {
	w.cancel()
	<-w.done
	if latest := w.latest.Load(); latest != nil && !w.cutShort {
		w.save(latest, true)
	}
	w.poller.Close()
}

// takeOver goes on from the loop that had the cluster's former settings.
func (w *watch) takeOver(former *watch) {
	close(former.quit) // a poll that is cut short would remember every broker as down
	<-former.done
	former.cancel()
	w.poller.TakeOver(former.poller)
	w.history, w.evaluator, w.overLimit = former.history, former.evaluator, former.overLimit
	w.keeper = former.keeper
	w.latest.Store(former.latest.Load()) // no gap in the series until the first new poll
}

func (w *watch) poll(ctx context.Context) {
	c := w.poller.Poll(ctx)
	if ctx.Err() == nil && w.identify(c) {
		c = w.poller.Poll(ctx)
	}
	if w.cutShort = ctx.Err() != nil; w.cutShort {
		return
	}
	w.noteStorage(c)
	omitted, dropped := exposition.Select(w.families, c, w.cfg)
	w.noteDropped(c, dropped)
	// A poll that is in the history must be judged by every rule, or their records would miss it.
	outcome := w.evaluator.Evaluate(context.WithoutCancel(ctx), c)
	w.keeper.journal.Observe(c, time.Duration(w.cfg.PollInterval), w.evaluator.Firing(outcome, c))
	polled := w.stateOf(exposition.Source{Snapshot: c, Labels: w.labels, Omitted: omitted}, outcome)
	w.save(polled, false)
	w.latest.Store(polled)
}

func (w *watch) stateOf(source exposition.Source, outcome *alerts.Outcome) *state {
	return &state{source, outcome, status.NewPoll(w.cfg, source.Snapshot, outcome, w.history)}
}

func (w *watch) noteDropped(c *snapshot.Cluster, dropped int) {
	c.Dropped[snapshot.SeriesLimit] = int64(dropped)
	gap := snapshot.Gap{
		What: "some metric families", Why: fmt.Sprintf("there are more than %d series; the least useful families are left out", w.cfg.Limits.Series),
		Fix: "set --no-metrics.partitions, narrow the filters, or raise --limit.series (limits.series in the config file)",
	}
	over := dropped > 0
	if over {
		c.Gaps = append(c.Gaps, gap)
	}
	switch {
	case over && !w.overLimit:
		w.logger.Warn("Cannot serve", "what", gap.What, "why", gap.Why, "fix", gap.Fix)
	case !over && w.overLimit:
		w.logger.Info("Recovered", "what", gap.What)
	}
	w.overLimit = over
}

// current returns what to serve: nil before the first poll, and nothing but its age once the last one is too old.
func (w *watch) current(now time.Time) *state {
	latest := w.latest.Load()
	interval, timeout := time.Duration(w.cfg.PollInterval), time.Duration(w.cfg.PollTimeout)
	maxAge := withdrawAfterIntervals*max(interval, timeout) + max(timeout, leastGrace)
	if latest == nil || now.Sub(latest.Snapshot.Time) <= maxAge {
		return latest
	}
	old := latest.Snapshot
	return w.stateOf(exposition.Source{Labels: latest.Labels, Snapshot: &snapshot.Cluster{
		Name: old.Name, Time: old.Time, Since: old.Since, Polls: old.Polls, Events: old.Events,
		Gaps: []snapshot.Gap{{What: snapshot.WholeCluster, Why: fmt.Sprintf("no poll has finished for over %s", maxAge), Fix: "check that epochwatch gets CPU time"}},
	}}, latest.Outcome)
}
