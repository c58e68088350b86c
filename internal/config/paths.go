package config

import (
	"path/filepath"
	"strings"
)

// folder is that of the file. Paths in the file are relative to it, as in Prometheus.
type folder string

func (f folder) resolve(paths ...*string) {
	for _, path := range paths {
		if *path != "" && *path != "-" && !filepath.IsAbs(*path) && !strings.Contains(*path, "://") { // which is reported as it was written
			*path = filepath.Join(string(f), *path)
		}
	}
}

func (f folder) tls(all ...*TLS) {
	for _, t := range all {
		f.resolve(&t.CAFile, &t.CertFile, &t.KeyFile)
	}
}

func (f folder) cluster(c *Cluster) {
	f.tls(&c.TLS, &c.SASL.OAuth.TLS, &c.MetricsAuth.TLS)
	f.resolve(&c.SASL.Password.File, &c.SASL.Kerberos.ConfigFile, &c.SASL.Kerberos.KeytabFile, &c.MetricsAuth.Password.File)
	for i := range c.BrokerLogs {
		f.resolve(&c.BrokerLogs[i])
	}
}

func (f folder) alerting(a *Alerting) {
	for i := range a.Alertmanagers {
		am := &a.Alertmanagers[i]
		f.tls(&am.TLS)
		f.resolve(&am.Password.File, &am.BearerToken.File)
	}
	// Alertmanager opens these, from a working folder of its own.
	if absolute, err := filepath.Abs(string(f)); err == nil {
		f = folder(absolute)
	}
	f.resolve(&a.Routing.PageWebhookFile, &a.Routing.TicketWebhookFile, &a.Routing.WatchdogWebhookFile)
	for i := range a.Teams {
		f.resolve(&a.Teams[i].Routing.PageWebhookFile, &a.Teams[i].Routing.TicketWebhookFile)
	}
}
