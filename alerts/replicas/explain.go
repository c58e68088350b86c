package replicas

import (
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func explainOffline(e *rule.Evidence, fault rule.Fault) []api.Finding {
	f := api.Finding{
		Summary: "No leader for " + words.Count(fault.Sum(), "partition"),
		Cause:   api.NoLeader, Confidence: api.High,
		Verdict:  "Every in-sync replica of these partitions is away, so they can be neither written nor read.",
		Evidence: []string{"In " + e.Names(fault.Topics()) + "."},
		Action:   "Start the broker that was last in sync; the command shows each partition's replicas.",
		Command:  e.Tool("kafka-topics.sh", "--describe", "--unavailable-partitions"),
		Avoid:    "Do not force an unclean election unless the newest records may be lost.",
		Confirm:  "kafka_topic_offline_partitions returns to 0.",
	}
	for i := range e.Brokers {
		if b := &e.Brokers[i]; !b.Up && !b.ControllerOnly {
			f.Affected.Brokers = append(f.Affected.Brokers, b.ID)
		}
	}
	if down := f.Affected.Brokers; len(down) > 0 {
		f.Evidence = append(f.Evidence, "No answer from broker "+words.Numbers(down)+".")
	}
	return rule.One(f)
}

// withMissingBrokers starts a finding with the brokers that the wanted partitions lack, and with what to do about them.
func withMissingBrokers(e *rule.Evidence, topics []string, wanted func(*snapshot.Short) bool) api.Finding {
	var missing, down, behind []int32
	for _, name := range topics {
		for t, i := e.Topic(name), 0; t != nil && i < len(t.Short); i++ {
			for _, id := range t.Short[i].Missing {
				if wanted(&t.Short[i]) && !slices.Contains(missing, id) && (t.Short[i].UnderMinISR || !slices.Contains(t.Short[i].Adding, id)) {
					missing = append(missing, id)
				}
			}
		}
	}
	slices.Sort(missing)
	f := api.Finding{
		Cause: api.Undetermined, Confidence: api.Low, Affected: api.Affected{Brokers: missing}, Evidence: []string{"In " + e.Names(topics) + "."},
		Action: "Find the broker that is missing from the Isr lists, and start it or relieve its disk and network.",
	}
	for _, id := range missing {
		if b := e.Broker(id); b == nil || !b.Up {
			down = append(down, id)
		} else {
			behind = append(behind, id)
		}
	}
	if len(behind) > 0 {
		f.Evidence = append(f.Evidence, "Out of sync, and answering: "+brokers(behind)+".")
		f.Action = "Find why " + brokers(behind) + " cannot keep up: a disk, the network, a throttle, or a fetcher that has failed."
	}
	if len(down) > 0 {
		f.Cause, f.Confidence = api.BrokerDown, api.High
		f.Evidence = append(f.Evidence, "Out of sync, and not answering: "+brokers(down)+".")
		f.Action = "Bring back " + brokers(down) + "."
	}
	return f
}

func brokers(ids []int32) string { return api.Affected{Brokers: ids}.String() }

func explainUnderMinISR(e *rule.Evidence, fault rule.Fault) []api.Finding {
	topics, wanted := fault.Topics(), func(s *snapshot.Short) bool { return s.UnderMinISR }
	if fault.Suspected() {
		topics, wanted = nil, (*snapshot.Short).UnderReplicated
		for i := range e.Topics {
			if !e.Topics[i].UnderMinISR.Known && len(e.Topics[i].Short) > 0 {
				topics = append(topics, e.Topics[i].Name)
			}
		}
	}
	f := withMissingBrokers(e, topics, wanted)
	f.Summary = "Writes are refused on " + words.Count(fault.Sum(), "partition")
	f.Cause, f.Confidence = api.UnderMinISR, api.High
	f.Verdict = "Fewer replicas are in sync than min.insync.replicas, so acks=all writes fail now, with NOT_ENOUGH_REPLICAS."
	if len(f.Affected.Brokers) > 0 {
		f.Verdict += " Missing: " + brokers(f.Affected.Brokers) + "."
	}
	if fault.Suspected() {
		f.Evidence[0] = "The leaders count the partitions, and do not name them. They may be in " + e.Names(topics) + ", or in a topic that is not watched."
	} else if slices.Contains(topics, "__consumer_offsets") {
		f.Evidence = append(f.Evidence, "Commits are such writes too, so groups cannot commit.")
	}
	f.Command = e.Tool("kafka-topics.sh", "--describe", "--under-min-isr-partitions")
	f.Avoid = "Do not restart another broker. Lower min.insync.replicas only if the topic's owner would rather risk records than wait."
	f.Confirm = "kafka_topic_under_min_isr_partitions returns to 0."
	return rule.One(f)
}

func explainTooFew(e *rule.Evidence, fault rule.Fault) []api.Finding {
	return rule.One(api.Finding{
		Summary: "The replication factor of " + e.Names(fault.Topics()) + " is below min.insync.replicas",
		Cause:   api.TooFewReplicas, Confidence: api.High,
		Verdict: "No broker is at fault: the settings ask for more copies than there are. Recent Kafka takes acks=all writes with the replicas that it has; older releases refuse every one.",
		Evidence: []string{rule.List(e, fault.Topics(), func(name string) string {
			t := e.Topic(name)
			if t == nil || len(t.Partitions) == 0 {
				return name
			}
			fewest := slices.MinFunc(t.Partitions, func(a, b snapshot.Partition) int { return int(a.Replicas - b.Replicas) })
			return fmt.Sprintf("Topic %s has %s and a minimum of %d", name, words.Count(int(fewest.Replicas), "replica"), t.MinISR.V)
		}) + "."},
		Action:  "Set a min.insync.replicas on the topic that it can meet. If its records matter, then add replicas with kafka-reassign-partitions.sh, and raise it again.",
		Command: e.Tool("kafka-topics.sh", "--describe", "--topic", fault.Label(rule.Topic)),
		Avoid:   "Do not add replicas first: writes would fail until the new ones are in sync. Do not lower the cluster's default for one topic.",
		Confirm: "kafka_topic_too_few_replicas_partitions is gone.",
	})
}

func explainUnderReplicated(e *rule.Evidence, fault rule.Fault) []api.Finding {
	f := withMissingBrokers(e, fault.Topics(), (*snapshot.Short).UnderReplicated)
	f.Summary = "A replica is out of sync on " + words.Count(fault.Sum(), "partition")
	some := func(test func(*snapshot.Topic) bool) bool {
		return slices.ContainsFunc(fault.Topics(), func(name string) bool { return e.Topic(name) != nil && test(e.Topic(name)) })
	}
	switch f.Verdict = "A broker is away, slow or still catching up. "; {
	case some(func(t *snapshot.Topic) bool { return t.UnderMinISR.V > 0 }):
		f.Verdict += "Some of these partitions already refuse acks=all writes: see KafkaUnderMinISR."
	case some(func(t *snapshot.Topic) bool { return !t.UnderMinISR.Known }):
		f.Verdict += "Whether acks=all writes already fail cannot be seen."
	default:
		f.Verdict += "One more failure may stop writes or lose records."
	}
	if f.Cause != api.BrokerDown && some(func(t *snapshot.Topic) bool { return !t.Reassigning.Known }) {
		f.Evidence = append(f.Evidence, "Reassignments cannot be listed, and one would look the same.")
	}
	f.Command = e.Tool("kafka-topics.sh", "--describe", "--under-replicated-partitions")
	f.Avoid = "Do not restart another broker while this lasts."
	f.Confirm = "kafka_topic_under_replicated_partitions returns to 0."
	return rule.One(f)
}
