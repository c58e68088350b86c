package config

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Alerting holds the settings of the rules and of their delivery.
type Alerting struct {
	// Alertmanagers each get every alert of the built-in evaluator.
	Alertmanagers List[Alertmanager] `yaml:"alertmanagers"`
	// Job is the job label of the built-in evaluator's alerts, and the scrape job that EpochwatchDown watches.
	Job string `yaml:"job"`
	// RunbookURL is the address under which each alert's name leads to its runbook.
	RunbookURL string `yaml:"runbook_url"`
	// SiteURL is where people reach the daemon. SiteAssumed is true if nobody has said so.
	SiteURL     string `yaml:"-"`
	SiteAssumed bool   `yaml:"-"`
	// Labels are added to every alert.
	Labels map[string]string `yaml:"labels"`
	// KeepLabels names series labels that, like job and kafka_cluster, tell clusters apart and stay on alerts.
	KeepLabels List[string] `yaml:"keep_labels"`
	// Selector holds PromQL matchers, such as topic!~"test-.*". Each narrows the metrics that have its label.
	Selector string `yaml:"selector"`
	// PrometheusSelector is like Selector, for labels that only a scrape adds. The built-in evaluator ignores it.
	PrometheusSelector string `yaml:"prometheus_selector"`
	// Rules holds overrides by alert name.
	Rules map[string]RuleOverride `yaml:"rules"`
	Teams List[Team]              `yaml:"teams"`

	// EvaluationInterval goes into the Prometheus rule file. The built-in evaluator runs after each poll.
	EvaluationInterval Duration `yaml:"evaluation_interval"`
	// ResendInterval is how often a firing alert is sent again. It expires after four missed resends.
	ResendInterval Duration `yaml:"resend_interval"`
	// SendTimeout bounds one request to an Alertmanager.
	SendTimeout Duration `yaml:"send_timeout"`

	Routing Routing `yaml:"routing"`

	// written says where each setting stands in the file. It may be nil.
	written *report
}

// Alertmanager is one destination of alerts.
type Alertmanager struct {
	// URL is the base address, with any path prefix but without /api/v2/alerts.
	URL         string `yaml:"url"`
	Username    string `yaml:"username"`
	Password    Secret `yaml:",inline"`
	BearerToken Token  `yaml:",inline"`
	TLS         TLS    `yaml:"tls"` // applies to https:// whatever its Enabled says
}

// RuleOverride changes one rule. A nil or empty field keeps the rule's default.
type RuleOverride struct {
	Disabled      *bool             `yaml:"disabled"`
	Threshold     *Threshold        `yaml:"threshold"`
	Window        *Duration         `yaml:"window"`
	For           *Duration         `yaml:"for"`
	KeepFiringFor *Duration         `yaml:"keep_firing_for"`
	Severity      string            `yaml:"severity"`
	Labels        map[string]string `yaml:"labels"`
	Selector      string            `yaml:"selector"`
}

// Threshold is a number, or a duration in seconds.
type Threshold struct {
	Value    float64
	Duration bool
}

// UnmarshalYAML reads 300 or 5m.
func (t *Threshold) UnmarshalYAML(node *yaml.Node) error { return scalar(node, t, parseThreshold) }

func parseThreshold(text string) (Threshold, error) {
	if number, err := parseFloat(text); err == nil {
		return Threshold{Value: number}, nil
	}
	if d, err := parseDuration(text); err == nil {
		return Threshold{time.Duration(d).Seconds(), true}, nil
	}
	return Threshold{}, fmt.Errorf("%q is not a number or a duration: write it like 5, 0.5 or 6h", text)
}

const defaultSite, runbooksPath = "http://localhost:9308", "/runbooks"

// DefaultAlerting returns the settings that apply when nothing was given.
func DefaultAlerting() Alerting {
	return Alerting{
		Job:     "epochwatch",
		SiteURL: defaultSite, SiteAssumed: true,
		RunbookURL:         defaultSite + runbooksPath,
		EvaluationInterval: Duration(15 * time.Second),
		ResendInterval:     Duration(time.Minute),
		SendTimeout:        Duration(10 * time.Second),
		Routing:            Routing{GroupWait: Duration(30 * time.Second), GroupInterval: Duration(5 * time.Minute)},
	}
}

// Validate reports every mistake that shows without knowing the rules. alerts.Rules checks names and selectors.
func (a Alerting) Validate() error {
	var check alertingCheck
	seen := map[string]bool{}
	for i, am := range a.Alertmanagers {
		key := fmt.Sprintf("alertmanagers[%d]", i)
		check.alertmanager(key, am)
		address := strings.TrimRight(am.URL, "/")
		check.that(!seen[address], key+".url", "is given twice; remove one")
		seen[address] = true
	}
	check.that(a.Job != "", "job", "is empty; use the name of the Prometheus job that scrapes epochwatch")
	check.address("runbook_url", a.RunbookURL)
	check.fixedText("runbook_url", a.RunbookURL)
	check.extraLabels("labels", a.Labels)
	for _, name := range a.KeepLabels {
		check.labelName("keep_labels", name)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Rules)) {
		check.override("rules."+name, a.Rules[name])
	}
	check.teams(a.Teams)
	check.atLeast("evaluation_interval", &a.EvaluationInterval, time.Second)
	check.atLeast("resend_interval", &a.ResendInterval, time.Second)
	check.atLeast("send_timeout", &a.SendTimeout, time.Millisecond)
	check.routing(a.Routing)
	return errors.Join(check.problems...)
}

// alertingCheck gathers problems, so that one run reports them all.
type alertingCheck struct{ problems []error }

func (c *alertingCheck) that(holds bool, key, format string, args ...any) {
	if !holds {
		c.problems = append(c.problems, fmt.Errorf("alerting.%s %s", key, fmt.Sprintf(format, args...)))
	}
}

func (c *alertingCheck) atLeast(key string, d *Duration, least time.Duration) {
	if d != nil {
		c.that(*d >= Duration(least), key, "is %s; it must be at least %s", *d, least)
	}
}

// address never quotes the value, which may hold a password or a token.
func (c *alertingCheck) address(key, address string) {
	u, err := url.Parse(address)
	c.that(err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "", key,
		"is not a web address; write it as http://HOST:PORT or https://HOST:PORT")
}

func (c *alertingCheck) alertmanager(key string, am Alertmanager) {
	c.address(key+".url", am.URL)
	c.that(!strings.Contains(am.URL, "/api/v"), key+".url", "names an API path; give only the address before /api")
	hasPassword, hasToken := !am.Password.IsZero(), !Secret(am.BearerToken).IsZero()
	c.that(!hasToken || am.Username == "", key, "has both a username and a bearer_token; keep one")
	c.that(!hasPassword || am.Username != "", key, "has a password but no username")
}

func (c *alertingCheck) override(key string, o RuleOverride) {
	if t := o.Threshold; t != nil {
		c.that(t.Value >= 0, key+".threshold", "is %v; it must be 0 or more", t.Value)
	}
	c.atLeast(key+".window", o.Window, time.Second)
	if o.Window != nil {
		// The built-in evaluator keeps several windows of history in memory.
		c.that(*o.Window <= Duration(24*time.Hour), key+".window", "is %s; it must be at most 24h", *o.Window)
	}
	c.atLeast(key+".for", o.For, 0)
	c.atLeast(key+".keep_firing_for", o.KeepFiringFor, 0)
	c.that(slices.Contains([]string{"", "critical", "warning", "info", "none"}, o.Severity), key+".severity",
		"is %q; use critical, warning, info or none", o.Severity)
	c.extraLabels(key+".labels", o.Labels)
}

func (c *alertingCheck) extraLabels(key string, labels map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		c.labelName(key, name)
		c.fixedText(key+"."+name, labels[name])
	}
}

// fixedText refuses what Prometheus would expand as a template, but the built-in evaluator would not.
func (c *alertingCheck) fixedText(key, text string) {
	c.that(!strings.Contains(text, "{{"), key, "holds a template; only fixed text is supported")
}

func (c *alertingCheck) labelName(key, name string) {
	valid := isIdentifier(name) && !strings.HasPrefix(name, "__")
	c.that(valid, key, "has %q, which is not a label name; use letters, digits and single underscores", name)
	// Overwriting one of these would merge alerts that must stay apart.
	reserved := []string{
		"alertname", "severity", "job", "kafka_cluster", "evidence",
		"broker", "consumergroup", "topic", "request", "error", "collector", "target", "limit",
	}
	c.that(!slices.Contains(reserved, name), key, "has %q, which the rules set themselves; choose another name", name)
}
