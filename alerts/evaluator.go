package alerts

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Evaluator runs the rules on one cluster's polls. Its methods are safe for concurrent use.
type Evaluator struct {
	history  *series.Store
	sender   *Sender
	log      *slog.Logger
	subjects []rule.Subject
	// published lets scrapes read without waiting for an evaluation.
	published atomic.Pointer[Outcome]

	mu    sync.Mutex
	rules []*runningRule
	// tunings holds the settings of every rule, by team and then by name.
	tunings map[string]map[string]rule.Tuning
	cluster config.Cluster
	// target holds the job and the cluster's labels.
	target labels.Labels
	// sample is nil unless the evaluator serves a short look at the cluster.
	sample *sample
	now    time.Time
	totals totals
	// lasting is true while the alerts can be expected to outlive this process. lapse is when those of the last one may have expired.
	lasting bool
	lapse   time.Time
	// lastRead is the latest poll that could explain every folded fault.
	lastRead *unfolding
	// resolving holds the resolutions that are on their way.
	resolving []resolution
}

// NewEvaluator evaluates rules on a cluster's history, to which it appends each poll. With a nil sender, alerts are only listed.
func NewEvaluator(rules []Rule, history *series.Store, cluster config.Cluster, sender *Sender, log *slog.Logger) *Evaluator {
	e := &Evaluator{history: history, sender: sender, log: log, subjects: subjects()}
	e.Reload(rules, cluster)
	return e
}

// Reload swaps the rules and the cluster's settings. History and clocks go on. An alert whose rule is gone is resolved;
// one whose labels change is resolved under the old ones, and sent under the new.
func (e *Evaluator) Reload(rules []Rule, cluster config.Cluster) {
	e.mu.Lock()
	defer e.mu.Unlock()
	former, sent := e.rules, firing(e.rules)
	e.rules, e.tunings, e.cluster, e.target = nil, tuningsByTeam(rules), cluster, targetLabels(rules, cluster)
	var expressions []string
	for _, r := range rules {
		if !r.BuiltIn() {
			continue
		}
		running := newRunningRule(r)
		running.takeOver(former, e.target)
		e.rules, expressions = append(e.rules, running), append(expressions, r.Fault, r.Unread, r.Flapping)
	}
	for _, subject := range e.subjects {
		for _, selector := range subject.History {
			expressions = append(expressions, selector+"["+explainedHistory+"]")
		}
	}
	e.history.Define(e.ownSeries()...)
	e.history.Track(e.target, words.Distinct(expressions))
	e.warnOfMissingLabels()
	e.resolveReplaced(sent)
}

// explainedHistory is how far back an explanation can always look.
const explainedHistory = "1h"

func (r *Rule) tuning() rule.Tuning {
	return rule.Tuning{Threshold: r.Threshold, Window: r.Window, Formula: r.Formula}
}

func tuningsByTeam(rules []Rule) map[string]map[string]rule.Tuning {
	byTeam := map[string]map[string]rule.Tuning{"": {}}
	for i := range rules {
		if rules[i].Team == "" {
			byTeam[""][rules[i].Name] = rules[i].tuning()
		}
	}
	for i := range rules {
		r := &rules[i]
		if byTeam[r.Team] == nil {
			byTeam[r.Team] = maps.Clone(byTeam[""])
		}
		byTeam[r.Team][r.Name] = r.tuning()
	}
	return byTeam
}

// Close resolves whatever fires, for a cluster that is no longer watched. It is not meant for a shutdown.
func (e *Evaluator) Close() { e.Reload(nil, config.Cluster{}) }

// firing returns the alerts that Alertmanager knows, by their labels.
func firing(rules []*runningRule) map[string]ruleAlert {
	firing := map[string]ruleAlert{}
	for _, r := range rules {
		for a := range r.alerts.All() {
			if alert := (ruleAlert{r, *a}); a.Firing() {
				firing[alert.sentLabels().String()] = alert
			}
		}
	}
	return firing
}

func (e *Evaluator) resolveReplaced(sent map[string]ruleAlert) {
	for _, r := range e.rules {
		for a := range r.alerts.All() {
			key := (&ruleAlert{r, *a}).sentLabels().String()
			if _, same := sent[key]; !same {
				a.SentAt = time.Time{}
			}
			if a.Firing() {
				delete(sent, key)
			}
		}
	}
	e.notify(slices.Collect(maps.Values(sent)), unsent)
	e.publish(api.Merge(), &unfolding{})
}

// Evaluate runs every rule after a poll, with the snapshot's time as the clock. It sends new alerts before it explains them, and again if that adds something.
// A rule that fails keeps its alerts as they were; the failure is logged and counted.
func (e *Evaluator) Evaluate(ctx context.Context, c *snapshot.Cluster) *Outcome {
	e.mu.Lock()
	defer e.mu.Unlock()
	started := time.Now()
	if e.sample != nil {
		e.fitWindows(c)
	}
	e.now, e.lasting = c.Time, c.Storage.Lasting
	e.history.Append(c)
	var resolved []ruleAlert
	asked := map[string]promql.Vector{}
	for _, r := range e.rules {
		ended, err := r.evaluate(ctx, e.history, asked, e.now)
		for _, a := range ended {
			resolved = append(resolved, ruleAlert{r, *a})
		}
		r.nameIncidents()
		e.noteOutcome(r, err)
	}
	e.notify(resolved, unsent)
	report, later := e.explain(c)
	e.notify(nil, func(a *lifecycle.Alert) bool { return e.due(a) && (a.Outdated || !a.SentAt.Equal(e.now)) })
	e.totals.duration = time.Since(started)
	return e.publish(report, later)
}

func (e *Evaluator) noteOutcome(r *runningRule, err error) {
	if r.Sent() {
		e.totals.evaluations++
	}
	if err != nil {
		e.totals.failures++
		if !r.failing {
			e.log.Error("Cannot evaluate an alert rule", "rule", r.Name, "err", err)
		}
	}
	r.failing = err != nil
}

// targetLabels returns the labels that each of the cluster's series would have in Prometheus, but for instance.
func targetLabels(rules []Rule, cluster config.Cluster) labels.Labels {
	builder := labels.NewBuilder(labels.FromMap(cluster.Labels)).Set(metric.ClusterLabel, cluster.Name)
	if len(rules) > 0 {
		builder.Set("job", rules[0].params.Job)
	}
	return builder.Labels()
}

func (e *Evaluator) warnOfMissingLabels() {
	silenced := map[string]int{}
	for _, r := range e.rules {
		for _, m := range slices.Concat(r.params.Selector, r.own) {
			if r.Sent() && !r.params.IsMetricLabel(m.Name) && !m.Matches("") && !e.target.Has(m.Name) {
				silenced[m.Name]++
			}
		}
	}
	for name, rules := range silenced {
		e.log.Warn("Alert rules cannot fire here, as their selector needs a label that this cluster lacks; "+
			"give the cluster that label, or move the matcher to alerting.prometheus_selector", "label", name, "rules", rules)
	}
}
