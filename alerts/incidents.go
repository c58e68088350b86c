package alerts

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// hasIncidents leaves out the notes, and the watchdog, which always fires.
func (r *Rule) hasIncidents() bool { return !r.IsNote() && r.Severity != api.None }

// nameIncidents gives an id to each alert that has just fired.
func (r *runningRule) nameIncidents() {
	if !r.hasIncidents() {
		return
	}
	for a := range r.alerts.All() {
		if a.Firing() && a.Incident == "" {
			a.Incident = incident.NewID(r.Name+a.Labels.String(), a.FiredAt)
		}
	}
}

// Firing yields the alerts that fire, given the outcome of the latest poll and that poll.
func (e *Evaluator) Firing(o *Outcome, c *snapshot.Cluster) iter.Seq[incident.Alert] {
	var alerts []*ruleAlert
	for i := range o.active {
		if a := &o.active[i]; a.Incident != "" {
			alerts = append(alerts, a)
		}
	}
	var causes map[*ruleAlert]string
	if slices.ContainsFunc(alerts, func(a *ruleAlert) bool { return a.FiredAt.Equal(c.Time) }) {
		// The worst come first, as they have the findings, and only the first of a wave are kept in full.
		slices.SortFunc(alerts, func(a, b *ruleAlert) int { return worstFirst(&a.Alert, &b.Alert) })
		causes = findCauses(alerts)
	}
	return func(yield func(incident.Alert) bool) {
		for _, a := range alerts {
			if !yield(incident.Alert{
				ID: a.Incident, Start: a.ActiveAt, Fired: a.FiredAt, Shows: a.SeenAt.Equal(c.Time), Value: a.Value, Finding: a.Finding, CausedBy: causes[a],
				Describe: func() (incident.Subject, []incident.Span) { return a.subject(c), e.past(a) },
			}) {
				return
			}
		}
	}
}

func (a *ruleAlert) subject(c *snapshot.Cluster) incident.Subject {
	r := a.rule
	return incident.Subject{
		Name: r.Name, Severity: r.Severity, Team: r.Team, Labels: a.sentLabels().Map(), Headline: r.Summary, Description: a.describe(), Unit: r.Unit, LowIsBad: r.LowIsBad,
		Affected: (&rule.Evidence{Cluster: c}).Affected(rule.Fault{{Labels: a.Labels}}, r.By),
	}
}

// past returns the values that were recorded while the alert was pending.
func (e *Evaluator) past(a *ruleAlert) (spans []incident.Span) {
	values := make([]string, len(a.rule.By))
	for i, name := range a.rule.By {
		values[i] = a.Labels.Get(name)
	}
	for _, run := range e.history.Runs(a.rule.Seen, values) {
		if run.First >= a.ActiveAt.UnixMilli() {
			spans = append(spans, incident.Span{From: time.UnixMilli(run.First), To: time.UnixMilli(run.Last), Value: run.Value})
		}
	}
	return spans
}

// findCauses returns, for each alert that another mutes, that other's incident. A fault that began after the alert fired does not explain it.
func findCauses(alerts []*ruleAlert) map[*ruleAlert]string {
	causes := map[*ruleAlert]string{}
	for _, mutes := range inhibitions() {
		same := strings.FieldsFunc(mutes.Same, func(r rune) bool { return r == ',' || r == ' ' })
		key := func(a *ruleAlert) string { return a.Labels.MatchLabels(true, same...).String() }
		earliest := map[string]*ruleAlert{}
		for _, a := range alerts {
			if a.rule.Name != mutes.Cause || !mutes.Ticket && a.rule.Severity != api.Critical {
				continue
			}
			if first := earliest[key(a)]; first == nil || a.ActiveAt.Before(first.ActiveAt) {
				earliest[key(a)] = a
			}
		}
		if len(earliest) == 0 {
			continue
		}
		// Alertmanager's own check of the generated file proves that both parse.
		symptoms := regexp.MustCompile("^(?:" + mutes.Symptoms + ")$")
		only, _ := rule.ParseSelector(mutes.Only)
		for _, a := range alerts {
			cause := earliest[key(a)]
			if cause == nil || causes[a] != "" || cause.ActiveAt.After(a.FiredAt) || !symptoms.MatchString(a.rule.Name) {
				continue
			}
			if sent := a.sentLabels(); !slices.ContainsFunc(only, func(m *labels.Matcher) bool { return !m.Matches(sent.Get(m.Name)) }) {
				causes[a] = cause.Incident
			}
		}
	}
	return causes
}
