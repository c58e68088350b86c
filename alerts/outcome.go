package alerts

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/health"
	"github.com/epochwatch/epochwatch/internal/api"
)

// Outcome is what the rules made of one poll. It never changes.
type Outcome struct {
	Report api.Report
	// Entries returns the report's findings, with those that were folded in place of the one that stands for them.
	Entries func() []*Entry
	// Alerts returns the alerts, without the notes: firing before pending, then the most severe, and then as their findings are.
	Alerts func() Alerts
	// Began is true if an alert became pending, or fired, at this poll. Mark changes with whatever Save keeps of their clocks.
	Began bool
	Mark  int64
	// Lapse is when Alertmanager may begin to let the alerts expire. It is zero if it holds none that the store keeps.
	Lapse time.Time

	totals
	target labels.Labels
	series int
	active []ruleAlert
}

type totals struct {
	evaluations, failures int
	duration              time.Duration
}

// Alert is a pending or firing alert.
type Alert struct {
	Name     string
	Severity api.Severity
	// Firing is false while the alert waits out its rule's For.
	Firing bool
	// Since is when the rule's expression first matched.
	Since time.Time
	Value float64
	// Labels are those that Alertmanager gets.
	Labels                           map[string]string
	Summary, Description, RunbookURL string
	// FindingURL and IncidentURL are those of the rule file. They are empty for an alert that has no finding.
	FindingURL, IncidentURL string
}

func (e *Evaluator) publish(report api.Report, later *unfolding) *Outcome {
	o := &Outcome{Report: report, totals: e.totals, target: e.target, series: e.history.Len(), Mark: int64(len(e.resolving))}
	held, size := len(e.resolving) > 0, 0
	for _, r := range e.rules {
		if !r.IsNote() {
			size += r.alerts.Len()
		}
	}
	o.active = make([]ruleAlert, 0, size)
	for _, r := range e.rules {
		for a := range later.alertsOf(r) {
			if !r.IsNote() {
				o.active = append(o.active, ruleAlert{r, *a})
			}
			if r.hasIncidents() {
				o.Began = o.Began || a.ActiveAt.Equal(e.now) || a.FiredAt.Equal(e.now)
				o.Mark += a.ActiveAt.UnixMilli() + a.FiredAt.UnixMilli() + a.MissingSince.UnixMilli()
				held = held || a.Firing()
			}
		}
	}
	if _, resend := e.sender.settings(); held {
		o.Lapse = e.now.Add(e.lifetime(resend, true) - resend)
	}
	o.Entries, o.Alerts = sync.OnceValue(later.entries), o.list
	e.published.Store(o)
	return o
}

// Alerts is some alerts, whose templates are filled in only when they are read.
type Alerts []*ruleAlert

func (o *Outcome) list() Alerts {
	type kind struct {
		state api.State
		rule  *runningRule
	}
	byKind := map[kind]Alerts{}
	for i := range o.active {
		k := kind{stateOf(&o.active[i].Alert), o.active[i].rule}
		byKind[k] = append(byKind[k], &o.active[i])
	}
	var all Alerts
	for _, k := range slices.SortedFunc(maps.Keys(byKind), func(a, b kind) int {
		return cmp.Or(a.state.Compare(b.state), b.rule.Severity.Rank()-a.rule.Severity.Rank(), strings.Compare(a.rule.Name, b.rule.Name), strings.Compare(a.rule.Team, b.rule.Team))
	}) {
		all = append(all, byKind[k]...)
	}
	return all
}

// List returns them in order.
func (all Alerts) List() api.List[Alert] {
	return api.ListOf(all, func(a *ruleAlert) Alert {
		finding, incident := a.links()
		return Alert{
			Name: a.rule.Name, Severity: a.rule.Severity, Firing: a.Firing(), Since: a.ActiveAt, Value: a.Value, Labels: a.sentLabels().Map(),
			Summary: a.rule.Summary, Description: a.describe(), RunbookURL: a.rule.RunbookURL,
			FindingURL: finding, IncidentURL: incident,
		}
	})
}

// Faults leaves out the watchdog, which fires for ever by design and so says nothing about the cluster.
func (all Alerts) Faults() Alerts {
	return slices.DeleteFunc(slices.Clone(all), func(a *ruleAlert) bool { return a.rule.Name == health.Watchdog })
}
