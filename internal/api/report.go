// Package api holds the JSON types of the diagnose command and of /api/v1. The status page renders the same types.
package api

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/words"
)

// Report is everything that can be said about one or more clusters. Its JSON names are a public promise.
type Report struct {
	// Findings is sorted worst first. Neither slice is ever nil.
	Findings []Finding `json:"findings"`
	NotSeen  []Unseen  `json:"not_seen"`
}

// Finding explains an alert: one thing that is wrong, or that looks wrong and is not.
// Its prose holds no control characters; the ids in Affected are exactly as the clients chose them.
type Finding struct {
	// ID stays the same for as long as the fault lasts, whomever it comes to affect.
	ID string `json:"id,omitempty"`
	// Name, Severity, State, Value and Since are those of the alert that the finding explains, or of the worst of several.
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	State    State    `json:"state"`
	Value    float64  `json:"value"`
	Cluster  string   `json:"cluster,omitempty"`
	Team     string   `json:"team,omitempty"`
	// Summary says in one line what is happening, and to whom.
	Summary  string   `json:"summary"`
	Affected Affected `json:"affected"`
	// Since is never before the first poll.
	Since time.Time `json:"since,omitzero"`
	// Cause is the verdict for programs; Verdict is the same for people.
	Cause      Cause      `json:"cause"`
	Verdict    string     `json:"verdict"`
	Evidence   []string   `json:"evidence"`
	Confidence Confidence `json:"confidence"`
	// Culprits is never nil.
	Culprits []Culprit `json:"culprits"`
	// Action is the one next step. Command, when set, is a shell command for it that changes nothing.
	Action  string `json:"action"`
	Command string `json:"command,omitempty"`
	// Changes are shell commands that do change something, in the order in which a person may run them.
	Changes []string `json:"changes,omitempty"`
	Avoid   string   `json:"avoid"`
	Confirm string   `json:"confirm"`
	Runbook string   `json:"runbook,omitempty"`
	// More holds the rests of the lists in its prose.
	More []words.Rest `json:"more,omitempty"`
	// StandsFor counts the findings that were folded into this one. It is 0 for one that is only itself.
	StandsFor int `json:"stands_for,omitempty"`
}

// Affected says whom a finding is about. No slice is ever nil.
type Affected struct {
	Brokers []int32  `json:"brokers"`
	Groups  []string `json:"groups"`
	Topics  []string `json:"topics"`
}

// Unseen is something that could not be seen or proven.
type Unseen struct {
	Cluster string `json:"cluster,omitempty"`
	What    string `json:"what"`
	Why     string `json:"why"`
	Fix     string `json:"fix,omitempty"`
}

// Severity says how soon somebody must act.
type Severity string

// The severities.
const (
	Critical Severity = "critical" // a page
	Warning  Severity = "warning"  // a ticket
	Info     Severity = "info"
	// None is the watchdog's. kube-prometheus would mute an alert that is info.
	None Severity = "none"
)

// State says whether an alert has outlasted its rule's `for`.
type State string

// The states.
const (
	Pending State = "pending"
	Firing  State = "firing"
)

// Compare orders the firing before the pending.
func (s State) Compare(other State) int { return cmp.Compare(s, other) }

// Rank is higher for a graver severity.
func (s Severity) Rank() int { return slices.Index([]Severity{Info, Warning, Critical}, s) }

// Confidence says how firmly the evidence supports a verdict.
type Confidence string

// The degrees of confidence.
const (
	High   Confidence = "high"   // the evidence proves it
	Medium Confidence = "medium" // the evidence fits it and no rival
	Low    Confidence = "low"    // a guess, or rivals fit as well
)

// Merge joins the reports of several clusters, worst first.
func Merge(reports ...Report) Report {
	merged := Report{Findings: []Finding{}, NotSeen: []Unseen{}}
	for _, r := range reports {
		merged.Findings = append(merged.Findings, r.Findings...)
		merged.NotSeen = append(merged.NotSeen, r.NotSeen...)
	}
	// Stable, because each report already lists causes before their symptoms.
	slices.SortStableFunc(merged.Findings, func(a, b Finding) int { return WorstFirst(a.Severity, b.Severity, a.State, b.State) })
	return merged
}

// WorstFirst orders two findings by their severities, and then by their states.
func WorstFirst(a, b Severity, aState, bState State) int {
	if a == b {
		return aState.Compare(bState)
	}
	return cmp.Or(cmp.Compare(b.Rank(), a.Rank()), aState.Compare(bState))
}

// String lists the first few of each kind.
func (a Affected) String() string {
	var parts []string
	add := func(n int, noun, names string) {
		if n > 1 {
			noun += "s"
		}
		if n > 0 {
			parts = append(parts, noun+" "+names)
		}
	}
	add(len(a.Brokers), "broker", words.Numbers(a.Brokers))
	add(len(a.Groups), "group", words.Names(a.Groups))
	add(len(a.Topics), "topic", words.Names(a.Topics))
	return strings.Join(parts, "; ")
}
