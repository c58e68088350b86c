package exporter

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/version"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/exposition"
	"github.com/epochwatch/epochwatch/internal/statuspage"
)

// routes returns every route. ctx is the daemon's life, which the poll loops of a reload must share.
func (d *daemon) routes(ctx context.Context, web config.Web) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", statuspage.Handler(d.pageClusters, statuspage.Options{Version: version.Version, MetricsPath: web.TelemetryPath}))
	healthy := func(w http.ResponseWriter, _ *http.Request) { say(w, http.StatusOK, "ok") }
	mux.HandleFunc("/-/healthy", healthy)
	mux.HandleFunc("/healthz", healthy)
	mux.HandleFunc("/-/ready", func(w http.ResponseWriter, _ *http.Request) {
		if d.isReady() {
			say(w, http.StatusOK, "ok")
		} else {
			say(w, http.StatusServiceUnavailable, "The first poll has not finished.")
		}
	})
	mux.HandleFunc("/-/reload", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !web.EnableLifecycle:
			say(w, http.StatusForbidden, "Start epochwatch with --web.enable-lifecycle to reload over HTTP, or send it SIGHUP.")
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			say(w, http.StatusMethodNotAllowed, "Use POST.")
		default:
			if err := d.reloadAndLog(ctx); err != nil {
				say(w, http.StatusInternalServerError, "The last good settings stay in force:\n"+err.Error())
			} else {
				say(w, http.StatusOK, "ok")
			}
		}
	})

	metrics := promhttp.InstrumentMetricHandler(d.self.registry, exposition.Handler(d.families, d.sources, d.self.registry, d.options.Logger))
	// The path is the operator's text, which the mux would read as a pattern.
	all := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == web.TelemetryPath {
			metrics.ServeHTTP(w, r)
		} else {
			mux.ServeHTTP(w, r)
		}
	})
	return underPrefix(web.RoutePrefix, all)
}

func underPrefix(prefix string, next http.Handler) http.Handler {
	if prefix == "" {
		return next
	}
	stripped := http.StripPrefix(prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" || r.URL.Path == prefix {
			http.Redirect(w, r, prefix+"/", http.StatusFound)
		} else {
			stripped.ServeHTTP(w, r)
		}
	})
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text)
}

func (d *daemon) sources() []exposition.Source {
	var sources []exposition.Source
	for _, c := range *d.watches.Load() {
		if source := c.current(time.Now()); source != nil {
			sources = append(sources, source.Source)
		}
	}
	return sources
}

func (d *daemon) pageClusters() []statuspage.Cluster {
	var pages []statuspage.Cluster
	for _, c := range *d.watches.Load() {
		page := statuspage.Cluster{Name: c.cfg.Name, PollInterval: c.cfg.PollInterval, History: c.history, Incidents: c.keeper.incidents()}
		if latest := c.current(time.Now()); latest != nil {
			page.Snapshot, page.Report, page.Alerts = latest.Snapshot, latest.Report, latest.Alerts
		}
		pages = append(pages, page)
	}
	return pages
}
