package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// mostAlike bounds the findings of one name. The rest are folded into one that names them all.
const mostAlike = 20

// exam is one run of Examine.
type exam struct {
	Settings
	c *snapshot.Cluster
	// found keeps the order in which checks ran: causes before their symptoms.
	found  []weighed
	events timeline
	// These are worked out on first use.
	demand *demandCount
	around *surroundings
}

// weighed is a finding with the figure that ranks it among those of its name.
type weighed struct {
	api.Finding
	weight float64
}

// Examine judges one snapshot. It reads no clock and changes nothing.
func Examine(c *snapshot.Cluster, s Settings) api.Report {
	e := &exam{Settings: s, c: c, events: newTimeline(c.Events)}
	if !c.Up {
		e.unreachable()
		return e.report()
	}
	for _, check := range []func(){
		e.truncations, e.missingController, e.flappingController, e.brokersDown, e.staleBrokers, e.disputedController,
		e.offlinePartitions, e.underReplicatedPartitions, e.recreatedTopics, e.epochChurn, e.epochErrors,
		e.fetchSessions, e.progress, e.retention, e.rebalances, e.departures, e.heartbeats, e.failingSources,
	} {
		check()
	}
	return e.report()
}

// watched is how long the cluster has been watched.
func (e *exam) watched() time.Duration { return e.c.Time.Sub(e.c.Since) }

// fromStart reports whether something was there as soon as two polls could show it, so that its true age is unknown.
func (e *exam) fromStart(since time.Time) bool {
	return e.c.Polls <= 2 || since.Sub(e.c.Since) <= e.watched()/time.Duration(e.c.Polls-1)*3/2
}

// alert records a finding under its alert's name and severity. The alert's condition has held since heldSince.
// While the alert would still be waiting, a fault that we saw begin is at most a warning, as it may pass like
// those of a rolling restart. One that was there from the first poll may be of any age, and gets its full severity.
func (e *exam) alert(r rule, heldSince time.Time, weight float64, f api.Finding) {
	f.Name, f.Severity, f.Runbook = r.Name, api.Severity(r.Severity), r.RunbookURL
	if heldSince.IsZero() {
		heldSince = e.c.Since
	}
	if f.Since.IsZero() {
		f.Since = heldSince
	}
	if wait := r.For - e.c.Time.Sub(heldSince); wait > 0 {
		seen := words.Span(e.c.Time.Sub(f.Since))
		if e.fromStart(f.Since) {
			f.Evidence = append(f.Evidence, fmt.Sprintf("Seen since the first poll, %s ago, so it may be older. The alert waits until it has lasted %s.", seen, words.Span(r.For)))
		} else {
			f.Evidence = append(f.Evidence, fmt.Sprintf("Began %s ago and may yet pass. The alert fires if it lasts another %s.", seen, words.Span(wait)))
			if f.Severity == api.Critical {
				f.Severity = api.Warning
			}
		}
	}
	e.found = append(e.found, weighed{f, weight})
}

// alertNow records a finding whose start the snapshot does not tell.
func (e *exam) alertNow(r rule, weight float64, f api.Finding) {
	f.Name, f.Severity, f.Runbook = r.Name, api.Severity(r.Severity), r.RunbookURL
	if r.For > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("Seen in the last poll. The alert waits until it has lasted %s.", words.Span(r.For)))
	}
	e.found = append(e.found, weighed{f, weight})
}

// note records a finding that no alert matches.
func (e *exam) note(name string, weight float64, f api.Finding) {
	f.Name, f.Severity = name, api.Info
	e.found = append(e.found, weighed{f, weight})
}

func (e *exam) report() api.Report {
	var names []string
	byName := map[string][]*weighed{}
	for i := range e.found {
		f := &e.found[i]
		if byName[f.Name] == nil {
			names = append(names, f.Name)
		}
		byName[f.Name] = append(byName[f.Name], f)
	}
	r := api.Report{NotSeen: e.unseen()}
	for _, name := range names {
		alike := byName[name]
		slices.SortStableFunc(alike, func(a, b *weighed) int {
			return cmp.Or(cmp.Compare(b.Severity.Rank(), a.Severity.Rank()), cmp.Compare(b.weight, a.weight))
		})
		if len(alike) > mostAlike {
			alike = append(alike[:mostAlike-1:mostAlike-1], fold(alike[mostAlike-1:]))
		}
		for _, f := range alike {
			r.Findings = append(r.Findings, e.finish(f.Finding))
		}
	}
	return api.Merge(r)
}

// fold stands for many findings of one name, the worst first.
func fold(alike []*weighed) *weighed {
	worst := alike[0]
	f := api.Finding{
		Name: worst.Name, Severity: worst.Severity, Runbook: worst.Runbook, Cause: worst.Cause, Confidence: api.Low,
		Summary: fmt.Sprintf("%d more like these", len(alike)),
		Verdict: "So many at once usually share a cause.",
		Action:  "Start with the findings above. To see one of these in full, narrow --group.filter or --topic.filter.",
		Avoid:   worst.Avoid, Confirm: worst.Confirm,
	}
	for _, other := range alike {
		f.Affected.Brokers = append(f.Affected.Brokers, other.Affected.Brokers...)
		f.Affected.Groups = append(f.Affected.Groups, other.Affected.Groups...)
		f.Affected.Topics = append(f.Affected.Topics, other.Affected.Topics...)
		if other.Cause != f.Cause {
			f.Cause = api.Undetermined
		}
	}
	f.Evidence = []string{"The worst of them: " + worst.Summary + "."}
	return &weighed{Finding: f}
}

// finish keeps the promises of Finding, whatever a check left in it.
func (e *exam) finish(f api.Finding) api.Finding {
	f.Cluster = e.c.Name
	f.Since = f.Since.UTC().Truncate(time.Millisecond)
	f.Affected = api.Affected{words.Distinct(f.Affected.Brokers), words.Distinct(f.Affected.Groups), words.Distinct(f.Affected.Topics)}
	for _, text := range []*string{&f.Summary, &f.Verdict, &f.Action, &f.Avoid, &f.Confirm} {
		*text = words.Inert(*text)
	}
	evidence := make([]string, 0, len(f.Evidence))
	for _, fact := range f.Evidence {
		if fact != "" {
			evidence = append(evidence, words.Inert(fact))
		}
	}
	f.Evidence = evidence
	return f
}
