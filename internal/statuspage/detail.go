package statuspage

import (
	"net/http"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/status"
)

// detailPage is what the pages of a group, a topic and a broker share.
type detailPage struct {
	frame
	linker
	// Section is the list that it is part of.
	Section   link
	Missing   *status.Missing
	Findings  paged[findingView]
	Incidents paged[incidentView]
	Events    paged[eventView]
}

func (s *site) detailPage(q *request, section, title string, related api.Related, missing *status.Missing) detailPage {
	c := q.picked[0]
	return detailPage{
		frame: s.clusterFrame(q, title, c), linker: linker{cluster: c.Snapshot}, Section: link{section, clusterLink(c.Config.Name) + "#" + section}, Missing: missing,
		Findings:  pageFindings(c.Snapshot, related.Findings, q.query),
		Incidents: paginate(q.viewIncidents(related.Incidents), 5, q.query, "incidents"),
		Events:    pageEvents(c.Snapshot, related.Events, 25, q.query),
	}
}

// answerDetail does not take what cannot be read for an error, which a proxy might replace with its own page.
func (s *site) answerDetail(q *request, shared detailPage, name string, page any) {
	if q.refused == nil && shared.Missing != nil && !shared.Missing.Unread {
		s.render(q, http.StatusNotFound, name, page)
	} else {
		s.answer(q, shared.frame, name, page)
	}
}

type groupPage struct {
	detailPage
	Group      api.GroupDetail
	Figures    []figure
	Members    paged[api.Member]
	Partitions paged[api.GroupPartition]
}

func (s *site) serveGroup(q *request) {
	c, id := q.cluster(), q.query.Get("id")
	g, missing := c.Group(id)
	page := groupPage{
		detailPage: s.detailPage(q, "groups", formatID(id), g.Related, missing), Group: g,
		Figures: drawAll(g.Charts, g.Events, []plot{
			{"Lag", []curve{{status.Lag, ""}}},
			{"Rates", []curve{{status.RateIn, "in"}, {status.RateOut, "out"}}},
		}),
		Members: paginate(g.Members, 50, q.query, "members"), Partitions: paginate(g.Partitions, 50, q.query, "partitions"),
	}
	page.JSON = address("api/v1/groups", c.Config.Name, "id", id)
	s.answerDetail(q, page.detailPage, "group.html", page)
}

type topicPage struct {
	detailPage
	Topic      api.TopicDetail
	Partitions paged[api.Partition]
	Readers    paged[api.Reader]
	NoReaders  string
}

func (s *site) serveTopic(q *request) {
	c, name := q.cluster(), q.query.Get("name")
	if name == "" {
		q.refuse(http.StatusBadRequest, "name is missing: give a topic's name")
	}
	t, missing := c.Topic(name)
	page := topicPage{
		detailPage: s.detailPage(q, "topics", formatID(name), t.Related, missing), Topic: t,
		Partitions: paginate(t.Partitions, 50, q.query, "partitions"), Readers: paginate(t.Readers, 25, q.query, "readers"),
		NoReaders: whyNone(c, "group", 0, c.Snapshot.HasEveryGroup()),
	}
	page.JSON = address("api/v1/topics", c.Config.Name, "name", name)
	s.answerDetail(q, page.detailPage, "topic.html", page)
}

type brokerPage struct {
	detailPage
	Broker                api.BrokerDetail
	Cache, Failures, Load []figure
	Groups                paged[api.Group]
	NoGroups              string
}

func (s *site) serveBroker(q *request) {
	c, id := q.cluster(), q.brokerID()
	b, missing := c.Broker(id)
	draw := func(plots ...plot) []figure { return drawAll(b.Charts, b.Events, plots) }
	page := brokerPage{
		detailPage: s.detailPage(q, "brokers", "Broker "+strconv.Itoa(int(id)), b.Related, missing), Broker: b,
		Cache:    draw(plot{"Sessions", []curve{{status.Sessions, ""}}}, plot{"Session errors and evictions", []curve{{status.SessionErrors, "errors"}, {status.Evictions, "evictions"}}}),
		Failures: draw(plot{"Heartbeats", []curve{{status.Heartbeats, "all"}, {status.HeartbeatErrors, "failed"}}}, plot{"Epoch errors", []curve{{status.EpochErrors, ""}}}),
		Load:     draw(plot{"Traffic", []curve{{status.BytesIn, "in"}, {status.BytesOut, "out"}}}, plot{"Idle time of the request handlers", []curve{{status.HandlerIdle, ""}}}),
		Groups:   paginate(b.Groups, 25, q.query, "groups"), NoGroups: whyNone(c, "group", 0, c.Snapshot.HasEveryGroup()),
	}
	page.JSON = address("api/v1/brokers", c.Config.Name, "id", strconv.Itoa(int(id)))
	s.answerDetail(q, page.detailPage, "broker.html", page)
}
