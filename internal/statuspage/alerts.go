package statuspage

import (
	"bytes"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/words"
)

// watchdog fires for ever by design, so it says nothing about the cluster.
const watchdog = "EpochwatchWatchdog"

type activeAlert struct {
	*alerts.Alert
	Tone tone
}

func activeAlerts(all []alerts.Alert) []activeAlert {
	var active []activeAlert
	for i := range all {
		if a := &all[i]; a.Name != watchdog {
			active = append(active, activeAlert{a, severityTone(a.Severity)})
		}
	}
	return active
}

type runbookIndex struct {
	frame
	Runbooks []runbookRow
}

type runbookRow struct {
	Name, Summary string
	Severity      badge
}

// serveRunbookIndex lists every shipped alert, even one that is disabled here: Prometheus may still evaluate it.
func (s *site) serveRunbookIndex(w http.ResponseWriter, r *http.Request) {
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		http.Error(w, "the alerts could not be listed: "+err.Error(), http.StatusInternalServerError)
		return
	}
	page := runbookIndex{frame: s.frame(r, "Runbooks")}
	for _, rule := range rules {
		if !rule.IsNote() {
			page.Runbooks = append(page.Runbooks, runbookRow{rule.Name, rule.Summary, badge{severityTone(rule.Severity), string(rule.Severity)}})
		}
	}
	s.render(w, http.StatusOK, "runbooks.html", page)
}

type runbookPage struct {
	frame
	Body template.HTML
}

func (s *site) serveRunbook(w http.ResponseWriter, r *http.Request) {
	// Runbooks link to each other by file name, so that they also work as files.
	name := strings.TrimSuffix(r.PathValue("alert"), ".md")
	source, found := alerts.Runbook(name)
	if !found {
		s.notFound(w, s.frame(r, ""), fmt.Sprintf("No alert is named %s.", words.Name(name)))
		return
	}
	// The default way to align a cell is an inline style, which the content policy forbids.
	tables := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	var body bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(tables)).Convert(source, &body); err != nil {
		http.Error(w, "the runbook could not be rendered: "+err.Error(), http.StatusInternalServerError)
		return
	}
	//nolint:gosec // The runbooks are compiled in, and goldmark drops raw HTML.
	s.render(w, http.StatusOK, "runbook.html", runbookPage{s.frame(r, name), template.HTML(body.String())})
}
