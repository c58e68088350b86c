//go:build full

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	spikeAlert = "KafkaFetchSessionErrorSpike"
	quickSpike = spikeAlert + ": {window: 5s, for: 6s, keep_firing_for: 2s}"
)

func sustainSessionErrors(t *testing.T, c *lab.Cluster) *lab.Activity {
	return lab.Repeat(t.Context(), 5, func(ctx context.Context) error { return c.Node(1).SessionNotFound(ctx, 2) })
}

func TestAlertThroughPrometheus(t *testing.T) {
	c := singleNode(t)
	p := startPager(t, quickSpike, "EpochwatchDown: {for: 3s}")
	d := watch(t, c, jmxFlags(c)...)
	composeConfig := try(os.ReadFile("../../deploy/prometheus/prometheus.yml"))(t)
	startPrometheus(t, lab.PrometheusOptions{Config: strings.NewReplacer(
		"epochwatch:9308", d.addr, "alertmanager:9093", p.alertmanager.Addr, "15s", "1s",
		"rules.yml", p.generate(t, "rules", "rules.yml"),
	).Replace(string(composeConfig))})
	p.await(t, "EpochwatchWatchdog", "firing")

	errors := sustainSessionErrors(t, c)
	page := p.await(t, spikeAlert, "firing", "job", "epochwatch", "broker", "1", "error", "FETCH_SESSION_ID_NOT_FOUND")
	expectDescription(t, page, "fetches a second with FETCH_SESSION_ID_NOT_FOUND")
	runbook := strings.TrimPrefix(page.Annotations["runbook_url"], "http://localhost:9308")
	if status, body := d.get(runbook); status != http.StatusOK || !strings.Contains(body, "max.incremental.fetch.session.cache.slots") {
		t.Errorf("GET %s gave %d, and no runbook", runbook, status)
	}
	must(t, errors.Stop())
	p.await(t, spikeAlert, "resolved")

	if early := p.heard("EpochwatchDown", "firing"); len(early) > 0 {
		t.Errorf("EpochwatchDown fired while it ran: %v", early)
	}
	d.Kill()
	p.await(t, "EpochwatchDown", "firing", "job", "epochwatch")
}

func TestAlertFromTwoReplicasWithoutPrometheus(t *testing.T) {
	c := singleNode(t)
	p := startPager(t, quickSpike)
	replicas := []*daemon{watch(t, c, p.flags(jmxFlags(c)...)...), watch(t, c, p.flags(jmxFlags(c)...)...)}
	awaitFiring := func() {
		for _, d := range replicas {
			d.waitValue(1, "epochwatch_alerts", "alertname", spikeAlert, "state", "firing")
		}
	}
	p.await(t, "EpochwatchWatchdog", "firing", "job", "epochwatch")

	// The errors begin during an outage of Alertmanager.
	p.alertmanager.Kill()
	errors := sustainSessionErrors(t, c)
	awaitFiring()
	replicas[0].waitValue(0, "epochwatch_alertmanager_up")
	replicas[0].waitAtLeast(1, "epochwatch_alertmanager_errors_total")
	sent := replicas[0].waitAtLeast(2, "epochwatch_alertmanager_alerts_waiting").value("epochwatch_alertmanager_alerts_sent_total") // the spike and the watchdog
	must(t, p.alertmanager.Start(t.Context()))
	p.await(t, spikeAlert, "firing", "job", "epochwatch", "broker", "1", "error", "FETCH_SESSION_ID_NOT_FOUND")
	for _, d := range replicas {
		d.waitValue(1, "epochwatch_alertmanager_up")
		d.waitPolls(3) // each with a resend
	}
	replicas[0].waitAtLeast(sent+2, "epochwatch_alertmanager_alerts_sent_total").expect(0, "epochwatch_rule_evaluation_failures_total")
	if pages := p.heard(spikeAlert, "firing"); len(pages) != 1 {
		t.Errorf("two replicas gave %d notifications: %v", len(pages), pages)
	}
	must(t, errors.Stop())
	p.await(t, spikeAlert, "resolved")

	// Nobody is left to resolve the second page, so it has to expire.
	for _, d := range replicas {
		d.waitAbsent("epochwatch_alerts", "alertname", spikeAlert)
	}
	eventually(t, "Alertmanager to hold no spike", func() error { return p.expectUnmuted(t, "alertname="+spikeAlert) })
	errors = sustainSessionErrors(t, c)
	eventually(t, "a second page", func() error { return p.expectUnmuted(t, "alertname="+spikeAlert, spikeAlert) })
	for _, d := range replicas {
		d.Kill()
	}
	must(t, errors.Stop())
	eventually(t, "every alert, the watchdog too, to expire", func() error { return p.expectUnmuted(t, "job=epochwatch") })
}

func TestAlertInhibition(t *testing.T) {
	p := startPager(t)
	// Each cluster lists its alerts as NAME or NAME,LABEL=VALUE. A "-" marks those that must be muted.
	clusters := map[string][]string{
		"unreachable": {"KafkaUnreachable", "-KafkaConsumerGroupStalled", "-KafkaControllerMissing", "KafkaLogTruncated", "EpochwatchDown"},
		"neighbour":   {"KafkaConsumerGroupStalled", "KafkaControllerMissing", "KafkaUnderReplicated"},
		"dead-broker": {
			"KafkaBrokerDown,broker=2", "-KafkaLeaderEpochMismatch,broker=2", "KafkaFetchSessionErrorSpike,broker=1",
			"-KafkaUnderReplicated,topic=b", "-KafkaMonitoringIncomplete,collector=lag", "KafkaMonitoringIncomplete,collector=storage",
			"KafkaPartitionsOffline,topic=a", "-KafkaConsumerGroupStalled,topic=a", "KafkaConsumerLagHigh,topic=b",
		},
		"refused-writes": {
			"KafkaBrokerDown,broker=3", "KafkaUnderMinISR,topic=a", "-KafkaCanaryFailing,broker=1",
			"KafkaDiskNearlyFull,broker=1,dir=/a", "-KafkaDiskFilling,broker=1,dir=/a",
		},
		"a-teams-writes": {"KafkaBrokerDown,broker=3", "KafkaUnderMinISR,topic=a,team=pay", "KafkaCanaryFailing,broker=3"},
		"demoted":        {"KafkaRebalanceStorm,severity=warning,consumergroup=g", "KafkaConsumerGroupStalled,consumergroup=g"},
	}
	for cluster, alerts := range clusters {
		var batch []postedAlert
		var want []string
		for _, alert := range alerts {
			alert, muted := strings.CutPrefix(alert, "-")
			labels := map[string]string{"job": "epochwatch", "kafka_cluster": cluster, "severity": "critical"}
			for pair := range strings.SplitSeq("alertname="+alert, ",") {
				name, value, _ := strings.Cut(pair, "=")
				labels[name] = value
			}
			if batch = append(batch, postedAlert{labels}); !muted {
				want = append(want, labels["alertname"])
			}
		}
		p.call(t, http.MethodPost, "", try(json.Marshal(batch))(t))
		defer eventually(t, cluster, func() error { return p.expectUnmuted(t, "kafka_cluster="+cluster, want...) }) // once all are posted
	}
}

func TestWebhooksStaySecret(t *testing.T) {
	out := t.TempDir()
	generated := filepath.Join(out, "alertmanager.yml")
	generate := func(config string) (os.FileMode, string) {
		if r := runCommand(t, "", "generate", "alertmanager", "--out="+out, "--config.file="+tempFile(t, "c.yml", config)); r.code != 0 {
			t.Fatalf("%+v", r)
		}
		if said, err := exec.CommandContext(t.Context(), programPath(t, "amtool"), "check-config", generated).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, said)
		}
		return try(os.Stat(generated))(t).Mode().Perm(), string(try(os.ReadFile(generated))(t))
	}
	_, text := generate("alerting: {routing: {watchdog_webhook_file: /run/dog}, teams: [{name: a, groups: a, routing: {page_webhook_file: /run/a}}]}")
	expectPhrases(t, text, `url_file: "/run/dog"`, `url_file: "/run/a"`, `receiver: "page-a"`)
	must(t, os.Chmod(generated, 0o644))
	if mode, text := generate("alerting: {teams: [{name: a, groups: a, routing: {ticket_webhook: 'https://t.example/token'}}]}"); mode != 0o600 || !strings.Contains(text, "/token") {
		t.Errorf("the file has the mode %v:\n%s", mode, text)
	}
}

func TestAlertFilesPassTheMakersChecks(t *testing.T) {
	for _, check := range [][]string{
		{programPath(t, "promtool"), "check", "rules", "--lint-fatal", "../../deploy/prometheus/rules.yml"},
		{programPath(t, "amtool"), "check-config", "../../deploy/alertmanager/alertmanager.yml"},
	} {
		if out, err := exec.CommandContext(t.Context(), check[0], check[1:]...).CombinedOutput(); err != nil || !bytes.Contains(out, []byte("SUCCESS")) {
			t.Errorf("%s: %v\n%s", check, err, out)
		}
	}
}

type postedAlert struct {
	Labels map[string]string `json:"labels"`
}

// expectUnmuted compares the names of the firing alerts that match a filter, and are not inhibited.
func (p *pager) expectUnmuted(t *testing.T, filter string, want ...string) error {
	var alerts []postedAlert
	must(t, json.Unmarshal(p.call(t, http.MethodGet, "?inhibited=false&filter="+filter, nil), &alerts))
	var got []string
	for _, a := range alerts {
		got = append(got, a.Labels["alertname"])
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		return fmt.Errorf("Alertmanager shows %q, want %q", got, want)
	}
	return nil
}

func (p *pager) call(t *testing.T, method, query string, body []byte) []byte {
	t.Helper()
	request := try(http.NewRequestWithContext(t.Context(), method, p.alertmanager.URL+"/api/v2/alerts"+query, bytes.NewReader(body)))(t)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer func() { _ = response.Body.Close() }()
	var reply bytes.Buffer
	try(reply.ReadFrom(response.Body))(t)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("Alertmanager answered %s: %s", response.Status, &reply)
	}
	return reply.Bytes()
}
