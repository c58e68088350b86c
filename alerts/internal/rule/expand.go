package rule

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// Params fills the placeholders that are the same for every rule. A Definition supplies the others:
// $value, $fallback, $threshold, $window, a multiple such as $window_x3, and either in seconds, such as $window_x3_seconds.
//
// $unselected, written as a matcher, keeps selectors on topics, groups and the like away from that metric.
// It is for evidence that explains a fallback away: what a user leaves out must not come back as a suspicion.
type Params struct {
	// ClusterLabels tell clusters apart: $cluster.
	ClusterLabels []string
	// Replaced lists those of them that a label of the rule overwrites.
	Replaced []string
	// Job is $job, quoted.
	Job string
	// Catalogue says which labels each metric has.
	Catalogue []metric.Family
	// Selector narrows every rule that it applies to.
	Selector []*labels.Matcher
	// Team picks the groups or topics of one team, or those of none. It narrows the expressions only for SharedStorage.
	// The built-in evaluator filters their results, so that teams with like settings share one query.
	Team []*labels.Matcher
	// SharedStorage is true for a Prometheus, which may also hold other clusters and other rule files.
	SharedStorage bool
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

// PromQL is a rule's expressions. An alert is a result of the first of Fault, Unread and Flapping that has one with its labels.
type PromQL struct {
	// Fault has a result for each fault that shows now. It is recorded as Seen, which Unread and Flapping read. They may be empty.
	Fault, Seen      string
	Unread, Flapping string
	// Forgotten is the definition's Remembered, which the rule file adds to Fault.
	Forgotten string
	// Formula and FallbackFormula are the definition's Value and Fallback.
	Formula, FallbackFormula string
}

// Expand fills in a definition, narrowed by the shared selector and by its own.
func (d Definition) Expand(p Params, own []*labels.Matcher) (q PromQL, err error) {
	expand := func(text string, matchers []*labels.Matcher) string {
		if text == "" || err != nil {
			return ""
		}
		text, err = d.expand(text, q.Seen, p, matchers)
		return text
	}
	all := slices.Concat(p.Selector, own)
	ofTeam := all
	if p.SharedStorage {
		ofTeam = slices.Concat(all, p.Team)
	}
	q.Fault, q.Forgotten = expand(d.Expr+d.Spares, ofTeam), expand(d.Remembered, ofTeam)
	q.Formula, q.FallbackFormula = expand(d.Value, ofTeam), expand(d.Fallback, all)
	if d.Suspect != "" {
		q.Fault = `(` + q.Fault + `) or ` + expand(`label_replace(`+d.Suspect+`, "`+Grounds+`", "suspected", "", "")`, all)
	}
	if len(d.Witnesses) == 0 {
		return q, err
	}
	// Other teams, and rule files with other settings, must not read these results.
	distinct := fmt.Sprint(p.Team)
	// No selector hides a witness, or the alerts that a new selector leaves out would be held.
	var ofCluster []*labels.Matcher
	if p.SharedStorage {
		distinct = q.Fault
		ofCluster = slices.DeleteFunc(all, func(m *labels.Matcher) bool { return p.IsMetricLabel(m.Name) })
	}
	q.Seen = fmt.Sprintf("epochwatch:%s:seen_%08x", d.Name, crc32.ChecksumIEEE([]byte(distinct)))
	q.Unread, q.Flapping = expand(d.unread(), ofCluster), expand(d.flapping(), nil)
	return q, err
}

// Reads reports whether a matcher on a label would narrow the rule.
func (d Definition) Reads(p Params, label string) bool {
	plain, _ := d.Expand(p, nil)
	narrowed, _ := d.Expand(p, []*labels.Matcher{{Name: label}})
	return narrowed.Fault != plain.Fault
}

func (d Definition) expand(text, seen string, p Params, matchers []*labels.Matcher) (string, error) {
	text = strings.NewReplacer("$value", d.Value, "$fallback", d.Fallback).Replace(text)
	kept := slices.DeleteFunc(slices.Clone(p.ClusterLabels), func(name string) bool { return slices.Contains(p.Replaced, name) })
	text = strings.NewReplacer(
		"$cluster", strings.Join(p.ClusterLabels, ", "),
		"$kept", strings.Join(kept, ", "),
		"$seen", seen,
		"$threshold", strconv.FormatFloat(d.Threshold, 'f', -1, 64),
		"$job", strconv.Quote(p.Job),
		"$unselected", unselectedMark+`=""`,
	).Replace(d.FillWindow(text))
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return "", fmt.Errorf("expression does not parse: %w", err)
	}
	for _, selector := range vectorSelectors(expr) {
		if selector.Name != seen && !strings.HasPrefix(selector.Name, "ALERTS") {
			p.narrow(selector, matchers)
		}
	}
	return expr.String(), nil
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

// narrow adds each matcher whose label the selector can have.
// Thus topic="a" leaves the broker metrics of a rule alone, while env="prod" applies to them all.
func (p Params) narrow(selector *parser.VectorSelector, matchers []*labels.Matcher) {
	unselected := slices.ContainsFunc(selector.LabelMatchers, isUnselectedMark)
	selector.LabelMatchers = slices.DeleteFunc(selector.LabelMatchers, isUnselectedMark)
	for _, m := range matchers {
		if !p.IsMetricLabel(m.Name) || !unselected && p.hasLabel(selector.Name, m.Name) {
			selector.LabelMatchers = append(selector.LabelMatchers, m)
		}
	}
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
	return !slices.Contains(config.SharedLabels(), label) && slices.ContainsFunc(p.Catalogue, func(f metric.Family) bool { return slices.Contains(f.Labels, label) })
}

func (p Params) hasLabel(name, label string) bool {
	return slices.ContainsFunc(p.Catalogue, func(f metric.Family) bool {
		return f.Name == name && slices.Contains(f.Labels, label)
	})
}
