// Package load holds the alert on a broker that cannot keep up with its requests.
package load

import (
	"embed"
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

//go:embed *.md
var runbooks embed.FS

const traffic = "kafka_broker_network_bytes_total"

// Subject returns the rules.
func Subject() rule.Subject {
	const busy = `max by ($cluster, broker) ($value > $threshold)`
	slow := `max by ($cluster, broker, request) (kafka_broker_request_p99_seconds > 1 unless ` + rule.Quiet(5*time.Minute) + `)`
	return rule.Subject{Runbooks: runbooks, History: []string{traffic, rule.Requests}, Rules: []rule.Definition{{
		Name: "KafkaBrokerOverloaded", Severity: api.Warning,
		Threshold: 0.8, Unit: "share of the time in which a broker's request handlers are busy; it also fires if the slowest 1% of a kind of request take over a second",
		For: 10 * time.Minute, KeepFiringFor: 5 * time.Minute, Flaps: true,
		By: []string{rule.Broker, rule.Request}, Value: `(1 - kafka_broker_request_handler_idle_ratio)`, Expr: busy + ` or ` + slow,
		Witnesses: []rule.Witness{rule.Read(`kafka_broker_metrics_up == 1`, rule.Broker), rule.BrokerRemoved()},
		Summary:   "A broker cannot keep up with its requests.",
		Description: `{{ if $labels.request }}The slowest 1% of {{ $labels.request }} requests take {{ printf "%.1f" $value }} s on broker {{ $labels.broker }}.` +
			`{{ else }}The request handlers of broker {{ $labels.broker }} are busy for {{ humanizePercentage $value }} of the time.{{ end }}`,
		Across: []string{rule.Request}, Explain: explain,
	}}}
}

func explain(e *rule.Evidence, fault rule.Fault) []api.Finding {
	b := e.MeteredBrokerOf(fault)
	if b == nil {
		return nil
	}
	f := api.Finding{
		Summary: fmt.Sprintf("Broker %d answers slowly", b.ID),
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict: "Nothing singles this broker out. A produce or a commit also waits for the followers, so the slow one may be another broker.",
		Action:  "Compare the disks, CPU and GC pauses of all brokers, and look for replicas that drop out of sync.",
		Command: e.Tool("kafka-topics.sh", "--describe", "--under-replicated-partitions"),
		Avoid:   "Do not restart it: its load would move to the others. More num.io.threads do not help a disk or CPU that is at its limit.",
		Confirm: "kafka_broker_request_handler_idle_ratio rises, and kafka_broker_request_p99_seconds falls.",
	}
	if slices.ContainsFunc(fault, func(a rule.Alert) bool { return !a.Labels.Has(rule.Request) }) {
		f.Summary, f.Cause, f.Confidence = fmt.Sprintf("Broker %d is overloaded", b.ID), api.Overloaded, api.High
		f.Verdict, f.Action, f.Command = "Its request handlers are hardly ever idle, so requests queue, heartbeats among them.", rule.RelieveBroker(b.ID), ""
	}
	if fact := e.Slowness(b.ID); fact != "" {
		f.Cause, f.Confidence = api.SlowBroker, api.Medium
		f.Verdict, f.Action, f.Evidence = "It is much slower than its peers, so the cause lies with this broker or with what it leads.", rule.RelieveBroker(b.ID), []string{fact}
	}
	if idle, known := b.Load.Idle.Get(); known {
		f.Evidence = append(f.Evidence, "Its handlers are idle for "+words.Percent(idle)+" of the time.")
	}
	for _, r := range b.Load.Requests {
		if r.P99.Known {
			f.Evidence = append(f.Evidence, fmt.Sprintf("%s: %s ms at the 99th percentile.", r.Name, words.Figure(r.P99.V*1000)))
		}
	}
	const window = 5 * time.Minute
	in, out := e.Increase(rule.OnBroker(traffic, b.ID, `direction="in"`), window), e.Increase(rule.OnBroker(traffic, b.ID, `direction="out"`), window)
	if in.Known && out.Known {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Clients wrote %s and read %s in %s.", words.Bytes(in.V), words.Bytes(out.V), e.Over(window)))
	}
	return rule.One(f)
}
