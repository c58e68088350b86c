package alerts

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/words"
)

const cutID = `printf "` + metric.CutID + `"`

// longestNote bounds a verdict, an action or a list of culprits, in bytes.
const longestNote = 2000

var unprintable = regexp.MustCompile(`[^\pL\pM\pN\pP\pS ]`)

func replaceUnprintable(text, with string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) { // the expression is slow
		return text
	}
	return unprintable.ReplaceAllString(text, with)
}

var chosenByClients = regexp.MustCompile(`\{\{ (\$labels\.(?:consumergroup|topic|target|dir)) \}\}`)

// templates returns the annotations that both evaluators fill in from an alert's labels and value.
func (r *Rule) templates() map[string]string {
	inert := `{{ $1 | ` + cutID + ` | reReplaceAll ` + strconv.Quote(unprintable.String()) + ` "?" }}`
	description := strings.ReplaceAll(r.FillWindow(r.Description), "$threshold", strconv.FormatFloat(r.Threshold, 'e', -1, 64)) // a float, to a template
	all := map[string]string{"summary": r.Summary, "description": chosenByClients.ReplaceAllString(description, inert), "runbook_url": r.RunbookURL}
	if r.Explain != nil && r.BuiltIn() {
		query := "?alert=" + r.Name + "&cluster={{ $labels." + metric.ClusterLabel + " | urlquery }}"
		for _, label := range []string{rule.Broker, rule.Group, rule.Topic} {
			if slices.Contains(r.By, label) {
				query += "&" + strings.TrimPrefix(label, "consumer") + "={{ $labels." + label + " | " + cutID + " | urlquery }}"
			}
		}
		// The daemon puts the incident's own id in place of this search for it.
		all["finding_url"], all["incident_url"] = r.siteURL+"/finding"+query, r.siteURL+"/incidents"+query
	}
	return all
}

// annotate gives the alerts of a fault what its finding says. One whose cause or culprit is news to Alertmanager is sent again.
func (f *fault) annotate(finding api.Finding) {
	cut := func(text string) string {
		if len(text) > longestNote {
			return strings.ToValidUTF8(text[:longestNote], "") + "..."
		}
		return text
	}
	notes := lifecycle.Notes{Cause: string(finding.Cause), Verdict: cut(finding.Verdict), Action: cut(finding.Action), Culprit: cut(words.List(finding.Culprits, api.Culprit.String))}
	for _, a := range f.alerts {
		a.Outdated = a.Outdated || a.Notes.Cause != notes.Cause || a.Notes.Culprit != notes.Culprit
		if a.Notes = notes; a.Basis == lifecycle.Seen {
			a.Finding = &finding
		}
	}
}
