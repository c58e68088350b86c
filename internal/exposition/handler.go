package exposition

import (
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/expfmt"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// Handler serves the families of each source, followed by what process gathers.
func Handler(families []metric.Family, sources func() []Source, process prometheus.Gatherer, logger *slog.Logger) http.Handler {
	return &handler{families, sources, process, logger}
}

type handler struct {
	families []metric.Family
	sources  func() []Source
	process  prometheus.Gatherer
	logger   *slog.Logger
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Add("Vary", "Accept, Accept-Encoding")
	format := expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...)
	if format.FormatType() != expfmt.TypeTextPlain {
		h.serveReference(w, r)
		return
	}
	w.Header().Set("Content-Type", string(format))
	var out io.Writer = w
	if acceptsGzip(r.Header.Values("Accept-Encoding")) {
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
		defer func() { _ = zipped.Close() }()
		out = zipped
	}
	if err := h.writeAll(out, format); err != nil {
		h.logger.Debug("A scrape was cut short", "err", err)
	}
}

func (h *handler) writeAll(out io.Writer, format expfmt.Format) error {
	if err := writeText(out, h.families, h.sources()); err != nil {
		return err
	}
	gathered, err := h.process.Gather()
	if err != nil {
		h.logger.Warn("Some of the process's own metrics are missing", "err", err)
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
	clusters := prometheus.NewRegistry()
	clusters.MustRegister(reference{h.families, h.sources()})
	promhttp.HandlerFor(prometheus.Gatherers{clusters, h.process}, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(h.logger.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError,
	}).ServeHTTP(w, r)
}

func acceptsGzip(headers []string) bool {
	for offer := range strings.SplitSeq(strings.Join(headers, ","), ",") {
		name, weight, weighted := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if strings.EqualFold(name, "gzip") {
			q, err := strconv.ParseFloat(weight, 64)
			return !weighted || err == nil && q > 0
		}
	}
	return false
}
