package statuspage

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/words"
)

// A page has usualLimit rows, or up to highestLimit. One thing in full has mostRelated of each list that another route can page through.
const usualLimit, highestLimit, mostRelated = 50, 500, 100

// routes holds those under /api/v1.
func routes() map[string]func(*request) {
	return map[string]func(*request){
		"clusters":  asJSON(listClusters),
		"findings":  asJSON(listFindings),
		"alerts":    asJSON(listAlerts),
		"events":    asJSON(listEvents),
		"incidents": oneOrList("id", oneIncident, listIncidents),
		"groups":    oneOrList("id", oneGroup, listGroups),
		"topics":    oneOrList("name", oneTopic, listTopics),
		"brokers":   oneOrList("id", oneBroker, listBrokers),
	}
}

func asJSON[T any](answer func(*request) T) func(*request) {
	return func(q *request) {
		if reply := answer(q); q.refused == nil {
			sendJSON(q, http.StatusOK, reply)
		} else {
			sendJSON(q, q.refused.status, api.Failure{Error: q.refused.why, Age: q.age()})
		}
	}
}

func sendJSON[T any](q *request, status int, reply T) {
	body, err := json.Marshal(reply)
	if err != nil {
		sendJSON(q, http.StatusInternalServerError, api.Failure{Error: "the reply could not be written: " + err.Error(), Age: q.age()})
		return
	}
	q.send(status, "application/json", append(body, '\n'))
}

func oneOrList[One, List any](key string, one func(*request) One, list func(*request) List) func(*request) {
	return func(q *request) {
		if q.query.Has(key) {
			q.allow(key, "cluster")
			asJSON(one)(q)
		} else {
			asJSON(list)(q)
		}
	}
}

func serveOpenAPI(q *request) {
	q.send(http.StatusOK, "text/plain; charset=utf-8", []byte(api.OpenAPI))
}

func serveUnknownRoute(q *request) {
	why := words.Name(q.URL.Path) + " is no route. Under /api/v1/ are " + strings.Join(slices.Sorted(maps.Keys(routes())), ", ") + " and openapi.yaml"
	sendJSON(q, http.StatusNotFound, api.Failure{Error: why, Age: q.age()})
}

func (q *request) age() api.Age { return status.Age(q.picked...) }

// pageOf is empty past the last page.
func pageOf[T any](q *request, all api.List[T]) ([]T, api.Page) {
	size, number := int(cmp.Or(q.number("limit", 1, highestLimit).V, usualLimit)), int(cmp.Or(q.number("page", 1, 1<<20).V, 1))
	page := api.Page{Total: all.Len}
	if number*size < all.Len {
		page.Next = withNumber(q.query, "page", number+1)
	}
	return all.Cut((number-1)*size, size).All(), page
}

// ofEach joins the lists of the request's clusters.
func ofEach[T any](q *request, list func(*status.Poll) api.List[T]) (all api.List[T]) {
	for _, c := range q.clusters() {
		all = api.Join(all, list(c.Poll))
	}
	return all
}

func (q *request) inAll(holds func(*snapshot.Cluster) bool) bool {
	return !slices.ContainsFunc(q.picked, func(c status.Cluster) bool { return !holds(c.Snapshot) })
}

func listClusters(q *request) api.Clusters {
	q.allow("cluster")
	return api.Clusters{Clusters: api.ListOf(q.clusters(), status.Cluster.Summary).All(), Age: q.age()}
}

func listFindings(q *request) api.Findings {
	unfolding := []string{"alert", "group", "topic", "broker", "page", "limit"}
	q.allow(append(unfolding, "cluster")...)
	reply := api.Findings{Report: api.Merge(api.ListOf(q.clusters(), status.Cluster.Report).All()...), Age: q.age()}
	if reply.Total = len(reply.Findings); slices.ContainsFunc(unfolding, func(name string) bool { return q.text(name).Known }) {
		reply.Findings, reply.Page = pageOf(q, ofEach(q, func(p *status.Poll) api.List[api.Finding] { return p.Findings(q.filter()) }))
	}
	return reply
}

func listAlerts(q *request) api.Alerts {
	q.allow("cluster", "page", "limit")
	rows, page := pageOf(q, ofEach(q, (*status.Poll).Alerts))
	return api.Alerts{Alerts: rows, Page: page, Age: q.age()}
}

func listEvents(q *request) api.Events {
	q.allow("cluster", "group", "topic", "broker", "kind", "since", "page", "limit")
	rows, page := pageOf(q, status.Events(q.clusters(), status.EventFilter{Filter: q.filter(), Kinds: someOf(q, "kind", snapshot.EventKinds()), Since: q.time("since")}))
	return api.Events{Events: rows, Page: page, Age: q.age()}
}

func listIncidents(q *request) api.Incidents {
	q.allow("id", "cluster", "alert", "wave", "group", "topic", "broker", "page", "limit")
	rows, page := pageOf(q, status.Incidents(q.clusters(), q.filter()))
	return api.Incidents{Incidents: rows, Page: page, Age: q.age()}
}

func listGroups(q *request) api.Groups {
	q.allow("id", "cluster", "status", "team", "topic", "coordinator", "q", "page", "limit")
	rows, page := pageOf(q, status.Groups(q.clusters(), q.groupFilter()))
	return api.Groups{Groups: rows, Complete: q.inAll((*snapshot.Cluster).HasEveryGroup), Page: page, Age: q.age()}
}

func listTopics(q *request) api.Topics {
	q.allow("name", "cluster", "q", "page", "limit")
	rows, page := pageOf(q, status.Topics(q.clusters(), q.query.Get("q")))
	return api.Topics{Topics: rows, Complete: q.inAll((*snapshot.Cluster).TopicsRead), Page: page, Age: q.age()}
}

func listBrokers(q *request) api.Brokers {
	q.allow("id", "cluster", "page", "limit")
	rows, page := pageOf(q, ofEach(q, (*status.Poll).Brokers))
	return api.Brokers{Brokers: rows, Page: page, Age: q.age()}
}

func oneIncident(q *request) api.IncidentDetail {
	q.clusters()
	return q.incident()
}

func oneGroup(q *request) api.GroupDetail {
	detail, missing := q.cluster().Group(q.query.Get("id"))
	q.settle(&detail.Related, missing)
	return detail
}

func oneTopic(q *request) api.TopicDetail {
	detail, missing := q.cluster().Topic(q.query.Get("name"))
	q.settle(&detail.Related, missing)
	detail.Readers = detail.Readers.Cut(0, mostRelated)
	return detail
}

func oneBroker(q *request) api.BrokerDetail {
	detail, missing := q.cluster().Broker(q.brokerID())
	q.settle(&detail.Related, missing)
	detail.Groups = detail.Groups.Cut(0, mostRelated)
	return detail
}

// settle bounds what is related to one thing, or refuses the request if that is missing.
func (q *request) settle(r *api.Related, missing *status.Missing) {
	switch {
	case missing == nil:
		r.Findings, r.Incidents, r.Events = r.Findings.Cut(0, mostRelated), r.Incidents.Cut(0, mostRelated), r.Events.Cut(0, mostRelated)
	case missing.Unread:
		q.refuse(http.StatusServiceUnavailable, "%s", missing.Why)
	default:
		q.refuse(http.StatusNotFound, "%s", missing.Why)
	}
}
