package e2e

import (
	"os"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// programPath returns the path of prometheus, promtool, alertmanager or amtool.
func programPath(t testing.TB, name string) string {
	t.Helper()
	needsLab(t)
	return try(lab.Program(t.Context(), os.Stderr, name))(t)
}

func startPrometheus(t testing.TB, options lab.PrometheusOptions) *lab.Prometheus {
	t.Helper()
	needsLab(t)
	options.Progress = os.Stderr
	prometheus := try(lab.StartPrometheus(t.Context(), options))(t)
	t.Cleanup(prometheus.Close)
	return prometheus
}

func startAlertmanager(t testing.TB, options lab.AlertmanagerOptions) *lab.Alertmanager {
	t.Helper()
	needsLab(t)
	options.Progress = os.Stderr
	alertmanager := try(lab.StartAlertmanager(t.Context(), options))(t)
	t.Cleanup(alertmanager.Close)
	return alertmanager
}

func startWebhook(t testing.TB) *lab.Webhook {
	webhook := lab.StartWebhook()
	t.Cleanup(webhook.Close)
	return webhook
}
