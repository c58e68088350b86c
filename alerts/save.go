package alerts

import (
	"maps"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// Save returns the alerts, without the notes and the watchdog.
func (e *Evaluator) Save() *saved.Alerts {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := &saved.Alerts{}
	for _, r := range e.rules {
		if !r.hasIncidents() {
			continue
		}
		if alerts := slices.Collect(r.alerts.All()); len(alerts) > 0 {
			kept := r.save(alerts...)
			kept.Explanations = withoutRests(r.explained)
			s.Active = append(s.Active, kept)
		}
	}
	byRule := map[*runningRule][]*lifecycle.Alert{}
	for i := range e.resolving {
		a := &e.resolving[i]
		byRule[a.rule] = append(byRule[a.rule], &a.Alert)
	}
	for r, alerts := range byRule {
		s.Resolving = append(s.Resolving, r.save(alerts...))
	}
	return s
}

// withoutRests keeps the rests of lists only in the first findings of a fault. They share them in memory, and would each repeat them on disk.
func withoutRests(explained map[string]saved.Explanation) map[string]saved.Explanation {
	kept := make(map[string]saved.Explanation, len(explained))
	for key, e := range explained {
		e.Findings = slices.Clone(e.Findings)
		for i := mostAlike; i < len(e.Findings); i++ {
			e.Findings[i].More = nil
		}
		kept[key] = e
	}
	return kept
}

func (r *runningRule) save(alerts ...*lifecycle.Alert) saved.Rule {
	s := saved.Rule{Name: r.Name, Sent: r.Sent(), Labels: r.Labels, ClusterLabels: r.params.ClusterLabels}
	for _, a := range alerts {
		kept := saved.Alert{Value: a.Value, ActiveAt: a.ActiveAt, FiredAt: a.FiredAt, SeenAt: a.SeenAt, MissingSince: a.MissingSince, Away: a.Away, Incident: a.Incident}
		a.Labels.Range(func(l labels.Label) { kept.Labels = append(kept.Labels, l.Name, l.Value) })
		s.Alerts = append(s.Alerts, kept)
	}
	return s
}

// Restore goes on from the stored alerts as from a reload: what no rule covers any more is resolved.
// It returns the incidents that go on.
func (e *Evaluator) Restore(s *saved.Cluster) map[string]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.now, e.lapse = time.Now(), s.Head.Lapse
	away := max(0, e.now.Sub(s.Head.Time))
	former, goOn := restoreRules(s.Alerts.Active, away), map[string]bool{}
	for _, r := range e.rules {
		r.takeOver(former, e.target)
		if r.resuming = true; r.Tallied && away > r.Window/10 {
			r.heldUntil = e.now.Add(r.Window)
		}
		for a := range r.alerts.All() {
			goOn[a.Incident] = true
		}
	}
	e.resolveReplaced(firing(slices.Concat(former, restoreRules(s.Alerts.Resolving, 0))))
	return goOn
}

// restoreRules returns as much of the rules as it takes to adopt their alerts, or to resolve them.
func restoreRules(stored []saved.Rule, away time.Duration) (rules []*runningRule) {
	for _, s := range stored {
		const ended = "It has ended, or is no longer watched."
		r := newRunningRule(Rule{
			Definition: rule.Definition{Name: s.Name, Summary: ended, Description: ended}, Disabled: !s.Sent, Labels: s.Labels, params: rule.Params{ClusterLabels: s.ClusterLabels},
		})
		r.explained = s.Explanations
		for _, a := range s.Alerts {
			r.alerts.Adopt(lifecycle.Alert{
				Match:    lifecycle.Match{Labels: labels.FromStrings(a.Labels...), Value: a.Value, Basis: lifecycle.Unread},
				ActiveAt: a.ActiveAt, FiredAt: a.FiredAt, SeenAt: a.SeenAt, MissingSince: a.MissingSince, Away: a.Away + away, Incident: a.Incident, Restored: true,
			})
		}
		rules = append(rules, r)
	}
	return rules
}

// Forget resolves every alert, for servers that have turned out to be another cluster.
func (e *Evaluator) Forget() {
	e.mu.Lock()
	defer e.mu.Unlock()
	sent := firing(e.rules)
	for _, r := range e.rules {
		if r.hasIncidents() || r.IsNote() {
			r.alerts, r.explained = lifecycle.Set{}, nil
		}
	}
	e.resolveReplaced(sent)
}

// Resolve ends the stored alerts of a cluster that is no longer watched.
func (s *Sender) Resolve(alerts *saved.Alerts) {
	e := &Evaluator{sender: s, now: time.Now()}
	e.notify(slices.Collect(maps.Values(firing(restoreRules(slices.Concat(alerts.Active, alerts.Resolving), 0)))), unsent)
}
