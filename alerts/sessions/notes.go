package sessions

import (
	"fmt"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
)

// explainFewErrors explains errors below every threshold.
func explainFewErrors(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.MeteredBrokerOf(fault)
	if b == nil {
		return nil
	}
	c, name := newCache(e, b), fault.Label("error")
	var f api.Finding
	if name != notFoundError {
		f = whyMisused(c, name, false)
	} else {
		f = whyFewLost(c)
	}
	f.Summary = c.errorSummary(name, e.Increase(c.errors(name), e.Rules[burst].Window).V)
	return rule.One(f)
}

func whyFewLost(c cache) api.Finding {
	f := whyFull(c)
	if f.Cause != api.Harmless {
		return f
	}
	f.Confirm = errorsStop
	if c.justStarted() && c.MBeans.Evictions.V == 0 {
		restartVerdict(&f)
		if !c.MBeans.StartTime.V.After(c.e.Since) {
			f.Confidence = api.Low
			f.Evidence = append(f.Evidence, "The restart came before the first poll, so the link is inferred from the uptime alone.")
		}
		return f
	}
	f.Verdict = "Harmless as a trickle or a short burst: each client opened a new session and carried on. No data is lost."
	return f
}

func explainFull(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.BrokerOf(fault)
	if b == nil {
		return nil
	}
	f := whyFull(newCache(e, b))
	f.Summary = fmt.Sprintf("Broker %d's fetch-session cache is full", b.ID)
	if b.MBeans == nil {
		f.Summary, f.Confidence = fmt.Sprintf("Broker %d has more readers than fetch-session slots", b.ID), api.Low
		f.Evidence = append(f.Evidence, "--broker.metrics or --collector.session-probe would confirm it.")
	}
	return rule.One(f)
}

// whyFull explains a cache that trips no alert.
func whyFull(c cache) api.Finding {
	f, d := c.finding(), demand{c.Demand}
	maybeFull := c.SessionSlots.Known && !c.roomy()
	if !c.roomy() && c.tracedCrowding(&f) {
		return f
	}
	if maybeFull && float64(d.Sessions()) > c.slots() {
		f.Affected.Groups, f.Confirm = d.Groups, cacheEases
		f.Evidence = append(f.Evidence, d.String())
		tooSmallVerdict(c, &f, d)
		return f
	}
	f.Cause, f.Confidence = api.Harmless, api.Medium
	f.Verdict = "Probably harmless: sessions never expire, so abandoned ones stay until a newcomer needs the slot."
	if c.Probes == nil && maybeFull {
		f.Evidence = append(f.Evidence, "Kafka does not count the sessions that it refuses; --collector.session-probe would show them.")
	}
	f.Action = "Nothing."
	f.Avoid = "Do not raise " + slotsSetting + " for this alone."
	f.Confirm = "kafka_fetch_session_errors_total stays flat or trickles."
	return f
}
