package panels

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/metric"
)

func catalogue() map[string]metric.Desc {
	descs := map[string]metric.Desc{"ALERTS": {Name: "ALERTS", Kind: metric.Gauge, Labels: []string{"alertname", "alertstate"}}}
	for _, family := range collectors.Catalogue() {
		d := family.Desc
		if d.Kind == metric.Histogram {
			d = metric.Desc{Name: d.Name + "_bucket", Kind: metric.Counter, Labels: slices.Concat(d.Labels, []string{"le"})}
		}
		descs[d.Name] = d
	}
	return descs
}

func parse(t *testing.T, b board, expr string) parser.Expr {
	t.Helper()
	filled := b.fill(expr)
	if strings.Contains(filled, "$") {
		t.Errorf("uses a variable that the dashboard lacks: %s", filled)
	}
	parsed, err := parser.NewParser(parser.Options{}).ParseExpr(filled)
	if err != nil {
		t.Fatalf("%v in %s", err, filled)
	}
	return parsed
}

// labelsOf checks every metric and label in an expression against the catalogue, and returns the labels of its result.
func labelsOf(t *testing.T, descs map[string]metric.Desc, node parser.Node) []string {
	t.Helper()
	need := func(have []string, want ...string) {
		for _, label := range want {
			if !slices.Contains(have, label) {
				t.Errorf("no label %q in %s", label, node)
			}
		}
	}
	switch n := node.(type) {
	case *parser.VectorSelector:
		desc, known := descs[n.Name]
		if !known || desc.PerPartition {
			t.Errorf("%s is not in the catalogue, or is absent with topic-level series", n.Name)
		}
		have := append([]string{"job", metric.ClusterLabel}, desc.Labels...)
		for _, m := range n.LabelMatchers {
			need(append(have, model.MetricNameLabel), m.Name)
		}
		return have
	case *parser.AggregateExpr:
		have := labelsOf(t, descs, n.Expr)
		need(have, n.Grouping...)
		if n.Op == parser.TOPK || n.Op == parser.BOTTOMK {
			return have
		}
		if n.Without {
			return slices.DeleteFunc(have, func(label string) bool { return slices.Contains(n.Grouping, label) })
		}
		return n.Grouping
	case *parser.BinaryExpr:
		left, right := labelsOf(t, descs, n.LHS), labelsOf(t, descs, n.RHS)
		if n.VectorMatching == nil || n.VectorMatching.Card == parser.CardOneToMany {
			return slices.Concat(left, right)
		}
		need(left, n.VectorMatching.MatchingLabels...)
		if n.VectorMatching.On {
			need(right, n.VectorMatching.MatchingLabels...)
		}
		if n.Op == parser.LOR {
			return slices.Concat(left, right)
		}
		return left
	}
	var have []string
	for _, child := range parser.Children(node) {
		have = append(have, labelsOf(t, descs, child)...)
	}
	return have
}

func TestQueriesMatchTheCatalogue(t *testing.T) {
	descs := catalogue()
	named := regexp.MustCompile(`\{\{(\w+)\}\}|__field\.labels\.(\w+)`)
	eachTarget(t, func(t *testing.T, b board, p panel, q target) {
		have := labelsOf(t, descs, parse(t, b, q.Expr))
		text := q.LegendFormat
		for _, l := range p.FieldConfig.Defaults.Links {
			text += l.URL
		}
		for _, m := range named.FindAllStringSubmatch(text, -1) {
			if !slices.Contains(have, m[1]+m[2]) {
				t.Errorf("a legend or link uses %s, but the result has only %q", m[0], have)
			}
		}
	})
}

func TestVariablesMatchTheCatalogue(t *testing.T) {
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, b := range boards(t) {
		for _, v := range b.Templating.List {
			if v.Type != "query" {
				continue
			}
			m := labelValues.FindStringSubmatch(v.Query)
			if m == nil || !slices.Contains(labelsOf(t, catalogue(), parse(t, b, m[1])), m[2]) {
				t.Errorf("%s: variable %s has no values: %s", b.UID, v.Name, v.Query)
			}
		}
	}
}

func TestSelectorsFollowTheLinter(t *testing.T) {
	descs := catalogue()
	eachTarget(t, func(t *testing.T, b board, p panel, q target) {
		for _, selector := range regexp.MustCompile(`\w+\{[^}]*\}`).FindAllString(q.Expr, -1) {
			// The watchdog belongs to no job or cluster.
			if !regexp.MustCompile(`job=~"\$job", ?kafka_cluster=~"\$cluster"|alertname="EpochwatchWatchdog"`).MatchString(selector) {
				t.Errorf("%s ignores the job or the cluster", selector)
			}
		}
		parser.Inspect(parse(t, b, q.Expr), func(node parser.Node, path []parser.Node) error {
			selector, ok := node.(*parser.VectorSelector)
			if !ok || p.followsRule() {
				return nil
			}
			var under string
			if matrix, ok := path[len(path)-1].(*parser.MatrixSelector); ok {
				under = path[len(path)-2].(*parser.Call).Func.Name + " " + model.Duration(matrix.Range).String()
			}
			counted := under == "rate "+rateInterval || under == "increase "+timeRange
			if counted != (descs[selector.Name].Kind == metric.Counter) {
				t.Errorf("%s is under %q: counters, and only counters, go under rate($__rate_interval) or increase($__range)", selector.Name, under)
			}
			return nil
		})
	})
}
