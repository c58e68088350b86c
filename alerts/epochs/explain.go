package epochs

import (
	"fmt"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func explainStale(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.BrokerOf(fault)
	if b == nil {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Broker %d serves old leader epochs for %s", b.ID, words.Count(fault.Sum(), "partition")),
		Since:   b.StaleSince, Cause: api.StaleBroker, Confidence: api.High,
		Verdict:  "The broker is at fault: it has missed elections, and sends the clients that ask it to the wrong leaders.",
		Evidence: []string{fmt.Sprintf("It answers at %s, with lower leader epochs than the other brokers.", b.Address)},
		Action:   rule.RelinkBroker(b.ID),
		Avoid:    "Do not restart clients first: they may ask the same broker again. " + rule.NeverEditEpochs,
		Confirm:  "kafka_broker_leader_epoch_mismatches returns to 0.",
	}
	if !b.Listed {
		f.Evidence = append(f.Evidence, "The cluster no longer lists it: the controller has fenced it.")
	}
	return rule.One(f)
}

func explainRefusals(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.MeteredBrokerOf(fault)
	if b == nil {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Broker %d refuses %s requests a second for a wrong epoch", b.ID, words.Figure(fault.Value())),
		Cause:   api.StuckClient, Confidence: api.Medium,
		Verdict: "A client or follower keeps retrying with a wrong epoch. No broker was seen to be stale.",
		Evidence: []string{"Errors a second: " + rule.List(e, fault, func(a rule.Alert) string {
			return fmt.Sprintf("%s %s on %s", words.Figure(a.Value), a.Labels.Get("error"), a.Labels.Get(rule.Request))
		}) + ". Most count once for each partition."},
		Action:  "Search client logs for FENCED_LEADER_EPOCH and UNKNOWN_LEADER_EPOCH, then restart and upgrade the client that repeats one.",
		Avoid:   "Do not restart the broker: that causes more elections.",
		Confirm: "kafka_epoch_errors_total stops rising.",
	}
	if stale := e.StaleBroker(); stale != nil {
		f.Cause = api.StaleBroker
		f.Verdict = fmt.Sprintf("Broker %d has missed elections, so it and its clients disagree with the rest about epochs.", stale.ID)
		f.Action, f.Avoid = rule.RelinkBroker(stale.ID), rule.NeverEditEpochs
	} else if election := rule.Last(e.Recent(e.All(snapshot.LeaderElection), e.Rules[refusals].Window)); election != nil {
		f.Cause, f.Confidence = api.AfterElection, api.Low
		f.Evidence = append(f.Evidence, "The last election was "+e.Ago(election.Time)+"; a burst right after one is normal.")
	}
	return rule.One(e.IfStopped(f, rule.OnBroker(errorsTotal, b.ID)))
}

func explainChurn(e *rule.Evidence, fault rule.Fault) []api.Finding {
	t := e.Topic(fault.Label(rule.Topic))
	if t == nil {
		return nil
	}
	f := api.Finding{
		Summary: "The leaders of topic " + t.Name + " keep changing",
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict: "A broker keeps dropping out and returning, or a tool keeps moving leaders. A rolling restart looks the same while it lasts.",
		Evidence: []string{fmt.Sprintf("The leader epochs of its %s rose by %s each in %s.",
			words.Count(len(t.Partitions), "partition"), words.Figure(fault.Value()), e.Over(e.Rules[churn].Window))},
		Action:  "Look in the controller's log for a broker that is fenced again and again, and check that broker for GC pauses.",
		Command: e.Tool("kafka-topics.sh", "--describe", "--topic", t.Name),
		Avoid:   rule.NeverEditEpochs, Confirm: "kafka_topic_leader_epoch_changes_total stops rising.",
	}
	if election := rule.Last(e.Of(snapshot.LeaderElection, t.Name)); election != nil {
		f.Evidence = append(f.Evidence, "The last election was "+e.Ago(election.Time)+".")
	}
	return rule.One(f)
}

func explainRecreation(e *rule.Evidence, fault rule.Fault) []api.Finding {
	topic := fault.Label(rule.Topic)
	if !e.Up {
		return nil
	}
	f := api.Finding{
		Summary: "Topic " + topic + " was deleted and created again",
		Cause:   api.TopicRecreated, Confidence: api.High,
		Verdict: `Its old records are gone and its epochs start again. Java clients log "Resetting the last seen epoch" and adjust by themselves.`,
		Action:  "Check that this was intended, and restart any client of the topic that has stopped making progress.",
		Avoid:   rule.NeverEditEpochs, Confirm: "The topic's groups advance, with no commit beyond the end of the log.",
	}
	if event := rule.Last(e.Of(snapshot.TopicRecreated, topic)); event != nil {
		f.Evidence = []string{fmt.Sprintf("Its id changed from %s to %s.", event.OldTopicID, event.NewTopicID)}
	}
	groups := e.GroupsPastEnd(topic)
	if len(groups) == 0 {
		return rule.One(f)
	}
	f.Evidence = append(f.Evidence, "These groups hold old offsets, beyond its end: "+e.Names(groups)+".")
	findings := make([]api.Finding, len(groups))
	for i, group := range groups {
		own := f
		own.Summary += ", and group " + words.Name(group) + " holds its old offsets"
		own.ID, own.Affected.Groups = "group "+group, []string{group}
		own.Action = "Stop group " + words.Name(group) + " and reset it to the start of the new topic. The command only previews that." + othersToo(len(groups))
		e.PreviewReset(&own, group, topic, "--to-earliest")
		findings[i] = own
	}
	return findings
}

func othersToo(groups int) string {
	if groups == 1 {
		return ""
	}
	return fmt.Sprintf(" Each of the %d groups has a finding with its own command.", groups)
}
