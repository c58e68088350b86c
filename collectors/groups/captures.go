package groups

import (
	"maps"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// captures holds the last capture of each broker's request log. A published map is never changed.
type captures map[int32]snapshot.Capture

func (c *captures) update(round *poll.Round, tally *requestlog.Tally) {
	const (
		mostApplications = 100
		// A capture that has just begun does not replace one that has just ended, until it has had time to name the same culprit.
		ripe, lately = 45 * time.Second, 10 * time.Minute
	)
	byBroker := map[int32][]string{}
	for _, address := range tally.Addresses() {
		id := brokerAt(round.Brokers, address)
		byBroker[id] = append(byBroker[id], address)
	}
	updated := captures{}
	maps.Copy(updated, *c)
	for id, addresses := range byBroker {
		report, former := tally.Report(addresses), updated[id]
		report.Applications = append([]requestlog.Application{}, report.Applications[:min(len(report.Applications), mostApplications)]...)
		if former.Report == nil || round.Start.Sub(former.Ended) > lately || report.Span >= min(ripe, former.Span) || len(report.Verdict().Culprits) > 0 {
			updated[id] = snapshot.Capture{Ended: round.Start, Report: report}
		}
	}
	*c = updated
}

// brokerAt finds the broker that calls one of its listeners by an address, or returns None. Behind a load balancer, we reach it by another.
func brokerAt(brokers []*poll.Broker, address string) int32 {
	host, port := requestlog.SplitAddress(address)
	var onHost []int32
	for _, b := range brokers {
		switch reached := b.Conn.Reached(); {
		case !reached.IsValid():
		case reached.Addr() == host && reached.Port() == port:
			return b.ID
		case reached.Addr() == host:
			onHost = append(onHost, b.ID)
		}
	}
	if len(onHost) == 1 {
		return onHost[0]
	}
	return snapshot.None
}
