package statuspage

import (
	"net/http"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

type overviewPage struct {
	frame
	Clusters []overviewRow
}

type overviewRow struct {
	health
	Freshness *freshness
	Top       paged[api.Finding]
}

type clusterPage struct {
	frame
	Snapshot   *snapshot.Cluster
	Health     health
	Findings   paged[api.Finding]
	Alerts     paged[activeAlert]
	Partitions partitionCounts
	Brokers    brokerTable
	Search     string
	Groups     paged[groupRow]
	Events     paged[eventRow]
}

type partitionCounts struct{ All, Offline, UnderReplicated int }

func (s *site) serveStatus(w http.ResponseWriter, r *http.Request) {
	clusters, query := s.clusters(), r.URL.Query()
	if len(clusters) != 1 && query.Get("cluster") == "" {
		s.serveOverview(w, r, clusters)
		return
	}
	c, err := pick(clusters, query.Get("cluster"))
	if err != nil {
		s.notFound(w, s.frame(r, ""), err.Error())
		return
	}
	h := assess(c, s.Now())
	page := clusterPage{
		frame:    s.clusterFrame(r, h.Headline.Text, clusters, c),
		Snapshot: c.Snapshot,
		Health:   h,
		Findings: paginate(h.Findings, 10, query, "findings"),
		Alerts:   paginate(h.Active, 10, query, "alerts"),
		Search:   strings.TrimSpace(query.Get("q")),
	}
	if snap := c.Snapshot; snap != nil {
		page.Partitions = countPartitions(snap)
		page.Brokers = tabulateBrokers(r.Context(), c)
		page.Groups = paginate(rankGroups(snap, h.Findings, page.Search), 25, query, "groups")
		page.Events = paginate(timeline(snap, func(*snapshot.Event) bool { return true }), 15, query, "events")
	}
	s.render(w, http.StatusOK, "cluster.html", page)
}

func (s *site) serveOverview(w http.ResponseWriter, r *http.Request, clusters []Cluster) {
	page := overviewPage{frame: s.frame(r, "Clusters")}
	page.Refresh = overviewRefresh
	for _, c := range clusters {
		h := assess(c, s.Now())
		page.Clusters = append(page.Clusters, overviewRow{h, c.freshness(s.Now()), paginate(h.Findings, 3, nil, "findings")})
	}
	s.render(w, http.StatusOK, "overview.html", page)
}

func countPartitions(snap *snapshot.Cluster) partitionCounts {
	var counts partitionCounts
	for i := range snap.Topics {
		topic := &snap.Topics[i]
		counts.All += len(topic.Partitions)
		counts.Offline += topic.Offline()
		counts.UnderReplicated += topic.UnderReplicated()
	}
	return counts
}
