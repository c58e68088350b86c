package ruleset

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/internal/metric"
)

// Params fills the placeholders that are the same for every rule. A Definition supplies the others:
// $threshold, $window, a multiple such as $window_x3, and either in seconds, such as $window_x3_seconds.
//
// $unselected, written as a matcher, keeps selectors on topics, groups and the like away from that metric.
// It is for evidence that explains a fallback away: what a user leaves out must not come back as a suspicion.
type Params struct {
	// ClusterLabels tell clusters apart: $cluster.
	ClusterLabels []string
	// Job is $job, quoted.
	Job string
	// Catalogue says which labels each metric has.
	Catalogue []metric.Family
	// Selector narrows every rule that it applies to.
	Selector []*labels.Matcher
}

// unselectedMark is the label that stands for $unselected until the selectors have been applied.
const unselectedMark = "__unselected__"

func isUnselectedMark(m *labels.Matcher) bool { return m.Name == unselectedMark }

// ParseSelector reads PromQL matchers, with or without their braces.
func ParseSelector(text string) ([]*labels.Matcher, error) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	matchers, err := parser.NewParser(parser.Options{}).ParseMetricSelector("metric" + text)
	if err != nil {
		return nil, fmt.Errorf(`is not a list of label matchers such as topic!~"test-.*": %w`, err)
	}
	matchers = slices.DeleteFunc(matchers, func(m *labels.Matcher) bool {
		return m.Name == model.MetricNameLabel && m.Value == "metric"
	})
	if slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m.Name == model.MetricNameLabel }) {
		return nil, fmt.Errorf("cannot match on %s", model.MetricNameLabel)
	}
	return matchers, nil
}

// PromQL returns the rule's expression, narrowed by the shared selector and by its own.
func (d Definition) PromQL(p Params, own []*labels.Matcher) (string, error) {
	text := strings.NewReplacer(
		"$cluster", strings.Join(p.ClusterLabels, ", "),
		"$threshold", strconv.FormatFloat(d.Threshold, 'f', -1, 64),
		"$job", strconv.Quote(p.Job),
		"$unselected", unselectedMark+`=""`,
	).Replace(d.FillWindow(d.Expr))
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return "", fmt.Errorf("expression does not parse: %w", err)
	}
	for _, m := range p.Selector {
		p.narrow(expr, m)
	}
	for _, m := range own {
		if !p.narrow(expr, m) {
			return "", fmt.Errorf("selector matches on %s, which none of this rule's metrics has", m.Name)
		}
	}
	for _, selector := range vectorSelectors(expr) {
		selector.LabelMatchers = slices.DeleteFunc(selector.LabelMatchers, isUnselectedMark)
	}
	return parser.Prettify(expr), nil
}

// FillWindow replaces the $window placeholders in text.
func (d Definition) FillWindow(text string) string {
	placeholder := regexp.MustCompile(`\$window(?:_x([1-9]))?(_seconds)?`)
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		parts, span := placeholder.FindStringSubmatch(found), d.Window
		if parts[1] != "" {
			span *= time.Duration(parts[1][0] - '0')
		}
		if parts[2] != "" {
			return strconv.FormatFloat(span.Seconds(), 'f', -1, 64)
		}
		return model.Duration(span).String()
	})
}

// narrow adds a matcher to each selector that can have its label, and reports whether there was one.
// Thus topic="a" leaves the broker metrics of a rule alone, while env="prod" applies to them all.
func (p Params) narrow(expr parser.Expr, m *labels.Matcher) (applied bool) {
	for _, selector := range vectorSelectors(expr) {
		unselected := slices.ContainsFunc(selector.LabelMatchers, isUnselectedMark)
		if !p.IsMetricLabel(m.Name) || !unselected && p.hasLabel(selector.Name, m.Name) {
			selector.LabelMatchers = append(selector.LabelMatchers, m)
			applied = true
		}
	}
	return applied
}

func vectorSelectors(expr parser.Expr) (found []*parser.VectorSelector) {
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		if selector, ok := node.(*parser.VectorSelector); ok {
			found = append(found, selector)
		}
		return nil
	})
	return found
}

// IsMetricLabel reports whether a label belongs to some metric, rather than to a cluster or a scrape.
func (p Params) IsMetricLabel(label string) bool {
	return slices.ContainsFunc(p.Catalogue, func(f metric.Family) bool { return slices.Contains(f.Labels, label) })
}

func (p Params) hasLabel(name, label string) bool {
	return slices.ContainsFunc(p.Catalogue, func(f metric.Family) bool {
		return f.Name == name && slices.Contains(f.Labels, label)
	})
}
