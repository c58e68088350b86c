package statuspage

import (
	"bytes"
	"html/template"
	"net/http"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/words"
)

type runbookIndex struct {
	frame
	Runbooks []runbookRow
}

type runbookRow struct {
	Name, Summary string
	Severity      badge
}

// serveRunbookIndex lists every shipped alert, even one that is disabled here: Prometheus may still evaluate it.
func (s *site) serveRunbookIndex(q *request) {
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		http.Error(q.reply, "the alerts could not be listed: "+err.Error(), http.StatusInternalServerError)
		return
	}
	page := runbookIndex{frame: s.frame(q, "Runbooks")}
	for _, rule := range rules {
		if !rule.IsNote() {
			page.Runbooks = append(page.Runbooks, runbookRow{rule.Name, rule.Summary, badge{api.ToneOf(rule.Severity, api.Firing), string(rule.Severity)}})
		}
	}
	s.render(q, http.StatusOK, "runbooks.html", page)
}

var inlineCommand = regexp.MustCompile(`<code>(?:[a-z-]+\.sh|epochwatch) [^<\n]*</code>`)

type runbookPage struct {
	frame
	Body template.HTML
}

func (s *site) serveRunbook(q *request) {
	// Runbooks link to each other by file name, so that they also work as files.
	name := strings.TrimSuffix(q.PathValue("alert"), ".md")
	source, found := alerts.Runbook(name)
	if !found {
		q.refuse(http.StatusNotFound, "No alert is named %s.", words.Name(name))
		s.answer(q, frame{}, "", nil)
		return
	}
	// The default way to align a cell is an inline style, which the content policy forbids.
	tables := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	var body bytes.Buffer
	if err := goldmark.New(goldmark.WithExtensions(tables)).Convert(source, &body); err != nil {
		http.Error(q.reply, "the runbook could not be rendered: "+err.Error(), http.StatusInternalServerError)
		return
	}
	const button = `<button type="button" class="copy">Copy</button>`
	text := strings.NewReplacer("<pre>", `<div class="command"><pre>`, "</pre>", "</pre>"+button+"</div>").Replace(inlineCommand.ReplaceAllString(body.String(), "$0"+button))
	//nolint:gosec // The runbooks are compiled in, and goldmark drops raw HTML.
	s.render(q, http.StatusOK, "runbook.html", runbookPage{s.frame(q, name), template.HTML(text)})
}
