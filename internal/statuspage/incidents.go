package statuspage

import (
	"net/url"
	"slices"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/words"
)

// symptomsShown is how many rows stand under an incident in a list.
const incidentsPerPage, symptomsShown = 50, 8

type incidentsPage struct {
	frame
	Query     url.Values
	Clusters  []string
	Incidents paged[incidentView]
}

func (s *site) serveIncidents(q *request) {
	if q.query.Has("id") {
		s.serveIncident(q)
		return
	}
	q.fromAlert()
	page := incidentsPage{
		frame: s.frame(q, "Incidents"), Query: q.query, Clusters: q.names(),
		Incidents: paginate(q.viewIncidents(status.Incidents(q.clusters(), q.filter())), incidentsPerPage, q.query, "page"),
	}
	page.Refresh, page.JSON = overviewRefresh, "api/v1/incidents"
	s.answer(q, page.frame, "incidents.html", page)
}

type incidentView struct {
	api.Incident
	linker
	Symptoms []incidentView
}

func (q *request) viewIncidents(all api.List[api.Incident]) api.List[incidentView] {
	return api.Map(all, q.viewIncident)
}

func (q *request) viewIncident(i api.Incident) incidentView {
	c := q.all[slices.Index(q.names(), i.Cluster)]
	return incidentView{i, linker{cluster: c.Snapshot, named: i.Affected, key: key(i.ID)}, q.viewIncidents(api.Rows(i.Explains).Cut(0, symptomsShown)).All()}
}

// Key is the id of its row.
func (i incidentView) Key() string { return i.key }

// Link leads to the incident, or to each alert of a row of many.
func (i incidentView) Link() string {
	if i.Count > 1 {
		return "./incidents?wave=" + url.QueryEscape(i.Wave)
	}
	return "./incidents?id=" + url.QueryEscape(i.ID)
}

// Badge colours only what still fires.
func (i incidentView) Badge() badge {
	return badge{api.ToneOf(i.Severity, i.State), string(i.Severity) + ", " + string(i.State)}
}

// Culprit names them. A client is no link, even if it is named like a group.
func (i incidentView) Culprit() []span {
	plain := linker{cluster: &snapshot.Cluster{}, key: i.key}
	if rest, some := words.RestOf(i.Culprits, api.Culprit.Name); some {
		plain.rests = []words.Rest{rest}
	}
	return plain.Prose(api.NameAll(i.Culprits))
}

// Among names the first few that a row of many affects.
func (i incidentView) Among() []link {
	return allLinksOf(i.Cluster, i.Affected).Cut(0, words.Shown).All()
}

// MoreSymptoms counts those that are not shown under it.
func (i incidentView) MoreSymptoms() int { return len(i.Explains) - len(i.Symptoms) }
