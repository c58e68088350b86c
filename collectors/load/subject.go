// Package load turns the brokers' MBeans into their traffic, idle time and request times.
package load

import (
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// stillAfter is how long after the last request of a kind its percentile is still given.
	stillAfter = 5 * time.Minute
	// warmAfter is how long Kafka's moving averages take to climb from 0 after a start.
	warmAfter = 5 * time.Minute
)

// tracker remembers each broker's counts since it last started.
type tracker map[int32]*past

type past struct {
	started opt.Value[time.Time]
	// idle holds the readings of the last minute, and one more.
	idle []reading
	// requests holds each count, from when it was first seen.
	requests map[string]reading
	// twoPools is true for a node whose controller adds its idle time to the broker's, as up to Kafka 4.1.
	twoPools bool
}

type reading struct {
	at    time.Time
	count float64
}

// Subject returns a collector that has seen nothing yet. It must come before those that take counts out of the MBeans.
func Subject() poll.Subject { return poll.Subject{Metrics: metrics(), Compare: tracker{}.compare} }

func (t tracker) compare(round *poll.Round, c *snapshot.Cluster) {
	maps.DeleteFunc(t, func(id int32, _ *past) bool { return round.Trusted && c.Broker(id) == nil })
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans == nil || b.ControllerOnly || !round.Config.Collectors[config.Load] {
			continue
		}
		if t[b.ID] == nil || t[b.ID].started != b.MBeans.StartTime {
			t[b.ID] = &past{started: b.MBeans.StartTime, requests: map[string]reading{}}
		}
		shown := &b.MBeans.Load
		t[b.ID].twoPools = t[b.ID].twoPools || addsPools(c, b)
		b.Load = snapshot.Load{BytesIn: shown.BytesIn, BytesOut: shown.BytesOut, Idle: t[b.ID].idleShare(b.MBeans.ReadAt, shown), Requests: t[b.ID].timed(round.Start, b.MBeans)}
	}
}

// addsPools is true for a broker that is a KRaft controller too, and lacks the streams groups that came with Kafka 4.2.
func addsPools(c *snapshot.Cluster, b *snapshot.Broker) bool {
	controls := b.MBeans.RaftEpoch.Known && b.MBeans.UncleanElections.Known || c.Controller.Votes(b.ID)
	return controls && b.Requests["Heartbeat"] && !b.Requests["StreamsGroupHeartbeat"] && b.MBeans.Load.BrokerHandlers == mbeans.IdleMeter{}
}

func (p *past) idleShare(now time.Time, shown *mbeans.Load) opt.Value[float64] {
	meter := shown.BrokerHandlers
	if meter == (mbeans.IdleMeter{}) {
		meter = shown.Handlers
	}
	var share opt.Value[float64]
	if meter.Nanoseconds.Known {
		share = p.idleSince(reading{now, meter.Nanoseconds.V})
	}
	warm := !p.started.Known || now.Sub(p.started.V) >= warmAfter
	switch {
	case warm && meter.LastMinute.Known:
		share = meter.LastMinute
	case warm && !meter.Nanoseconds.Known:
		share = meter.Rate
	}
	// Kafka's own rate gives the role away too. The controller's pool is taken to be idle, as it nearly always is.
	if p.twoPools = p.twoPools || max(meter.LastMinute.V, meter.Rate.V) > 1.5 && warm; p.twoPools {
		share.V--
	}
	share.V = min(max(share.V, 0), 1)
	return share
}

func (p *past) idleSince(now reading) opt.Value[float64] {
	p.idle = slices.DeleteFunc(p.idle, func(r reading) bool { return r.count > now.count })
	for p.idle = append(p.idle, now); len(p.idle) > 1 && now.at.Sub(p.idle[1].at) >= time.Minute; {
		p.idle = p.idle[1:]
	}
	// An idle handler adds to the count every 300 ms, which a shorter span would not even out.
	if span := now.at.Sub(p.idle[0].at); span >= 5*time.Second {
		return opt.Of((now.count - p.idle[0].count) / float64(span))
	}
	return opt.Value[float64]{}
}

func (p *past) timed(now time.Time, node *mbeans.Node) (all []snapshot.RequestLoad) {
	for _, name := range mbeans.TimedRequests() {
		count, counted := node.Requests[name]
		millis, timed := node.Load.P99[name]
		if last, seen := p.requests[name]; !seen || last.count != count {
			p.requests[name] = reading{now, count}
		}
		if still := counted && (count == 0 || now.Sub(p.requests[name].at) > stillAfter); counted || timed {
			all = append(all, snapshot.RequestLoad{Name: name, Count: opt.Value[float64]{V: count, Known: counted}, P99: opt.Value[float64]{V: millis / 1000, Known: timed && !still}})
		}
	}
	return all
}
