package diagnose

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/diagnose/layout"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// shownInFull is how many findings of one name get more than their heading, which keeps the report short.
const shownInFull = 3

// writeText leads with the result and how much of the cluster it rests on, so that "healthy" is never read alone.
func writeText(out io.Writer, r Report, seen []*snapshot.Cluster, code int) error {
	page := layout.NewPage(out)
	colour, result := outcome(code)
	page.Heading(colour, result, tallyOf(r))
	for _, c := range seen {
		page.Field("Watched", inCluster(c.Name)+coverage(c))
	}
	shown := map[string]int{}
	for i := range r.Findings {
		f := &r.Findings[i]
		page.Heading(f.Severity.colour(), strings.ToUpper(string(f.Severity)), inCluster(f.Cluster)+f.Name)
		page.Field("What", f.Summary+".")
		if shown[f.Name]++; shown[f.Name] <= shownInFull {
			writeDetails(page, f)
		} else {
			page.Field("Cause", string(f.Cause)+" (--json has the rest)")
		}
	}
	if len(r.NotSeen) > 0 {
		page.Heading(layout.Plain, "NOT SEEN", "")
	}
	for _, gap := range r.NotSeen {
		page.Field("What", inCluster(gap.Cluster)+sentence(gap.What+": "+gap.Why))
		page.Field("  To see", sentence(gap.Fix))
	}
	return page.Flush()
}

func writeDetails(page *layout.Page, f *Finding) {
	page.Field("Verdict", fmt.Sprintf("%s (%s confidence)", f.Verdict, f.Confidence))
	if f.Severity != Info {
		page.Field("Affects", f.Affected.String())
		if !f.Since.IsZero() {
			page.Field("Since", f.Since.Format(time.DateTime+" MST"))
		}
	}
	page.Field("Evidence", f.Evidence...)
	page.Field("Do", f.Action)
	page.Verbatim("Run", f.Command)
	if f.Severity != Info {
		page.Field("Do not", f.Avoid)
		page.Field("Over when", f.Confirm)
		page.Verbatim("Runbook", Inert(f.Runbook))
	}
}

// String lists the first few of each kind.
func (a Affected) String() string {
	var parts []string
	add := func(n int, noun, names string) {
		if n > 1 {
			noun += "s"
		}
		if n > 0 {
			parts = append(parts, noun+" "+names)
		}
	}
	add(len(a.Brokers), "broker", numbers(a.Brokers))
	add(len(a.Groups), "group", Names(a.Groups))
	add(len(a.Topics), "topic", Names(a.Topics))
	return strings.Join(parts, "; ")
}

func (s Severity) colour() layout.Colour {
	switch s {
	case Critical:
		return layout.Red
	case Warning:
		return layout.Yellow
	default:
		return layout.Cyan
	}
}

func outcome(code int) (layout.Colour, string) {
	switch code {
	case ExitHealthy:
		return layout.Green, "No problem found:"
	case ExitWarning:
		return layout.Yellow, "Needs attention:"
	case ExitCritical:
		return layout.Red, "Needs action now:"
	default:
		return layout.Red, "Could not look:"
	}
}

func tallyOf(r Report) string {
	count := map[Severity]int{}
	for i := range r.Findings {
		count[r.Findings[i].Severity]++
	}
	return fmt.Sprintf("%d critical, %s, %d info; %s not seen",
		count[Critical], Count(count[Warning], "warning"), count[Info], Count(len(r.NotSeen), "thing"))
}

func coverage(c *snapshot.Cluster) string {
	if !c.Up {
		return "nothing: no broker answered"
	}
	brokers := 0
	for i := range c.Brokers {
		if !c.Brokers[i].ControllerOnly {
			brokers++
		}
	}
	return fmt.Sprintf("%s, %s and %s, for %s (%s)", Count(brokers, "broker"), Count(len(c.Topics), "topic"),
		Count(len(c.Groups), "group"), span(c.Time.Sub(c.Since)), Count(c.Polls, "poll"))
}

func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return "[" + Name(name) + "] "
}
