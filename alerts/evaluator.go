package alerts

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/history"
	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Alert is a pending or firing alert.
type Alert struct {
	Name     string
	Severity Severity
	// Firing is false while the alert waits out its rule's For.
	Firing bool
	// Since is when the rule's expression first matched.
	Since time.Time
	Value float64
	// Labels are those that Alertmanager gets.
	Labels                           map[string]string
	Summary, Description, RunbookURL string
}

// Evaluator runs the rules on one cluster's polls. Its methods are safe for concurrent use.
type Evaluator struct {
	sender *Sender
	log    *slog.Logger
	// published lets the status page and scrapes read without waiting for an evaluation.
	published atomic.Pointer[report]

	mu    sync.Mutex
	store *history.Store
	rules []*runningRule
	// target holds the job and the cluster's labels.
	target labels.Labels
	// pollGap is the longest expected time between two evaluations.
	pollGap time.Duration
	now     time.Time
	totals  totals
}

// report is the immutable outcome of an evaluation.
type report struct {
	totals
	target labels.Labels
	series int
	alerts []ruleAlert
}

type totals struct {
	evaluations, failures int
	duration              time.Duration
}

type ruleAlert struct {
	rule *runningRule
	lifecycle.Alert
}

// NewEvaluator evaluates rules on the given families of a cluster. With a nil sender, alerts are only listed.
func NewEvaluator(rules []Rule, families []metric.Family, cluster config.Cluster, sender *Sender, log *slog.Logger) *Evaluator {
	e := &Evaluator{sender: sender, log: log, store: history.New(families)}
	e.Reload(rules, cluster)
	return e
}

// Reload swaps the rules and the cluster's settings. History is kept, and so is every alert whose labels stay
// the same. The other firing alerts are resolved.
func (e *Evaluator) Reload(rules []Rule, cluster config.Cluster) {
	rules = slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.PrometheusOnly })
	target := targetLabels(rules, cluster)

	e.mu.Lock()
	defer e.mu.Unlock()
	retired := e.rules
	e.rules = nil
	var expressions []string
	for _, rule := range rules {
		running := newRunningRule(rule)
		same := slices.IndexFunc(retired, func(old *runningRule) bool {
			return old.Name == rule.Name && maps.Equal(old.Labels, rule.Labels)
		})
		if same >= 0 && labels.Equal(target, e.target) {
			running.alerts = retired[same].alerts
			retired = slices.Delete(retired, same, same+1)
		}
		e.rules, expressions = append(e.rules, running), append(expressions, rule.Expr)
	}
	e.target, e.pollGap = target, max(cluster.PollInterval, cluster.PollTimeout)
	e.store.Track(target, expressions)
	e.warnOfMissingLabels()
	e.retire(retired)
}

// Close resolves whatever fires, for a cluster that is no longer watched. It is not meant for a shutdown.
func (e *Evaluator) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	retired := e.rules
	e.rules = nil
	e.retire(retired)
}

func (e *Evaluator) retire(rules []*runningRule) {
	var resolved []ruleAlert
	for _, rule := range rules {
		for a := range rule.alerts.All() {
			if a.Firing() {
				resolved = append(resolved, ruleAlert{rule, *a})
			}
		}
	}
	e.notify(resolved)
	e.publish()
}

// Evaluate runs every rule after a poll, with the snapshot's time as the clock.
// A rule that fails keeps its alerts as they were; the failure is logged and counted.
func (e *Evaluator) Evaluate(ctx context.Context, c *snapshot.Cluster) {
	e.mu.Lock()
	defer e.mu.Unlock()
	started := time.Now()
	e.now = c.Time
	e.store.Append(c)
	var resolved []ruleAlert
	for _, rule := range e.rules {
		matches, err := rule.matches(ctx, e.store)
		if ctx.Err() != nil {
			break
		}
		e.noteOutcome(rule, err)
		if err == nil {
			for _, a := range rule.alerts.Advance(e.now, matches, lifecycle.Timing{For: rule.For, KeepFiringFor: rule.KeepFiringFor}) {
				resolved = append(resolved, ruleAlert{rule, *a})
			}
		}
	}
	e.notify(resolved)
	e.totals.duration = time.Since(started)
	e.publish()
}

func (e *Evaluator) noteOutcome(rule *runningRule, err error) {
	e.totals.evaluations++
	if err != nil {
		e.totals.failures++
		if !rule.failing {
			e.log.Error("Cannot evaluate an alert rule", "rule", rule.Name, "err", err)
		}
	}
	rule.failing = err != nil
}

func (e *Evaluator) publish() {
	r := &report{totals: e.totals, target: e.target, series: e.store.Series()}
	for _, rule := range e.rules {
		for a := range rule.alerts.All() {
			r.alerts = append(r.alerts, ruleAlert{rule, *a})
		}
	}
	e.published.Store(r)
}

// Active returns the alerts of the last evaluation: firing before pending, and then the most severe first.
func (e *Evaluator) Active() []Alert {
	bySeverity := []Severity{Critical, Warning, Info}
	sorted := slices.SortedFunc(slices.Values(e.published.Load().alerts), func(a, b ruleAlert) int {
		return cmp.Or(
			cmp.Compare(metric.Bool(b.Firing()), metric.Bool(a.Firing())),
			slices.Index(bySeverity, a.rule.Severity)-slices.Index(bySeverity, b.rule.Severity),
			labels.Compare(a.Labels, b.Labels),
		)
	})
	active := make([]Alert, len(sorted))
	for i, a := range sorted {
		alertLabels := a.Labels.Map()
		active[i] = Alert{
			Name: a.rule.Name, Severity: a.rule.Severity, Firing: a.Firing(), Since: a.ActiveAt, Value: a.Value, Labels: alertLabels,
			Summary: a.rule.Summary, Description: a.rule.describe(alertLabels, a.Value), RunbookURL: a.rule.RunbookURL,
		}
	}
	return active
}

// targetLabels returns the labels that each of the cluster's series would have in Prometheus, but for instance.
func targetLabels(rules []Rule, cluster config.Cluster) labels.Labels {
	builder := labels.NewBuilder(labels.FromMap(cluster.Labels)).Set(metric.ClusterLabel, cluster.Name)
	if len(rules) > 0 {
		builder.Set("job", rules[0].job)
	}
	return builder.Labels()
}

func (e *Evaluator) warnOfMissingLabels() {
	silenced := map[string]int{}
	for _, rule := range e.rules {
		for _, name := range rule.selected {
			if !e.target.Has(name) {
				silenced[name]++
			}
		}
	}
	for name, rules := range silenced {
		e.log.Warn("Alert rules cannot fire here, as their selector needs a label that this cluster lacks; "+
			"give the cluster that label, or move the matcher to alerting.prometheus_selector", "label", name, "rules", rules)
	}
}
