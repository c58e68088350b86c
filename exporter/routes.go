package exporter

import (
	"context"
	"fmt"
	"html"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/version"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/exposition"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/statuspage"
)

// routes returns every route. ctx is the daemon's life, which the poll loops of a reload must share.
func (d *daemon) routes(ctx context.Context, web config.Web) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", statuspage.Handler(d.statuses, statuspage.Options{Version: version.Version, MetricsPath: web.TelemetryPath}))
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

	metrics := promhttp.InstrumentMetricHandler(d.self.registry, exposition.Handler(exposition.Options{
		Families: d.families, Sources: d.sources, Process: d.self.registry, Logger: d.options.Logger, MaxRequests: int(web.MaxRequests),
	}))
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
		switch {
		case r.URL.Path == "/" || r.URL.Path == prefix:
			http.Redirect(w, r, prefix+"/", http.StatusFound)
		case strings.HasPrefix(r.URL.Path, prefix+"/"):
			stripped.ServeHTTP(w, r)
		default:
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.WriteHeader(http.StatusNotFound)
			_, _ = fmt.Fprintf(w, `<!doctype html><title>Not found</title><p>There is no page here. epochwatch is at <a href="%[1]s/">%[1]s/</a>.`, html.EscapeString(prefix))
		}
	})
}

func say(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = fmt.Fprintln(w, text)
}

func (d *daemon) sources(cluster string) (sources []exposition.Source, err error) {
	watches := *d.watches.Load()
	if cluster != "" {
		w := named(watches, cluster)
		if w == nil {
			var names []string
			for _, w := range watches {
				names = append(names, w.cfg.Name)
			}
			return nil, fmt.Errorf("no cluster is named %.200q: name one of %q, or leave the parameter out", cluster, names)
		}
		watches = []*watch{w}
	}
	for _, w := range watches {
		if latest := w.current(time.Now()); latest != nil {
			sources = append(sources, latest.Source)
		}
	}
	return sources, nil
}

func (d *daemon) statuses() (clusters []status.Cluster) {
	now := time.Now()
	for _, w := range *d.watches.Load() {
		c := status.Cluster{Book: w.keeper.incidents(), Now: now}
		if latest := w.current(now); latest != nil {
			c.Poll = latest.status
		} else {
			c.Poll = status.NoPoll(w.cfg, w.history)
		}
		clusters = append(clusters, c)
	}
	return clusters
}
