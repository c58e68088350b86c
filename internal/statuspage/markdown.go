package statuspage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// markup matches what Markdown, or a tracker that it is pasted into, would read as more than text. An underscore within a word is not.
var markup = regexp.MustCompile("[\\\\`*\\[\\]<>|#&~$@]|\\b_+|_+\\b|://|(?i:www\\.)")

// plain keeps text as text, whoever chose it.
func plain(text string) string {
	return markup.ReplaceAllStringFunc(words.Inert(text), func(found string) string {
		if strings.EqualFold(found, "www.") {
			return found[:3] + `\.`
		}
		return `\` + strings.Join(strings.Split(found, ""), `\`)
	})
}

// markdown writes an incident for a post-mortem.
func markdown(d *api.IncidentDetail) string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	item := func(name, text string) {
		if text != "" {
			line("- **%s:** %s", name, plain(text))
		}
	}
	line("# %s, %s\n", d.Name, stamp(d.Start))
	item("What happened", d.Summary)
	item("Severity", string(d.Severity))
	item("Cluster", d.Cluster)
	item("Team", d.Team)
	item("Affected", strings.Join(api.Map(allLinksOf("", d.Affected), func(l link) string { return l.Text }).All(), ", "))
	item("Started", stamp(d.Start))
	item("Fired", stamp(d.Fired))
	item("Ended", ending(d.Incident))
	if d.Unit != "" {
		item("Worst value", fmt.Sprintf("%s (%s), at %s", words.Figure(d.WorstValue), d.Unit, stamp(d.WorstAt)))
	}
	item("Culprits", strings.Join(api.ListOf(d.Culprits, api.Culprit.String).All(), ", "))
	if d.Together > 1 {
		item("Fired together", fmt.Sprintf("%d alerts of this rule", d.Together))
	}
	item("Explained by incident", d.CausedBy)
	item("Incident", d.ID)
	for _, titled := range findingsOf(d) {
		f := titled.Finding
		line("\n## %s\n", titled.Title)
		item("Finding", f.Summary)
		item("Verdict", fmt.Sprintf("%s Confidence: %s.", f.Verdict, f.Confidence))
		for _, fact := range f.Evidence {
			item("Evidence", fact)
		}
		item("Advice", f.Action)
		for _, rest := range f.More {
			item("The rest of a list", rest.After+": "+strings.Join(rest.Items, ", "))
		}
	}
	if len(d.Explains) > 0 {
		line("\n## Alerts that it explains\n\n| Fired | Alert | What happened | Ended |\n|---|---|---|---|")
	}
	for _, symptom := range d.Explains {
		line("| %s | %s | %s | %s |", stamp(symptom.Fired), symptom.Name, plain(symptom.Summary), ending(symptom))
	}
	if len(d.Events) > 0 {
		line("\n## Events\n\n| Time | Event | Evidence |\n|---|---|---|")
	}
	for _, e := range d.Events {
		line("| %s | %s | %s |", stamp(e.Time), prose(e.Kind), plain(e.Evidence))
	}
	if d.EventsOmitted > 0 {
		line("\nLeft out: %s of the same kinds.", words.Count(d.EventsOmitted, "event"))
	}
	return out.String()
}

func ending(i api.Incident) string {
	switch {
	case i.State == api.Firing:
		return "not yet"
	case i.Interrupted:
		return "not seen; last watched at " + stamp(i.End)
	}
	return stamp(i.End) + ", after " + lasted(i)
}
