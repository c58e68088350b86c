// Package lifecycle takes the alerts of one rule from pending to firing to resolved, as Prometheus does.
// Prometheus's own rules package would link every service discovery SDK; a test holds the two equal instead.
package lifecycle

import (
	"iter"
	"maps"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/internal/api"
)

// Basis says why an alert is active.
type Basis uint8

// The bases.
const (
	Seen   Basis = iota // its fault shows
	Unread              // its source could not be read
	Paused              // its fault does not show, but may come back
)

// Match is one result of a rule's expressions.
type Match struct {
	Labels labels.Labels
	Value  float64
	Basis  Basis
}

// Alert is a match over time.
type Alert struct {
	Match
	ActiveAt time.Time
	FiredAt  time.Time // zero while pending
	// SeenAt is the last evaluation at which the fault showed.
	SeenAt time.Time
	// MissingSince is set while only `keep_firing_for` keeps the alert.
	MissingSince time.Time
	// Restored marks a stored alert whose fault has not shown since the restart. Until it does, a pending one does not fire.
	Restored bool
	// Away is how long epochwatch has not run since ActiveAt, which does not count towards `for`.
	Away time.Duration
	// The caller keeps the time of the last delivery, the alert's explanation, and whether that has changed much since.
	SentAt   time.Time
	Notes    *Notes
	Outdated bool
	// It also keeps the id of the alert's incident, and the finding that the last evaluation gave it afresh.
	Incident string
	Finding  *api.Finding

	matched bool
}

// Notes is an explanation in short. The alerts of one fault share it.
type Notes struct{ Cause, Verdict, Action, Culprit string }

// Firing reports whether the alert has outlasted its rule's `for`.
func (a *Alert) Firing() bool { return !a.FiredAt.IsZero() }

// Served is how much of its wait the alert has behind it.
func (a *Alert) Served(now time.Time) time.Duration { return now.Sub(a.ActiveAt) - a.Away }

// Timing holds a rule's `for` and `keep_firing_for`.
type Timing struct{ For, KeepFiringFor time.Duration }

// Set holds the pending and firing alerts of one rule. The zero Set is empty.
type Set struct{ alerts map[labels.Labels]*Alert }

// Advance applies one evaluation, in which the first match with some labels counts, and returns the firing alerts that it resolved.
func (s *Set) Advance(now time.Time, matches []Match, timing Timing) (resolved []*Alert) {
	if s.alerts == nil {
		s.alerts = map[labels.Labels]*Alert{}
	}
	for _, m := range matches {
		a := s.alerts[m.Labels]
		if a == nil {
			a = &Alert{Match: m, ActiveAt: now}
			s.alerts[m.Labels] = a
		}
		if a.matched {
			continue
		}
		a.Value, a.Basis, a.matched, a.MissingSince = m.Value, m.Basis, true, time.Time{}
		if m.Basis == Seen {
			a.SeenAt, a.Restored = now, false
		}
		if !a.Firing() && !a.Restored && a.Served(now) >= timing.For {
			a.FiredAt = now
		}
	}
	for key, a := range s.alerts {
		if a.matched {
			a.matched = false
			continue
		}
		if a.MissingSince.IsZero() {
			a.MissingSince, a.Basis = now, Paused
		}
		if !a.Firing() {
			delete(s.alerts, key)
		} else if now.Sub(a.MissingSince) >= timing.KeepFiringFor {
			delete(s.alerts, key)
			resolved = append(resolved, a)
		}
	}
	return resolved
}

// Outlasts reports whether there is an alert that the matches lack.
func (s *Set) Outlasts(matches []Match) bool {
	found := 0
	for _, m := range matches {
		if s.alerts[m.Labels] != nil {
			found++
		}
	}
	return found < len(s.alerts)
}

// Adopt takes in an alert of another set, with its clocks, unless its own of those labels fires.
func (s *Set) Adopt(a Alert) {
	if s.alerts == nil {
		s.alerts = map[labels.Labels]*Alert{}
	}
	if own := s.alerts[a.Labels]; own == nil || !own.Firing() {
		s.alerts[a.Labels] = &a
	}
}

// All yields the alerts in no order.
func (s *Set) All() iter.Seq[*Alert] { return maps.Values(s.alerts) }

// Len counts the alerts.
func (s *Set) Len() int { return len(s.alerts) }
