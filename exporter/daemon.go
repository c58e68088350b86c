// Package exporter is the daemon: a poll loop for each cluster, reloads, and the HTTP server.
package exporter

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/store"
)

// Options holds what the daemon takes from its process.
type Options struct {
	Flags  *config.Flags
	Logger *slog.Logger
	Stdin  *brokerlog.Pipe
	// Reload asks for the settings to be loaded again.
	Reload <-chan os.Signal
	// Dial replaces the network to brokers, HTTP metrics endpoints and Alertmanagers, if set.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

type daemon struct {
	options  Options
	families []metric.Family
	sender   *alerts.Sender
	self     *selfMetrics

	reloading sync.Mutex
	// store is nil until settings have been loaded, and while it is switched off.
	store   *store.Store
	watches atomic.Pointer[[]*watch]
	ready   atomic.Bool
}

func newDaemon(o Options) (*daemon, error) {
	d := &daemon{options: o, families: collectors.Catalogue()}
	d.watches.Store(&[]*watch{})
	var err error
	if d.sender, err = alerts.NewSender(config.DefaultAlerting(), o.Logger); err != nil {
		return nil, err
	}
	d.sender.Dial = o.Dial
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
	return RunWith(ctx, o, func(routes http.Handler) error { return serve(ctx, routes, o.Flags, o.Logger) })
}

// RunWith polls and alerts for as long as serve, which is given the routes, has not returned.
func RunWith(ctx context.Context, o Options, serve func(routes http.Handler) error) error {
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
		abandon(d.store, d.sender, func(h saved.Head) bool { return named(*d.watches.Load(), h.Name) == nil })
		for {
			select {
			case <-ctx.Done():
				return
			case <-o.Reload:
				_ = d.reloadAndLog(ctx)
			}
		}
	})
	return serve(d.routes(ctx, o.Flags.Web))
}

// stop waits for the poll loops to close their sessions, which would otherwise hold a thread in each broker.
func (d *daemon) stop() {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	for _, c := range *d.watches.Load() {
		c.close()
	}
	if d.store != nil {
		d.store.Close()
	}
}

// isReady stays true once every cluster has been polled, so that a reload does not take the daemon out of service.
func (d *daemon) isReady() bool {
	if d.ready.Load() {
		return true
	}
	for _, c := range *d.watches.Load() {
		if c.current(time.Now()) == nil {
			return false
		}
	}
	d.ready.Store(true)
	return true
}
