// Package rule is what a subject declares its alerts with: a definition, which becomes PromQL, and the evidence that explains it.
package rule

import (
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject is the alerts about one part of Kafka.
type Subject struct {
	// Rules lists causes before their symptoms, and notes after the alerts that they give way to.
	Rules []Definition
	// Runbooks holds NAME.md for each rule but the notes.
	Runbooks fs.FS
	// History holds the selectors of the counters that explanations look back on, whichever rules are enabled.
	History []string
	// Unproven admits what the time watched cannot show. It may be nil.
	Unproven func(*Evidence) []snapshot.Gap
}

// Scope says who evaluates a rule, and whether its alerts are sent.
type Scope uint8

// The scopes.
const (
	Everywhere     Scope = iota
	PrometheusOnly       // the daemon cannot see it about itself
	Unsent               // shown by the daemon, and neither sent nor written to the rule file
	Note                 // unsent, always info, and without settings of its own
)

// Definition is a rule with its defaults.
type Definition struct {
	Name     string
	Severity api.Severity
	Scope    Scope
	// Threshold is the value past which the rule fires. Unit says what it measures, and begins with "seconds" for a time.
	Threshold float64
	Unit      string
	// LowIsBad marks a rule that fires below its threshold.
	LowIsBad bool

	Window, For, KeepFiringFor time.Duration
	// Rate marks a window that only smooths a rate, which diagnose shortens to its sample. One that counts events stays whole.
	Rate bool
	// Ahead marks a window that says how far a forecast looks, and so needs no time to fill.
	Ahead bool
	// Tallied marks a window over what only epochwatch counts, and so misses while it is away. After a restart the rule's alerts hold until that has filled again.
	Tallied bool

	// By lists the labels of the rule's alerts, besides the cluster's.
	By []string
	// Value is the figure that the threshold applies to, and Fallback the one behind a suspected alert. Dashboards show them.
	Value, Fallback string
	// Expr is PromQL that has a result for each fault that shows now, with the placeholders that Params describes.
	//
	// Every expression aggregates by $cluster with max or min, after any rate, so that replicas merge.
	// Compare a per-group or per-topic selector directly (m > 0, rate(m[5m]) > 1), inside the aggregation:
	// the built-in evaluator then keeps the series that cannot pass away from the engine.
	Expr string
	// Suspect is like Expr, for faults that rest on indirect evidence. They name no group or topic, and so belong to no team.
	Suspect string
	// Spares follows Expr, to leave out what is expected of a group. A team's own threshold says what that is, and replaces it.
	Spares string
	// Remembered is like Expr, for the rule file alone: Prometheus can keep an alert whose reason a restart has made epochwatch forget.
	Remembered string
	// Witnesses tell a fault that has ended from one that cannot be seen. Until one of them speaks, the alert holds.
	Witnesses []Witness
	// Warmup is how long after its source returns the rule may still lack a value, apart from its window.
	Warmup time.Duration
	// Flaps marks a fault that is harmless for a moment, and an outage when it keeps coming back.
	Flaps bool

	Summary string
	// Description is a Prometheus template that may use $labels, $value, $threshold, $window and humanizeDuration.
	Description string
	Mutes       []Inhibition

	// Below names the alerts whose lesser cases a note covers. It takes the window and threshold of the first,
	// the selectors of all, and is off when one of them is.
	Below []string
	// Across lists the labels in which alerts may differ and still share a finding.
	Across []string
	// Explain gives the findings of a fault that shows, or none if the snapshot lacks its subject.
	// Only a rule without Group in By may give several, each with an ID of its own; one that names a group is then that group's own.
	// It may set Since to when the cause began. Name, severity, state, value and start come from the alert.
	Explain func(*Evidence, Fault) []api.Finding
	// Rank orders the findings of the rule, where its value does not say which is worst. It may be nil.
	Rank func(*Evidence, Fault) float64
}

// Inhibition mutes the symptoms of an alert in the same cluster.
type Inhibition struct {
	Why string
	// Ticket marks a cause that mutes whatever its severity. Any other must page, lest a ticket mute a page.
	Ticket   bool
	Symptoms string // a regular expression of alert names
	Only     string // a further matcher on the symptoms
	Same     string // further labels that cause and symptom must share
}

// AnyKafkaAlert is the symptoms of a cause that can explain whatever else is wrong.
const AnyKafkaAlert = "Kafka.+"

// MutesAll reports whether an alert of the rule that was left open by mistake could hide any page.
func (d Definition) MutesAll() bool {
	return slices.ContainsFunc(d.Mutes, func(i Inhibition) bool { return i.Symptoms == AnyKafkaAlert })
}

// The labels that the alerts of several subjects have.
const (
	Broker  = "broker"
	Group   = "consumergroup"
	Topic   = "topic"
	Request = "request"
	// Grounds is "suspected" on an alert that rests on indirect evidence.
	Grounds = "evidence"
)

// UnlessAlert makes a note give way to the named rules, where one has an alert with the same value of a label.
func UnlessAlert(label string, names ...string) string {
	return ` unless on ($cluster, ` + label + `) ALERTS{alertname=~"` + strings.Join(names, "|") + `"}`
}
