package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// failingSources reports a source that was given and fails. One that was never given is only not seen.
func (e *exam) failingSources() {
	r := e.rules[incomplete]
	for _, source := range e.c.Sources {
		if len(source.Problems) == 0 || !r.enabled || !r.selects("collector", source.Name) {
			continue
		}
		f := api.Finding{
			Summary: "The " + source.Name + " collector could not read everything",
			Cause:   api.SourceFailing, Confidence: api.High,
			Verdict: "Findings and alerts that need this source are blind, so their silence proves nothing.",
			Action:  "Remove the cause above, or switch the source off.",
			Avoid:   "Do not take missing data for health.",
			Confirm: "epochwatch_collector_success returns to 1.",
		}
		for _, problem := range source.Problems[:min(len(source.Problems), words.Shown)] {
			f.Evidence = append(f.Evidence, words.Sentence(problem.What+": "+problem.Why))
		}
		if i := slices.IndexFunc(source.Problems, func(g snapshot.Gap) bool { return g.Fix != "" }); i >= 0 {
			f.Action = words.Sentence(source.Problems[i].Fix)
		}
		e.alertNow(r, 0, f)
	}
	for _, limit := range slices.Sorted(maps.Keys(e.c.Dropped)) {
		if dropped := e.c.Dropped[limit]; dropped > 0 && r.enabled && r.selects("limit", string(limit)) {
			e.alertNow(r, 0, api.Finding{
				Summary: fmt.Sprintf("The %s limit left out %s", limit, words.Count(dropped, "item")),
				Cause:   api.SourceFailing, Confidence: api.High,
				Verdict: "What was left out is not watched.",
				Action:  fmt.Sprintf("Raise limits.%s in the config file, or narrow the topic and group filters.", limit),
				Avoid:   "Do not take missing data for health.",
				Confirm: "epochwatch_limit_dropped returns to 0.",
			})
		}
	}
}

func (e *exam) unseen() []api.Unseen {
	gaps := slices.Concat(e.c.Gaps, e.tooBrief())
	if !e.c.Up {
		gaps = gaps[:min(len(gaps), 1)] // the first is the cause; the rest follow from it
	}
	unseen := make([]api.Unseen, len(gaps))
	for i, gap := range gaps {
		unseen[i] = api.Unseen{Cluster: e.c.Name, What: words.Inert(gap.What), Why: words.Inert(gap.Why), Fix: words.Inert(gap.Fix)}
	}
	return unseen
}

// tooBrief admits what the time watched cannot prove.
func (e *exam) tooBrief() []snapshot.Gap {
	if !e.c.Up {
		return []snapshot.Gap{{What: "The cluster", Why: "no broker answers"}}
	}
	var gaps []snapshot.Gap
	watched := words.Span(e.watched())
	if e.c.Polls < 2 {
		gaps = append(gaps, snapshot.Gap{
			What: "Rates of errors, evictions and heartbeats", Why: "they take two polls, and there has been one",
			Fix: "run diagnose with --duration=20s, or wait for the next poll",
		})
	}
	if e.watched() < e.stallAfter && e.c.Source(string(config.Lag)) != nil {
		gaps = append(gaps, snapshot.Gap{
			What: "Stalled groups",
			Why:  fmt.Sprintf("a stall is proven once a commit has stood still for %s, and only %s was watched", words.Span(e.stallAfter), watched),
			Fix:  fmt.Sprintf("run diagnose with --duration=%s, or leave the daemon running", e.provingTime()),
		})
	}
	if e.watched() < e.rules[sessionTimeouts].Window {
		gaps = append(gaps, snapshot.Gap{
			What: "Earlier elections, rebalances, departures and topic re-creations",
			Why:  "Kafka keeps no history of them, and only " + watched + " was watched",
			Fix:  "leave the daemon running, and read its status page",
		})
	}
	return gaps
}

// provingTime is a --duration that leaves a few polls to spare after a stall is proven.
func (e *exam) provingTime() string { return words.Span(e.stallAfter + e.stallAfter/4) }
