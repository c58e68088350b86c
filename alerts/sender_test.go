package alerts

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
)

type postedAlert struct {
	Labels, Annotations map[string]string
	StartsAt, EndsAt    time.Time
	GeneratorURL        string
}

// fakeAlertmanager records what it is sent, unless a test has set another status.
type fakeAlertmanager struct {
	*httptest.Server
	status atomic.Int32

	mu       sync.Mutex
	received []postedAlert
	request  *http.Request
}

func newFakeAlertmanager(t *testing.T, start func(http.Handler) *httptest.Server) *fakeAlertmanager {
	f := &fakeAlertmanager{}
	f.Server = start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status := f.status.Load(); status != 0 {
			w.Header().Set("Location", "/login")
			w.WriteHeader(int(status))
			return
		}
		var batch []postedAlert
		if err := json.NewDecoder(r.Body).Decode(&batch); err != nil {
			return // a reload or the end of the test cut the request short
		}
		// An alert that fires at once goes out ahead of its explanation, unless the outbox merges the two.
		batch = slices.DeleteFunc(batch, func(a postedAlert) bool { return a.Annotations["verdict"] == "" })
		f.mu.Lock()
		defer f.mu.Unlock()
		f.received, f.request = append(f.received, batch...), r.Clone(context.Background())
	}))
	t.Cleanup(f.Close)
	return f
}

// await returns the alerts received so far, once there are n.
func (f *fakeAlertmanager) await(t *testing.T, n int) (received []postedAlert) {
	t.Helper()
	eventually(t, fmt.Sprint(n, " alerts"), func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		received = slices.Clone(f.received)
		return len(received) >= n
	})
	return received
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

// paging is an evaluator of KafkaPartitionsOffline, without its `for`, wired to a running sender.
type paging struct {
	*scripted
	cfg config.Alerting
}

func startPaging(t *testing.T, cluster config.Cluster, alertmanagers ...config.Alertmanager) paging {
	cfg := config.DefaultAlerting()
	cfg.Alertmanagers, cfg.SendTimeout = alertmanagers, config.Duration(time.Minute)
	cfg.Rules = map[string]config.RuleOverride{"KafkaPartitionsOffline": {For: new(config.Duration(0))}}
	sender := must(NewSender(cfg, quiet()))
	var running sync.WaitGroup
	running.Go(func() { sender.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return paging{newScripted([]Rule{ruleNamed(cfg, "KafkaPartitionsOffline")}, cluster, sender), cfg}
}

func (p paging) offline(t *testing.T, second int, topics ...string) {
	samples := []seriestest.Sample{seriestest.Given("kafka_brokers", 1)}
	for _, topic := range topics {
		samples = append(samples, seriestest.Given(`kafka_topic_offline_partitions{topic="`+topic+`"}`, 2))
	}
	p.poll(t, at(second), samples...)
}

func (p paging) awaitMetric(t *testing.T, name string, f *fakeAlertmanager, least float64) {
	t.Helper()
	eventually(t, name, func() bool { return gathered(t, p.sender)["epochwatch_alertmanager_"+name+" "+f.URL] >= least })
}

func TestFiresResendsAndResolves(t *testing.T) {
	am := newFakeAlertmanager(t, httptest.NewServer)
	p := startPaging(t, config.Cluster{}, config.Alertmanager{URL: am.URL + "/prefix/"})
	p.offline(t, 0, "t")
	first := am.await(t, 1)[0]
	if first.Labels["topic"] != "t" || first.Annotations["description"] != "2 partition(s) of t can be neither read nor written." ||
		first.Annotations["runbook_url"] == "" || am.request.URL.Path != "/prefix/api/v2/alerts" {
		t.Errorf("got %+v at %s", first, am.request.URL)
	}
	p.offline(t, 59, "t") // not yet due
	p.offline(t, 60, "t")
	am.await(t, 2)
	p.offline(t, 70)
	// A firing alert always has an end, so that the death of epochwatch cannot leave it stuck.
	for i, end := range []int{240, 300, 70} {
		if got := am.await(t, 3)[i]; !got.StartsAt.Equal(at(0)) || !got.EndsAt.Equal(at(end)) {
			t.Errorf("message %d runs from %s to %s, want it to end at %s", i, got.StartsAt, got.EndsAt, at(end))
		}
	}
}

func TestAlertOutlivesSlowPolls(t *testing.T) {
	am := newFakeAlertmanager(t, httptest.NewServer)
	startPaging(t, config.Cluster{PollInterval: config.Duration(5 * time.Minute)}, config.Alertmanager{URL: am.URL}).offline(t, 0, "t")
	if got := am.await(t, 1)[0].EndsAt; !got.Equal(at(1200)) {
		t.Errorf("ends at %s, want four polls later", got)
	}
}

func TestOutageDeliversTheLatestStateAfterwards(t *testing.T) {
	for _, status := range []int32{http.StatusServiceUnavailable, http.StatusUnauthorized, http.StatusFound} {
		am := newFakeAlertmanager(t, httptest.NewServer)
		am.status.Store(status)
		p := startPaging(t, config.Cluster{}, config.Alertmanager{URL: am.URL})
		p.offline(t, 0, "stays", "heals")
		p.offline(t, 10, "stays")
		p.awaitMetric(t, "errors_total", am, 2)
		if own := gathered(t, p.sender); own["epochwatch_alertmanager_alerts_waiting "+am.URL] != 2 || own["epochwatch_alertmanager_up "+am.URL] != 0 {
			t.Errorf("status %d: %v", status, own)
		}
		if err := p.sender.Reload(p.cfg); err != nil {
			t.Fatal(err)
		}
		am.status.Store(0)
		for _, a := range am.await(t, 2) {
			if resolved := a.EndsAt.Equal(at(10)); resolved != (a.Labels["topic"] == "heals") {
				t.Errorf("status %d: got %+v", status, a)
			}
		}
		p.awaitMetric(t, "up", am, 1)
	}
}

func TestInvalidAlertsAreNotRetried(t *testing.T) {
	am := newFakeAlertmanager(t, httptest.NewServer)
	am.status.Store(http.StatusBadRequest)
	p := startPaging(t, config.Cluster{}, config.Alertmanager{URL: am.URL})
	p.offline(t, 0, "t")
	p.awaitMetric(t, "alerts_dropped_total", am, 1)
	eventually(t, "an empty outbox", func() bool { return gathered(t, p.sender)["epochwatch_alertmanager_alerts_waiting "+am.URL] == 0 })
}

func TestSilentAlertmanagerDelaysNobody(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // the server notices a closed connection only after the body
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	am := newFakeAlertmanager(t, httptest.NewServer)
	p := startPaging(t, config.Cluster{}, config.Alertmanager{URL: silent.URL}, config.Alertmanager{URL: am.URL})
	var topics []string
	for i := range 600 { // several batches
		topics = append(topics, fmt.Sprint("t", i))
	}
	p.offline(t, 0, topics...)
	am.await(t, 600)
	p.offline(t, 1)
	am.await(t, 1200)
}

func TestTLSAndCredentials(t *testing.T) {
	for want, settings := range map[string]config.Alertmanager{
		"Basic YW5uOnB3": {Username: "ann", Password: config.SecretValue("pw")},
		"Bearer token":   {BearerToken: config.Token(config.SecretValue("token"))},
	} {
		am := newFakeAlertmanager(t, httptest.NewTLSServer)
		settings.URL = am.URL
		p := startPaging(t, config.Cluster{}, settings)
		p.offline(t, 0, "t")
		p.awaitMetric(t, "errors_total", am, 1) // its certificate is not yet trusted

		p.cfg.Alertmanagers[0].TLS.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := p.sender.Reload(p.cfg); err == nil || !strings.Contains(err.Error(), "ca.pem") {
			t.Errorf("a missing CA file gave %v", err)
		}
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: am.Certificate().Raw})
		if err := os.WriteFile(p.cfg.Alertmanagers[0].TLS.CAFile, certificate, 0o600); err != nil {
			t.Fatal(err)
		}
		if err := p.sender.Reload(p.cfg); err != nil {
			t.Fatal(err)
		}
		if am.await(t, 1); am.request.Header.Get("Authorization") != want {
			t.Errorf("Authorization = %q, want %q", am.request.Header.Get("Authorization"), want)
		}
	}
}

func TestRemovalResolves(t *testing.T) {
	for name, remove := range map[string]func(paging){
		"cluster removed": func(p paging) { p.Close() },
		"rule disabled":   func(p paging) { p.Reload(nil, config.Cluster{}) },
		"cluster renamed": func(p paging) { p.Reload(must(Rules(p.cfg)), config.Cluster{Name: "new"}) },
		"labels changed": func(p paging) {
			p.cfg.Labels = map[string]string{"team": "data"}
			p.Reload(must(Rules(p.cfg)), config.Cluster{})
		},
	} {
		am := newFakeAlertmanager(t, httptest.NewServer)
		p := startPaging(t, config.Cluster{}, config.Alertmanager{URL: am.URL})
		p.offline(t, 0, "t")
		am.await(t, 1)
		remove(p)
		// An alert with new labels goes on under them, with its start.
		relabelled := len(p.active())
		got := am.await(t, 2+relabelled)
		for _, a := range got[1:] {
			if old := maps.Equal(a.Labels, got[0].Labels); a.EndsAt.Equal(at(0)) != old || !a.StartsAt.Equal(at(0)) {
				t.Errorf("%s: sent %+v", name, a)
			}
		}
		if (relabelled > 0) != (name == "cluster renamed" || name == "labels changed") {
			t.Errorf("%s: still active: %s", name, states(p.active()))
		}
	}
}
