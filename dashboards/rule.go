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
	scope scope
}

func (s scope) rule(name string) rule {
	return rule{&s.rules[slices.IndexFunc(s.rules, func(r alerts.Rule) bool { return r.Name == name })], s}
}

// value is the figure that the rule's threshold applies to.
func (r rule) value() query { return r.query(r.Formula) }

// faults has a series for each alert that the rule would start.
func (r rule) faults() query { return r.query(r.Fault) }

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
	return text + "."
}
