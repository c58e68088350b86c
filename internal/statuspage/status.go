package statuspage

import (
	"fmt"
	"net/url"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
)

type clusterPage struct {
	frame
	linker
	NotSeen  []api.Unseen
	Findings paged[findingView]
	Alerts   paged[alertView]
	Brokers  brokerTable
	// Query holds the search. NoGroups and NoTopics say why a list is empty.
	Query              url.Values
	Statuses           []api.Status
	Teams              []string
	NoGroups, NoTopics string
	Groups             paged[api.Group]
	Topics             paged[api.Topic]
	Events             paged[eventView]
}

func (s *site) serveStatus(q *request) {
	if len(q.clusters()) > 1 {
		s.serveOverview(q)
		return
	}
	c, filter := q.cluster(), q.groupFilter()
	report := c.Report()
	page := clusterPage{
		frame: s.clusterFrame(q, "", c), linker: linker{cluster: c.Snapshot}, NotSeen: report.NotSeen, Query: q.query, Statuses: api.Statuses(), Teams: teamsOf(c),
		Findings: pageFindings(c.Snapshot, api.Rows(report.Findings), q.query),
		Alerts:   paginate(api.Map(c.Alerts(), func(a api.Alert) alertView { return viewAlert(c.Snapshot, a) }), 10, q.query, "alerts"),
		Brokers:  tabulateBrokers(c),
		Groups:   paginate(status.Groups(q.picked, filter), 25, q.query, "groups"),
		Topics:   paginate(status.Topics(q.picked, filter.Search), 10, q.query, "topics"),
		Events:   pageEvents(c.Snapshot, status.Events(q.picked, status.EventFilter{}), 15, q.query),
		NoGroups: whyNone(c, "group", len(c.Snapshot.Groups), c.Snapshot.HasEveryGroup()), NoTopics: whyNone(c, "topic", len(c.Snapshot.Topics), c.Snapshot.TopicsRead()),
	}
	page.Title = page.Status.Headline
	s.answer(q, page.frame, "cluster.html", page)
}

// whyNone words an empty list, of which the cluster has so many that the filters may have left out.
func whyNone(c status.Cluster, noun string, seen int, complete bool) string {
	switch {
	case c.Blind() != "":
		return fmt.Sprintf("No %s can be read now: %s.", noun, c.Blind())
	case !complete:
		return fmt.Sprintf("No such %s is among those that could be read.", noun)
	case seen > 0:
		return fmt.Sprintf("No %s matches.", noun)
	}
	return fmt.Sprintf("No %s was seen.", noun)
}

// Controller names the active one, and leads to it if it is watched.
func (p clusterPage) Controller() []span {
	return p.Prose("node " + strconv.Itoa(int(p.Status.Controller.ID.V)))
}

type alertView struct {
	api.Alert
	linker
}

func viewAlert(c *snapshot.Cluster, a api.Alert) alertView {
	var named api.Affected
	if id, has := a.Labels["consumergroup"]; has {
		named.Groups = []string{id}
	}
	if name, has := a.Labels["topic"]; has {
		named.Topics = []string{name}
	}
	return alertView{a, linker{cluster: c, named: named}}
}

// Key is the id of its row.
func (a alertView) Key() string { return key(fmt.Sprint(a.Labels)) }

// Badge gives its state.
func (a alertView) Badge() badge {
	if a.State == api.Pending {
		return badge{api.ToneUnknown, string(a.State)}
	}
	return badge{api.ToneOf(a.Severity, a.State), string(a.State)}
}

type overviewPage struct {
	frame
	Clusters []overviewRow
}

type overviewRow struct {
	api.Cluster
	NotSeen, Findings int
	Top               []findingView
}

func (s *site) serveOverview(q *request) {
	page := overviewPage{frame: s.frame(q, "Clusters")}
	page.Refresh, page.JSON = overviewRefresh, "api/v1/clusters"
	for _, c := range q.all {
		report := c.Report()
		top := pageFindings(c.Snapshot, api.Rows(report.Findings).Cut(0, 3), nil).Rows
		page.Clusters = append(page.Clusters, overviewRow{c.Summary(), len(report.NotSeen), len(report.Findings), top})
	}
	s.answer(q, page.frame, "overview.html", page)
}
