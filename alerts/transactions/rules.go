// Package transactions holds the alert on an open transaction that keeps consumers waiting.
package transactions

import (
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed *.md
var runbooks embed.FS

// Subject returns the rules.
func Subject() rule.Subject {
	const ended = `$held and on ($cluster) epochwatch_collector_success{collector="transactions"} == 1
		unless on ($cluster, topic) kafka_topic_oldest_open_transaction_seconds`
	return rule.Subject{Runbooks: runbooks, Rules: []rule.Definition{{
		Name: "KafkaTransactionBlocksConsumers", Severity: api.Critical,
		Threshold: 300, Unit: "seconds for which a transaction has been open that a group waits for",
		// After our restart it takes two polls to see a group wait, and to name the transaction.
		For: 5 * time.Minute, KeepFiringFor: time.Minute,
		By: []string{rule.Topic}, Value: `kafka_topic_blocking_transaction_seconds`, Expr: `max by ($cluster, topic) ($value > $threshold)`,
		Witnesses:   []rule.Witness{rule.Read("$value", rule.Topic), rule.Read(ended, rule.Topic)},
		Summary:     "An open transaction keeps consumers from reading.",
		Description: `A transaction on {{ $labels.topic }} has been open for {{ humanizeDuration $value }}, and a consumer group waits behind it.`,
		Mutes:       []rule.Inhibition{{Why: "A group that waits for a transaction lags.", Symptoms: "KafkaConsumerLagHigh", Same: "topic"}},
		Explain:     explain,
	}}}
}

func explain(e *rule.Evidence, fault rule.Fault) []api.Finding {
	topic := e.Topic(fault.Label(rule.Topic))
	if topic == nil {
		return nil
	}
	blocking := slices.DeleteFunc(slices.Clone(topic.Held), func(h snapshot.Hold) bool { return len(h.Waiting) == 0 })
	if len(blocking) == 0 {
		return nil
	}
	f := api.Finding{Since: blocking[0].Since, Confirm: "kafka_topic_blocking_transaction_seconds is gone or 0, and the groups' commits advance."}
	for _, h := range blocking {
		f.Affected.Groups = append(f.Affected.Groups, h.Waiting...)
	}
	f.Affected.Groups = words.Distinct(f.Affected.Groups)
	f.Summary = fmt.Sprintf("An open transaction on %s has kept %s waiting for up to %s",
		words.Name(topic.Name), words.Count(len(f.Affected.Groups), "group"), words.Span(e.Time.Sub(f.Since)))
	e.BlameTransaction(&f, topic, blocking)
	f.Evidence = append(f.Evidence, "Waiting: "+e.Names(f.Affected.Groups)+".")
	return rule.One(f)
}
