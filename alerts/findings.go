package alerts

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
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
	// alerts are the rule's own, which the next poll changes. Nothing else of a fault does once it is explained.
	alerts []*lifecycle.Alert
	worst  lifecycle.Alert
	state  api.State
	since  time.Time
	// served is the most of the wait that any of its alerts has behind it.
	served time.Duration
	rank   float64
	// drafts is nil if it was folded before it was explained.
	drafts []api.Finding
}

// explain gives every alert a finding. Nothing here decides whether something is wrong.
func (e *Evaluator) explain(c *snapshot.Cluster) (api.Report, *unfolding) {
	evidence := rule.Evidence{Cluster: c, Config: e.cluster, Rules: e.tunings[""], History: e.history}
	for _, d := range e.sender.destinations() {
		if d.Failure != "" {
			evidence.Refusals = append(evidence.Refusals, words.Sentence(d.name+": "+d.Failure))
		}
	}
	later := &unfolding{evidence: &evidence, tunings: e.tunings}
	report := api.Report{NotSeen: e.unseen(&evidence)}
	for _, r := range e.rules {
		if r.Explain != nil {
			evidence.Rules = e.tunings[r.Team]
			faults := r.faults(&evidence)
			report.Findings = append(report.Findings, r.findings(&evidence, faults, e.sample != nil, e.due)...)
			later.rules = append(later.rules, ruleFaults{r, faults})
		}
	}
	if later.lacksEvidence() {
		later.before = e.lastRead
	} else {
		e.lastRead = later
	}
	return api.Merge(report), later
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
			f = &fault{key: string(key), worst: *a, state: api.Pending, since: a.ActiveAt}
			byKey[f.key], faults = f, append(faults, f)
		}
		f.add(a)
		f.served, a.Finding = max(f.served, a.Served(e.Time)), nil
	}
	for _, f := range faults {
		f.list()
		if f.rank = f.worst.Value; r.Rank != nil {
			f.rank = r.Rank(e, f.all)
		}
	}
	slices.SortStableFunc(faults, func(a, b *fault) int { return cmp.Or(a.state.Compare(b.state), cmp.Compare(b.rank, a.rank)) })
	return faults
}

func (f *fault) add(a *lifecycle.Alert) {
	f.alerts = append(f.alerts, a)
	if a.Basis < f.worst.Basis {
		f.worst = *a
	}
	if a.Firing() {
		f.state = api.Firing
	}
	if a.ActiveAt.Before(f.since) {
		f.since = a.ActiveAt
	}
}

// list fills in all and shown, which mostly are the same.
func (f *fault) list() {
	f.all = make(rule.Fault, len(f.alerts))
	for i, a := range f.alerts {
		f.all[i] = rule.Alert{Labels: a.Labels, Value: a.Value, Since: a.ActiveAt}
	}
	if !slices.ContainsFunc(f.alerts, func(a *lifecycle.Alert) bool { return a.Basis != lifecycle.Seen }) {
		f.shown = f.all
		return
	}
	for i, a := range f.alerts {
		if a.Basis == lifecycle.Seen {
			f.shown = append(f.shown, f.all[i])
		}
	}
}

// findings also annotates the alerts. Of those too many to get a finding each, it explains the ones that have just fired, or are about to be sent.
func (r *runningRule) findings(e *rule.Evidence, faults []*fault, sampling bool, due func(*lifecycle.Alert) bool) (findings []api.Finding) {
	former := r.explained
	r.explained = map[string]saved.Explanation{}
	explain := func(f *fault) []api.Finding {
		f.drafts, r.explained[f.key] = r.draft(e, f, former[f.key])
		return f.drafts
	}
	for i, f := range faults {
		room := mostAlike - len(findings)
		if room == 1 && i < len(faults)-1 {
			for _, f := range faults[i:] {
				if !r.IsNote() && len(f.shown) > 0 && slices.ContainsFunc(f.alerts, func(a *lifecycle.Alert) bool { return a.FiredAt.Equal(e.Time) || due(a) }) {
					drafts, _ := r.draft(e, f, saved.Explanation{})
					f.annotate(r.finish(e, f, drafts[0], sampling))
				}
			}
			return append(findings, r.finish(e, f, r.fold(e, explain(f)[0], faults[i:]), sampling))
		}
		drafts := explain(f)
		if room -= min(len(faults)-1-i, 1); len(drafts) > room {
			drafts = append(slices.Clip(drafts[:room-1]), standIn(drafts[room-1:]))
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
	f.ID, f.StandsFor = "and more", len(all)
	f.Evidence = append(slices.Clip(f.Evidence), fmt.Sprintf("%d more like it are not shown.", len(all)-1))
	var groups []string
	for i := range all {
		groups = append(groups, all[i].Affected.Groups...)
	}
	if f.Affected.Groups = words.Distinct(groups); len(f.Affected.Groups) > len(all[0].Affected.Groups) {
		f.Command, f.Changes = "", nil
		f.Action = "There are too many to give each its command. Each group's status page has its own, and so has epochwatch diagnose with --group.filter."
	}
	return f
}

// draft explains a fault afresh where it shows. Otherwise it repeats the last explanation, and says how old that is. It also returns the one to keep.
func (r *runningRule) draft(e *rule.Evidence, f *fault, last saved.Explanation) ([]api.Finding, saved.Explanation) {
	var fresh []api.Finding
	if len(f.shown) > 0 {
		fresh = e.Explain(&r.Definition, f.shown)
	}
	switch {
	case len(fresh) > 0:
		return fresh, saved.Explanation{Findings: fresh, At: e.Time}
	case last.Findings == nil:
		last = saved.Explanation{Findings: rule.One(r.bare(f)), At: f.worst.SeenAt}
	}
	drafts := slices.Clone(last.Findings)
	for i := range drafts {
		if draft := &drafts[i]; f.worst.Basis == lifecycle.Paused {
			draft.Summary = "Last seen " + e.Ago(f.worst.SeenAt) + ": " + draft.Summary
			draft.Evidence = nil // it described the fault, and not the present
			*draft = rule.Stopped(*draft, "The last poll did not show it. The alert stays a little longer, in case it returns.")
		} else {
			age := fmt.Sprintf("This evidence is %s old: the polls since could not read it.", words.Span(e.Time.Sub(last.At)))
			draft.Evidence = slices.Concat([]string{age}, draft.Evidence)
		}
	}
	return drafts, last
}

// bare is a finding from the alert alone.
func (r *runningRule) bare(f *fault) api.Finding {
	return api.Finding{
		Summary: strings.TrimSuffix(cmp.Or((&ruleAlert{r, f.worst}).describe(), r.Name), "."),
		Cause:   api.Undetermined, Confidence: api.Low,
		Verdict: "The cause cannot be told from what the last poll read.",
		Action:  "See under not seen what is missing, and follow the runbook.",
		Avoid:   "Do not take missing data for health.", Confirm: "The alert ends.",
	}
}

// folded is the draft's id of the finding that stands for the rest of a rule's faults.
const folded = "folded"

// fold stands for many faults of one rule, the worst first.
func (r *runningRule) fold(e *rule.Evidence, worst api.Finding, faults []*fault) api.Finding {
	all := make(rule.Fault, 0, r.alerts.Len())
	for _, f := range faults {
		all = append(all, f.all...)
	}
	return api.Finding{
		ID: folded, StandsFor: len(faults),
		Summary: fmt.Sprintf("%d more like these", len(faults)), Affected: e.Affected(all, r.By),
		Cause: api.Undetermined, Confidence: api.Low,
		Verdict:  "So many at once usually share a cause.",
		Evidence: []string{"The worst of them: " + worst.Summary + "."},
		Action:   "Start with the findings above. The status page has each of these in full, and so has diagnose with --group.filter or --topic.filter.",
		Avoid:    worst.Avoid, Confirm: worst.Confirm, More: worst.More,
	}
}

// findingID tells a finding from all others of its cluster. part is its draft's id.
func (r *runningRule) findingID(f *fault, part string) string {
	hash := fnv.New64a()
	if part != folded { // whose worst fault changes
		hash.Write([]byte(f.key))
	}
	hash.Write([]byte("\xff" + r.Name + "\xff" + r.Team + "\xff" + part))
	return strconv.FormatUint(hash.Sum64(), 36)
}

func union(a, b api.Affected) api.Affected {
	return api.Affected{
		Brokers: words.Distinct(slices.Concat(a.Brokers, b.Brokers)),
		Groups:  words.Distinct(slices.Concat(a.Groups, b.Groups)),
		Topics:  words.Distinct(slices.Concat(a.Topics, b.Topics)),
	}
}

// finish adds what comes from the alert, and keeps the promises of api.Finding whatever an explanation left in it.
func (r *runningRule) finish(e *rule.Evidence, f *fault, draft api.Finding, sampling bool) api.Finding {
	evidence, began := slices.Clone(draft.Evidence), f.since
	if !draft.Since.IsZero() && draft.Since.Before(began) {
		began = draft.Since
	}
	draft.Name, draft.Severity, draft.State, draft.Value, draft.Runbook = r.Name, r.Severity, f.state, f.worst.Value, r.RunbookURL
	draft.Cluster, draft.Team, draft.Since = e.Name, r.Team, api.Stamp(f.since)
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
	draft.ID, draft.Affected = r.findingID(f, draft.ID), union(e.Affected(f.all, r.By), draft.Affected)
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
