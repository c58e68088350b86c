package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// pager is a real Alertmanager that runs on the generated configuration, and the webhook behind its receivers.
type pager struct {
	alertmanager *lab.Alertmanager
	webhook      *lab.Webhook
	configFile   string
}

// startPager shortens Alertmanager's waits. Each override is a line under alerting.rules.
func startPager(t *testing.T, overrides ...string) *pager {
	t.Helper()
	return startTeamsPager(t, nil, overrides...)
}

// startTeamsPager also takes the items of alerting.teams, in which WEBHOOK stands for the webhook's address.
func startTeamsPager(t *testing.T, teams []string, overrides ...string) *pager {
	t.Helper()
	p := &pager{webhook: startWebhook(t)}
	p.configFile = tempFile(t, "epochwatch.yml", fmt.Sprintf(`alerting:
  evaluation_interval: 1s
  resend_interval: 1s
  routing:
    page_webhook: %[1]s/page
    ticket_webhook: %[1]s/ticket
    watchdog_webhook: %[1]s/watchdog
    group_wait: 1s
    group_interval: 1s
  rules: {%s}
  teams: [%s]
`, p.webhook.URL, strings.Join(overrides, ", "), strings.ReplaceAll(strings.Join(teams, ", "), "WEBHOOK", p.webhook.URL)))
	routing := try(os.ReadFile(p.generate(t, "alertmanager", "alertmanager.yml")))(t)
	p.alertmanager = startAlertmanager(t, lab.AlertmanagerOptions{Config: string(routing)})
	return p
}

// generate runs `epochwatch generate` and returns the path of one of its files.
func (p *pager) generate(t *testing.T, kind, file string) string {
	t.Helper()
	dir := t.TempDir()
	if r := runCommand(t, "", "generate", kind, "--out="+dir, "--config.file="+p.configFile); r.code != 0 {
		t.Fatalf("generate %s: %s", kind, r.stderr)
	}
	return filepath.Join(dir, file)
}

// flags make a daemon page through the built-in evaluator.
func (p *pager) flags(more ...string) []string {
	return append([]string{"--config.file=" + p.configFile, "--alertmanager.url=" + p.alertmanager.URL}, more...)
}

// heard returns the notifications of an alert that have the given labels, as name and value pairs.
func (p *pager) heard(alertname, status string, labels ...string) []lab.Notification {
	return slices.DeleteFunc(p.webhook.Find(alertname, status), func(n lab.Notification) bool {
		for pair := range slices.Chunk(labels, 2) {
			if n.Labels[pair[0]] != pair[1] {
				return true
			}
		}
		return false
	})
}

// await waits for a notification, and checks that it came by the route of its severity.
func (p *pager) await(t *testing.T, alertname, status string, labels ...string) lab.Notification {
	t.Helper()
	eventuallyWithin(t, 2*waitLimit, fmt.Sprint(alertname, labels, " to be ", status), func() error {
		if len(p.heard(alertname, status, labels...)) > 0 {
			return nil
		}
		return fmt.Errorf("the webhook has heard only:\n%s", p.summary())
	})
	n := p.heard(alertname, status, labels...)[0]
	if want := map[string]string{"critical": "/page", "warning": "/ticket", "none": "/watchdog"}[n.Labels["severity"]]; !strings.HasSuffix(n.Path, want) {
		t.Errorf("%s went to %s, want %s", alertname, n.Path, want)
	}
	if status == "firing" {
		suite.paged.Store(alertname, true)
	}
	t.Logf("%s %s: %s", alertname, status, n.Annotations["description"])
	return n
}

func (p *pager) summary() string {
	var lines []string
	for _, n := range p.webhook.Received() {
		lines = append(lines, fmt.Sprint(n.Labels, " ", n.Status))
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

func expectDescription(t *testing.T, n lab.Notification, want string) {
	t.Helper()
	if got := n.Annotations["description"]; !strings.Contains(got, want) {
		t.Errorf("%s says %q, want %q in it", n.Labels["alertname"], got, want)
	}
}
