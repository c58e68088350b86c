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
	// FindingURL is empty for an alert that has no finding.
	FindingURL string
}

func (e *Evaluator) publish(report api.Report) *Outcome {
	o := &Outcome{Report: report, totals: e.totals, target: e.target, series: e.history.Len()}
	for _, r := range e.rules {
		for a := range r.alerts.All() {
			if !r.IsNote() {
				o.active = append(o.active, ruleAlert{r, *a})
			}
		}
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
			Summary: a.rule.Summary, Description: a.describe(), RunbookURL: a.rule.RunbookURL, FindingURL: a.annotation("finding_url"),
		}
	}
	return list
}
