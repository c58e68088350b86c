package statuspage

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
)

type findingPage struct {
	frame
	Cluster, Alert, IncidentsLink string
	Findings                      paged[api.Finding]
}

// serveFinding is where an alert's finding_url leads.
func (s *site) serveFinding(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	c, err := pickLinked(clusters, query.Get("cluster"))
	if err != nil {
		s.notFound(w, s.frame(r, ""), err.Error())
		return
	}
	names := func(ids []string, key string) bool {
		return query.Get(key) == "" || slices.ContainsFunc(ids, func(id string) bool { return metric.Links(query.Get(key), id) })
	}
	var findings []api.Finding
	for _, f := range c.Report.Findings {
		onBroker := query.Get("broker") == "" || slices.ContainsFunc(f.Affected.Brokers, func(id int32) bool { return strconv.Itoa(int(id)) == query.Get("broker") })
		if f.Name == query.Get("alert") && onBroker && names(f.Affected.Groups, "group") && names(f.Affected.Topics, "topic") {
			findings = append(findings, f)
		}
	}
	s.render(w, http.StatusOK, "finding.html", findingPage{
		frame: s.clusterFrame(r, formatID(query.Get("alert")), clusters, c), Cluster: c.Name, Alert: query.Get("alert"),
		IncidentsLink: "./incidents?" + query.Encode(), Findings: paginate(findings, 10, query, "findings"),
	})
}
