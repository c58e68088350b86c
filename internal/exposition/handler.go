package exposition

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// mostForProtobuf bounds a scrape that takes no text. Building it needs about a kilobyte for each series.
const mostForProtobuf = 100_000

// Options say what a Handler serves.
type Options struct {
	Families []metric.Family
	// Sources returns those of the named cluster, or of all for "". It fails for a name that no cluster has.
	Sources func(cluster string) ([]Source, error)
	// Process gathers the metrics that no snapshot holds.
	Process prometheus.Gatherer
	Logger  *slog.Logger
	// MaxRequests bounds the scrapes under way, unless it is 0.
	MaxRequests int
}

// Handler serves the families of each source, followed by the process's own. The parameter cluster narrows both to one cluster.
func Handler(o Options) http.Handler {
	return &handler{Options: o, building: make(chan struct{}, 1), packers: map[string]*packer{}}
}

type handler struct {
	Options
	underWay atomic.Int64
	// building lets one protobuf scrape run at a time.
	building chan struct{}

	mu sync.Mutex
	// packers is by the cluster that was asked for.
	packers map[string]*packer
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer h.underWay.Add(-1)
	if h.underWay.Add(1) > int64(h.MaxRequests) && h.MaxRequests > 0 {
		http.Error(w, fmt.Sprintf("%d scrapes are under way: try again, or raise --web.max-requests.", h.MaxRequests), http.StatusServiceUnavailable)
		return
	}
	names := r.URL.Query()["cluster"]
	if len(names) > 1 {
		http.Error(w, "Name one cluster, or none for all.", http.StatusBadRequest)
		return
	}
	cluster := strings.Join(names, "")
	sources, err := h.Sources(cluster)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	w.Header().Add("Vary", "Accept, Accept-Encoding")
	// Text costs a twentieth, and no metric here gains from protobuf. So the order of preference does not count.
	takesText := accepts(r.Header.Values("Accept"), "text/plain", "text/*", "*/*")
	if !takesText && expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...).FormatType() != expfmt.TypeTextPlain {
		h.serveReference(w, r, sources, cluster)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	if accepts(r.Header.Values("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		err = h.packer(cluster).pack(h.Families, sources).writeGzip(w, h.processText(cluster))
	} else if err = writeText(w, h.Families, sources); err == nil {
		_, err = w.Write(h.processText(cluster))
	}
	if err != nil {
		h.Logger.Debug("A scrape was cut short", "err", err)
	}
}

// packer forgets the pages of clusters that a reload has taken away, whenever it meets a new name.
func (h *handler) packer(cluster string) *packer {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.packers[cluster] == nil {
		maps.DeleteFunc(h.packers, func(name string, _ *packer) bool {
			_, err := h.Sources(name)
			return err != nil
		})
		h.packers[cluster] = newPacker()
	}
	return h.packers[cluster]
}

// process gathers the process's own metrics, without those about other clusters than the named one.
func (h *handler) process(cluster string) prometheus.GathererFunc {
	other := func(l *dto.LabelPair) bool {
		return cluster != "" && l.GetName() == metric.ClusterLabel && l.GetValue() != cluster
	}
	return func() ([]*dto.MetricFamily, error) {
		gathered, err := h.Process.Gather()
		return slices.DeleteFunc(gathered, func(family *dto.MetricFamily) bool {
			family.Metric = slices.DeleteFunc(family.Metric, func(m *dto.Metric) bool { return slices.ContainsFunc(m.GetLabel(), other) })
			return len(family.Metric) == 0
		}), err
	}
}

func (h *handler) processText(cluster string) []byte {
	var text bytes.Buffer
	gathered, err := h.process(cluster)()
	encoder := expfmt.NewEncoder(&text, expfmt.NewFormat(expfmt.TypeTextPlain))
	for _, family := range gathered {
		err = errors.Join(err, encoder.Encode(family))
	}
	if err != nil {
		h.Logger.Warn("Some of the process's own metrics are missing", "err", err)
	}
	return text.Bytes()
}

func (h *handler) serveReference(w http.ResponseWriter, r *http.Request, sources []Source, cluster string) {
	select {
	case h.building <- struct{}{}:
		defer func() { <-h.building }()
	case <-r.Context().Done():
		return
	}
	served := reference{h.Families, sources}
	if served.size() > mostForProtobuf {
		http.Error(w, fmt.Sprintf("There are over %d series, which are served as text only: add text/plain to the Accept header.", mostForProtobuf), http.StatusNotAcceptable)
		return
	}
	clusters := prometheus.NewRegistry()
	clusters.MustRegister(served)
	promhttp.HandlerFor(prometheus.Gatherers{clusters, h.process(cluster)}, promhttp.HandlerOpts{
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
