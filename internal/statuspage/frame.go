package statuspage

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/words"
)

// frame is what surrounds every page.
type frame struct {
	Options
	Title string
	// Root leads from the page back to the site's root, and JSON from there to the page's data.
	Root, JSON string
	// Tabs is empty unless there are several clusters.
	Tabs    []tab
	Refresh time.Duration // 0 for a page that never changes
	// Status is nil on a page that is not about one cluster.
	Status *api.Cluster
}

type tab struct {
	link
	Current bool
}

// overviewRefresh is for a page that may show several clusters.
const overviewRefresh = 5 * time.Second

func (s *site) frame(q *request, title string) frame {
	depth := strings.Count(q.URL.EscapedPath(), "/") - 1
	return frame{Options: s.Options, Title: title, Root: cmp.Or(strings.Repeat("../", max(depth, 0)), "./"), JSON: "api/v1/findings"}
}

// clusterFrame is the frame of a page about one of the clusters.
func (s *site) clusterFrame(q *request, title string, current status.Cluster) frame {
	f := s.frame(q, title)
	// It follows the polls, within bounds that keep an open tab both cheap and current.
	if f.Status, f.Refresh = new(current.Summary()), 2*time.Second; current.Polled() {
		f.Refresh = min(max(time.Duration(current.Config.PollInterval)/2, f.Refresh), 15*time.Second)
	}
	for _, name := range q.names() {
		if len(q.all) > 1 {
			f.Tabs = append(f.Tabs, tab{link{formatID(name), clusterLink(name)}, name == current.Config.Name})
		}
	}
	return f
}

// MetricsLink is the relative address of the metrics.
func (f frame) MetricsLink() string { return f.Root + strings.TrimLeft(f.MetricsPath, "/") }

type refusalPage struct {
	frame
	Why string
}

// answer renders a page, or why the request was refused.
func (s *site) answer(q *request, f frame, name string, page any) {
	if q.refused == nil {
		s.render(q, http.StatusOK, name, page)
		return
	}
	refused := refusalPage{s.frame(q, "Not found"), q.refused.why}
	if refused.Refresh = f.Refresh; q.refused.status == http.StatusBadRequest {
		refused.Title = "Not understood"
	}
	s.render(q, q.refused.status, "refused.html", refused)
}

func (s *site) serveUnknown(q *request) {
	q.refuse(http.StatusNotFound, "There is no page at %s.", words.Name(q.URL.Path))
	s.answer(q, frame{}, "", nil)
}
