package alerts

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/internal/api"
)

// Outcome is what the rules made of one poll. It never changes.
type Outcome struct {
	Report api.Report
	// Alerts returns the alerts, without the notes: firing before pending, and then the most severe first.
	Alerts func() []Alert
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

func (e *Evaluator) publish(report api.Report) *Outcome {
	o := &Outcome{Report: report, totals: e.totals, target: e.target, series: e.history.Len(), Mark: int64(len(e.resolving))}
	held := len(e.resolving) > 0
	for _, r := range e.rules {
		for a := range r.alerts.All() {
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
	o.Alerts = sync.OnceValue(o.list)
	e.published.Store(o)
	return o
}

func (o *Outcome) list() []Alert {
	sorted := slices.SortedFunc(slices.Values(o.active), func(a, b ruleAlert) int {
		return cmp.Or(
			stateOf(&a.Alert).Compare(stateOf(&b.Alert)), b.rule.Severity.Rank()-a.rule.Severity.Rank(),
			strings.Compare(a.rule.Name, b.rule.Name), labels.Compare(a.Labels, b.Labels),
		)
	})
	list := make([]Alert, len(sorted))
	for i, a := range sorted {
		list[i] = Alert{
			Name: a.rule.Name, Severity: a.rule.Severity, Firing: a.Firing(), Since: a.ActiveAt, Value: a.Value, Labels: a.sentLabels().Map(),
			Summary: a.rule.Summary, Description: a.describe(), RunbookURL: a.rule.RunbookURL,
			FindingURL: a.annotation("finding_url"), IncidentURL: a.annotation("incident_url"),
		}
	}
	return list
}
