package dashboards

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// rule is an alert rule as a panel shows it.
type rule struct {
	*alerts.Rule
	// teams holds the rules of the same name that teams have.
	teams []alerts.Rule
	scope scope
}

func (s scope) rule(name string) rule {
	named := slices.DeleteFunc(slices.Clone(s.rules), func(r alerts.Rule) bool { return r.Name != name })
	return rule{&named[0], named[1:], s}
}

// value is the figure that the rule's threshold applies to. A team with other settings is left out, or it would get the wrong colour.
func (r rule) value() query {
	expr := r.Formula
	for i := range r.teams {
		if team := &r.teams[i]; r.sameSettings(team) {
			expr = "(" + expr + " or " + team.Formula + ")"
		}
	}
	return r.query(expr)
}

func (r rule) sameSettings(team *alerts.Rule) bool {
	return team.Threshold == r.Threshold && team.Window == r.Window && team.Disabled == r.Disabled
}

// faults has a series for each alert that the rule would start, for any team.
func (r rule) faults() query {
	expr := r.Fault
	for i := range r.teams {
		if team := &r.teams[i]; r.Disabled || !team.Disabled {
			expr += " or " + team.Fault
		}
	}
	return r.query(expr)
}

// query needs what its first metric needs.
func (r rule) query(expr string) query {
	first := regexp.MustCompile(`(\w+)\{`).FindStringSubmatch(expr)[1]
	return query{expr, expr, r.scope.needs(first)}
}

// reading is what a tile shows: a figure for each cluster, and where it takes the colour of its rule.
type reading struct {
	query
	rule rule
	from float64
}

// worst reads the highest of some values.
func (r rule) worst(values query) reading {
	return reading{values.max(), r, max(r.Threshold, math.SmallestNonzeroFloat32)} // 0 is always good
}

// most is worst for whole numbers, as Grafana colours from a value and a rule fires above it.
func (r rule) most(counts query) reading {
	return reading{counts.max(), r, math.Floor(r.Threshold) + 1}
}

// wrongs reads a count of things that are wrong.
func (r rule) wrongs(count query) reading { return reading{count, r, 1} }

// count reads how many values of the labels have a fault.
func (r rule) count(seen query, labels ...string) reading {
	return r.wrongs(r.faults().max(labels...).aggregate("count").orZero(seen))
}

// total reads the sum of the faults' values.
func (r rule) total(seen query) reading { return r.wrongs(r.faults().sum().orZero(seen)) }

// color is red for a page, orange for a ticket, and blue where nobody is told.
func (r rule) color() color {
	switch {
	case r.Sent() && r.Severity == api.Critical:
		return red
	case r.Sent() && r.Severity == api.Warning:
		return orange
	}
	return blue
}

// credit says which rule a panel follows, with its settings.
func (r rule) credit() string {
	text := "\n\nFollows " + r.Name
	if !r.Sent() {
		text += ", which notifies nobody"
	}
	if r.Threshold > 0 {
		text += fmt.Sprintf("; threshold %g", r.Threshold)
	}
	if r.Window > 0 {
		text += "; window " + words.Span(r.Window)
	}
	if r.For > 0 {
		text += "; for " + words.Span(r.For)
	}
	if slices.ContainsFunc(r.teams, func(team alerts.Rule) bool { return !r.sameSettings(&team) }) {
		text += ". Some teams have settings of their own: a count follows those, and a worst value leaves those teams out"
	}
	return text + "."
}
