package exposition

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// mostForProtobuf bounds a scrape that takes no text. Building it needs about a kilobyte for each series.
const mostForProtobuf = 100_000

// Options say what a Handler serves.
type Options struct {
	Families []metric.Family
	Sources  func() []Source
	// Process gathers the metrics that no snapshot holds.
	Process prometheus.Gatherer
	Logger  *slog.Logger
	// MaxRequests bounds the scrapes under way, unless it is 0.
	MaxRequests int
}

// Handler serves the families of each source, followed by the process's own.
func Handler(o Options) http.Handler {
	return &handler{Options: o, building: make(chan struct{}, 1)}
}

type handler struct {
	Options
	underWay atomic.Int64
	// building lets one protobuf scrape run at a time.
	building chan struct{}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer h.underWay.Add(-1)
	if h.underWay.Add(1) > int64(h.MaxRequests) && h.MaxRequests > 0 {
		http.Error(w, fmt.Sprintf("%d scrapes are under way: try again, or raise --web.max-requests.", h.MaxRequests), http.StatusServiceUnavailable)
		return
	}
	w.Header().Add("Vary", "Accept, Accept-Encoding")
	// Text costs a twentieth, and no metric here gains from protobuf. So the order of preference does not count.
	takesText := accepts(r.Header.Values("Accept"), "text/plain", "text/*", "*/*")
	if !takesText && expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...).FormatType() != expfmt.TypeTextPlain {
		h.serveReference(w, r)
		return
	}
	format := expfmt.NewFormat(expfmt.TypeTextPlain)
	w.Header().Set("Content-Type", string(format))
	var out io.Writer = w
	if accepts(r.Header.Values("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
		defer func() { _ = zipped.Close() }()
		out = zipped
	}
	if err := h.writeAll(out, format); err != nil {
		h.Logger.Debug("A scrape was cut short", "err", err)
	}
}

func (h *handler) writeAll(out io.Writer, format expfmt.Format) error {
	if err := writeText(out, h.Families, h.Sources()); err != nil {
		return err
	}
	gathered, err := h.Process.Gather()
	if err != nil {
		h.Logger.Warn("Some of the process's own metrics are missing", "err", err)
	}
	encoder := expfmt.NewEncoder(out, format)
	for _, family := range gathered {
		if err := encoder.Encode(family); err != nil {
			return err
		}
	}
	return nil
}

func (h *handler) serveReference(w http.ResponseWriter, r *http.Request) {
	select {
	case h.building <- struct{}{}:
		defer func() { <-h.building }()
	case <-r.Context().Done():
		return
	}
	served := reference{h.Families, h.Sources()}
	if served.size() > mostForProtobuf {
		http.Error(w, fmt.Sprintf("There are over %d series, which are served as text only: add text/plain to the Accept header.", mostForProtobuf), http.StatusNotAcceptable)
		return
	}
	clusters := prometheus.NewRegistry()
	clusters.MustRegister(served)
	promhttp.HandlerFor(prometheus.Gatherers{clusters, h.Process}, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(h.Logger.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError,
	}).ServeHTTP(w, r)
}

// accepts reports whether an Accept header, or one like it, gives any of the names a weight above 0.
func accepts(headers []string, names ...string) bool {
	for offer := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(strings.Join(headers, ","), " ", "")), ",") {
		name, _, _ := strings.Cut(offer, ";")
		_, weight, weighted := strings.Cut(offer, ";q=")
		weight, _, _ = strings.Cut(weight, ";")
		if q, _ := strconv.ParseFloat(weight, 64); slices.Contains(names, name) && (!weighted || q > 0) {
			return true
		}
	}
	return false
}
