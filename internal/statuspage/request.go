package statuspage

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/words"
)

// request reads parameters, and keeps the first that is wrong. An empty one counts as not given, as a form sends them all.
type request struct {
	*http.Request
	reply http.ResponseWriter
	query url.Values
	// all holds every cluster, and picked those that the request is about.
	all, picked []status.Cluster
	refused     *refusal
}

// refusal is why a request cannot be answered, with the status that says so.
type refusal struct {
	status int
	why    string
}

func newRequest(w http.ResponseWriter, r *http.Request, clusters []status.Cluster) *request {
	query, err := url.ParseQuery(r.URL.RawQuery)
	q := &request{Request: r, reply: w, query: query, all: clusters, picked: clusters}
	if err != nil {
		q.refuse(http.StatusBadRequest, "the query cannot be read (%s): URL-encode each value", words.Inert(err.Error()))
	}
	return q
}

func (q *request) send(status int, contentType string, body []byte) {
	q.reply.Header().Set("Content-Type", contentType)
	q.reply.WriteHeader(status)
	_, _ = q.reply.Write(body) // fails only when the client has gone
}

func (q *request) refuse(status int, format string, args ...any) {
	if q.refused == nil {
		q.refused = &refusal{status, fmt.Sprintf(format, args...)}
	}
}

// allow refuses any other parameter: a misspelt filter would pass for one that everything matches.
func (q *request) allow(names ...string) {
	for _, name := range slices.Sorted(maps.Keys(q.query)) {
		if !slices.Contains(names, name) {
			q.refuse(http.StatusBadRequest, "%s is no parameter here: give %s", words.Name(name), strings.Join(names, ", "))
		} else if len(q.query[name]) > 1 {
			q.refuse(http.StatusBadRequest, "%s is given %d times: give it once", name, len(q.query[name]))
		}
	}
}

func (q *request) text(name string) opt.Value[string] {
	return opt.Value[string]{V: q.query.Get(name), Known: q.query.Get(name) != ""}
}

func (q *request) number(name string, least, most int64) (number opt.Value[int32]) {
	text := strings.TrimSpace(q.query.Get(name))
	if text == "" {
		return number
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < least || n > most {
		q.refuse(http.StatusBadRequest, "%s is %s: give a whole number from %d to %d", name, words.Name(text), least, most)
		return number
	}
	return opt.Of(int32(n))
}

func (q *request) node(name string) opt.Value[int32] { return q.number(name, 0, math.MaxInt32) }

func (q *request) time(name string) time.Time {
	text := strings.TrimSpace(q.query.Get(name))
	t, err := time.Parse(time.RFC3339, text)
	if text != "" && err != nil {
		q.refuse(http.StatusBadRequest, "%s is %s: give a time such as 2026-03-01T12:00:00Z, with a + written as %%2B", name, words.Name(text))
	}
	return t
}

// someOf reads a list with commas. It is nil if that is not given.
func someOf[T ~string](q *request, name string, choices []T) (chosen []T) {
	for _, choice := range strings.FieldsFunc(q.query.Get(name), func(r rune) bool { return r == ',' || r == ' ' }) {
		if chosen = append(chosen, T(choice)); !slices.Contains(choices, T(choice)) {
			q.refuse(http.StatusBadRequest, "%s is %s: give one or more of %s", name, words.Name(choice), spellAll(choices))
		}
	}
	return chosen
}

func spellAll[T ~string](names []T) string {
	return strings.Join(api.ListOf(names, func(name T) string { return words.Name(string(name)) }).All(), ", ")
}

// clusters returns the one that is named, or all.
func (q *request) clusters() []status.Cluster {
	name, given := q.text("cluster").Get()
	if i := slices.IndexFunc(q.all, func(c status.Cluster) bool { return c.Config.Name == name }); given && i >= 0 {
		q.picked = q.all[i : i+1]
	} else if given && q.unnamed() {
		q.refuse(http.StatusNotFound, "no cluster is named %s: the only one has no name, so leave cluster= out", words.Name(name))
	} else if given {
		q.refuse(http.StatusNotFound, "no cluster is named %s; set cluster= to one of: %s", words.Name(name), spellAll(q.names()))
	}
	return q.picked
}

// cluster returns the one that is named, or the only one. Once the request is refused, it is any.
func (q *request) cluster() status.Cluster {
	if len(q.clusters()) > 1 {
		q.refuse(http.StatusBadRequest, "there are several clusters; set cluster= to one of: %s", spellAll(q.names()))
	}
	return q.picked[0]
}

// fromAlert is for a link in an alert, in which a scrape may have named a cluster that has no name here.
func (q *request) fromAlert() {
	if q.unnamed() {
		q.query.Del("cluster")
	}
}

func (q *request) unnamed() bool { return len(q.all) == 1 && q.all[0].Config.Name == "" }

func (q *request) names() []string {
	return api.ListOf(q.all, func(c status.Cluster) string { return c.Config.Name }).All()
}

func (q *request) filter() incident.Filter {
	if name, given := q.text("alert").Get(); given && !alerts.Known(name) {
		q.refuse(http.StatusBadRequest, "alert is %s: give an alert's exact name, as under /runbooks/", words.Name(name))
	}
	return incident.Filter{Alert: q.query.Get("alert"), Wave: q.query.Get("wave"), Group: q.text("group"), Topic: q.text("topic"), Broker: q.node("broker")}
}

func (q *request) groupFilter() status.GroupFilter {
	f := status.GroupFilter{Statuses: someOf(q, "status", api.Statuses()), Team: q.query.Get("team"), Topic: q.text("topic"), Coordinator: q.node("coordinator"), Search: q.query.Get("q")}
	switch teams := teamsOf(q.all[0]); {
	case f.Team == "" || slices.Contains(teams, f.Team):
	case len(teams) == 0:
		q.refuse(http.StatusBadRequest, "team is %s, but there are no teams: name them under alerting.teams in the config file", words.Name(f.Team))
	default:
		q.refuse(http.StatusBadRequest, "team is %s: give one of %s", words.Name(f.Team), spellAll(teams))
	}
	return f
}

// teamsOf gives the same for every cluster.
func teamsOf(c status.Cluster) (names []string) {
	for i := range c.Config.Teams {
		names = append(names, c.Config.Teams[i].Name)
	}
	return names
}

func (q *request) incident() api.IncidentDetail {
	id := q.query.Get("id")
	for i, c := range q.picked {
		if detail, found := c.Book.Detail(c.Config.Name, id); found {
			q.picked, detail.Age = q.picked[i:i+1], status.Age(c)
			return detail
		}
	}
	q.refuse(http.StatusNotFound, "No incident has the id %s. It may be older than --storage.retention, or from before a restart without a store.", words.Name(id))
	return api.IncidentDetail{}
}

func (q *request) brokerID() int32 {
	id, given := q.node("id").Get()
	if !given {
		q.refuse(http.StatusBadRequest, "id is missing: give a broker's number")
	}
	return id
}
