// Package ruleset declares every alert once, and turns a declaration into PromQL.
package ruleset

import (
	"slices"
	"time"
)

// The severities.
const (
	critical = "critical"
	warning  = "warning"
	info     = "info"
)

// Definition is an alert with its defaults.
type Definition struct {
	Name     string
	Severity string
	// Threshold is the value above which the rule fires; Unit says what it measures.
	Threshold float64
	Unit      string

	Window, For, KeepFiringFor time.Duration

	// Expr is PromQL with the placeholders that Params describes.
	//
	// Every expression aggregates by $cluster with max or min, after any rate, so that replicas merge.
	// Compare a per-group or per-topic selector directly (m > 0, rate(m[5m]) > 1), inside the aggregation:
	// the built-in evaluator then keeps the series that cannot pass away from the engine.
	Expr    string
	Summary string
	// Description is a Prometheus template that may use $labels, $value, $window and humanizeDuration.
	Description string
	// PrometheusOnly marks a rule that the daemon cannot evaluate about itself.
	PrometheusOnly bool
}

// All returns every alert.
func All() []Definition {
	return slices.Concat(fetchSessionRules(), groupRules(), epochRules(), clusterRules())
}

// suspected marks the results of a branch that rests on indirect evidence.
func suspected(expr string) string {
	return `label_replace(` + expr + `, "evidence", "suspected", "", "")`
}
