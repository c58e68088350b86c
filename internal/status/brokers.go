package status

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Brokers lists the nodes by id.
func (p *Poll) Brokers() api.List[api.Broker] {
	return api.List[api.Broker]{Len: len(p.Snapshot.Brokers), At: func(i int) api.Broker { return p.brokerRow(&p.Snapshot.Brokers[i]) }}
}

func (p *Poll) brokerRow(b *snapshot.Broker) api.Broker {
	row := api.Broker{
		ID: b.ID, Cluster: p.Config.Name, Address: b.Address, State: brokerState(b), Problem: words.Inert(b.Problem), WorstFinding: p.concerns().brokers[b.ID].public(),
		Controller: p.Snapshot.Controller.ID == opt.Of(b.ID), ControllerOnly: b.ControllerOnly,
		StalePartitions: b.StalePartitions, MetricsUp: b.MetricsUp, SessionSlots: b.SessionSlots, Probes: (*api.Probes)(b.Probes),
	}
	if b.MBeans != nil {
		started, known := b.MBeans.StartTime.Get()
		row.Sessions, row.UptimeSeconds = b.MBeans.Sessions, opt.Value[float64]{V: max(p.Snapshot.Time.Sub(started), 0).Round(time.Second).Seconds(), Known: known}
	}
	return row
}

func brokerState(b *snapshot.Broker) api.BrokerState {
	switch {
	case b.ControllerOnly && b.MetricsUp.V:
		return api.Up
	case b.ControllerOnly:
		return api.NoBrokerState
	case !b.Up:
		return api.Down
	case b.StalePartitions.V > 0:
		return api.StaleMetadata
	case !b.Listed:
		return api.Unlisted
	}
	return api.Up
}

// Broker returns one node in full. Of one that is missing, it still has what is related.
func (c Cluster) Broker(id int32) (api.BrokerDetail, *Missing) {
	filter := incident.Filter{Broker: opt.Of(id)}
	detail := api.BrokerDetail{Related: c.related(filter, EventFilter{Filter: filter}.picks), Age: Age(c), Charts: []api.Chart{}}
	b := c.Snapshot.Broker(id)
	if b == nil {
		return detail, c.whyNoBroker(id)
	}
	detail.Broker, detail.Leads, detail.Groups = c.brokerRow(b), c.ledBy(id), Groups([]Cluster{c}, GroupFilter{Coordinator: filter.Broker})
	detail.SessionDemand, detail.LogDirs = opt.Value[int]{V: b.Demand.Sessions(), Known: b.Demand.Counted}, api.ListOf(b.LogDirs, c.logDir).All()
	detail.Requests = api.ListOf(b.Load.Requests, func(r snapshot.RequestLoad) api.RequestTime {
		return api.RequestTime{Request: r.Name, P99Seconds: r.P99}
	}).All()
	if b.MBeans != nil {
		detail.Version, detail.CachedPartitions, detail.Errors = b.MBeans.Version, b.MBeans.CachedPartitions, errorCounts(b.MBeans)
	}
	if b.Canary != nil {
		detail.Canary = &api.Canary{Passed: b.Canary.Passed, Problem: words.Inert(b.Canary.Problem)}
	}
	if b.MetricsUp.Known {
		detail.Charts = api.ListOf(brokerFigures(), func(f figure) api.Chart { return c.BrokerChart(id, f.name) }).All()
	}
	return detail, nil
}

func (c Cluster) whyNoBroker(id int32) *Missing {
	switch name := strconv.Itoa(int(id)); {
	case c.Snapshot.Controller.Votes(id):
		return absent("broker", name, "That node is a controller. To watch it, add --broker.metrics="+name+"=jmx://HOST:9999.")
	case !c.Snapshot.TopicsRead():
		return unread("broker", name, cmp.Or(c.Blind(), "no broker gives current metadata"))
	default:
		return absent("broker", name, "The cluster does not list it, and no replica list names it.")
	}
}

// ledBy counts the partitions of watched topics that a broker leads.
func (p *Poll) ledBy(id int32) opt.Value[int] {
	led := opt.Value[int]{Known: p.Snapshot.TopicsRead()}
	for i := range p.Snapshot.Topics {
		for _, partition := range p.Snapshot.Topics[i].Partitions {
			if partition.Leader == id {
				led.V++
			}
		}
	}
	return led
}

// errorCounts is sorted by name, so that its rows stay in place.
func errorCounts(node *mbeans.Node) opt.Value[[]api.ErrorCount] {
	counts := []api.ErrorCount{}
	for meter, count := range node.Errors {
		if count > 0 {
			counts = append(counts, api.ErrorCount{Request: meter.Request, Error: meter.Error, Count: int64(count)})
		}
	}
	slices.SortFunc(counts, func(a, b api.ErrorCount) int {
		return cmp.Or(cmp.Compare(a.Request, b.Request), cmp.Compare(a.Error, b.Error))
	})
	return opt.Value[[]api.ErrorCount]{V: counts, Known: node.AllErrors || len(counts) > 0}
}

func (p *Poll) logDir(d snapshot.LogDir) api.LogDir {
	const farOff = 10 * 365 * 24 * time.Hour
	dir := api.LogDir{
		Path: d.Path, Online: d.Online, FreeBytes: d.Free, TotalBytes: d.Total, Filling: opt.Value[bool]{V: d.SecondsUntilFull.V < farOff.Seconds(), Known: d.SecondsUntilFull.Known},
		Topics: api.ListOf(d.Topics, func(t snapshot.TopicUse) api.TopicUse { return api.TopicUse{Topic: t.Topic, SizeBytes: t.Bytes} }).All(),
	}
	if dir.Filling == opt.Of(true) {
		dir.FullAt = api.Stamp(p.Snapshot.Time.Add(time.Duration(d.SecondsUntilFull.V) * time.Second))
	}
	return dir
}
