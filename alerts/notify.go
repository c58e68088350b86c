package alerts

import (
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/delivery"
)

// Both are Prometheus's values.
const (
	// missedResends is how many resends Alertmanager may miss before it lets an alert expire.
	missedResends = 4
	// resolvedRetention is how long the delivery of a resolution is tried.
	resolvedRetention = 15 * time.Minute
)

// notify sends the resolutions, and the firing alerts that are new or due again.
func (e *Evaluator) notify(resolved []ruleAlert) {
	outboxes, resend := e.sender.settings()
	if len(outboxes) == 0 {
		return
	}
	var news []*delivery.Alert
	for _, a := range resolved {
		if a.rule.Sent() {
			news = append(news, a.message(e.now, resolvedRetention))
		}
	}
	lifetime := missedResends * max(resend, e.cluster.PollInterval, e.cluster.PollTimeout)
	for _, rule := range e.rules {
		for a := range rule.alerts.All() {
			if rule.Sent() && a.Firing() && e.now.Sub(a.SentAt).Abs() >= resend {
				a.SentAt = e.now
				news = append(news, ruleAlert{rule, *a}.message(e.now.Add(lifetime), lifetime))
			}
		}
	}
	for _, outbox := range outboxes {
		outbox.Put(news)
	}
}

func (a ruleAlert) message(endsAt time.Time, worthTrying time.Duration) *delivery.Alert {
	sent := a.sentLabels()
	startsAt := a.FiredAt
	if endsAt.Before(startsAt) {
		startsAt = endsAt // the clock was set back, and Alertmanager refuses an alert that ends before it starts
	}
	return &delivery.Alert{
		Labels: sent.Map(), Annotations: a.rule.annotations(a.describe()),
		StartsAt: startsAt, EndsAt: endsAt,
		Key: string(sent.Bytes(nil)), Expires: time.Now().Add(worthTrying),
	}
}
