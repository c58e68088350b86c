package statuspage

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
)

type findingPage struct {
	frame
	Cluster, Alert string
	Findings       paged[api.Finding]
}

// serveFinding is where an alert's finding_url leads.
func (s *site) serveFinding(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	name := query.Get("cluster")
	if len(clusters) == 1 && clusters[0].Name == "" {
		name = "" // a scrape may have named it
	}
	c, err := pick(clusters, name)
	if err != nil {
		s.notFound(w, s.frame(r, ""), err.Error())
		return
	}
	// The link has only the start of a long id.
	names := func(ids []string, key string) bool {
		return query.Get(key) == "" || slices.ContainsFunc(ids, func(id string) bool { return fmt.Sprintf("%.200s", metric.LabelValue(id)) == query.Get(key) })
	}
	var findings []api.Finding
	for _, f := range c.Report.Findings {
		onBroker := query.Get("broker") == "" || slices.ContainsFunc(f.Affected.Brokers, func(id int32) bool { return strconv.Itoa(int(id)) == query.Get("broker") })
		if f.Name == query.Get("alert") && onBroker && names(f.Affected.Groups, "group") && names(f.Affected.Topics, "topic") {
			findings = append(findings, f)
		}
	}
	s.render(w, http.StatusOK, "finding.html", findingPage{
		frame: s.clusterFrame(r, formatID(query.Get("alert")), clusters, c), Cluster: c.Name, Alert: query.Get("alert"), Findings: paginate(findings, 10, query, "findings"),
	})
}
