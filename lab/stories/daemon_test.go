package stories

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/textparse"

	"github.com/epochwatch/epochwatch/exporter"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
)

// daemon is one epochwatch, with default settings but no store, on a network that has only its cluster and an Alertmanager.
type daemon struct {
	t            *testing.T
	kafka        *kafka
	alertmanager *alertmanager
	file         string
	// teams is the inside of the list alerting.teams.
	teams string
	// storage is the value of --storage.path, and servers the inside of that list.
	storage, servers string
	log              *slog.Logger
	reload           chan os.Signal
	// routes is nil while the daemon is stopped.
	routes  http.Handler
	started time.Time
	stop    func()
}

func newDaemon(t *testing.T, k *kafka, am *alertmanager) *daemon {
	d := &daemon{
		t: t, storage: "none", servers: "kafka-1, kafka-2", log: slog.New(slog.DiscardHandler), kafka: k, alertmanager: am, file: filepath.Join(t.TempDir(), "epochwatch.yml"), reload: make(chan os.Signal), stop: func() {},
	}
	d.configure("")
	t.Cleanup(func() { d.stop() })
	return d
}

// configure writes the config file, with further keys of the cluster as the inside of a YAML flow mapping.
func (d *daemon) configure(keys string) {
	text := `clusters: [{servers: [` + d.servers + `], broker_metrics: ["http://{host}:9404/metrics"], ` + keys + "}]\n" +
		"alerting: {alertmanagers: [{url: 'http://alertmanager:9093'}], teams: [" + d.teams + "]}\n"
	check(d.t, os.WriteFile(d.file, []byte(text), 0o600))
}

func (d *daemon) flags() *config.Flags {
	app := kingpin.New("epochwatch", "")
	flags := config.RegisterFlags(app)
	_, err := app.Parse([]string{"--config.file=" + d.file, "--storage.path=" + d.storage})
	check(d.t, err)
	return flags
}

func (d *daemon) start() {
	options := exporter.Options{Flags: d.flags(), Logger: d.log, Reload: d.reload, Dial: d.dial}
	routes, quit, ended := make(chan http.Handler), make(chan struct{}), make(chan error)
	go func() {
		ended <- exporter.RunWith(context.Background(), options, func(h http.Handler) error {
			routes <- h
			<-quit
			return nil
		})
	}()
	select {
	case err := <-ended:
		d.t.Fatal(err)
	case d.routes = <-routes:
	}
	d.started, d.stop = time.Now(), func() {
		d.routes, d.stop = nil, func() {}
		close(quit)
		check(d.t, <-ended)
	}
}

func (d *daemon) dial(_ context.Context, _, address string) (net.Conn, error) {
	var id, port int32
	_, notKafka := fmt.Sscanf(address, "kafka-%d:%d", &id, &port)
	client, server := net.Pipe()
	switch {
	case address == "alertmanager:9093" && d.alertmanager.reachable():
		go serveOnce(server, d.alertmanager)
	case notKafka != nil || !d.kafka.answers(id):
		return nil, syscall.ECONNREFUSED
	case port == 9092:
		go d.kafka.serve(id, server)
	default:
		go serveOnce(server, d.kafka.metricsPage(id))
	}
	return client, nil
}

func serveOnce(conn net.Conn, handler http.Handler) {
	defer conn.Close()
	if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		_, _ = io.Copy(io.Discard, request.Body)
		reply := recorder.Result()
		defer reply.Body.Close()
		reply.Close = true
		_ = reply.Write(conn)
	}
}

func (d *daemon) get(path string) []byte {
	recorder := httptest.NewRecorder()
	d.routes.ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, path, nil))
	if recorder.Code != http.StatusOK {
		d.t.Fatalf("GET %s: %d %s", path, recorder.Code, recorder.Body)
	}
	return recorder.Body.Bytes()
}

// scrape returns what Prometheus would store, up included.
func (d *daemon) scrape() []seriestest.Sample {
	if d.routes == nil {
		return []seriestest.Sample{seriestest.Given("up", 0)}
	}
	samples := []seriestest.Sample{seriestest.Given("up", 1)}
	page := textparse.NewPromParser(d.get("/metrics"), labels.NewSymbolTable(), false)
	for {
		entry, err := page.Next()
		if errors.Is(err, io.EOF) {
			return samples
		}
		if check(d.t, err); entry == textparse.EntrySeries {
			var sample seriestest.Sample
			_, _, sample.Value = page.Series()
			page.Labels(&sample.Labels)
			samples = append(samples, sample)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
