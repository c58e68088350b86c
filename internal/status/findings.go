package status

import (
	"slices"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Findings lists those that a filter picks, each in full. Those whose alert is about what the filter names come first.
func (p *Poll) Findings(f incident.Filter) api.List[api.Finding] {
	var own, others []*alerts.Entry
	for _, entry := range p.outcome.Entries() {
		switch {
		case f.Alert != "" && entry.Name != f.Alert:
		case f.Names(entry.Own):
			own = append(own, entry)
		case f.Names(entry.Affected):
			others = append(others, entry)
		}
	}
	return api.ListOf(append(own, others...), func(entry *alerts.Entry) api.Finding { return entry.Explain() })
}

// Finding lists the one with an id, if there is one.
func (p *Poll) Finding(id string) (one api.List[api.Finding]) {
	shown, entries := p.outcome.Report.Findings, p.outcome.Entries()
	if i := slices.IndexFunc(shown, func(f api.Finding) bool { return f.ID == id }); i >= 0 {
		return api.Rows(shown[i : i+1])
	}
	if i := slices.IndexFunc(entries, func(entry *alerts.Entry) bool { return entry.ID == id }); i >= 0 {
		return api.Rows([]api.Finding{entries[i].Explain()})
	}
	return one
}

// Alerts lists those that are pending or firing.
func (p *Poll) Alerts() api.List[api.Alert] {
	return api.Map(p.alerts(), func(a alerts.Alert) api.Alert {
		state := api.Pending
		if a.Firing {
			state = api.Firing
		}
		return api.Alert{Name: a.Name, Severity: a.Severity, State: state, Cluster: p.Config.Name, Since: api.Stamp(a.Since), Description: words.Inert(a.Description), Labels: a.Labels}
	})
}

func (c Cluster) related(f incident.Filter, events eventTest) api.Related {
	return api.Related{Findings: c.Findings(f), Incidents: Incidents([]Cluster{c}, f), Events: timeline([]Cluster{c}, events)}
}

// concerns holds the worst finding of everything that one names.
type concerns struct {
	groups, topics map[string]concern
	brokers        map[int32]concern
	count          problems
}

type concern struct {
	entry *alerts.Entry
	tone  api.Tone
	own   bool
}

// outranks puts an alert of one's own before any that is about something else.
func (c concern) outranks(other concern) bool {
	if own, othersOwn := c.own && c.tone >= api.ToneWarning, other.own && other.tone >= api.ToneWarning; own != othersOwn {
		return own
	}
	return c.tone > other.tone
}

func (c concern) public() *api.Concern {
	if c.entry == nil {
		return nil
	}
	return &api.Concern{Name: c.entry.Name, Severity: c.entry.Severity, State: c.entry.State, Own: c.own}
}

func (p *Poll) findConcerns() concerns {
	entries := p.outcome.Entries()
	all := concerns{make(map[string]concern, min(len(entries), len(p.Snapshot.Groups))), map[string]concern{}, map[int32]concern{}, problems{}}
	for _, entry := range entries {
		tone, ofGroup, ofTopic := api.ToneOf(entry.Severity, entry.State), len(entry.Own.Groups) > 0, len(entry.Own.Topics) > 0
		all.count.add(tone, entry.State)
		noteConcern(all.groups, entry.Affected.Groups, concern{entry, tone, ofGroup})
		if ofTopic || !ofGroup {
			noteConcern(all.topics, entry.Affected.Topics, concern{entry, tone, ofTopic})
		}
		noteConcern(all.brokers, entry.Affected.Brokers, concern{entry, tone, len(entry.Own.Brokers) > 0})
	}
	return all
}

func noteConcern[K comparable](worst map[K]concern, names []K, c concern) {
	for _, name := range names {
		if c.outranks(worst[name]) {
			worst[name] = c
		}
	}
}
