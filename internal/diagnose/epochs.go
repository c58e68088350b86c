package diagnose

import (
	"fmt"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const neverEditEpochs = "Never edit an epoch, a checkpoint file or the metadata log."

func (e *exam) stale() []*snapshot.Broker {
	var stale []*snapshot.Broker
	for i := range e.c.Brokers {
		if b := &e.c.Brokers[i]; b.StalePartitions.V > 0 {
			stale = append(stale, b)
		}
	}
	return stale
}

func (e *exam) staleBrokers() {
	r := e.rules[epochMismatch]
	for _, b := range e.stale() {
		if float64(b.StalePartitions.V) <= r.Threshold || !r.coversBroker(b.ID) {
			continue
		}
		f := api.Finding{
			Summary:  fmt.Sprintf("Broker %d serves old leader epochs for %s", b.ID, words.Count(b.StalePartitions.V, "partition")),
			Affected: api.Affected{Brokers: []int32{b.ID}}, Cause: api.StaleBroker, Confidence: api.High,
			Verdict:  "The broker is at fault: it has missed elections, and sends the clients that ask it to the wrong leaders.",
			Evidence: []string{fmt.Sprintf("It answers at %s, with lower leader epochs than the other brokers.", b.Address)},
			Action:   fmt.Sprintf("Restore broker %d's link to the controller, or restart that broker.", b.ID),
			Avoid:    "Do not restart clients first: they may ask the same broker again. " + neverEditEpochs,
			Confirm:  "kafka_broker_leader_epoch_mismatches returns to 0.",
		}
		if !b.Listed {
			f.Evidence = append(f.Evidence, "The cluster no longer lists it: the controller has fenced it.")
		}
		e.alert(r, b.StaleSince, float64(b.StalePartitions.V), f)
	}
}

func (e *exam) epochErrors() {
	r := e.rules[epochErrors]
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		errors := meter(b, func(r *snapshot.Reading) opt.Value[float64] { return r.EpochErrors })
		since, held := errors.sustained(r, faster(r.Threshold))
		if !held || !r.coversBroker(b.ID) {
			continue
		}
		recent := errors.rise(r.Window)
		f := api.Finding{
			Summary:  fmt.Sprintf("Broker %d refuses %s requests a second for a wrong epoch", b.ID, words.Figure(recent.perSecond())),
			Affected: api.Affected{Brokers: []int32{b.ID}}, Cause: api.StuckClient, Confidence: api.Medium,
			Verdict:  "A client or follower keeps retrying with a wrong epoch. No broker was seen to be stale.",
			Evidence: []string{fmt.Sprintf("%.0f epoch errors in %s; most count once for each partition.", recent.by, words.Span(recent.over))},
			Action:   "Search client logs for FENCED_LEADER_EPOCH and UNKNOWN_LEADER_EPOCH, then restart and upgrade the client that repeats one.",
			Avoid:    "Do not restart the broker: that causes more elections.",
			Confirm:  "kafka_epoch_errors_total stops rising.",
		}
		if stale := e.stale(); len(stale) > 0 {
			f.Cause = api.StaleBroker
			f.Verdict = fmt.Sprintf("Broker %d has missed elections, so it and its clients disagree with the rest about epochs.", stale[0].ID)
			f.Action = fmt.Sprintf("Restore broker %d's link to the controller, or restart that broker.", stale[0].ID)
			f.Avoid = neverEditEpochs
		} else if election := last(e.recent(e.events.all(snapshot.LeaderElection), r.Window)); election != nil {
			f.Cause, f.Confidence = api.AfterElection, api.Low
			f.Evidence = append(f.Evidence, "The last election was "+e.ago(election.Time)+"; a burst right after one is normal.")
		}
		e.alert(r, since, recent.by, f)
	}
}

func (e *exam) epochChurn() {
	r := e.rules[epochChurn]
	for i := range e.c.Topics {
		t := &e.c.Topics[i]
		elections := e.events.of(snapshot.LeaderElection, t.Name)
		if len(elections) == 0 || !r.coversTopic(t.Name) {
			continue
		}
		steps := e.occurrences(elections, byCount)
		since, held := steps.heldSince(func(asOf counter) bool { return asOf.rise(r.Window).by > r.Threshold*float64(len(t.Partitions)) })
		if !held {
			continue
		}
		total := steps.rise(r.Window).by
		e.alert(r, since, total, api.Finding{
			Summary:  "The leaders of topic " + t.Name + " keep changing",
			Affected: api.Affected{Topics: []string{t.Name}}, Cause: api.Undetermined, Confidence: api.Low,
			Verdict:  "A broker keeps dropping out and returning, or a tool keeps moving leaders. A rolling restart looks the same while it lasts.",
			Evidence: []string{fmt.Sprintf("The leader epochs of its %s rose by %.0f in %s.", words.Count(len(t.Partitions), "partition"), total, e.over(r.Window))},
			Action:   "Look in the controller's log for a broker that is fenced again and again, and check that broker for GC pauses.",
			Command:  e.tool("kafka-topics.sh", "--describe", "--topic", t.Name),
			Avoid:    neverEditEpochs, Confirm: "kafka_topic_leader_epoch_changes_total stops rising.",
		})
	}
}
