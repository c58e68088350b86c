// Package statuspage serves the pages for the person on call: cluster status, groups, incidents and runbooks, and the JSON API.
// Every link is relative, so the pages work behind any proxy prefix.
package statuspage

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed templates assets
var files embed.FS

// contentPolicy allows nothing inline, so an id that escaped its escaping still could not run.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Cluster is what the pages show of one cluster.
type Cluster struct {
	// Snapshot is nil before the first poll.
	Snapshot     *snapshot.Cluster
	Name         string
	PollInterval time.Duration
	Report       api.Report
	// Alerts is nil before the first poll.
	Alerts func() []alerts.Alert
	// History must keep what Charted lists.
	History   *series.Store
	Incidents incident.Book
}

// Options are the settings of the pages.
type Options struct {
	Version string
	// MetricsPath is where metrics are served, below the same prefix as the pages.
	MetricsPath string
	// Now defaults to time.Now.
	Now func() time.Time
}

type site struct {
	Options
	clusters  func() []Cluster
	templates *template.Template
}

// Handler serves the pages. Mount it at "/", with any prefix already stripped.
func Handler(clusters func() []Cluster, o Options) http.Handler {
	if o.Now == nil {
		o.Now = time.Now
	}
	s := &site{
		Options:   o,
		clusters:  clusters,
		templates: template.Must(template.New("").Funcs(formatters()).ParseFS(files, "templates/*.html")),
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.serveStatus)
	mux.HandleFunc("GET /group", s.serveGroup)
	mux.HandleFunc("GET /finding", s.serveFinding)
	mux.HandleFunc("GET /incidents", s.serveIncidents)
	mux.HandleFunc("GET /runbooks/{$}", s.serveRunbookIndex)
	mux.HandleFunc("GET /runbooks/{alert}", s.serveRunbook)
	mux.HandleFunc("GET /api/v1/findings", s.serveFindings)
	mux.HandleFunc("GET /api/v1/incidents", s.serveIncidentsJSON)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	mux.HandleFunc("GET /runbooks", func(w http.ResponseWriter, _ *http.Request) {
		// By hand, because the standard redirects are absolute and would drop a proxy's prefix.
		w.Header().Set("Location", "runbooks/")
		w.WriteHeader(http.StatusFound)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	})
}

func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, path.Base(name), time.Time{}, bytes.NewReader(content))
}

func (s *site) serveFindings(w http.ResponseWriter, r *http.Request) {
	clusters := s.clusters()
	if query := r.URL.Query(); query.Has("cluster") {
		c, err := pick(clusters, query.Get("cluster"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		clusters = []Cluster{c}
	}
	reports := make([]api.Report, len(clusters))
	for i, c := range clusters {
		reports[i] = c.report(s.Now())
	}
	writeJSON(w, api.Merge(reports...), nil)
}

// pick finds a cluster by name. A sole cluster also answers to no name.
func pick(clusters []Cluster, name string) (Cluster, error) {
	if name == "" && len(clusters) == 1 {
		return clusters[0], nil
	}
	if i := slices.IndexFunc(clusters, func(c Cluster) bool { return c.Name == name }); i >= 0 {
		return clusters[i], nil
	}
	names := make([]string, len(clusters))
	for i, c := range clusters {
		names[i] = words.Name(c.Name)
	}
	return Cluster{}, fmt.Errorf("no cluster is named %s; set cluster= to one of: %s", words.Name(name), strings.Join(names, ", "))
}

// pickLinked is pick for a link in an alert, whose cluster a scrape may have named.
func pickLinked(clusters []Cluster, name string) (Cluster, error) {
	if len(clusters) == 1 && clusters[0].Name == "" {
		name = ""
	}
	return pick(clusters, name)
}

// frame is what surrounds every page.
type frame struct {
	Options
	Title string
	// Root leads from the page back to the site's root.
	Root string
	// Tabs is empty unless there are several clusters.
	Tabs    []tab
	Refresh time.Duration // 0 for a page that never changes
	// Freshness is nil on a page that does not show one snapshot.
	Freshness *freshness
}

type tab struct {
	Name, Link string
	Current    bool
}

func (s *site) frame(r *http.Request, title string) frame {
	root := "./"
	if strings.HasPrefix(r.URL.Path, "/runbooks/") {
		root = "../"
	}
	return frame{Options: s.Options, Title: title, Root: root}
}

// clusterFrame is the frame of a page about one of the clusters.
func (s *site) clusterFrame(r *http.Request, title string, clusters []Cluster, current Cluster) frame {
	f := s.frame(r, title)
	f.Refresh = refreshEvery(current)
	f.Freshness = current.freshness(s.Now())
	if len(clusters) > 1 {
		for _, c := range clusters {
			f.Tabs = append(f.Tabs, tab{Name: c.Name, Link: clusterLink(c.Name), Current: c.Name == current.Name})
		}
	}
	return f
}

// overviewRefresh is for a page that may show several clusters.
const overviewRefresh = 5 * time.Second

// refreshEvery follows the polls, within bounds that keep an open tab both cheap and current.
func refreshEvery(c Cluster) time.Duration {
	if c.Snapshot == nil {
		return 2 * time.Second
	}
	return min(max(c.PollInterval/2, 2*time.Second), 15*time.Second)
}

// MetricsLink is the relative address of the metrics.
func (f frame) MetricsLink() string { return f.Root + strings.TrimLeft(f.MetricsPath, "/") }

type missingPage struct {
	frame
	Message string
	// Incidents holds those of a group that has gone.
	Incidents paged[api.Incident]
}

func (s *site) notFound(w http.ResponseWriter, f frame, message string) {
	s.refuse(w, f, &refusal{http.StatusNotFound, message})
}

func (s *site) refuse(w http.ResponseWriter, f frame, refused *refusal) {
	if f.Title = "Not found"; refused.status == http.StatusBadRequest {
		f.Title = "Not understood"
	}
	s.render(w, refused.status, "missing.html", missingPage{frame: f, Message: refused.Message})
}

// render fills the template before it writes, so that a failure is an error and not half a page.
func (s *site) render(w http.ResponseWriter, status int, name string, page any) {
	var body bytes.Buffer
	if err := s.templates.ExecuteTemplate(&body, name, page); err != nil {
		http.Error(w, "the page could not be rendered: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // fails only when the client has gone
}
