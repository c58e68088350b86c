package statuspage

import (
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

// tone is the colour of a verdict, and its CSS class. The order is that of urgency.
type tone int

const (
	good tone = iota
	info
	unknown
	warning
	critical
)

func (t tone) String() string {
	return [...]string{"good", "info", "unknown", "warning", "critical"}[t]
}

func severityTone(s api.Severity) tone {
	switch s {
	case api.Critical:
		return critical
	case api.Warning:
		return warning
	case api.Info:
		return info
	}
	return unknown
}

// findingTone keeps red for what has paged: a pending fault may pass, like those of a rolling restart.
func findingTone(f api.Finding) tone {
	if f.State == api.Pending {
		return min(severityTone(f.Severity), warning)
	}
	return severityTone(f.Severity)
}

// badge is a word or two in a colour.
type badge struct {
	Tone tone
	Text string
}

// freshness says how old a snapshot is, and how old it may get.
type freshness struct {
	Taken      time.Time
	Age, Limit time.Duration
}

// Stale reports whether polls have stopped arriving.
func (f *freshness) Stale() bool { return f != nil && f.Age > f.Limit }

func (c Cluster) freshness(now time.Time) *freshness {
	if c.Snapshot == nil {
		return nil
	}
	const slowPoll = 30 * time.Second
	return &freshness{Taken: c.Snapshot.Time, Age: max(now.Sub(c.Snapshot.Time), 0), Limit: 3*c.PollInterval + slowPoll}
}

// report adds to the cluster's findings what only the clock can tell: that there is no data, or none that is current.
func (c Cluster) report(now time.Time) api.Report {
	if c.Snapshot == nil {
		return api.Report{NotSeen: []api.Unseen{{Cluster: c.Name, What: "everything", Why: "the first poll has not finished"}}}
	}
	report := c.Report
	if f := c.freshness(now); f.Stale() {
		report.NotSeen = slices.Concat([]api.Unseen{{
			Cluster: c.Name,
			What:    "the present state",
			Why:     "the last poll was " + formatDuration(f.Age) + " ago",
			Fix:     "check epochwatch's log and its CPU limit",
		}}, report.NotSeen)
	}
	return report
}

// health is the verdict on a cluster, with what it rests on.
type health struct {
	Cluster
	Findings []api.Finding
	NotSeen  []api.Unseen
	Headline badge
	Active   []activeAlert
}

// assess is green only when the data is current, nothing is wrong and nothing went unseen.
func assess(c Cluster, now time.Time) health {
	report := c.report(now)
	h := health{Cluster: c, Findings: report.Findings, NotSeen: report.NotSeen}
	if c.Alerts != nil {
		h.Active = activeAlerts(c.Alerts())
	}
	switch problems := h.problems(); {
	case problems.Tone >= warning:
		h.Headline = problems
	case c.Snapshot == nil:
		h.Headline = badge{unknown, "Waiting for the first poll"}
	case c.freshness(now).Stale():
		h.Headline = badge{unknown, "No current data"}
	case !c.Snapshot.Up:
		h.Headline = badge{unknown, "No broker answered"}
	case len(h.NotSeen) > 0:
		h.Headline = badge{unknown, "No problem in what could be seen"}
	default:
		h.Headline = badge{good, "No problem found"}
	}
	return h
}

// problems counts the findings above info, in the colour of the worst. Every alert has one.
func (h health) problems() badge {
	worst, findings, pending := good, map[tone]int{}, 0
	for _, f := range h.Findings {
		t := findingTone(f)
		if worst = max(worst, t); f.State == api.Pending && t >= warning {
			pending++
		} else {
			findings[t]++
		}
	}
	var parts []string
	if n := findings[critical]; n > 0 {
		parts = append(parts, plural(n, "critical finding"))
	}
	if n := findings[warning]; n > 0 {
		parts = append(parts, plural(n, "warning"))
	}
	if pending > 0 {
		parts = append(parts, plural(pending, "pending finding"))
	}
	return badge{worst, strings.Join(parts, ", ")}
}
