package alerts

import (
	"context"
	"fmt"
	"strings"
	"text/template"

	"github.com/prometheus/common/helpers/templates"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/alerts/internal/history"
	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
)

// runningRule is a rule with its alerts in one cluster.
type runningRule struct {
	Rule
	// description is parsed once. Prometheus's expander would parse it again for every alert.
	description *template.Template
	alerts      lifecycle.Set
	failing     bool
}

func newRunningRule(rule Rule) *runningRule {
	functions := template.FuncMap{
		"humanizeDuration":   templates.HumanizeDuration,
		"humanizePercentage": func(share float64) string { return fmt.Sprintf("%.4g%%", share*100) },
	}
	const variables = "{{ $labels := .Labels }}{{ $value := .Value }}"
	// A template that does not parse leaves description nil, and its text is shown as it is.
	description, _ := template.New(rule.Name).Option("missingkey=zero").Funcs(functions).Parse(variables + rule.Description)
	return &runningRule{Rule: rule, description: description}
}

// matches evaluates the expression and gives each result the labels of its alert.
func (r *runningRule) matches(ctx context.Context, store *history.Store) ([]lifecycle.Match, error) {
	results, err := store.Query(ctx, r.Expr)
	if err != nil {
		return nil, err
	}
	matches := make([]lifecycle.Match, len(results))
	builder := labels.NewBuilder(labels.EmptyLabels())
	for i, result := range results {
		builder.Reset(result.Metric)
		builder.Del(model.MetricNameLabel).Set(model.AlertNameLabel, r.Name)
		for name, value := range r.Labels {
			builder.Set(name, value)
		}
		matches[i] = lifecycle.Match{Labels: builder.Labels(), Value: result.F}
	}
	return matches, nil
}

func (r *runningRule) describe(alertLabels map[string]string, value float64) string {
	data := struct {
		Labels map[string]string
		Value  float64
	}{alertLabels, value}
	var text strings.Builder
	if r.description == nil || r.description.Execute(&text, data) != nil {
		return r.Description
	}
	return text.String()
}
