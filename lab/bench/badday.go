package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	stallAlert, offlineAlert = "KafkaConsumerGroupStalled", "KafkaPartitionsOffline"
	// healthyDay ends the name of the row that a bad day is compared with.
	healthyDay = ", before"
	// pollsToFire is enough for badDayConfig's waits.
	pollsToFire = 20
)

// badDayConfig shortens the waits to some polls. Alerts are sent again at every fourth, as by default.
func badDayConfig(alertmanager string, interval time.Duration) string {
	return fmt.Sprintf(`alerting:
  alertmanagers: [{url: %q}]
  resend_interval: %s
  rules:
    %s: {for: %[2]s}
    %[4]s: {for: %[2]s}
    KafkaLeaderEpochChurn: {for: %[2]s}
`, alertmanager, 4*interval, stallAlert, offlineAlert)
}

// measureBadDay measures one process on a healthy cluster and then in an outage, with the status page viewed after each poll.
func (r *run) measureBadDay(ctx context.Context, scenario string, c *cluster, interval time.Duration) error {
	r.say("%s: epochwatch, %d + %d healthy and %d + %[3]d bad polls of %[5]s", scenario, r.WarmUp, r.Polls, pollsToFire, interval)
	received := &receiver{alerts: map[alertKey]bool{}}
	alertmanager := httptest.NewServer(received)
	defer alertmanager.Close()
	config := filepath.Join(r.dir, scenario+".yml")
	if err := os.WriteFile(config, []byte(badDayConfig(alertmanager.URL, interval)), 0o600); err != nil {
		return err
	}
	p, err := start(ctx, r.epochwatch(scenario, interval, "--config.file="+config, "--group.stall-after="+(8*interval).String()), c, r.dir)
	if err != nil {
		return err
	}
	defer p.Kill()
	healthy := func() error { return c.awaitPoll(ctx, interval) }
	bad := func() error {
		defer c.script.elect()
		_, err := get(ctx, p.addr, "/", http.Header{})
		return errors.Join(err, healthy())
	}
	if _, err := p.measure(ctx, r.WarmUp, 1, healthy); err != nil {
		return p.explain(err)
	}
	if err := r.record(scenario+healthyDay, p)(p.measure(ctx, r.Polls, 1, healthy)); err != nil {
		return err
	}
	p.lag.commitsPerSeries = max(p.lag.commitsPerSeries, 2) // an offline partition has no lag
	if _, err := p.measure(ctx, pollsToFire, 1, bad); err != nil {
		return p.explain(err)
	}
	if err := r.record(scenario, p)(p.measure(ctx, r.Polls, 1, bad)); err != nil {
		return err
	}
	if stalls, offline := received.count(stallAlert), received.count(offlineAlert); stalls < c.groups || offline < c.topics {
		return fmt.Errorf("the day was not bad enough: alerts came for %d of %d groups, and %d of %d topics", stalls, c.groups, offline, c.topics)
	}
	return nil
}

type alertKey struct{ AlertName, ConsumerGroup, Topic string }

// receiver stands in for Alertmanager, and notes which alerts have come.
type receiver struct {
	mu     sync.Mutex
	alerts map[alertKey]bool
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var alerts []struct{ Labels alertKey }
	if err := json.NewDecoder(request.Body).Decode(&alerts); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, a := range alerts {
		r.alerts[a.Labels] = true
	}
}

func (r *receiver) count(name string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for a := range r.alerts {
		if a.AlertName == name {
			n++
		}
	}
	return n
}
