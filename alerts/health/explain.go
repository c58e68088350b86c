package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func explainUnreachable(e *rule.Evidence, _ rule.Fault) []api.Finding {
	f := api.Finding{
		Summary: "No broker answers at " + e.Texts(e.Config.Servers),
		Cause:   api.Unreachable, Confidence: api.High,
		Verdict: "Nothing can be said about the cluster: it is down, or this host cannot reach it or log in.",
		Action:  "Check --kafka.server, the TLS and SASL settings, and that the brokers' advertised.listeners can be reached from here.",
		Avoid:   "Do not restart brokers before you know that other clients fail too.",
		Confirm: "kafka_up returns to 1.",
	}
	var problems []string
	for i := range e.Brokers {
		if b := &e.Brokers[i]; !b.ControllerOnly {
			f.Affected.Brokers, problems = append(f.Affected.Brokers, b.ID), append(problems, words.Sentence(b.Problem))
		}
	}
	for _, source := range e.Sources {
		if len(problems) == 0 && len(source.Problems) > 0 {
			problems = append(problems, words.Sentence(source.Problems[0].Why))
		}
	}
	problems = words.Distinct(problems)
	f.Evidence = problems[:min(len(problems), words.Shown)]
	return rule.One(f)
}

func explainBrokerDown(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.BrokerOf(fault)
	if b == nil {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Broker %d does not answer", b.ID),
		Cause:   api.BrokerDown, Confidence: api.High,
		Verdict:  "The broker is stopped or cut off: the cluster has dropped it too.",
		Evidence: []string{words.Sentence(b.Problem)},
		Action:   fmt.Sprintf("Read broker %d's log for why it stopped, and start it.", b.ID),
		Avoid:    "Do not restart another broker until this one is back in sync.",
		Confirm:  "kafka_broker_up returns to 1, and no partition is under-replicated.",
	}
	if b.Listed {
		f.Confidence = api.Low
		f.Verdict = "The cluster still lists the broker, so it has only just failed, or only this host cannot reach it."
		f.Action = "Check that the broker runs, and that " + b.Address + " can be reached from here."
	}
	return rule.One(f)
}

// explainIncomplete is about a source that was given and fails. One that was never given is only not seen.
func explainIncomplete(e *rule.Evidence, fault rule.Fault) []api.Finding {
	f := api.Finding{
		Cause: api.SourceFailing, Confidence: api.High,
		Verdict: "Findings and alerts that need this source are blind, so their silence proves nothing.",
		Action:  "Remove the cause above, or switch the source off.",
		Avoid:   "Do not take missing data for health.",
	}
	switch limit, source := fault.Label("limit"), e.Source(fault.Label("collector")); {
	case limit != "":
		f.Summary = fmt.Sprintf("The %s limit left out %s", limit, words.Count(fault.Sum(), "item"))
		f.Verdict = "What was left out is not watched."
		f.Action = fmt.Sprintf("Raise limits.%s in the config file, or narrow the topic and group filters.", limit)
		f.Confirm = "epochwatch_limit_dropped returns to 0."
	case source != nil:
		f.Summary = "The " + source.Name + " collector could not read everything"
		f.Confirm = "epochwatch_collector_success returns to 1."
		for _, problem := range source.Problems[:min(len(source.Problems), words.Shown)] {
			f.Evidence = append(f.Evidence, words.Sentence(problem.What+": "+problem.Why))
		}
		if i := slices.IndexFunc(source.Problems, func(g snapshot.Gap) bool { return g.Fix != "" }); i >= 0 {
			advice := words.AdviceOf(source.Problems[i].Fix)
			if f.Action = words.Sentence(advice.Text); advice.Command != "" {
				f.Changes = []string{advice.Command}
			}
		}
		if source.Name == snapshot.StorageSource {
			f.Summary, f.Confirm = "The store has failed", "epochwatch_storage_up returns to 1."
			f.Verdict = "Polls and pages go on, but what the store lacks is lost at a restart."
			f.Avoid = "Do not restart epochwatch while an alert fires."
		}
	default:
		f.Summary = "The MBeans of " + words.Count(len(fault), "JVM") + " cannot be read"
		f.Evidence = []string{"Unread: " + rule.List(e, fault, func(a rule.Alert) string { return cmp.Or(a.Labels.Get("target"), "node "+a.Labels.Get(rule.Broker)) }) + "."}
		f.Action = "Remove the cause that the collector's finding gives, or take the endpoint out of the settings."
		f.Confirm = "kafka_broker_metrics_up and kafka_client_metrics_up return to 1."
	}
	return rule.One(f)
}

func explainDelivery(summary, verdict string) func(*rule.Evidence, rule.Fault) []api.Finding {
	return func(e *rule.Evidence, _ rule.Fault) []api.Finding {
		return rule.One(api.Finding{
			Summary: summary, Cause: api.DeliveryFailing, Confidence: api.High, Verdict: verdict,
			Evidence: e.Refusals,
			Action:   "Start the Alertmanager, or correct its address, certificate or login. Alerts that still fire are then delivered by themselves.",
			Avoid:    "Do not restart epochwatch: without a store, that loses the undelivered alerts.",
			Confirm:  "epochwatch_alertmanager_up returns to 1.",
		})
	}
}
