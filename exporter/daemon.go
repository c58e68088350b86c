// Package exporter is the daemon: a poll loop for each cluster, reloads, and the HTTP server.
package exporter

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// Options holds what the daemon takes from its process.
type Options struct {
	Flags  *config.Flags
	Logger *slog.Logger
	Stdin  *brokerlog.Pipe
	// Reload asks for the settings to be loaded again.
	Reload <-chan os.Signal
}

type daemon struct {
	load     func() (config.Config, error)
	logger   *slog.Logger
	stdin    *brokerlog.Pipe
	families []metric.Family
	sender   *alerts.Sender
	self     *selfMetrics

	reloading sync.Mutex
	clusters  atomic.Pointer[[]cluster]
	ready     atomic.Bool
}

func newDaemon(o Options) (*daemon, error) {
	d := &daemon{load: o.Flags.Load, logger: o.Logger, stdin: o.Stdin, families: collectors.Catalogue()}
	d.clusters.Store(&[]cluster{})
	var err error
	if d.sender, err = alerts.NewSender(config.DefaultAlerting(), o.Logger); err != nil {
		return nil, err
	}
	d.self = newSelfMetrics(d)
	return d, nil
}

// Check reports whether the daemon would start with these settings. It dials nothing.
func Check(o Options) error {
	d, err := newDaemon(o)
	if err != nil {
		return err
	}
	_, tlsErr := o.Flags.ServerTLS()
	_, err = d.prepare()
	return errors.Join(err, tlsErr)
}

// Run serves until ctx ends. It fails only for bad settings or a port that cannot be opened: Kafka being down is a metric.
func Run(ctx context.Context, o Options) error {
	d, err := newDaemon(o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer d.stop()
	defer cancel()
	if err := d.reload(ctx); err != nil {
		return err
	}
	background.Go(func() { d.sender.Run(ctx) })
	background.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-o.Reload:
				_ = d.reloadAndLog(ctx)
			}
		}
	})
	return serve(ctx, d.routes(ctx, o.Flags.Web), o.Flags, d.logger)
}

// stop waits for the poll loops to close their sessions, which would otherwise hold a thread in each broker.
func (d *daemon) stop() {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	for _, c := range *d.clusters.Load() {
		c.stop()
	}
}

// isReady stays true once every cluster has been polled, so that a reload does not take the daemon out of service.
func (d *daemon) isReady() bool {
	if d.ready.Load() {
		return true
	}
	for _, c := range *d.clusters.Load() {
		if c.current(time.Now()) == nil {
			return false
		}
	}
	d.ready.Store(true)
	return true
}
