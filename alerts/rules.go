package alerts

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Rule is a definition with the configuration applied. One about groups or topics is followed by a rule of the same name for each team.
type Rule struct {
	rule.Definition
	rule.PromQL
	// Team is empty for the rule that covers whatever no team matches.
	Team string
	// Disabled rules are listed too: explanations and dashboards still need their settings.
	Disabled bool
	// Labels are added to each alert. They include the severity.
	Labels map[string]string
	// RunbookURL is empty for a note.
	RunbookURL string

	siteURL string
	params  rule.Params
	own     []*labels.Matcher
}

// Sent reports whether the rule's alerts go to Alertmanager, from the rule file or from the daemon.
func (r *Rule) Sent() bool {
	return !r.Disabled && (r.Scope == rule.Everywhere || r.Scope == rule.PrometheusOnly)
}

// BuiltIn reports whether the daemon evaluates the rule.
func (r *Rule) BuiltIn() bool { return !r.Disabled && r.Scope != rule.PrometheusOnly }

// IsNote reports whether the rule only makes info findings.
func (r *Rule) IsNote() bool { return r.Scope == rule.Note }

// Rules returns every rule as the daemon evaluates it, or every mistake in the settings.
func Rules(cfg config.Alerting) ([]Rule, error) { return resolve(cfg, rule.Params{}) }

// PrometheusRules returns every rule as it reads a Prometheus, further narrowed by matchers such as job=~"$job".
func PrometheusRules(cfg config.Alerting, matchers string) ([]Rule, error) {
	scrape, err := rule.ParseSelector(cfg.PrometheusSelector)
	if err != nil {
		return nil, fmt.Errorf("alerting.prometheus_selector %w", err)
	}
	further, err := rule.ParseSelector(matchers)
	if err != nil {
		return nil, err
	}
	return resolve(cfg, rule.Params{Selector: slices.Concat(scrape, further), SharedStorage: true})
}

func resolve(cfg config.Alerting, params rule.Params) ([]Rule, error) {
	if err := cfg.Validate(); err != nil {
		return nil, cfg.Locate(errors.Join(err, checkNames(cfg)))
	}
	problems := []error{checkNames(cfg)}
	if _, err := rule.ParseSelector(cfg.PrometheusSelector); err != nil {
		problems = append(problems, fmt.Errorf("alerting.prometheus_selector %w", err))
	}
	shared, err := parseSelector(cfg.Selector, cfg.Job)
	if err != nil {
		problems = append(problems, fmt.Errorf("alerting.%w", err))
	}
	params.ClusterLabels, params.Job, params.Catalogue = clusterLabelNames(cfg), cfg.Job, collectors.Catalogue()
	params.Selector = slices.Concat(params.Selector, shared)

	var rules []Rule
	for _, d := range definitions() {
		r := Rule{Definition: d, params: params, siteURL: cfg.SiteURL}
		if r.IsNote() {
			r.Severity = api.Info
		} else {
			r.RunbookURL = strings.TrimRight(cfg.RunbookURL, "/") + "/" + r.Name
			if err := r.override(cfg.Labels, cfg.Rules[d.Name]); err != nil {
				problems = append(problems, fmt.Errorf("alerting.rules.%s.%w", d.Name, err))
			}
		}
		split, err := r.splitByTeam(cfg.Teams)
		problems = append(problems, err)
		for _, r := range split {
			r.inherit(rules)
			if r.PromQL, err = r.Expand(r.params, r.own); err != nil {
				problems = append(problems, fmt.Errorf("alerting.rules.%s %w", d.Name, err))
			}
			rules = append(rules, r)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return nil, cfg.Locate(err)
	}
	return rules, nil
}

// override applies one layer of settings: the labels of all its rules, and then what it says of this one.
func (r *Rule) override(extra map[string]string, o config.RuleOverride) error {
	switch {
	case o.Threshold != nil && r.Unit == "":
		return errors.New("threshold does not apply to this rule; use `for` to make it slower")
	case o.Threshold != nil && o.Threshold.Duration && !strings.HasPrefix(r.Unit, "seconds"):
		return fmt.Errorf("threshold is a duration, but this rule counts %s; give a number", r.Unit)
	case o.Window != nil && r.Window == 0:
		return errors.New("window does not apply to this rule, which reads the latest poll; use `for`")
	case o.Threshold != nil:
		r.Threshold = o.Threshold.Value
	}
	own, err := parseSelector(o.Selector, r.params.Job)
	if err != nil {
		return err
	}
	for _, m := range own {
		if !r.Reads(r.params, m.Name) {
			return fmt.Errorf("selector matches on %s, which none of this rule's metrics has", m.Name)
		}
	}
	r.own = slices.Concat(r.own, own)
	r.Disabled, r.Severity = *cmp.Or(o.Disabled, &r.Disabled), cmp.Or(api.Severity(o.Severity), r.Severity)
	r.Window, r.For, r.KeepFiringFor = o.Window.Or(r.Window), o.For.Or(r.For), o.KeepFiringFor.Or(r.KeepFiringFor)
	former := r.Labels
	r.Labels = map[string]string{}
	for _, layer := range []map[string]string{former, extra, o.Labels, {"severity": string(r.Severity)}} {
		maps.Copy(r.Labels, layer)
	}
	r.params.Replaced = slices.Collect(maps.Keys(r.Labels))
	return nil
}

// inherit gives a note the settings of the alerts that it lies below.
func (r *Rule) inherit(earlier []Rule) {
	for position, name := range r.Below {
		above := &earlier[slices.IndexFunc(earlier, func(other Rule) bool { return other.Name == name && other.Team == r.Team })]
		if position == 0 {
			r.Threshold, r.Window = above.Threshold, above.Window
		}
		r.Disabled, r.own = r.Disabled || above.Disabled, slices.Concat(r.own, above.own)
	}
}

// parseSelector refuses matchers that would silence the built-in evaluator, whose series no scrape has labelled.
func parseSelector(text, job string) ([]*labels.Matcher, error) {
	matchers, err := rule.ParseSelector(text)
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
	check := func(key string, overrides map[string]config.RuleOverride) {
		for _, name := range slices.Sorted(maps.Keys(overrides)) {
			if like := nearest(name); like != name {
				problems = append(problems, fmt.Errorf("%s.%s is not an alert; did you mean %s?", key, words.Inert(strings.ReplaceAll(name, " ", "")), like))
			}
		}
	}
	check("alerting.rules", cfg.Rules)
	for i, team := range cfg.Teams {
		check(teamRulesKey(i), team.Rules)
	}
	return errors.Join(problems...)
}

// clusterLabelNames lists the labels that tell one cluster from another.
func clusterLabelNames(cfg config.Alerting) []string {
	return append([]string{"job", metric.ClusterLabel}, slices.Compact(slices.Sorted(slices.Values(cfg.KeepLabels)))...)
}
