package alerts

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/prometheus/common/helpers/templates"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/words"
)

// longestNote bounds a verdict, an action or a list of culprits, in bytes.
const longestNote = 2000

var unprintable = regexp.MustCompile(`[^\pL\pM\pN\pP\pS ]`)

// chosenByClients lists the labels that are cut and made printable for a description.
func chosenByClients() []string { return []string{rule.Group, rule.Topic, "target", "dir"} }

// description is the rule's template, with its settings filled in.
func (r *Rule) description() string {
	return strings.ReplaceAll(r.FillWindow(r.Description), "$threshold", strconv.FormatFloat(r.Threshold, 'e', -1, 64)) // a float, to a template
}

// links returns the addresses of an alert's finding and incident, if it has any. value spells a label for a query, cut if it is an id.
func (r *Rule) links(value func(label string, isID bool) string) (finding, incident string) {
	if r.Explain == nil || !r.BuiltIn() {
		return "", ""
	}
	query := "?alert=" + r.Name + "&cluster=" + value(metric.ClusterLabel, false)
	for _, label := range []string{rule.Broker, rule.Group, rule.Topic} {
		if slices.Contains(r.By, label) {
			query += "&" + strings.TrimPrefix(label, "consumer") + "=" + value(label, true)
		}
	}
	return r.siteURL + "/finding" + query, r.siteURL + "/incidents" + query
}

// templates returns the annotations for the rule file. The daemon's describe and links give the same texts.
func (r *Rule) templates() map[string]string {
	const cut = ` | printf "` + metric.CutID + `"`
	all := map[string]string{"summary": r.Summary, "description": r.description(), "runbook_url": r.RunbookURL}
	for _, label := range chosenByClients() {
		open := "{{ $labels." + label
		all["description"] = strings.ReplaceAll(all["description"], open+" }}", open+cut+" | reReplaceAll "+strconv.Quote(unprintable.String())+` "?" }}`)
	}
	finding, incident := r.links(func(label string, isID bool) string {
		if isID {
			label += cut
		}
		return "{{ $labels." + label + " | urlquery }}"
	})
	if finding != "" {
		all["finding_url"], all["incident_url"] = finding, incident
	}
	return all
}

// parseDescription does once what Prometheus's expander would do for every alert.
func (r *Rule) parseDescription() *template.Template {
	const variables = "{{ $labels := .Labels }}{{ $value := .Value }}"
	functions := template.FuncMap{
		"humanizeDuration":   templates.HumanizeDuration,
		"humanizePercentage": func(share float64) string { return fmt.Sprintf("%.4g%%", share*100) },
	}
	// A test parses every rule's.
	return template.Must(template.New(r.Name).Option("missingkey=zero").Funcs(functions).Parse(variables + r.description()))
}

func (a *ruleAlert) describe() string {
	data := struct {
		Labels map[string]string
		Value  float64
	}{a.Labels.Map(), a.Value}
	for _, label := range chosenByClients() {
		if id, has := data.Labels[label]; has {
			data.Labels[label] = printable(fmt.Sprintf(metric.CutID, id))
		}
	}
	var text strings.Builder
	if a.rule.describer.Execute(&text, &data) != nil {
		return a.rule.Summary
	}
	return text.String()
}

func printable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) { // the expression is slow
		return text
	}
	return unprintable.ReplaceAllString(text, "?")
}

func (a *ruleAlert) links() (finding, incident string) {
	return a.rule.links(func(label string, isID bool) string {
		value := a.Labels.Get(label)
		if isID {
			value = fmt.Sprintf(metric.CutID, value)
		}
		return url.QueryEscape(value)
	})
}

// annotate gives the alerts of a fault what its finding says. One whose cause or culprit is news to Alertmanager is sent again.
func (f *fault) annotate(finding api.Finding) {
	cut := func(text string) string {
		if len(text) > longestNote {
			return strings.ToValidUTF8(text[:longestNote], "") + "..."
		}
		return text
	}
	notes := &lifecycle.Notes{Cause: string(finding.Cause), Verdict: cut(finding.Verdict), Action: cut(finding.Action), Culprit: cut(words.List(finding.Culprits, api.Culprit.String))}
	for _, a := range f.alerts {
		a.Outdated = a.Outdated || a.Notes == nil || a.Notes.Cause != notes.Cause || a.Notes.Culprit != notes.Culprit
		if a.Notes = notes; a.Basis == lifecycle.Seen {
			a.Finding = &finding
		}
	}
}
