// Package alerts holds epochwatch's alert rules and runbooks. One list of rules becomes a Prometheus rule
// file, and is evaluated in the process for those who page without Prometheus.
package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/ruleset"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// Severity says how soon somebody must act.
type Severity string

// The severities.
const (
	Critical Severity = "critical" // a page
	Warning  Severity = "warning"  // a ticket
	Info     Severity = "info"
)

// Rule is an alert rule with the configuration applied.
type Rule struct {
	Name     string
	Severity Severity
	// Threshold is the value above which the rule fires. Unit says in words what it measures,
	// and is empty for a rule that has no threshold.
	Threshold float64
	Unit      string
	// Window is the span over which the value is measured, or 0 for a rule that reads the latest poll.
	Window time.Duration
	// For and KeepFiringFor mean what they do in Prometheus.
	For, KeepFiringFor time.Duration

	Expr string
	// Labels are added to each alert. They include the severity.
	Labels  map[string]string
	Summary string
	// Description is a Prometheus template.
	Description string
	RunbookURL  string
	// PrometheusOnly marks a rule that the built-in evaluator skips.
	PrometheusOnly bool

	// job is the label that a scrape would have added to the rule's series.
	job string
	// selected holds the labels that the configuration's selectors expect of a cluster.
	selected []string
}

// Rules returns the enabled rules, or every mistake in the settings.
func Rules(cfg config.Alerting) ([]Rule, error) { return resolve(cfg, nil) }

// resolve applies the settings to every definition. The scrape matchers are for Prometheus alone.
func resolve(cfg config.Alerting, scrape []*labels.Matcher) ([]Rule, error) {
	params := ruleset.Params{
		ClusterLabels: clusterLabelNames(cfg),
		Job:           cfg.Job,
		Catalogue:     collectors.Catalogue(),
	}
	if err := cfg.Validate(); err != nil {
		return nil, errors.Join(err, checkNames(cfg))
	}
	problems := []error{checkNames(cfg)}
	if _, err := ruleset.ParseSelector(cfg.PrometheusSelector); err != nil {
		problems = append(problems, fmt.Errorf("alerting.prometheus_selector %w", err))
	}
	shared, err := parseSelector(cfg.Selector, cfg.Job)
	if err != nil {
		problems = append(problems, fmt.Errorf("alerting.%w", err))
	}
	params.Selector = slices.Concat(scrape, shared)

	var rules []Rule
	for _, definition := range ruleset.All() {
		override := cfg.Rules[definition.Name]
		rule, err := newRule(definition, override, cfg, params)
		if err != nil {
			problems = append(problems, fmt.Errorf("alerting.rules.%s.%w", definition.Name, err))
		} else if !override.Disabled {
			rules = append(rules, rule)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	return rules, nil
}

func newRule(d ruleset.Definition, o config.RuleOverride, cfg config.Alerting, params ruleset.Params) (Rule, error) {
	if o.Threshold != nil && d.Unit == "" {
		return Rule{}, errors.New("threshold does not apply to this rule; use `for` to make it slower")
	}
	if o.Window != nil && d.Window == 0 {
		return Rule{}, errors.New("window does not apply to this rule, which reads the latest poll; use `for`")
	}
	d.Threshold = *cmp.Or(o.Threshold, &d.Threshold)
	d.Window = *cmp.Or(o.Window, &d.Window)
	own, err := parseSelector(o.Selector, cfg.Job)
	if err != nil {
		return Rule{}, err
	}
	expr, err := d.PromQL(params, own)
	if err != nil {
		return Rule{}, err
	}

	severity := cmp.Or(o.Severity, d.Severity)
	rule := Rule{
		Name: d.Name, Severity: Severity(severity), Threshold: d.Threshold, Unit: d.Unit, Window: d.Window,
		For: *cmp.Or(o.For, &d.For), KeepFiringFor: *cmp.Or(o.KeepFiringFor, &d.KeepFiringFor),
		Expr: expr, Labels: map[string]string{"severity": severity},
		Summary: d.Summary, Description: d.FillWindow(d.Description),
		RunbookURL:     strings.TrimRight(cfg.RunbookURL, "/") + "/" + d.Name,
		PrometheusOnly: d.PrometheusOnly, job: cfg.Job,
	}
	maps.Copy(rule.Labels, cfg.Labels)
	maps.Copy(rule.Labels, o.Labels)
	for _, m := range slices.Concat(params.Selector, own) {
		if !params.IsMetricLabel(m.Name) && !m.Matches("") {
			rule.selected = append(rule.selected, m.Name)
		}
	}
	return rule, nil
}

// parseSelector refuses matchers that would silence the built-in evaluator, whose series no scrape has labelled.
func parseSelector(text, job string) ([]*labels.Matcher, error) {
	matchers, err := ruleset.ParseSelector(text)
	if err != nil {
		return nil, fmt.Errorf("selector %w", err)
	}
	for _, m := range matchers {
		if m.Name == "job" && !m.Matches(job) || m.Name == "instance" && !m.Matches("") {
			return nil, fmt.Errorf("selector has %s, which the built-in evaluator never matches; move it to alerting.prometheus_selector", m)
		}
	}
	return matchers, nil
}

func checkNames(cfg config.Alerting) error {
	var problems []error
	for _, name := range slices.Sorted(maps.Keys(cfg.Rules)) {
		if nearest := ruleset.Nearest(name); nearest != name {
			problems = append(problems, fmt.Errorf("alerting.rules has %q, which is not an alert; did you mean %s?", name, nearest))
		}
	}
	return errors.Join(problems...)
}

// clusterLabelNames lists the labels that tell one cluster from another.
func clusterLabelNames(cfg config.Alerting) []string {
	return append([]string{"job", metric.ClusterLabel}, slices.Compact(slices.Sorted(slices.Values(cfg.KeepLabels)))...)
}
