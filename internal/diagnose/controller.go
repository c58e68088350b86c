package diagnose

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (e *exam) describeQuorum() string {
	if e.c.Controller.Mode == snapshot.ZooKeeper {
		return ""
	}
	return e.tool("kafka-metadata-quorum.sh", "describe", "--replication")
}

func (e *exam) missingController() {
	r, controller := e.rules[controllerMissing], e.c.Controller
	if elected, known := controller.Elected.Get(); !known || elected || !r.enabled {
		return
	}
	f := api.Finding{
		Summary: "The cluster has no active controller",
		Cause:   api.NoController, Confidence: api.High,
		Verdict:  "Present leaders keep serving, but no partition can elect a new one: the next broker failure takes partitions offline.",
		Evidence: []string{"No reachable broker finds a controller."},
		Action:   "Start or reconnect controller nodes until a majority of the voters can reach each other.",
		Command:  e.describeQuorum(),
		Avoid:    "Do not restart brokers now, and never format or delete a controller's metadata directory.",
		Confirm:  "kafka_controller_elected returns to 1.",
	}
	if controller.Mode == snapshot.ZooKeeper {
		f.Action = "Restore ZooKeeper's quorum, and the brokers' link to it."
		f.Avoid = "Do not restart brokers now, and never edit the /controller_epoch znode."
	}
	e.alert(r, controller.MissingSince, 0, f)
}

func (e *exam) flappingController() {
	r := e.rules[controllerFlapping]
	events := e.events.all(snapshot.ControllerChange)
	changes := e.occurrences(events, once)
	since, held := changes.heldSince(func(asOf counter) bool { return asOf.rise(r.Window).by > r.Threshold })
	// In a rolling restart, each node that restarted explains one change.
	if !held || !r.enabled || changes.rise(r.Window).by <= float64(e.restartedNodes(r.Window)) {
		return
	}
	e.alert(r, since, 0, api.Finding{
		Summary: fmt.Sprintf("The controller changed %s in %s", words.Count(int64(changes.rise(r.Window).by), "time"), e.over(r.Window)),
		Since:   changes.firstRise(r.Window), Cause: api.UnstableController, Confidence: api.High,
		Verdict:  "Controllers keep losing office, and each change holds up leader elections. This is the controller epoch, not a partition's leader epoch.",
		Evidence: []string{"The latest: " + words.Sentence(last(events).Evidence)},
		Action:   "Look at the controller nodes for restarts, GC pauses, a slow metadata disk and packet loss between them.",
		Command:  e.describeQuorum(),
		Avoid:    "Do not restart several controllers at once. " + neverEditEpochs,
		Confirm:  "kafka_controller_epoch stays flat.",
	})
}

func (e *exam) restartedNodes(window time.Duration) int {
	nodes := map[int32]bool{}
	for _, kind := range []snapshot.EventKind{snapshot.BrokerDown, snapshot.BrokerBack, snapshot.BrokerRestart} {
		for _, event := range e.recent(e.events.all(kind), window) {
			nodes[event.Broker] = true
		}
	}
	return len(nodes)
}

// disputedController names the nodes whose controller is not the cluster's.
func (e *exam) disputedController() {
	r, controller := e.rules[controllerMismatch], e.c.Controller
	// MBeans and the quorum are read at different moments, so they differ in the poll that finds an election.
	if change := last(e.events.all(snapshot.ControllerChange)); change != nil && !change.Time.Before(e.c.Time) {
		return
	}
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		var fact string
		switch {
		case b.MBeans != nil && b.MBeans.RaftEpoch.Known && controller.Epoch.Known && b.MBeans.RaftEpoch.V != float64(controller.Epoch.V):
			fact = fmt.Sprintf("It is at controller epoch %.0f; the quorum is at %d.", b.MBeans.RaftEpoch.V, controller.Epoch.V)
		case b.ControllerID.Known && controller.ID.Known && b.ControllerID.V != controller.ID.V:
			fact = fmt.Sprintf("It names node %d as the controller; the others name node %d.", b.ControllerID.V, controller.ID.V)
		}
		if fact == "" || !r.coversBroker(b.ID) {
			continue
		}
		e.alertNow(r, 0, api.Finding{
			Summary:  fmt.Sprintf("Node %d has not followed the controller", b.ID),
			Affected: api.Affected{Brokers: []int32{b.ID}}, Cause: api.StaleBroker, Confidence: api.Medium,
			Verdict:  "The node disagrees with the cluster about the last controller election, so it is probably cut off from the controller.",
			Evidence: []string{fact},
			Action:   fmt.Sprintf("Restore node %d's link to the controller, or restart that node.", b.ID),
			Command:  e.describeQuorum(),
			Avoid:    neverEditEpochs, Confirm: "Every node reports the same controller and controller epoch.",
		})
	}
}
