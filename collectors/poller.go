// Package collectors polls one Kafka cluster into snapshots, and declares the metrics that are read from them.
package collectors

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/controller"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/topology"
	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// The sources that have no --collector flag. With config's collectors they are the values of the collector label.
const (
	metadataSource        = "metadata"
	offsetsSource         = "offsets"
	brokerMetricsSource   = "broker-metrics"
	consumerMetricsSource = "consumer-metrics"
	brokerLogSource       = "broker-log"
)

// Options holds what a Poller takes from its process. Every field may be nil.
type Options struct {
	Logger *slog.Logger
	Stdin  *brokerlog.Pipe
	Now    func() time.Time
}

// Poller polls one cluster and remembers what the next poll compares with. It is not safe for concurrent use.
type Poller struct {
	cfg   config.Cluster
	now   func() time.Time
	since time.Time
	polls int64

	topology    *topology.Tracker
	controller  *controller.Tracker
	jvms        *jvmCollector
	consumption *consumptionCollector
	timeline    timeline
	notes       noteLog
}

// NewPoller checks the settings. Nothing is dialled or opened until the first poll.
func NewPoller(cfg config.Cluster, o Options) (*Poller, error) {
	dialer, err := newDialer(cfg)
	if err != nil {
		return nil, err
	}
	p := &Poller{
		cfg: cfg, now: o.Now, notes: noteLog{logger: o.Logger},
		topology: topology.New(dialer, cfg), consumption: newConsumptionCollector(cfg, dialer, o.Stdin),
	}
	if p.now == nil {
		p.now = time.Now
	}
	if o.Logger == nil {
		p.notes.logger = slog.New(slog.DiscardHandler)
	}
	if p.controller, err = controller.New(cfg.ZooKeeper); err != nil {
		return nil, err
	}
	if p.jvms, err = newJVMCollector(cfg); err != nil {
		return nil, err
	}
	return p, nil
}

func newDialer(cfg config.Cluster) (dialer *kafka.Dialer, err error) {
	dialer = &kafka.Dialer{MaxReplyBytes: cfg.Limits.ReplyBytes}
	if cfg.TLS.Enabled {
		if dialer.TLS, err = auth.TLS(cfg.TLS); err != nil {
			return nil, err
		}
	}
	dialer.SASL, err = auth.Mechanism(cfg.SASL)
	return dialer, err
}

// Close ends every connection.
func (p *Poller) Close() {
	p.topology.Close()
	p.controller.Close()
	p.consumption.close()
	p.jvms.close()
}

// Poll reads the cluster once, within the poll timeout. What it cannot read is absent from the snapshot, with the reason in Gaps.
func (p *Poller) Poll(parent context.Context) *snapshot.Cluster {
	ctx, cancel := context.WithTimeout(parent, p.cfg.PollTimeout)
	defer cancel()
	round := &poll.Round{Start: p.now(), Now: p.now}
	if p.polls++; p.polls == 1 {
		p.since = round.Start
		p.consumption.start()
	}
	c := &snapshot.Cluster{Name: p.cfg.Name, Time: round.Start, Since: p.since, Polls: p.polls, Dropped: map[snapshot.Limit]int64{}}

	var found topology.Result
	round.Run(metadataSource, func(report poll.Report) { found = p.topology.Poll(ctx, report, c) })
	c.Brokers = p.jvms.endpoints.WithControllers(c.Brokers)

	// From here on each collector writes fields of the snapshot that no other touches.
	var running sync.WaitGroup
	running.Go(func() { p.jvms.read(ctx, round, c) })
	running.Go(func() { p.consumption.read(ctx, round, c, found) })
	if p.cfg.Collectors[config.Controller] {
		named := namedControllers(c)
		running.Go(func() {
			round.Run(string(config.Controller), func(report poll.Report) { c.Controller = p.controller.Poll(ctx, report, named) })
		})
	}
	running.Wait()
	p.jvms.interpret(round, c, found.Versions)

	sources, notes, events := round.Results()
	c.Sources, c.Gaps, c.Events = sources, gaps(notes), p.timeline.extend(events)
	if parent.Err() == nil { // a poll that is cut short by shutdown fails for no reason worth logging
		p.notes.update(ctx, notes, found.Trusted)
	}
	return c
}

func namedControllers(c *snapshot.Cluster) []int32 {
	var named []int32
	for i := range c.Brokers {
		if id, known := c.Brokers[i].ControllerID.Get(); known {
			named = append(named, id)
		}
	}
	return named
}
