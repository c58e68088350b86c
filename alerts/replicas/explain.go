package replicas

import (
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// withDeadBrokers starts a finding with the topics, and with the brokers that are the likeliest cause.
func withDeadBrokers(e *rule.Evidence, fault rule.Fault) api.Finding {
	f := api.Finding{Cause: api.Undetermined, Confidence: api.Low, Evidence: []string{"In " + words.Names(fault.Topics()) + "."}}
	for i := range e.Brokers {
		if b := &e.Brokers[i]; !b.Up && !b.ControllerOnly {
			f.Affected.Brokers = append(f.Affected.Brokers, b.ID)
		}
	}
	if down := f.Affected.Brokers; len(down) > 0 {
		f.Cause, f.Confidence = api.BrokerDown, api.Medium
		f.Evidence = append(f.Evidence, "Brokers that do not answer: "+words.Numbers(down)+".")
	}
	return f
}

func explainOffline(e *rule.Evidence, fault rule.Fault) []api.Finding {
	f := withDeadBrokers(e, fault)
	f.Summary = "No leader for " + words.Count(fault.Sum(), "partition")
	f.Cause, f.Confidence = api.NoLeader, api.High
	f.Verdict = "Every in-sync replica of these partitions is away, so they can be neither written nor read."
	f.Action = "Start the broker that was last in sync; the command shows each partition's replicas."
	f.Command = e.Tool("kafka-topics.sh", "--describe", "--unavailable-partitions")
	f.Avoid = "Do not force an unclean election unless the newest records may be lost."
	f.Confirm = "kafka_topic_offline_partitions returns to 0."
	return rule.One(f)
}

func explainUnderReplicated(e *rule.Evidence, fault rule.Fault) []api.Finding {
	f := withDeadBrokers(e, fault)
	f.Summary = "A replica is out of sync on " + words.Count(fault.Sum(), "partition")
	f.Verdict = "A broker is away, slow or still catching up. One more failure may stop writes or lose records."
	f.Action = "Find the broker that is missing from the Isr lists, and start it or relieve its disk and network."
	f.Command = e.Tool("kafka-topics.sh", "--describe", "--under-replicated-partitions")
	f.Avoid = "Do not restart another broker, or lower min.insync.replicas, while this lasts."
	f.Confirm = "kafka_topic_under_replicated_partitions returns to 0."
	return rule.One(f)
}
