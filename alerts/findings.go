package alerts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// mostAlike bounds the findings of one rule. The last then stands for the rest, and names them all.
const mostAlike = 20

// fault is the alerts of one rule that share a finding.
type fault struct {
	key string
	// all and shown have the highest value first. Those of shown are not merely held.
	all, shown rule.Fault
	alerts     []*lifecycle.Alert
	worst      *lifecycle.Alert
	state      api.State
	since      time.Time
	// served is the most of the wait that any of its alerts has behind it.
	served time.Duration
	rank   float64
}

// explain gives every alert a finding. Nothing here decides whether something is wrong.
func (e *Evaluator) explain(c *snapshot.Cluster) api.Report {
	evidence := &rule.Evidence{Cluster: c, Config: e.cluster, Rules: e.tunings[""], History: e.history}
	for _, d := range e.sender.destinations() {
		if d.Failure != "" {
			evidence.Refusals = append(evidence.Refusals, words.Sentence(d.name+": "+d.Failure))
		}
	}
	report := api.Report{NotSeen: e.unseen(evidence)}
	for _, r := range e.rules {
		if r.Explain != nil {
			evidence.Rules = e.tunings[r.Team]
			report.Findings = append(report.Findings, r.findings(evidence, e.sample != nil, e.due)...)
		}
	}
	return api.Merge(report)
}

func worstFirst(a, b *lifecycle.Alert) int {
	return cmp.Or(cmp.Compare(b.Value, a.Value), labels.Compare(a.Labels, b.Labels))
}

func (r *runningRule) faults(e *rule.Evidence) []*fault {
	alerts := slices.SortedFunc(r.alerts.All(), worstFirst)
	var faults []*fault
	var key []byte
	byKey := map[string]*fault{}
	shared := slices.DeleteFunc(words.Distinct(r.By), func(name string) bool { return slices.Contains(r.Across, name) })
	for _, a := range alerts {
		key = a.Labels.BytesWithLabels(key, shared...)
		f := byKey[string(key)]
		if f == nil {
			f = &fault{key: string(key), worst: a, state: api.Pending, since: a.ActiveAt}
			byKey[f.key], faults = f, append(faults, f)
		}
		f.add(a)
		f.served, a.Finding = max(f.served, a.Served(e.Time)), nil
	}
	for _, f := range faults {
		if f.rank = f.worst.Value; r.Rank != nil {
			f.rank = r.Rank(e, f.all)
		}
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Or(a.state.Compare(b.state), cmp.Compare(b.rank, a.rank)) })
	return faults
}

func (f *fault) add(a *lifecycle.Alert) {
	alert := rule.Alert{Labels: a.Labels, Value: a.Value, Since: a.ActiveAt}
	f.all, f.alerts = append(f.all, alert), append(f.alerts, a)
	if a.Basis < f.worst.Basis {
		f.worst = a
	}
	if a.Basis == lifecycle.Seen {
		f.shown = append(f.shown, alert)
	}
	if a.Firing() {
		f.state = api.Firing
	}
	if a.ActiveAt.Before(f.since) {
		f.since = a.ActiveAt
	}
}

// findings also annotates the alerts. Of those too many to get a finding each, it explains the ones that have just fired, or are about to be sent.
func (r *runningRule) findings(e *rule.Evidence, sampling bool, due func(*lifecycle.Alert) bool) (findings []api.Finding) {
	former, faults := r.explained, r.faults(e)
	r.explained = nil
	for i, f := range faults {
		room := mostAlike - len(findings)
		if room == 1 && i < len(faults)-1 {
			for _, f := range faults[i:] {
				if !r.IsNote() && len(f.shown) > 0 && slices.ContainsFunc(f.alerts, func(a *lifecycle.Alert) bool { return a.FiredAt.Equal(e.Time) || due(a) }) {
					f.annotate(r.finish(e, f, r.draft(e, f, saved.Explanation{})[0], sampling))
				}
			}
			return append(findings, r.finish(e, f, r.fold(e, faults[i:]), sampling))
		}
		drafts := r.draft(e, f, former[f.key])
		if room -= min(len(faults)-1-i, 1); len(drafts) > room {
			drafts = append(drafts[:room-1], standIn(drafts[room-1:]))
		}
		for _, draft := range drafts {
			findings = append(findings, r.finish(e, f, draft, sampling))
		}
		if !r.IsNote() {
			f.annotate(findings[len(findings)-len(drafts)])
		}
	}
	return findings
}

// standIn makes the first of some findings stand for them all. It keeps no command that would be wrong for a group which it now names.
func standIn(all []api.Finding) api.Finding {
	f := all[0]
	f.Evidence = append(slices.Clip(f.Evidence), fmt.Sprintf("%d more like it are not shown.", len(all)-1))
	var groups []string
	for i := range all {
		groups = append(groups, all[i].Affected.Groups...)
	}
	if f.Affected.Groups = words.Distinct(groups); len(f.Affected.Groups) > len(all[0].Affected.Groups) {
		f.Command, f.Changes = "", nil
		f.Action = "There are too many to give each its command: " + words.Names(f.Affected.Groups) + ". To see one in full, run epochwatch diagnose with --group.filter."
	}
	return f
}

// draft explains a fault afresh where it shows. Otherwise it repeats the last explanation, and says how old that is.
func (r *runningRule) draft(e *rule.Evidence, f *fault, last saved.Explanation) []api.Finding {
	var fresh []api.Finding
	if len(f.shown) > 0 {
		fresh = r.Explain(e, f.shown)
	}
	switch {
	case len(fresh) > 0:
		last = saved.Explanation{Findings: fresh, At: e.Time}
	case last.Findings == nil:
		last = saved.Explanation{Findings: rule.One(r.bare(f)), At: f.worst.SeenAt}
	}
	if r.explained == nil {
		r.explained = map[string]saved.Explanation{}
	}
	r.explained[f.key] = last
	drafts := slices.Clone(last.Findings)
	for i := range drafts {
		switch draft := &drafts[i]; {
		case len(fresh) > 0:
		case f.worst.Basis == lifecycle.Paused:
			draft.Summary = "Last seen " + e.Ago(f.worst.SeenAt) + ": " + draft.Summary
			draft.Evidence = nil // it described the fault, and not the present
			*draft = rule.Stopped(*draft, "The last poll did not show it. The alert stays a little longer, in case it returns.")
		default:
			age := fmt.Sprintf("This evidence is %s old: the polls since could not read it.", words.Span(e.Time.Sub(last.At)))
			draft.Evidence = slices.Concat([]string{age}, draft.Evidence)
		}
	}
	return drafts
}

// bare is a finding from the alert alone.
func (r *runningRule) bare(f *fault) api.Finding {
	return api.Finding{
		Summary: strings.TrimSuffix(cmp.Or((&ruleAlert{r, *f.worst}).describe(), r.Name), "."),
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict: "The cause cannot be told from what the last poll read.",
		Action:  "See under not seen what is missing, and follow the runbook.",
		Avoid:   "Do not take missing data for health.", Confirm: "The alert ends.",
	}
}

// fold stands for many faults of one rule, the worst first.
func (r *runningRule) fold(e *rule.Evidence, faults []*fault) api.Finding {
	worst := r.draft(e, faults[0], saved.Explanation{})[0]
	var all rule.Fault
	for _, f := range faults {
		all = append(all, f.all...)
	}
	return api.Finding{
		Summary: fmt.Sprintf("%d more like these", len(faults)), Affected: e.Affected(all, r.By),
		Cause: api.Undetermined, Confidence: api.Low,
		Verdict:  "So many at once usually share a cause.",
		Evidence: []string{"The worst of them: " + worst.Summary + "."},
		Action:   "Start with the findings above. To see one of these in full, narrow --group.filter or --topic.filter.",
		Avoid:    worst.Avoid, Confirm: worst.Confirm,
	}
}

// finish adds what comes from the alert, and keeps the promises of api.Finding whatever an explanation left in it.
func (r *runningRule) finish(e *rule.Evidence, f *fault, draft api.Finding, sampling bool) api.Finding {
	evidence, began := slices.Clone(draft.Evidence), f.since
	if !draft.Since.IsZero() && draft.Since.Before(began) {
		began = draft.Since
	}
	draft.Name, draft.Severity, draft.State, draft.Value, draft.Runbook = r.Name, r.Severity, f.state, f.worst.Value, r.RunbookURL
	draft.Cluster, draft.Team, draft.Since = e.Name, r.Team, f.since.UTC().Truncate(time.Millisecond)
	switch {
	case f.state == api.Firing:
	case e.FromStart(began):
		evidence = append(evidence, fmt.Sprintf("Seen since the first poll, %s, so it may be older. The alert waits until it has lasted %s.", e.Ago(e.Since), words.Span(r.For)))
	default:
		evidence = append(evidence, fmt.Sprintf("Began %s and may yet pass. The alert fires if it lasts another %s.", e.Ago(began), words.Span(r.For-f.served)))
		// A sample ends before any wait does. What it saw begin may pass, like the faults of a rolling restart.
		if sampling && draft.Severity == api.Critical {
			draft.Severity = api.Warning
		}
	}
	if draft.Culprits == nil {
		draft.Culprits = []api.Culprit{}
	}
	named := e.Affected(f.all, r.By)
	draft.Affected = api.Affected{
		Brokers: words.Distinct(append(named.Brokers, draft.Affected.Brokers...)),
		Groups:  words.Distinct(append(named.Groups, draft.Affected.Groups...)),
		Topics:  words.Distinct(append(named.Topics, draft.Affected.Topics...)),
	}
	if draft.Cause != api.DeliveryFailing { // nothing in Kafka bears on that
		evidence = append(evidence, e.ChangesBefore(began, draft.Affected)...)
	}
	for _, text := range []*string{&draft.Summary, &draft.Verdict, &draft.Action, &draft.Avoid, &draft.Confirm} {
		*text = words.Inert(*text)
	}
	draft.Evidence = make([]string, 0, len(evidence))
	for _, fact := range evidence {
		if fact != "" {
			draft.Evidence = append(draft.Evidence, words.Inert(fact))
		}
	}
	return draft
}
