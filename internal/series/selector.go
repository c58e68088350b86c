package series

import (
	"slices"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// selector is one selector of an expression, with what its place there proves about the series that matter.
// On a healthy cluster nearly every series fails the first comparison that it meets, and need not reach the engine.
type selector struct {
	name     string
	matchers []*labels.Matcher
	// reach is how far back the selector reads; 0 for one that reads only the present.
	reach time.Duration
	// above is c in `m > c`: no other sample survives.
	above opt.Value[float64]
	// mustChange is set in `rate(m[w]) > c` and the like, with c >= 0: a flat series yields 0, which does not survive.
	mustChange bool
	// partners are the other sides of the operations above it that give nothing if that side is empty.
	partners []parser.Expr
}

// plan is a parsed expression. It is zero for one that does not parse.
type plan struct {
	expr      parser.Expr
	selectors []selector
}

func planOf(text string) plan {
	expr, err := parser.NewParser(parser.Options{}).ParseExpr(text)
	if err != nil {
		return plan{}
	}
	return plan{expr, selectors(expr)}
}

func selectors(expr parser.Expr) []selector {
	var found []selector
	parser.Inspect(expr, func(node parser.Node, path []parser.Node) error {
		vector, ok := node.(*parser.VectorSelector)
		if !ok {
			return nil
		}
		sel := selector{name: vector.Name, matchers: vector.LabelMatchers, reach: vector.OriginalOffset}
		var parents []parser.Node // nearest first
		child := node
		for _, parent := range slices.Backward(path) {
			if partner := partnerOf(child, parent); partner != nil {
				sel.partners = append(sel.partners, partner)
			}
			child = parent
			switch parent := parent.(type) {
			case *parser.ParenExpr:
				continue
			case *parser.MatrixSelector:
				sel.reach += parent.Range
			case *parser.SubqueryExpr:
				sel.reach += parent.Range + parent.OriginalOffset
			}
			parents = append(parents, parent)
		}
		if len(parents) > 0 {
			_, isRange := parents[0].(*parser.MatrixSelector)
			sel.above, sel.mustChange = operand(parents[0], parser.GTR), isRange && dropsFlatSeries(parents[1:])
		}
		found = append(found, sel)
		return nil
	})
	return found
}

func partnerOf(child, parent parser.Node) parser.Expr {
	binary, ok := parent.(*parser.BinaryExpr)
	switch {
	case !ok || binary.Op == parser.LOR:
		return nil
	case child == binary.RHS:
		return binary.LHS
	case binary.Op == parser.LUNLESS:
		return nil
	}
	return binary.RHS
}

// dropsFlatSeries looks at the nodes above a range selector, nearest first.
func dropsFlatSeries(parents []parser.Node) bool {
	if len(parents) == 0 || !isCall(parents[0], "rate", "irate", "increase", "changes") {
		return false
	}
	for _, node := range parents[1:] {
		if limit, ok := operand(node, parser.GTR).Get(); ok {
			return limit >= 0
		}
		if keepsZero := isCall(node, "round") || operand(node, parser.MUL).Known; !keepsZero {
			break
		}
	}
	return false
}

func isCall(node parser.Node, functions ...string) bool {
	call, ok := node.(*parser.Call)
	return ok && len(call.Args) == 1 && slices.Contains(functions, call.Func.Name)
}

// operand returns c if the node is `something op c`.
func operand(node parser.Node, op parser.ItemType) opt.Value[float64] {
	binary, ok := node.(*parser.BinaryExpr)
	if !ok || binary.Op != op || binary.ReturnBool {
		return opt.Value[float64]{}
	}
	right := binary.RHS
	if constant, ok := right.(*parser.StepInvariantExpr); ok {
		right = constant.Expr
	}
	if number, ok := right.(*parser.NumberLiteral); ok {
		return opt.Of(number.Val)
	}
	return opt.Value[float64]{}
}

// filter applies label matchers to a family's label values, without building a label set.
type filter struct {
	// never is set when a matcher on the cluster's own labels fails.
	never     bool
	positions []int
	matchers  []*labels.Matcher
}

func newFilter(family *metric.Family, target labels.Labels, matchers []*labels.Matcher) filter {
	var f filter
	for _, m := range matchers {
		if position := slices.Index(family.Labels, m.Name); position >= 0 {
			f.positions, f.matchers = append(f.positions, position), append(f.matchers, m)
		} else if m.Name != model.MetricNameLabel && !m.Matches(target.Get(m.Name)) {
			f.never = true
		}
	}
	return f
}

// acceptsFirst reports whether some series with this value of the family's first label could pass.
func (f *filter) acceptsFirst(value string) bool {
	for i, m := range f.matchers {
		if f.positions[i] == 0 && !m.Matches(value) {
			return false
		}
	}
	return !f.never
}

func (f *filter) accepts(values []string) bool {
	for i, m := range f.matchers {
		if !m.Matches(values[f.positions[i]]) {
			return false
		}
	}
	return !f.never
}
