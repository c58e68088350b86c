package alerts

import (
	"context"
	"maps"
	"slices"
	"text/template"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/series"
)

// runningRule is a rule with its alerts in one cluster.
type runningRule struct {
	Rule
	describer *template.Template
	// alerts have the labels of the expression's results, without the rule's own.
	alerts lifecycle.Set
	// explained holds the last explanation of each fault, for when its source is away.
	explained map[string]saved.Explanation
	failing   bool
	// resuming is true from a restore until the first evaluation. The restored alerts hold until heldUntil, whatever their witnesses say.
	resuming  bool
	heldUntil time.Time
}

func newRunningRule(r Rule) *runningRule {
	return &runningRule{Rule: r, describer: r.parseDescription()}
}

// takeOver keeps the alerts of the former rules of its name that this one covers, under the labels that the cluster has now.
func (r *runningRule) takeOver(former []*runningRule, target labels.Labels) {
	r.explained = map[string]saved.Explanation{}
	for _, old := range former {
		if old.Name == r.Name {
			maps.Copy(r.explained, old.explained)
			r.resuming, r.heldUntil = old.resuming, old.heldUntil
			r.adopt(old, target)
		}
	}
}

func (r *runningRule) adopt(former *runningRule, target labels.Labels) {
	for a := range former.alerts.All() {
		if !r.covers(a.Labels) {
			continue
		}
		builder := labels.NewBuilder(a.Labels).Del(former.params.ClusterLabels...)
		for _, name := range r.params.ClusterLabels {
			builder.Set(name, target.Get(name))
		}
		kept := *a
		kept.Labels = builder.Labels()
		r.alerts.Adopt(kept)
	}
}

// evaluate does what the rule's entries in the rule file do, and returns the alerts that it resolved.
// asked holds the faults of this poll by expression, for all teams.
func (r *runningRule) evaluate(ctx context.Context, history *series.Store, asked map[string]promql.Vector, now time.Time) ([]*lifecycle.Alert, error) {
	seen, known := asked[r.Fault]
	if !known {
		var err error
		if seen, err = history.Query(ctx, r.Fault); err != nil {
			return nil, err
		}
		asked[r.Fault] = seen
	}
	if len(r.params.Team) > 0 {
		seen = slices.DeleteFunc(slices.Clone(seen), func(s promql.Sample) bool { return !r.covers(s.Metric) })
	}
	history.Record(r.Seen, seen)
	restored := r.restored(now)
	if r.resuming {
		history.Record(r.Seen, restored) // the holds count from here
	}
	matches := appendMatches(nil, seen, lifecycle.Seen)
	// The holds can only prolong an alert, so they are not worth asking while every alert's fault shows.
	if r.alerts.Outlasts(matches) {
		for basis, hold := range []string{lifecycle.Unread: r.Unread, lifecycle.Paused: r.Flapping} {
			if hold == "" {
				continue
			}
			held, err := history.Query(ctx, hold)
			if err != nil {
				return nil, err
			}
			matches = appendMatches(matches, held, lifecycle.Basis(basis))
		}
	}
	// Whatever else holds them, the first poll after a restart ends none: some values need two.
	basis := lifecycle.Paused
	if now.Before(r.heldUntil) {
		basis = lifecycle.Unread
	}
	matches, r.resuming = appendMatches(matches, restored, basis), false
	return r.alerts.Advance(now, matches, lifecycle.Timing{For: r.For, KeepFiringFor: r.KeepFiringFor}), nil
}

// restored returns the alerts that a restart has left unconfirmed, for as long as that alone holds them.
func (r *runningRule) restored(now time.Time) (held promql.Vector) {
	if !r.resuming && !now.Before(r.heldUntil) {
		return nil
	}
	for a := range r.alerts.All() {
		if a.Restored && a.MissingSince.IsZero() {
			held = append(held, promql.Sample{Metric: a.Labels, F: a.Value})
		}
	}
	return held
}

func appendMatches(matches []lifecycle.Match, results promql.Vector, basis lifecycle.Basis) []lifecycle.Match {
	for _, result := range results {
		matches = append(matches, lifecycle.Match{Labels: result.Metric, Value: result.F, Basis: basis})
	}
	return matches
}

// ruleAlert is an alert as it was at one evaluation.
type ruleAlert struct {
	rule *runningRule
	lifecycle.Alert
}

// sentLabels returns the labels that Alertmanager gets.
func (a *ruleAlert) sentLabels() labels.Labels {
	builder := labels.NewBuilder(a.Labels).Set(model.AlertNameLabel, a.rule.Name)
	for name, value := range a.rule.Labels {
		builder.Set(name, value)
	}
	return builder.Labels()
}

func stateOf(a *lifecycle.Alert) api.State {
	if a.Firing() {
		return api.Firing
	}
	return api.Pending
}
