package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/layout"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	shownSubjects = 8
	shownShapes   = 10 // per level
)

func (t *tally) print(page *layout.Page, cluster *checker, clusterGiven bool) {
	for k := range kinds {
		for _, what := range []trouble{{kind: k}, {kind: k, follower: true}} {
			if r := t.known[what]; r != nil && r.count > 0 {
				r.print(page, what, cluster)
			}
		}
	}
	switch {
	case t.unknown.lines == t.lines:
		page.Heading(layout.Plain, "NOT RECOGNISED", lines(t.lines))
		if !t.unknown.print(page) {
			page.Verbatim("Line", words.Inert(t.unknown.first))
		}
		page.Field("Why", "This text is not recognised, which does not make it harmless. explain knows fetch-session errors, "+
			`"Resetting the last seen epoch", leader, member, broker and controller epoch errors, log truncation, offset resets, `+
			"rebalances, and session, poll and rebalance timeouts.")
		return
	case t.unknown.lines > 0:
		page.Heading(layout.Plain, "NOT RECOGNISED", fmt.Sprintf("%d of %d lines, which may or may not be harmless", t.unknown.lines, t.lines))
		t.unknown.print(page)
	}
	switch {
	case cluster == nil && clusterGiven:
		page.Heading(layout.Red, "NOT CHECKED", fmt.Sprintf("against the cluster: no poll finished within %s of the interrupt.", checkGrace))
	case cluster == nil:
		page.Heading(layout.Plain, "NOT CHECKED", "against a cluster. Add --kafka.server to check what the lines name.")
	case !cluster.cluster.Up:
		page.Heading(layout.Red, "NOT CHECKED", "against the cluster: no broker answered.")
		for _, f := range cluster.report.Findings {
			page.Field("Why", f.Evidence...)
		}
	}
}

// print lists the errors and warnings, and reports whether there were any.
func (u *unknown) print(page *layout.Page) bool {
	u.errors.print(page, "Errors")
	u.warnings.print(page, "Warnings")
	grave := u.errors.lines + u.warnings.lines
	if grave > 0 && grave < u.lines {
		page.Field("Other", lines(u.lines-grave)+" of a lower level, or of none")
	}
	return grave > 0
}

func (s *shapes) print(page *layout.Page, label string) {
	var list []string
	rest := s.entries
	for _, shape := range s.commonest() {
		rest -= shape.count
		count := fmt.Sprintf("%dx ", shape.count)
		list = append(list, count+words.Inert(shape.line))
		if shape.cause != "" {
			list = append(list, strings.Repeat(" ", len(count))+words.Inert(shape.cause))
		}
	}
	if rest > 0 {
		list = append(list, fmt.Sprintf("and %d more", rest))
	}
	page.Verbatim(label, list...)
}

func (r *repeats) print(page *layout.Page, what trouble, cluster *checker) {
	m := what.meaning()
	colour, tag := m.harm.tag()
	page.Heading(colour, tag, fmt.Sprintf("%s (%s)", m.title, lines(r.count)))
	page.Verbatim("Line", words.Inert(r.line), words.Inert(r.cause))
	subjects := r.commonest()
	page.Field("Names", r.list(subjects))
	page.Field("Why", m.why)
	page.Field("Do", m.action)
	page.Field("Do not", m.avoid)
	if cluster != nil && cluster.cluster.Up {
		page.Field("Cluster", cluster.check(what, subjects)...)
	}
}

func (h harm) tag() (layout.Colour, string) {
	switch h {
	case harmless:
		return layout.Green, "HARMLESS"
	case usuallyHarmless:
		return layout.Green, "USUALLY HARMLESS"
	case harmlessIfBrief:
		return layout.Cyan, "HARMLESS IF BRIEF"
	case cannotTell:
		return layout.Plain, "CANNOT TELL"
	default:
		return layout.Yellow, "NEEDS ATTENTION"
	}
}

func (r *repeats) commonest() []subject {
	subjects := slices.SortedFunc(maps.Keys(r.subjects), func(a, b subject) int {
		if byCount := cmp.Compare(r.subjects[b], r.subjects[a]); byCount != 0 {
			return byCount
		}
		return cmp.Compare(a.String(), b.String())
	})
	return subjects[:min(len(subjects), shownSubjects)]
}

func (r *repeats) list(subjects []subject) string {
	var names []string
	rest := r.count
	for _, s := range subjects {
		name := s.String()
		if name == "" {
			continue
		}
		if rest -= r.subjects[s]; r.subjects[s] < r.count {
			name += " (" + lines(r.subjects[s]) + ")"
		}
		names = append(names, name)
	}
	if len(names) > 0 && rest > 0 {
		names = append(names, "and "+lines(rest)+" more")
	}
	return strings.Join(names, "; ")
}

func (s subject) String() string {
	var parts []string
	leader := ""
	if s.replica != snapshot.None {
		parts, leader = append(parts, fmt.Sprintf("broker %d (follower)", s.replica)), " (leader)"
	}
	if s.broker != snapshot.None {
		parts = append(parts, fmt.Sprintf("broker %d%s", s.broker, leader))
	}
	if s.group != "" {
		parts = append(parts, "group "+words.Name(s.group))
	}
	switch {
	case s.topic != "" && s.partition != snapshot.None:
		parts = append(parts, fmt.Sprintf("partition %s-%d", s.topic, s.partition))
	case s.topic != "":
		parts = append(parts, "topic "+s.topic)
	}
	if s.newID != "" {
		parts = append(parts, "id "+s.oldID+" to "+s.newID)
	}
	return strings.Join(parts, ", ")
}

func lines(n int) string { return words.Count(n, "line") }
