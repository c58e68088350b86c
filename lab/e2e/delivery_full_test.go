//go:build full

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/lab"
)

// watchAndDeliver starts a daemon that sends the spike alert to each Alertmanager, given as a YAML mapping.
func watchAndDeliver(t *testing.T, c *lab.Cluster, alertmanagers ...string) *daemon {
	t.Helper()
	file := tempFile(t, "epochwatch.yml", fmt.Sprintf(`alerting:
  resend_interval: 1s
  rules: {%s}
  alertmanagers: [%s]
`, quickSpike, strings.Join(alertmanagers, ", ")))
	return watch(t, c, append(jmxFlags(c), "--config.file="+file)...)
}

func awaitSpike(t *testing.T, hook *lab.Webhook, status string) {
	t.Helper()
	eventually(t, spikeAlert+" to be "+status, func() error {
		if len(hook.Find(spikeAlert, status)) == 0 {
			return errors.New("the webhook has not heard of it")
		}
		return nil
	})
}

func TestDeliveryToSeveralAlertmanagersOneBehindTLSAndAPassword(t *testing.T) {
	c := singleNode(t)
	ca := authtest.NewAuthority(t, "ca")
	id, hash := ca.Issue(t, "alertmanager"), try(bcrypt.GenerateFromPassword([]byte(rightPassword), bcrypt.MinCost))(t)
	openHook, guardedHook := startWebhook(t), startWebhook(t)
	open := startAlertmanager(t, lab.AlertmanagerOptions{WebhookURL: openHook.URL})
	guarded := startAlertmanager(t, lab.AlertmanagerOptions{WebhookURL: guardedHook.URL, Args: []string{"--web.config.file=" + tempFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {operator: %q}\n", id.CertFile, id.KeyFile, hash))}})
	guardedURL, passwordFile := "https://"+guarded.Addr, tempFile(t, "password", wrongPassword+"\n")
	d := watchAndDeliver(t, c,
		fmt.Sprintf("{url: %q, username: operator, password_file: %q, tls: {ca_file: %q}}", guardedURL, passwordFile, ca.File),
		fmt.Sprintf("{url: %q}", open.URL))

	// The refusal of one holds up no other.
	spike := sustainSessionErrors(t, c)
	awaitSpike(t, openHook, "firing")
	d.waitLog("Cannot deliver alerts", "401")
	m := d.waitValue(1, "epochwatch_alertmanager_up", "alertmanager", open.URL)
	m.expect(0, "epochwatch_alertmanager_errors_total", "alertmanager", open.URL)
	m.expect(0, "epochwatch_alertmanager_up", "alertmanager", guardedURL)
	m.expect(0, "epochwatch_alertmanager_alerts_sent_total", "alertmanager", guardedURL)
	awaitVerdict(t, d, "AlertmanagerFailing", "delivery_failing")

	authtest.Write(t, passwordFile, rightPassword+"\n")
	awaitSpike(t, guardedHook, "firing")
	must(t, spike.Stop())
	awaitSpike(t, openHook, "resolved")
	awaitSpike(t, guardedHook, "resolved")
	d.waitValue(2, "epochwatch_alertmanager_up").expect(0, "epochwatch_alertmanager_alerts_dropped_total")
	expectNoSecret(t, d)
}

// Alertmanager knows no bearer tokens, so teams put a gateway in front of it.
func TestDeliveryThroughAGatewayThatWantsAToken(t *testing.T) {
	c, hook := singleNode(t), startWebhook(t)
	alertmanager := startAlertmanager(t, lab.AlertmanagerOptions{WebhookURL: hook.URL})
	forward := http.StripPrefix("/team", httputil.NewSingleHostReverseProxy(try(url.Parse(alertmanager.URL))(t)))
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+rightPassword {
			http.Error(w, "unknown token", http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(gateway.Close)
	tokenFile := tempFile(t, "token", wrongPassword+"\n")
	d := watchAndDeliver(t, c, fmt.Sprintf("{url: %q, bearer_token_file: %q}", gateway.URL+"/team", tokenFile))

	spike := sustainSessionErrors(t, c)
	d.waitLog("Cannot deliver alerts", "401")
	if f := awaitVerdict(t, d, "EpochwatchDeliveryFailing", "delivery_failing"); f.Severity != "critical" || !strings.Contains(f.Evidence[0], "401") {
		t.Errorf("got %+v, want a critical finding that gives the status", f)
	}
	authtest.Write(t, tokenFile, rightPassword+"\n")
	awaitSpike(t, hook, "firing")
	d.waitAbsent("epochwatch_alerts", "alertname", "EpochwatchDeliveryFailing")
	must(t, spike.Stop())
	awaitSpike(t, hook, "resolved")
	expectNoSecret(t, d)
}

func TestEvaluatorCountsEachRuleOnceAPoll(t *testing.T) {
	d := watch(t, singleNode(t), startPager(t).flags()...)
	// EpochwatchDown and EpochwatchClustersUnnamed are for Prometheus alone.
	rules := float64(strings.Count(string(try(os.ReadFile("../../deploy/prometheus/rules.yml"))(t)), "- alert: ") - 2)
	d.waitPolls(3)
	m := d.waitUntil("the rules to be evaluated for the last poll", func(m scraped) error {
		return m.is(rules*m.value("epochwatch_polls_total"), "epochwatch_rule_evaluations_total")
	})
	for _, name := range []string{"epochwatch_rule_history_series", "epochwatch_rule_evaluation_duration_seconds"} {
		if m.value(name) <= 0 {
			t.Errorf("%s is %v", name, m.value(name))
		}
	}
}
