package statuspage

import (
	"net/url"
	"slices"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

type eventView struct {
	api.Event
	linker
}

func viewEvents(c *snapshot.Cluster, all api.List[api.Event]) api.List[eventView] {
	return api.Map(all, func(e api.Event) eventView { return eventView{e, linker{cluster: c, named: e.Affected}} })
}

func pageEvents(c *snapshot.Cluster, all api.List[api.Event], size int, query url.Values) paged[eventView] {
	return paginate(viewEvents(c, all), size, query, "events")
}

// Key is the id of its row.
func (e eventView) Key() string {
	if e.Member != nil { // two of one client may go at once
		return key(e.Time.String(), e.Evidence, e.Member.ID)
	}
	return key(e.Time.String(), e.Evidence, e.Kind)
}

// Subject names what it happened to. It leads nowhere for the whole cluster.
func (e eventView) Subject() link {
	switch a := e.Affected; {
	case len(a.Groups) > 0:
		return groupLink(e.Cluster, a.Groups[0])
	case len(a.Topics) > 0:
		return topicLink(e.Cluster, a.Topics[0])
	case len(a.Brokers) > 0 && (e.Kind != string(snapshot.ControllerChange) || e.cluster.Broker(a.Brokers[0]) != nil):
		return brokerLink(e.Cluster, a.Brokers[0]).With("broker")
	}
	return link{Text: "cluster"}
}

// eventBadge colours only what is bad in itself. Elections and rebalances are routine.
func eventBadge(e api.Event) badge {
	switch snapshot.EventKind(e.Kind) {
	case snapshot.Truncation, snapshot.UncleanElection, snapshot.ControllerLost, snapshot.BrokerDown:
		return badge{api.ToneCritical, prose(e.Kind)}
	case snapshot.BrokerStale, snapshot.BrokerRestart, snapshot.TopicRecreated, snapshot.Rewind, snapshot.SuspectedTruncation:
		return badge{api.ToneWarning, prose(e.Kind)}
	case snapshot.Departure:
		if slices.Contains([]snapshot.Reason{snapshot.SessionTimeout, snapshot.PollTimeout, snapshot.RebalanceTimeout}, snapshot.Reason(e.Reason)) {
			return badge{api.ToneWarning, prose(e.Reason)}
		}
	}
	return badge{api.ToneInfo, prose(e.Kind)}
}
