package collectors

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/nodes"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// nodeHistories keeps each node's recent MBean readings, and finds restarts and unclean elections in them.
type nodeHistories struct {
	byNode  map[int32]*nodeHistory
	unclean opt.Value[float64]
}

type nodeHistory struct {
	readings []snapshot.Reading
	started  opt.Value[time.Time]
	unclean  opt.Value[float64]
}

func (h *nodeHistories) follow(round *poll.Round, c *snapshot.Cluster) {
	if h.byNode == nil {
		h.byNode = map[int32]*nodeHistory{}
	}
	maps.DeleteFunc(h.byNode, func(id int32, _ *nodeHistory) bool { return c.Broker(id) == nil })
	var highest, rise opt.Value[float64]
	anyReportsUnclean := slices.ContainsFunc(c.Brokers, func(b snapshot.Broker) bool { return b.MBeans != nil && b.MBeans.UncleanElections.Known })
	for i := range c.Brokers {
		b := &c.Brokers[i]
		past := h.byNode[b.ID]
		if past == nil {
			past = &nodeHistory{}
			h.byNode[b.ID] = past
		}
		if b.MBeans != nil {
			if now, known := b.MBeans.UncleanElections.Get(); known {
				highest, rise = opt.Of(max(highest.V, now)), opt.Of(max(rise.V, past.uncleanSince(b.MBeans)))
			}
			past.add(round, b)
		} else if anyReportsUnclean {
			past.unclean = opt.Value[float64]{} // the others count what it misses
		}
		b.History = past.readings
	}
	// Every KRaft controller counts each election, and starts again at a restart, so neither a sum nor a maximum is a counter.
	switch {
	case !highest.Known:
		return
	case !h.unclean.Known:
		h.unclean = highest
	case rise.V > 0:
		h.unclean.V += rise.V
		round.Event(snapshot.Event{
			Kind: snapshot.UncleanElection, Count: int64(rise.V),
			Evidence: fmt.Sprintf("The controller counted %s.", words.Count(int64(rise.V), "unclean leader election")),
		})
	}
	c.Controller.UncleanElections = h.unclean
}

// uncleanSince ignores a restarted node's first reading: it counts old elections again as it replays the metadata log.
func (h *nodeHistory) uncleanSince(node *mbeans.Node) float64 {
	if !h.unclean.Known || h.restarted(node) {
		return 0
	}
	return max(0, node.UncleanElections.V-h.unclean.V)
}

func (h *nodeHistory) restarted(node *mbeans.Node) bool {
	return h.started.Known && node.StartTime.Known && node.StartTime.V.After(h.started.V)
}

func (h *nodeHistory) add(round *poll.Round, b *snapshot.Broker) {
	if h.restarted(b.MBeans) {
		round.Event(snapshot.Event{
			Kind: snapshot.BrokerRestart, Broker: b.ID,
			Evidence: fmt.Sprintf("Node %d started again at %s.", b.ID, b.MBeans.StartTime.V.UTC().Format(time.TimeOnly+" MST")),
		})
	}
	if b.MBeans.StartTime.Known {
		h.started = b.MBeans.StartTime
	}
	h.unclean = b.MBeans.UncleanElections
	h.readings = nodes.Extend(h.readings, newReading(round.Start, b), func(r snapshot.Reading) time.Time { return r.Time })
}

func newReading(at time.Time, b *snapshot.Broker) snapshot.Reading {
	r := snapshot.Reading{
		Time: at, Sessions: b.MBeans.Sessions, Evictions: b.MBeans.Evictions, Fetches: requestCount(b, fetch),
		SessionNotFound: sessionErrorCount(b, sessionNotFound), InvalidEpoch: sessionErrorCount(b, invalidSessionEpoch),
	}
	add := func(total *opt.Value[float64], count float64) { *total = opt.Of(total.V + count) }
	for _, request := range heartbeatRequests() {
		if count, known := requestCount(b, request).Get(); known && b.Requests[request] {
			add(&r.Heartbeats, count)
		}
	}
	for _, count := range b.MBeans.Rebalances {
		add(&r.Rebalances, count)
	}
	epochErrorMeters().each(b, func(_ mbeans.RequestError, count float64) { add(&r.EpochErrors, count) })
	groupErrorMeters().each(b, func(meter mbeans.RequestError, count float64) {
		if !slices.Contains(heartbeatRequests(), meter.Request) || meter.Error == rebalanceInProgress {
			return
		}
		add(&r.HeartbeatErrors, count)
		if meter.Error == unknownMember {
			add(&r.UnknownMember, count)
		}
	})
	return r
}
