package diagnose

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/layout"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// shownInFull is how many findings of one name get more than their heading, which keeps the report short.
const shownInFull = 3

// writeText leads with the result and how much of the cluster it rests on, so that "healthy" is never read alone.
func writeText(out io.Writer, r api.Report, seen []*snapshot.Cluster, code int) error {
	page := layout.NewPage(out)
	colour, result := outcome(code)
	page.Heading(colour, result, tallyOf(r))
	for _, c := range seen {
		page.Field("Watched", inCluster(c.Name)+coverage(c))
	}
	shown := map[string]int{}
	for i := range r.Findings {
		f := &r.Findings[i]
		page.Heading(colourOf(f.Severity), strings.ToUpper(string(f.Severity)), inCluster(f.Cluster)+f.Name)
		page.Field("What", f.Summary+".")
		shown[f.Name]++
		switch same := slices.IndexFunc(r.Findings[:i], func(earlier api.Finding) bool { return saysTheSame(&earlier, f) }); {
		case same >= 0:
			page.Field("Verdict", "As for "+r.Findings[same].Name+" above.")
		case shown[f.Name] <= shownInFull:
			writeDetails(page, f)
		default:
			page.Field("Cause", string(f.Cause)+" (--json has the rest)")
		}
	}
	if len(r.NotSeen) > 0 {
		page.Heading(layout.Plain, "NOT SEEN", "")
	}
	for _, gap := range r.NotSeen {
		page.Field("What", inCluster(gap.Cluster)+words.Sentence(gap.What+": "+gap.Why))
		page.Field("  To see", words.Sentence(gap.Fix))
	}
	return page.Flush()
}

// saysTheSame is true where one fault trips two rules.
func saysTheSame(a, b *api.Finding) bool {
	return a.Name != b.Name && a.Cluster == b.Cluster && a.Verdict == b.Verdict && a.Action == b.Action && a.Affected.String() == b.Affected.String()
}

func writeDetails(page *layout.Page, f *api.Finding) {
	page.Field("Verdict", fmt.Sprintf("%s (%s confidence)", f.Verdict, f.Confidence))
	page.Field("Culprit", words.List(f.Culprits, api.Culprit.String))
	if f.Severity != api.Info {
		page.Field("Affects", f.Affected.String())
		if !f.Since.IsZero() {
			page.Field("Since", f.Since.Format(time.DateTime+" MST"))
		}
	}
	page.Field("Evidence", f.Evidence...)
	page.Field("Do", f.Action)
	page.Verbatim("Run", f.Command)
	page.Verbatim("Change", f.Changes...)
	if f.Severity != api.Info {
		page.Field("Do not", f.Avoid)
		page.Field("Over when", f.Confirm)
		page.Verbatim("Runbook", words.Inert(f.Runbook))
	}
}

func colourOf(s api.Severity) layout.Colour {
	switch s {
	case api.Critical:
		return layout.Red
	case api.Warning:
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

func tallyOf(r api.Report) string {
	count := map[api.Severity]int{}
	for i := range r.Findings {
		count[r.Findings[i].Severity]++
	}
	return fmt.Sprintf("%d critical, %s, %d info; %s not seen",
		count[api.Critical], words.Count(count[api.Warning], "warning"), count[api.Info], words.Count(len(r.NotSeen), "thing"))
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
	return fmt.Sprintf("%s, %s and %s, for %s (%s)", words.Count(brokers, "broker"), words.Count(len(c.Topics), "topic"),
		words.Count(len(c.Groups), "group"), words.Span(c.Time.Sub(c.Since)), words.Count(c.Polls, "poll"))
}

func inCluster(name string) string {
	if name == "" {
		return ""
	}
	return "[" + words.Name(name) + "] "
}
