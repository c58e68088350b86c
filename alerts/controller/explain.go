package controller

import (
	"fmt"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func describeQuorum(e *rule.Evidence) string {
	if e.Controller.Mode == snapshot.ZooKeeper {
		return ""
	}
	return e.Tool("kafka-metadata-quorum.sh", "describe", "--replication")
}

func explainMissing(e *rule.Evidence, _ rule.Fault) []api.Finding {
	f := api.Finding{
		Summary: "The cluster has no active controller",
		Cause:   api.NoController, Confidence: api.High,
		Verdict:  "Present leaders keep serving, but no partition can elect a new one: the next broker failure takes partitions offline.",
		Evidence: []string{"No reachable broker finds a controller."},
		Action:   "Start or reconnect controller nodes until a majority of the voters can reach each other.",
		Command:  describeQuorum(e),
		Avoid:    "Do not restart brokers now, and never format or delete a controller's metadata directory.",
		Confirm:  "kafka_controller_elected returns to 1.",
	}
	if e.Controller.Mode == snapshot.ZooKeeper {
		f.Action = "Restore ZooKeeper's quorum, and the brokers' link to it."
		f.Avoid = "Do not restart brokers now, and never edit the /controller_epoch znode."
	}
	return rule.One(f)
}

func explainFlapping(e *rule.Evidence, fault rule.Fault) []api.Finding {
	if !e.Controller.Elected.Known {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("The controller changed %s in %s", words.Count(fault.Sum(), "time"), e.Over(e.Rules[flapping].Window)),
		Cause:   api.UnstableController, Confidence: api.High,
		Verdict: "Controllers keep losing office, and each change holds up leader elections. This is the controller epoch, not a partition's leader epoch.",
		Action:  "Look at the controller nodes for restarts, GC pauses, a slow metadata disk and packet loss between them.",
		Command: describeQuorum(e),
		Avoid:   "Do not restart several controllers at once. " + rule.NeverEditEpochs,
		Confirm: "kafka_controller_epoch stays flat.",
	}
	if change := rule.Last(e.All(snapshot.ControllerChange)); change != nil {
		f.Evidence = []string{"The latest, " + e.Ago(change.Time) + ": " + words.Sentence(change.Evidence)}
	}
	return rule.One(f)
}

func explainMismatch(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.BrokerOf(fault)
	if b == nil {
		return nil
	}
	fact := fmt.Sprintf("It names node %d as the controller; the others name node %d.", b.ControllerID.V, e.Controller.ID.V)
	if fault.Value() > 0 && b.MBeans != nil {
		fact = fmt.Sprintf("It is at controller epoch %.0f; the quorum is at %d.", b.MBeans.RaftEpoch.V, e.Controller.Epoch.V)
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Node %d has not followed the controller", b.ID),
		Cause:   api.StaleBroker, Confidence: api.Medium,
		Verdict:  "The node disagrees with the cluster about the last controller election, so it is probably cut off from the controller.",
		Evidence: []string{fact},
		Action:   fmt.Sprintf("Restore node %d's link to the controller, or restart that node.", b.ID),
		Command:  describeQuorum(e),
		Avoid:    rule.NeverEditEpochs, Confirm: "Every node reports the same controller and controller epoch.",
	}
	// MBeans and the quorum are read at different moments, so they differ in the poll that finds an election.
	if change := rule.Last(e.All(snapshot.ControllerChange)); change != nil && !change.Time.Before(e.Time) {
		f.Cause, f.Confidence = api.AfterElection, api.Low
		f.Verdict, f.Action = "A controller was elected during this poll, and the node may only have been read too early.", "Wait for the next poll."
	}
	return rule.One(f)
}
