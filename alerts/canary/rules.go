// Package canary holds the alert on a broker through which no record can be written and read back.
package canary

import (
	"embed"
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed *.md
var runbooks embed.FS

// Subject returns the rules.
func Subject() rule.Subject {
	// A broker whose partitions others have taken over is not tried, and no longer harms a client.
	const relieved = `$held and on ($cluster) kafka_canary_up unless on ($cluster, broker) kafka_canary_up`
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{{
		Name: "KafkaCanaryFailing", Severity: api.Critical,
		For: 2 * time.Minute, Flaps: true,
		By: []string{rule.Broker}, Expr: `max by ($cluster, broker) (kafka_canary_up) == 0`,
		Witnesses:   []rule.Witness{rule.Read("kafka_canary_up", rule.Broker), rule.Read(relieved, rule.Broker)},
		Summary:     "A record cannot be written through a broker and read back.",
		Description: `The canary fails on broker {{ $labels.broker }}, so clients of its partitions probably fail too.`,
		Explain:     explain,
	}}}
}

func explain(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.BrokerOf(fault)
	if b == nil || b.Canary == nil {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("The canary fails on broker %d", b.ID),
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict:  "The broker answers, but a record does not get through it.",
		Evidence: []string{"The canary " + b.Canary.Problem + "."},
		Action:   fmt.Sprintf("Read broker %d's log, and look at its disk and at the partition's followers.", b.ID),
		Command:  e.Tool("kafka-topics.sh", "--describe", "--topic", e.Config.CanaryTopic),
		Avoid:    "Do not restart it while other brokers are short of replicas.",
		Confirm:  "kafka_canary_up returns to 1.",
	}
	var passed []int32
	for i := range e.Brokers {
		if y := e.Brokers[i].Canary; y != nil && y.Passed.V {
			passed = append(passed, e.Brokers[i].ID)
		}
	}
	if len(passed) > 0 {
		f.Evidence = append(f.Evidence, "It passes on "+api.Affected{Brokers: passed}.String()+".")
	}
	switch slow := e.Slowness(b.ID, "Produce"); {
	case !b.Up:
		f.Cause, f.Confidence = api.BrokerDown, api.High
		f.Verdict = "The broker does not answer, and no other has taken over its partition. It is frozen, stopped, or cannot be reached from here."
		f.Evidence = append(f.Evidence, words.Sentence(b.Problem))
		f.Action = fmt.Sprintf("Check that broker %d runs and can be reached. If it hangs, take a thread dump and restart it.", b.ID)
	case len(b.Canary.Missing) > 0:
		missing := api.Affected{Brokers: b.Canary.Missing}
		f.Cause, f.Confidence = api.UnderMinISR, api.High
		f.Verdict = "This broker is not at fault: too few replicas of the partition are in sync. Missing: " + missing.String() + "."
		f.Action = "Follow KafkaUnderMinISR."
	case slow != "":
		rule.BlameSlowBroker(&f, b.ID, slow, "does not pass the canary's record in time")
	}
	return rule.One(f)
}
