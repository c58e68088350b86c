package alerts

import (
	"iter"
	"slices"
	"sync"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// Entry is a finding that is written only when somebody reads it. None stands for others.
type Entry struct {
	// ID is empty until it has been explained.
	ID, Name string
	Severity api.Severity
	State    api.State
	// Own holds those whose alert it is. Affected adds those that its explanation names, if it has been explained yet.
	Own, Affected api.Affected
	Explain       func() api.Finding
}

// unfolding explains the faults of one poll on demand, for any number of readers.
type unfolding struct {
	rules   []ruleFaults
	tunings map[string]map[string]rule.Tuning
	// before explains the folded faults that this poll could not read. Keeping it costs less than explaining them all at every poll.
	before *unfolding

	mu       sync.Mutex
	evidence *rule.Evidence
}

type ruleFaults struct {
	rule   *runningRule
	faults []*fault
}

// alertsOf yields a rule's alerts in the order of their findings, which saves sorting them again. It is only for the poll itself.
func (u *unfolding) alertsOf(r *runningRule) iter.Seq[*lifecycle.Alert] {
	i := slices.IndexFunc(u.rules, func(of ruleFaults) bool { return of.rule == r })
	if i < 0 {
		return r.alerts.All()
	}
	var alerts []*lifecycle.Alert
	for _, f := range u.rules[i].faults {
		alerts = append(alerts, f.alerts...)
	}
	return slices.Values(alerts)
}

// entries has the order of a report.
func (u *unfolding) entries() []*Entry {
	u.mu.Lock()
	defer u.mu.Unlock()
	var entries []*Entry
	for _, of := range u.rules {
		for _, f := range of.faults {
			entries = u.appendEntries(entries, of.rule, f)
		}
	}
	slices.SortStableFunc(entries, func(a, b *Entry) int { return api.WorstFirst(a.Severity, b.Severity, a.State, b.State) })
	return entries
}

func (u *unfolding) appendEntries(entries []*Entry, r *runningRule, f *fault) []*Entry {
	named, drafts := u.evidence.Affected(f.all, r.By), f.drafts
	own := named
	if len(own.Groups) > 0 { // a reader's trouble is not its topic's
		own.Topics = nil
	}
	entry := func(draft *api.Finding) *Entry {
		return &Entry{Name: r.Name, Severity: r.Severity, State: f.state, Own: own, Affected: named, Explain: func() api.Finding { return u.explain(r, f, draft) }}
	}
	if drafts == nil && slices.Contains(r.By, rule.Group) {
		return append(entries, entry(nil))
	}
	if drafts == nil { // only its explanation can say which groups it concerns
		drafts = u.draft(r, f)
	}
	for i := range drafts {
		known := entry(&drafts[i])
		known.ID, known.Affected = r.findingID(f, drafts[i].ID), union(named, drafts[i].Affected)
		if drafts[i].ID != "" {
			known.Own.Groups = drafts[i].Affected.Groups
		}
		entries = append(entries, known)
	}
	return entries
}

func (u *unfolding) explain(r *runningRule, f *fault, draft *api.Finding) api.Finding {
	u.mu.Lock()
	defer u.mu.Unlock()
	if draft == nil {
		draft = &u.draft(r, f)[0]
	}
	return r.finish(u.evidence, f, *draft, false)
}

func (u *unfolding) draft(r *runningRule, f *fault) []api.Finding {
	u.evidence.Rules = u.tunings[r.Team]
	var last saved.Explanation
	if len(f.shown) == 0 && u.before != nil {
		last = u.before.recall(r, f.key)
	}
	drafts, _ := r.draft(u.evidence, f, last)
	return drafts
}

func (u *unfolding) lacksEvidence() bool {
	return slices.ContainsFunc(u.rules, func(of ruleFaults) bool {
		return slices.ContainsFunc(of.faults, func(f *fault) bool { return f.drafts == nil && f.worst.Basis == lifecycle.Unread })
	})
}

// recall explains a fault as this poll saw it, if it did.
func (u *unfolding) recall(r *runningRule, key string) (last saved.Explanation) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, of := range u.rules {
		if i := slices.IndexFunc(of.faults, func(f *fault) bool { return of.rule.Name == r.Name && f.key == key && len(f.shown) > 0 }); i >= 0 {
			return saved.Explanation{Findings: u.draft(of.rule, of.faults[i]), At: u.evidence.Time}
		}
	}
	return last
}
