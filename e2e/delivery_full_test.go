//go:build full

package e2e

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/lab"
)

func TestDeliveryToSeveralAlertmanagersOneBehindTLSAndAPassword(t *testing.T) {
	c := singleNode(t)
	ca := authtest.NewAuthority(t, "ca")
	id, hash := ca.Issue(t, "alertmanager"), try(bcrypt.GenerateFromPassword([]byte(rightPassword), bcrypt.MinCost))(t)
	openHook, guardedHook := startWebhook(t), startWebhook(t)
	open := startAlertmanager(t, lab.AlertmanagerOptions{WebhookURL: openHook.URL})
	guarded := startAlertmanager(t, lab.AlertmanagerOptions{WebhookURL: guardedHook.URL, Args: []string{"--web.config.file=" + tempFile(t, "web.yml", fmt.Sprintf(
		"tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {operator: %q}\n", id.CertFile, id.KeyFile, hash))}})
	guardedURL, passwordFile := "https://"+guarded.Addr, tempFile(t, "password", wrongPassword+"\n")
	d := watch(t, c, append(jmxFlags(c), "--config.file="+tempFile(t, "epochwatch.yml", fmt.Sprintf(`alerting:
  resend_interval: 1s
  rules: {%s}
  alertmanagers:
    - {url: %q, username: operator, password_file: %q, tls: {ca_file: %q}}
    - {url: %q}
`, quickSpike, guardedURL, passwordFile, ca.File, open.URL)))...)
	hears := func(hook *lab.Webhook, status string) {
		t.Helper()
		eventually(t, spikeAlert+" to be "+status, func() error {
			if len(hook.Find(spikeAlert, status)) == 0 {
				return errors.New("the webhook has not heard of it")
			}
			return nil
		})
	}

	// The refusal of one holds up no other.
	spike := sustainSessionErrors(t, c)
	hears(openHook, "firing")
	d.waitLog("Cannot deliver alerts", "401")
	m := d.waitValue(1, "epochwatch_alertmanager_up", "alertmanager", open.URL)
	m.expect(0, "epochwatch_alertmanager_errors_total", "alertmanager", open.URL)
	m.expect(0, "epochwatch_alertmanager_up", "alertmanager", guardedURL)
	m.expect(0, "epochwatch_alertmanager_alerts_sent_total", "alertmanager", guardedURL)

	authtest.Write(t, passwordFile, rightPassword+"\n")
	hears(guardedHook, "firing")
	must(t, spike.Stop())
	hears(openHook, "resolved")
	hears(guardedHook, "resolved")
	d.waitValue(2, "epochwatch_alertmanager_up").expect(0, "epochwatch_alertmanager_alerts_dropped_total")
	expectNoSecret(t, d)
}

func TestEvaluatorCountsEachRuleOnceAPoll(t *testing.T) {
	d := watch(t, singleNode(t), startPager(t).flags()...)
	// EpochwatchDown is for Prometheus alone.
	rules := float64(strings.Count(string(try(os.ReadFile("../deploy/prometheus/rules.yml"))(t)), "- alert: ") - 1)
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
