package diagnose

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (e *exam) unreachable() {
	r := e.rules[unreachable]
	if !r.enabled {
		return
	}
	f := api.Finding{
		Summary: "No broker answers at " + words.Texts(e.servers),
		Cause:   api.Unreachable, Confidence: api.High,
		Verdict: "Nothing can be said about the cluster: it is down, or this host cannot reach it or log in.",
		Action:  "Check --kafka.server, the TLS and SASL settings, and that the brokers' advertised.listeners can be reached from here.",
		Avoid:   "Do not restart brokers before you know that other clients fail too.",
		Confirm: "kafka_up returns to 1.",
	}
	var since time.Time
	var problems []string
	for i := range e.c.Brokers {
		if b := &e.c.Brokers[i]; !b.ControllerOnly {
			f.Affected.Brokers, problems = append(f.Affected.Brokers, b.ID), append(problems, words.Sentence(b.Problem))
			since = later(since, b.DownSince)
		}
	}
	for _, source := range e.c.Sources {
		if len(problems) == 0 && len(source.Problems) > 0 {
			problems = append(problems, words.Sentence(source.Problems[0].Why))
		}
	}
	problems = words.Distinct(problems)
	f.Evidence = problems[:min(len(problems), words.Shown)]
	e.alert(r, since, 0, f)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (e *exam) down() (ids []int32, since time.Time) {
	for i := range e.c.Brokers {
		if b := &e.c.Brokers[i]; !b.Up && !b.ControllerOnly {
			ids, since = append(ids, b.ID), later(since, b.DownSince)
		}
	}
	return ids, since
}

func (e *exam) brokersDown() {
	r := e.rules[brokerDown]
	for i := range e.c.Brokers {
		b := &e.c.Brokers[i]
		if b.Up || b.ControllerOnly || !r.coversBroker(b.ID) {
			continue
		}
		f := api.Finding{
			Summary:  fmt.Sprintf("Broker %d does not answer", b.ID),
			Affected: api.Affected{Brokers: []int32{b.ID}}, Cause: api.BrokerDown, Confidence: api.High,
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
		e.alert(r, b.DownSince, 0, f)
	}
}

// ailing gathers the topics with more bad partitions than a rule allows. The snapshot does not date that,
// so it is dated by the latest event that can have caused it, in the topic where that is longest ago.
func (e *exam) ailing(r rule, bad func(*snapshot.Topic) int) (f api.Finding, partitions int) {
	down, downSince := e.down()
	for i := range e.c.Topics {
		t := &e.c.Topics[i]
		n := bad(t)
		if float64(n) <= r.Threshold || !r.coversTopic(t.Name) {
			continue
		}
		since := later(e.c.Since, t.IDSince)
		if election := last(e.events.of(snapshot.LeaderElection, t.Name)); election != nil {
			since = later(since, election.Time)
		} else {
			since = later(since, downSince)
		}
		if partitions == 0 || since.Before(f.Since) {
			f.Since = since
		}
		f.Affected.Topics, partitions = append(f.Affected.Topics, t.Name), partitions+n
	}
	f.Affected.Brokers = down
	f.Evidence = []string{"In " + words.Names(f.Affected.Topics) + "."}
	f.Cause, f.Confidence = api.Undetermined, api.Low
	if len(down) > 0 {
		f.Cause, f.Confidence = api.BrokerDown, api.Medium
		f.Evidence = append(f.Evidence, "Brokers that do not answer: "+words.Numbers(down)+".")
	}
	return f, partitions
}

func (e *exam) offlinePartitions() {
	r := e.rules[partitionsOffline]
	f, partitions := e.ailing(r, (*snapshot.Topic).Offline)
	if partitions == 0 {
		return
	}
	f.Summary = "No leader for " + words.Count(partitions, "partition")
	f.Cause, f.Confidence = api.NoLeader, api.High
	f.Verdict = "Every in-sync replica of these partitions is away, so they can be neither written nor read."
	f.Action = "Start the broker that was last in sync; the command shows each partition's replicas."
	f.Command = e.tool("kafka-topics.sh", "--describe", "--unavailable-partitions")
	f.Avoid = "Do not force an unclean election unless the newest records may be lost."
	f.Confirm = "kafka_topic_offline_partitions returns to 0."
	e.alert(r, f.Since, 0, f)
}

func (e *exam) underReplicatedPartitions() {
	r := e.rules[underReplicated]
	f, partitions := e.ailing(r, (*snapshot.Topic).UnderReplicated)
	if partitions == 0 {
		return
	}
	f.Summary = "A replica is out of sync on " + words.Count(partitions, "partition")
	f.Verdict = "A broker is away, slow or still catching up. One more failure may stop writes or lose records."
	f.Action = "Find the broker that is missing from the Isr lists, and start it or relieve its disk and network."
	f.Command = e.tool("kafka-topics.sh", "--describe", "--under-replicated-partitions")
	f.Avoid = "Do not restart another broker, or lower min.insync.replicas, while this lasts."
	f.Confirm = "kafka_topic_under_replicated_partitions returns to 0."
	// A follower can fall behind with no event at all, so only a dead broker or a recent event dates it.
	if len(f.Affected.Brokers) == 0 && (e.fromStart(f.Since) || e.c.Time.Sub(f.Since) >= r.For) {
		f.Since = time.Time{}
		e.alertNow(r, 0, f)
		return
	}
	e.alert(r, f.Since, 0, f)
}
