// Package statuspage serves the pages for the person on call, and the JSON API, whose types the pages render.
// Every link is relative, so the pages work behind any proxy prefix.
package statuspage

import (
	"bytes"
	"embed"
	"html/template"
	"net/http"
	"time"

	"github.com/epochwatch/epochwatch/internal/status"
)

//go:embed templates assets
var files embed.FS

// contentPolicy allows nothing inline, so an id that escaped its escaping still could not run.
const contentPolicy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Options are the settings of the pages.
type Options struct {
	Version string
	// MetricsPath is where metrics are served, below the same prefix as the pages.
	MetricsPath string
}

type site struct {
	Options
	clusters  func() []status.Cluster
	templates *template.Template
}

// Handler serves the pages and the API. Mount it at "/", with any prefix already stripped.
func Handler(clusters func() []status.Cluster, o Options) http.Handler {
	s := &site{Options: o, clusters: clusters, templates: template.Must(template.New("").Funcs(formatters()).ParseFS(files, "templates/*.html"))}
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(*request){
		"/{$}": s.serveStatus, "/group": s.serveGroup, "/topic": s.serveTopic, "/broker": s.serveBroker, "/finding": s.serveFinding, "/incidents": s.serveIncidents,
		"/runbooks/{$}": s.serveRunbookIndex, "/runbooks/{alert}": s.serveRunbook, "/assets/{name}": s.serveAsset, "/": s.serveUnknown,
		"/api/": serveUnknownRoute, "/api/v1/openapi.yaml": serveOpenAPI,
	} {
		mux.Handle("GET "+pattern, s.handle(serve))
	}
	for name, serve := range routes() {
		mux.Handle("GET /api/v1/"+name, s.handle(serve))
	}
	mux.Handle("GET /api", s.handle(serveUnknownRoute))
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

func (s *site) handle(serve func(*request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { serve(newRequest(w, r, s.clusters())) }
}

func (s *site) serveAsset(q *request) {
	name := q.PathValue("name")
	content, err := files.ReadFile("assets/" + name)
	if err != nil {
		s.serveUnknown(q)
		return
	}
	http.ServeContent(q.reply, q.Request, name, time.Time{}, bytes.NewReader(content))
}

// render fills the template before it writes, so that a failure is an error and not half a page.
func (s *site) render(q *request, status int, name string, page any) {
	var body bytes.Buffer
	if err := s.templates.ExecuteTemplate(&body, name, page); err != nil {
		http.Error(q.reply, "the page could not be rendered: "+err.Error(), http.StatusInternalServerError)
		return
	}
	q.send(status, "text/html; charset=utf-8", body.Bytes())
}
