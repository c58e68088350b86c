package lab

import (
	"context"
	"fmt"
	"io"
	"net/url"

	"github.com/prometheus/common/model"
)

// PrometheusOptions describes a Prometheus that scrapes and evaluates every second.
type PrometheusOptions struct {
	// Targets are host:port addresses, scraped as job "epochwatch".
	Targets []string
	// RuleFiles are absolute paths.
	RuleFiles []string
	// Alertmanagers are host:port addresses.
	Alertmanagers []string
	// Config, if set, is the whole prometheus.yml, and the fields above are ignored.
	Config   string
	Args     []string
	Progress io.Writer
}

// Prometheus is a real Prometheus on a loopback port.
type Prometheus struct{ *server }

// StartPrometheus starts Prometheus and waits until it serves.
func StartPrometheus(ctx context.Context, o PrometheusOptions) (*Prometheus, error) {
	if o.Config == "" {
		o.Config = fmt.Sprintf(`global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: %s
alerting: {alertmanagers: [{static_configs: [{targets: %s}]}]}
scrape_configs: [{job_name: epochwatch, static_configs: [{targets: %s}]}]
`, yamlList(o.RuleFiles), yamlList(o.Alertmanagers), yamlList(o.Targets))
	}
	// By default the first scrape comes five seconds late, and a lost alert is resent after a minute.
	args := append([]string{"--scrape.discovery-reload-interval=100ms", "--rules.alert.resend-delay=2s"}, o.Args...)
	s, err := startServer(ctx, o.Progress, "prometheus", "", o.Config, args)
	if err != nil {
		return nil, err
	}
	return &Prometheus{s}, nil
}

// Query evaluates an expression that gives an instant vector.
func (p *Prometheus) Query(ctx context.Context, expression string) (model.Vector, error) {
	type answer struct {
		Data struct {
			Result model.Vector `json:"result"`
		} `json:"data"`
	}
	a, err := getJSON[answer](ctx, p.server, "/api/v1/query?query="+url.QueryEscape(expression))
	return a.Data.Result, err
}
