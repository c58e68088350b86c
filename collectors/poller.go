// Package collectors polls one Kafka cluster into snapshots, and declares the metrics that are read from them.
package collectors

import (
	"context"
	"log/slog"
	"net"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// metadataSource is a value of the collector label that has no flag.
const metadataSource = "metadata"

// Options holds what a Poller takes from its process. Every field may be left out.
type Options struct {
	Logger *slog.Logger
	Stdin  *brokerlog.Pipe
	Now    func() time.Time
	// KeepEventsFor bounds the timeline, unless it is 0.
	KeepEventsFor time.Duration
	// Dial opens the connections to brokers and to HTTP metrics endpoints.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Poller polls one cluster and remembers what the next poll compares with. It is not safe for concurrent use.
type Poller struct {
	cfg     config.Cluster
	options Options
	dialer  *kafka.Dialer
	jvms    jvms
	*memory
}

// NewPoller checks the settings. Nothing is dialled or opened until the first poll.
func NewPoller(cfg config.Cluster, o Options) (p *Poller, err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	p = &Poller{cfg: cfg, options: o, dialer: &kafka.Dialer{MaxReplyBytes: int(cfg.Limits.ReplyBytes), Dial: o.Dial}}
	p.memory = p.newMemory()
	if cfg.TLS.Enabled {
		if p.dialer.TLS, err = auth.TLS(cfg.TLS); err != nil {
			return nil, err
		}
	}
	if p.dialer.SASL, err = auth.Mechanism(cfg.SASL); err != nil {
		return nil, err
	}
	for _, subject := range p.subjects {
		if subject.Check != nil {
			if err := subject.Check(cfg); err != nil {
				return nil, err
			}
		}
	}
	if p.jvms, err = newJVMs(cfg, o); err != nil {
		return nil, err
	}
	return p, nil
}

// Close ends every connection.
func (p *Poller) Close() {
	p.topology.Close()
	p.closeSubjects()
	p.jvms.close()
}

func (p *Poller) closeSubjects() {
	for _, subject := range p.subjects {
		if subject.Close != nil {
			subject.Close()
		}
	}
}

// Poll reads the cluster once, within the poll timeout. What it cannot read is absent from the snapshot, with the reason in Gaps.
func (p *Poller) Poll(parent context.Context) *snapshot.Cluster {
	ctx, cancel := context.WithTimeout(parent, time.Duration(p.cfg.PollTimeout))
	defer cancel()
	p.polls++
	round := &poll.Round{
		Config: p.cfg, Dialer: p.dialer, Stdin: p.options.Stdin, Readings: &p.readings, TopicSettings: p.topicSettings,
		Number: p.polls, Start: p.options.Now(), Now: p.options.Now,
	}
	if p.polls == 1 && p.since.IsZero() {
		p.since = round.Start
	} else if p.polls == 1 {
		p.resumed = round.Start
	}
	c := &snapshot.Cluster{Name: p.cfg.Name, Time: round.Start, Polls: p.polls, Since: p.since, Resumed: p.resumed, Dropped: map[snapshot.Limit]int64{}}

	round.Run(metadataSource, func(report poll.Report) { round.Versions = p.topology.Poll(ctx, report, c) })
	c.Brokers = p.jvms.endpoints.WithControllers(c.Brokers)
	steps := []poll.Step{p.coreAndFollowUps, p.jvms.readNodes, p.jvms.readConsumers}
	for _, subject := range p.subjects {
		if subject.Recall != nil {
			subject.Recall(round)
		}
		if subject.Ask != nil {
			steps = append(steps, subject.Ask)
		}
	}
	poll.Each(steps, func(_ int, step poll.Step) { step(ctx, round, c) })
	noteMeters(c, round.Versions)
	compare(p.subjects, round, c)

	p.readings.Expire(round.Start)
	if round.Trusted {
		p.topicSettings.Keep(c)
	}
	p.timeline.expire(round.Start, p.options.KeepEventsFor)
	sources, notes, events := round.Results()
	c.Sources, c.Gaps, c.Events = sources, gaps(notes), p.timeline.extend(events)
	if parent.Err() == nil { // a poll that is cut short by shutdown fails for no reason worth logging
		p.notes.update(ctx, notes, round.Trusted)
	}
	return c
}

func (p *Poller) coreAndFollowUps(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	readCore(ctx, round, c)
	for _, subject := range p.subjects {
		if subject.FollowUp != nil {
			subject.FollowUp(ctx, round, c)
		}
	}
}

func compare(subjects []poll.Subject, round *poll.Round, c *snapshot.Cluster) {
	for _, subject := range subjects {
		if subject.Compare != nil {
			subject.Compare(round, c)
		}
	}
}
