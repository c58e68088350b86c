package exporter

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
)

type running struct {
	*daemon
	t       *testing.T
	handler http.Handler
	file    string
	server  string
}

// prepareDaemon returns a daemon on a fake cluster that has not loaded its config file yet.
func prepareDaemon(t *testing.T, args ...string) *running {
	t.Helper()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "orders"))
	t.Cleanup(cluster.Close)
	r := &running{t: t, file: filepath.Join(t.TempDir(), "epochwatch.yml"), server: cluster.ListenAddrs()[0]}
	app := kingpin.New("epochwatch", "")
	flags := config.RegisterFlags(app)
	_, err := app.Parse(append(args, "--config.file="+r.file, "--storage.path="+t.TempDir()))
	if err == nil {
		r.daemon, err = newDaemon(Options{Flags: flags, Logger: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.stop)
	r.handler = r.routes(t.Context(), flags.Web)
	return r
}

// configure loads clusters, each given as the inside of a YAML flow mapping, and waits for their first polls.
func (r *running) configure(clusters ...string) error {
	text := "clusters:\n"
	for _, c := range clusters {
		text += fmt.Sprintf("  - {servers: [%q], poll_interval: 1h, %s}\n", r.server, c)
	}
	if err := os.WriteFile(r.file, []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
	err := r.reload(r.t.Context())
	unpolled := func(w *watch) bool { return w.latest.Load() == nil }
	for deadline := time.Now().Add(time.Minute); slices.ContainsFunc(*r.watches.Load(), unpolled); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("no first poll")
		}
	}
	return err
}

func (r *running) mustConfigure(clusters ...string) {
	r.t.Helper()
	if err := r.configure(clusters...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *running) request(method, path string) (int, string) {
	reply := httptest.NewRecorder()
	r.handler.ServeHTTP(reply, httptest.NewRequest(method, path, nil))
	return reply.Code, reply.Body.String()
}

func (r *running) expectMetrics(present []string, absent ...string) {
	r.t.Helper()
	_, page := r.request(http.MethodGet, "/metrics")
	for _, part := range slices.Concat(present, absent) {
		if got := strings.Contains(page, part); got != slices.Contains(present, part) {
			r.t.Errorf("%q is in the scrape: %t", part, got)
		}
	}
}

func TestRoutesBehindAPrefix(t *testing.T) {
	r := prepareDaemon(t, "--web.route-prefix=/kafka", "--web.telemetry-path=/m")
	r.mustConfigure("name: a")
	for path, want := range map[string]int{
		"/": 302, "/kafka": 302, "/kafka/": 200, "/kafka/m": 200, "/kafka/metrics": 404, "/m": 404, "/kafka/-/ready": 200, "/kafka/-/healthy": 200,
		"/kafka/healthz": 200, "/kafka/-/reload": 403, "/kafka/api/v1/findings": 200, "/kafka/runbooks/KafkaFetchSessionErrorSpike": 200,
	} {
		if got, _ := r.request(http.MethodGet, path); got != want {
			t.Errorf("%s: got %d, want %d", path, got, want)
		}
	}
}

func TestAScrapeOfOneCluster(t *testing.T) {
	r := prepareDaemon(t)
	r.mustConfigure("name: prod/eu", "name: staging")
	_, page := r.request(http.MethodGet, "/metrics?cluster=prod%2Feu")
	for part, want := range map[string]bool{
		`kafka_up{kafka_cluster="prod/eu"} 1`: true, `epochwatch_alerts{alertname="EpochwatchWatchdog",kafka_cluster="prod/eu"`: true, "epochwatch_build_info{": true, "staging": false,
	} {
		if strings.Contains(page, part) != want {
			t.Errorf("%q is in the scrape: %t", part, !want)
		}
	}
	if status, text := r.request(http.MethodGet, "/metrics?cluster=prod"); status != http.StatusNotFound || !strings.Contains(text, `["prod/eu" "staging"]`) {
		t.Errorf("an unknown name: %d %s", status, text)
	}
	if status, _ := r.request(http.MethodGet, "/metrics?cluster=staging&cluster=prod%2Feu"); status != http.StatusBadRequest {
		t.Errorf("two names: %d", status)
	}
}

func TestReload(t *testing.T) {
	r := prepareDaemon(t, "--web.enable-lifecycle")
	r.mustConfigure("name: same", "name: changed", "name: removed")
	before := *r.watches.Load()
	r.mustConfigure("name: same", "name: changed, stall_after: 9m", "name: added, labels: {env: test}")
	after := *r.watches.Load()
	if after[0] != before[0] || after[1] == before[1] || after[1].evaluator != before[1].evaluator {
		t.Error("want the unchanged loop kept, the changed one replaced, and its alerts carried over")
	}
	r.expectMetrics([]string{`kafka_up{env="test",kafka_cluster="added"} 1`, "epochwatch_config_last_reload_successful 1"}, "removed")

	if err := r.configure("name: same, stal_after: 1m"); err == nil {
		t.Fatal("a misspelt key was accepted")
	}
	if status, text := r.request(http.MethodPost, "/-/reload"); status != http.StatusInternalServerError || !strings.Contains(text, "stall_after") {
		t.Errorf("got %d: %s", status, text)
	}
	if status, _ := r.request(http.MethodGet, "/-/reload"); status != http.StatusMethodNotAllowed {
		t.Errorf("GET gave %d", status)
	}
	r.expectMetrics([]string{`kafka_cluster="added"`, "epochwatch_config_last_reload_successful 0"})
}

func TestOldDataIsWithdrawn(t *testing.T) {
	r := prepareDaemon(t)
	r.mustConfigure("name: a")
	w := (*r.watches.Load())[0]
	if c := w.current(time.Now().Add(3 * time.Hour)).Snapshot; len(c.Topics) != 1 {
		t.Errorf("after three intervals: %+v", c)
	}
	if c := w.current(time.Now().Add(4 * time.Hour)).Snapshot; c.Up || len(c.Topics) != 0 || c.Polls != 1 || len(c.Gaps) != 1 {
		t.Errorf("after four intervals: %+v", c)
	}
}

func TestTheSeriesLimitShowsInAMetric(t *testing.T) {
	r := prepareDaemon(t)
	r.mustConfigure("name: a, limits: {series: 1}")
	r.expectMetrics([]string{"kafka_up{", `limit="series"}`}, "orders", `limit="series"} 0`)
}

func TestAnOperatorsClusterIDWins(t *testing.T) {
	r := prepareDaemon(t)
	r.mustConfigure("name: a, labels: {cluster_id: mine}", "name: b")
	r.expectMetrics([]string{`kafka_up{cluster_id="mine",kafka_cluster="a"} 1`, `kafka_cluster_info{cluster_id="kfake",kafka_cluster="b"} 1`}, `kafka_cluster_info{cluster_id="mine"`)
}

func TestTheCatalogueFollowsPrometheusConventions(t *testing.T) {
	var page strings.Builder
	for _, f := range collectors.Catalogue() {
		// These two names are kafka_exporter's.
		if f.Name != "kafka_consumergroup_lag_sum" && f.Name != "kafka_consumergroup_current_offset_sum" {
			fmt.Fprintf(&page, "# HELP %[1]s %[2]s\n# TYPE %[1]s %[3]s\n%[1]s 1\n", f.Name, f.Help, f.Kind)
		}
		for _, label := range f.Labels {
			if !slices.Contains(config.ReservedLabels(), label) && !slices.Contains(config.SharedLabels(), label) {
				t.Errorf("%s has the label %s, which an operator's constant labels could repeat", f.Name, label)
			}
		}
	}
	if problems, err := promlint.New(strings.NewReader(page.String())).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("%v %v", err, problems)
	}
}
