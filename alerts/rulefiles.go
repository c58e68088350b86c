package alerts

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"

	"github.com/epochwatch/epochwatch/internal/config"
)

type ruleFile struct {
	Groups []ruleGroup `yaml:"groups"`
}

type ruleGroup struct {
	Name     string         `yaml:"name"`
	Interval model.Duration `yaml:"interval"`
	Rules    []ruleEntry    `yaml:"rules"`
}

type ruleEntry struct {
	Record        string            `yaml:"record,omitempty"`
	Alert         string            `yaml:"alert,omitempty"`
	Expr          string            `yaml:"expr"`
	For           model.Duration    `yaml:"for,omitempty"`
	KeepFiringFor model.Duration    `yaml:"keep_firing_for,omitempty"`
	Labels        map[string]string `yaml:"labels,omitempty"`
	Annotations   map[string]string `yaml:"annotations,omitempty"`
}

// prometheusRule is the Prometheus Operator's resource.
type prometheusRule struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string `yaml:"kind"`
	Metadata   struct {
		Name   string            `yaml:"name"`
		Labels map[string]string `yaml:"labels"`
	} `yaml:"metadata"`
	Spec ruleFile `yaml:"spec"`
}

// RuleFiles returns rules.yml, for Prometheus, and prometheusrule.yml, for its Kubernetes operator.
func RuleFiles(cfg config.Alerting) (map[string][]byte, error) {
	rules, err := PrometheusRules(cfg, "")
	if err != nil {
		return nil, err
	}
	group := ruleGroup{Name: "epochwatch", Interval: model.Duration(cfg.EvaluationInterval)}
	for i := range rules {
		if rules[i].Sent() {
			entries, err := rules[i].entries()
			if err != nil {
				return nil, err
			}
			group.Rules = append(group.Rules, entries...)
		}
	}
	resource := prometheusRule{APIVersion: "monitoring.coreos.com/v1", Kind: "PrometheusRule", Spec: ruleFile{[]ruleGroup{group}}}
	resource.Metadata.Name = "epochwatch"
	resource.Metadata.Labels = map[string]string{"app.kubernetes.io/name": "epochwatch"}

	const header = "# Written by `epochwatch generate rules`. To change a rule, set it under `alerting:` in the config file.\n"
	plain, err := encodeYAML(header, resource.Spec)
	if err != nil {
		return nil, err
	}
	wrapped, err := encodeYAML(header, resource)
	if err != nil {
		return nil, err
	}
	return map[string][]byte{"rules.yml": plain, "prometheusrule.yml": wrapped}, nil
}

// entries returns the alerting rule, after the recording rule that lets it hold.
// The alert repeats the recorded expression, so it fires even where a recording arrives late or never.
func (r *Rule) entries() ([]ruleEntry, error) {
	fault := r.Fault
	if r.Forgotten != "" {
		fault += " or " + r.Forgotten
	}
	entries := []ruleEntry{{
		Alert: r.Name, Expr: fault, For: model.Duration(r.For), KeepFiringFor: model.Duration(r.KeepFiringFor),
		Labels: r.Labels, Annotations: r.templates(),
	}}
	for _, hold := range []string{r.Unread, r.Flapping} {
		if hold != "" {
			entries[0].Expr += " or (" + hold + ")"
		}
	}
	if r.Seen != "" {
		entries = slices.Insert(entries, 0, ruleEntry{Record: r.Seen, Expr: fault})
	}
	for i := range entries {
		expr, err := parser.NewParser(parser.Options{}).ParseExpr(entries[i].Expr)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.Name, err)
		}
		entries[i].Expr = parser.Prettify(expr)
	}
	return entries, nil
}

func encodeYAML[T any](header string, document T) ([]byte, error) {
	out := bytes.NewBufferString(header)
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}
