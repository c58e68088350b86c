package alerts

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/delivery"
	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// Both are Prometheus's values, to which a store adds its hour.
const (
	// missedResends is how many resends Alertmanager may miss before it lets an alert expire.
	missedResends = 4
	// resolvedRetention is how long the delivery of a resolution is tried.
	resolvedRetention = 15 * time.Minute
)

// due reports whether an alert is to be sent again, or was sent before it had an explanation.
func (e *Evaluator) due(a *lifecycle.Alert) bool {
	outboxes, resend := e.sender.settings()
	if a.Restored && (a.Basis == lifecycle.Paused || a.SentAt.IsZero() && e.now.After(e.lapse)) {
		return false // it may have ended meanwhile, and would page again if Alertmanager has let it go
	}
	return len(outboxes) > 0 && a.Firing() && (a.Outdated || a.Notes == nil && a.SentAt.Equal(e.now) || e.now.Sub(a.SentAt).Abs() >= resend)
}

func unsent(a *lifecycle.Alert) bool { return a.Firing() && a.SentAt.IsZero() && !a.Restored }

// resolution is an alert that has ended, with the message that says so.
type resolution struct {
	ruleAlert
	sent *delivery.Alert
}

// lifetime is how long Alertmanager holds an alert that is not sent again. One that the store keeps is held until a restart can no longer go on with it.
func (e *Evaluator) lifetime(resend time.Duration, stored bool) time.Duration {
	lifetime := missedResends * max(resend, time.Duration(e.cluster.PollInterval), time.Duration(e.cluster.PollTimeout))
	if stored && e.lasting {
		lifetime += saved.ResumeWithin
	}
	return lifetime
}

// notify sends the resolutions, and the firing alerts that are wanted.
func (e *Evaluator) notify(resolved []ruleAlert, wanted func(*lifecycle.Alert) bool) {
	outboxes, resend := e.sender.settings()
	e.resolving = slices.DeleteFunc(e.resolving, func(r resolution) bool { return !e.sender.owes(r.sent) })
	if len(outboxes) == 0 {
		return
	}
	var news []*delivery.Alert
	for _, a := range resolved {
		if a.rule.Sent() {
			message := a.message(e.now, resolvedRetention+saved.ResumeWithin)
			news, e.resolving = append(news, message), append(e.resolving, resolution{a, message})
		}
	}
	for _, rule := range e.rules {
		for a := range rule.alerts.All() {
			if rule.Sent() && wanted(a) {
				a.SentAt, a.Outdated = e.now, false
				endsAt := e.now.Add(e.lifetime(resend, rule.hasIncidents() && !rule.MutesAll()))
				news = append(news, ruleAlert{rule, *a}.message(endsAt, e.lifetime(resend, false)))
			}
		}
	}
	for _, outbox := range outboxes {
		outbox.Put(news)
	}
}

func (a ruleAlert) message(endsAt time.Time, worthTrying time.Duration) *delivery.Alert {
	sent := a.sentLabels()
	return &delivery.Alert{Key: sent, Expires: time.Now().Add(worthTrying), Spell: func() delivery.Posted { return a.posted(sent, endsAt) }}
}

func (a *ruleAlert) posted(sent labels.Labels, endsAt time.Time) delivery.Posted {
	startsAt := a.FiredAt
	if endsAt.Before(startsAt) {
		startsAt = endsAt // the clock was set back, and Alertmanager refuses an alert that ends before it starts
	}
	finding, incident := a.links()
	if a.Incident != "" && a.rule.siteURL != "" {
		incident = a.rule.siteURL + "/incidents?id=" + a.Incident
	}
	notes := cmp.Or(a.Notes, &lifecycle.Notes{})
	annotations := delivery.Annotations{
		Summary: a.rule.Summary, Description: a.describe(), Verdict: notes.Verdict, Action: notes.Action, Culprit: notes.Culprit,
		RunbookURL: a.rule.RunbookURL, FindingURL: finding, IncidentURL: incident,
	}
	return delivery.Posted{Labels: sent.Map(), Annotations: annotations, GeneratorURL: finding, StartsAt: startsAt, EndsAt: endsAt}
}
