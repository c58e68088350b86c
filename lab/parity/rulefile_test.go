package parity

import (
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/rulefmt"
	"github.com/prometheus/prometheus/promql/parser"
	"go.yaml.in/yaml/v3"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
)

func TestPrometheusLoadsTheRuleFile(t *testing.T) {
	cfg := config.DefaultAlerting()
	cfg.Labels = map[string]string{"team": `a "quoted": name`}
	cfg.PrometheusSelector = `namespace="kafka"`
	files := must(alerts.RuleFiles(cfg))
	groups, problems := rulefmt.Parse(files["rules.yml"], false, model.LegacyValidation, parser.NewParser(parser.Options{}), slog.New(slog.DiscardHandler))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	rules := slices.DeleteFunc(must(alerts.Rules(cfg)), func(r alerts.Rule) bool { return !r.Sent() })
	alerting := slices.DeleteFunc(slices.Clone(groups.Groups[0].Rules), func(r rulefmt.Rule) bool { return r.Record != "" })
	if len(alerting) != len(rules) {
		t.Fatalf("the file has %d alerts, want %d", len(alerting), len(rules))
	}
	for i, loaded := range alerting {
		rule := rules[i]
		if loaded.Alert != rule.Name || loaded.For != model.Duration(rule.For) || loaded.KeepFiringFor != model.Duration(rule.KeepFiringFor) ||
			!maps.Equal(loaded.Labels, rule.Labels) || loaded.Annotations["summary"] != rule.Summary || loaded.Annotations["runbook_url"] != rule.RunbookURL {
			t.Errorf("loaded %+v, want %+v", loaded, rule)
		}
		if !strings.Contains(loaded.Expr, `namespace="kafka"`) || strings.Contains(rule.Fault, "namespace") {
			t.Errorf("%s: prometheus_selector must narrow the file's expression, and no other", rule.Name)
		}
	}

	var resource struct {
		Kind string
		Spec struct{ Groups []rulefmt.RuleGroup }
	}
	if err := yaml.Unmarshal(files["prometheusrule.yml"], &resource); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(groups.Groups, resource.Spec.Groups); diff != "" || resource.Kind != "PrometheusRule" {
		t.Errorf("the %s differs from the rule file:\n%s", resource.Kind, diff)
	}
}
