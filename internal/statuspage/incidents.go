package statuspage

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

const incidentsPerPage, mostPerPage = 50, 500

type incidentsPage struct {
	frame
	Query     url.Values
	Clusters  []Cluster
	Incidents paged[api.Incident]
}

// refusal is a request that cannot be answered, with the status that says so.
type refusal struct {
	status  int
	Message string `json:"error"`
}

func (s *site) serveIncidents(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	if query.Has("id") {
		s.serveIncident(w, r, clusters)
		return
	}
	page := incidentsPage{frame: s.frame(r, "Incidents"), Query: query, Clusters: clusters}
	rows, refused := listIncidents(clusters, query)
	if refused != nil {
		s.refuse(w, page.frame, refused)
		return
	}
	page.Refresh, page.Incidents = overviewRefresh, paginate(rows, incidentsPerPage, query, "page")
	s.render(w, http.StatusOK, "incidents.html", page)
}

func (s *site) serveIncidentsJSON(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	if query.Has("id") {
		detail, refused := findIncident(clusters, query.Get("id"))
		writeJSON(w, detail, refused)
		return
	}
	list, refused := pageIncidents(clusters, query)
	writeJSON(w, list, refused)
}

func writeJSON[T any](w http.ResponseWriter, reply T, refused *refusal) {
	w.Header().Set("Content-Type", "application/json")
	// Encoding fails only when the client has gone.
	if refused != nil {
		w.WriteHeader(refused.status)
		_ = json.NewEncoder(w).Encode(refused)
	} else {
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func pageIncidents(clusters []Cluster, query url.Values) (api.Incidents, *refusal) {
	rows, refused := listIncidents(clusters, query)
	if refused != nil {
		return api.Incidents{}, refused
	}
	size, refused := wholeNumber(query, "limit", 1, mostPerPage)
	if refused != nil {
		return api.Incidents{}, refused
	} else if !size.Known {
		size.V = incidentsPerPage
	}
	number, refused := wholeNumber(query, "page", 1, 1<<20)
	if refused != nil {
		return api.Incidents{}, refused
	}
	list := api.Incidents{Incidents: []api.Incident{}, Total: len(rows)}
	if page := paginate(rows, int(size.V), query, "page"); int(number.V-1)*int(size.V) < len(rows) {
		list.Incidents, list.Next = append(list.Incidents, page.Rows...), strings.TrimSuffix(page.Next, "#page")
	}
	return list, nil
}

func wholeNumber(query url.Values, name string, least, most int64) (opt.Value[int32], *refusal) {
	text := strings.TrimSpace(query.Get(name))
	if text == "" {
		return opt.Value[int32]{}, nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n < least || n > most {
		return opt.Value[int32]{}, &refusal{http.StatusBadRequest, fmt.Sprintf("%s is %s: give a whole number from %d to %d", name, words.Name(text), least, most)}
	}
	return opt.Of(int32(n)), nil
}

// listIncidents takes an empty parameter as not given, as a form sends them all.
func listIncidents(clusters []Cluster, query url.Values) (rows []api.Incident, refused *refusal) {
	if name := query.Get("cluster"); name != "" {
		c, err := pickLinked(clusters, name)
		if err != nil {
			return nil, &refusal{http.StatusNotFound, err.Error()}
		}
		clusters = []Cluster{c}
	}
	given := func(name string) opt.Value[string] {
		return opt.Value[string]{V: query.Get(name), Known: query.Get(name) != ""}
	}
	filter := incident.Filter{Alert: query.Get("alert"), Wave: query.Get("wave"), Group: given("group"), Topic: given("topic")}
	if filter.Broker, refused = wholeNumber(query, "broker", 0, 1<<31-1); refused != nil {
		return nil, refused
	}
	return incidentRows(clusters, filter), nil
}

func incidentRows(clusters []Cluster, filter incident.Filter) (rows []api.Incident) {
	for _, c := range clusters {
		rows = append(rows, c.Incidents.Rows(c.Name, filter)...)
	}
	slices.SortFunc(rows, incident.Compare)
	return rows
}

func findIncident(clusters []Cluster, id string) (api.IncidentDetail, *refusal) {
	for _, c := range clusters {
		if detail, found := c.Incidents.Detail(c.Name, id); found {
			return detail, nil
		}
	}
	return api.IncidentDetail{}, &refusal{http.StatusNotFound, fmt.Sprintf(
		"No incident has the id %s. It may be older than --storage.retention, or from before a restart without a store.", words.Name(id))}
}

func incidentLink(row api.Incident) string {
	if row.Count > 1 {
		return "./incidents?wave=" + url.QueryEscape(row.Wave)
	}
	return "./incidents?id=" + url.QueryEscape(row.ID)
}

// incidentTone colours only what still fires.
func incidentTone(row api.Incident) tone {
	if row.State == api.Resolved {
		return info
	}
	return severityTone(row.Severity)
}
