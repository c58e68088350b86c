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

const shownSubjects = 8

func (t *tally) print(page *layout.Page, cluster *checker, clusterGiven bool) {
	for k := range kinds {
		if r := &t.byKind[k]; r.count > 0 {
			r.print(page, k, cluster)
		}
	}
	switch {
	case t.unrecognised.count == t.lines:
		page.Heading(layout.Plain, "NOT RECOGNISED", lines(t.lines))
		page.Verbatim("Line", words.Inert(t.unrecognised.sample))
		page.Field("Why", "This text is not recognised, which does not make it harmless. explain knows fetch-session errors, "+
			`"Resetting the last seen epoch", leader, member and controller epoch errors, log truncation, and session, poll and rebalance timeouts.`)
		return
	case t.unrecognised.count > 0:
		page.Heading(layout.Plain, "NOT RECOGNISED", fmt.Sprintf("%d of %d lines, which may or may not be harmless", t.unrecognised.count, t.lines))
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

func (r *repeats) print(page *layout.Page, k kind, cluster *checker) {
	m := k.meaning()
	colour, tag := m.harm.tag()
	page.Heading(colour, tag, fmt.Sprintf("%s (%s)", m.title, lines(r.count)))
	page.Verbatim("Line", words.Inert(r.sample))
	subjects := r.commonest()
	page.Field("Names", r.list(subjects))
	page.Field("Why", m.why)
	page.Field("Do", m.action)
	page.Field("Do not", m.avoid)
	if cluster != nil && cluster.cluster.Up {
		page.Field("Cluster", cluster.check(k, subjects)...)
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
	if s.broker != snapshot.None {
		parts = append(parts, fmt.Sprintf("broker %d", s.broker))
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
