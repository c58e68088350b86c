package statuspage

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

type incidentPage struct {
	frame
	Detail   api.IncidentDetail
	Row      incidentView
	Chart    valueChart
	Findings []titled[findingView]
	Symptoms paged[incidentView]
	Events   []eventView
}

type titled[T any] struct {
	Title   string
	Finding T
}

// valueChart is an alert's value from the start of its incident to the end.
type valueChart struct {
	Line, Area string // SVG paths
	Top        string
	End        time.Time
	// Fired is the place along the chart at which the alert fired.
	Fired int
}

func (s *site) serveIncident(q *request) {
	detail, format := q.incident(), q.query.Get("format")
	page := incidentPage{frame: s.frame(q, detail.Name), Detail: detail}
	if detail.State != api.Resolved { // also if it is unknown: a notification can arrive before its incident is on disk
		page.Refresh = overviewRefresh
	}
	switch c := q.picked[0]; {
	case q.refused != nil:
	case format == "markdown":
		q.send(http.StatusOK, "text/markdown; charset=utf-8", []byte(markdown(&detail)))
		return
	case format != "":
		q.refuse(http.StatusBadRequest, "format is %s: give markdown, or leave it out", words.Name(format))
	default:
		page.JSON, page.Row, page.Chart = "api/v1/incidents?id="+url.QueryEscape(detail.ID), q.viewIncident(detail.Incident), chartOf(&detail, c.Now)
		page.Symptoms = paginate(q.viewIncidents(api.Rows(detail.Explains)), incidentsPerPage, q.query, "symptoms")
		page.Events = viewEvents(c.Snapshot, api.Rows(detail.Events)).All()
		for _, f := range findingsOf(&detail) {
			page.Findings = append(page.Findings, titled[findingView]{f.Title, viewFinding(c.Snapshot, f.Finding, f.Title)})
		}
	}
	s.answer(q, page.frame, "incident.html", page)
}

func findingsOf(d *api.IncidentDetail) (findings []titled[api.Finding]) {
	worst, last, lastTitle := d.FindingAtWorst, d.FindingAtEnd, "At the end"
	if d.State == api.Firing {
		lastTitle = "Latest"
	}
	switch {
	case worst == nil:
	case d.Brief:
		findings = []titled[api.Finding]{{"When it fired", *worst}}
	case last == nil || worst.Summary == last.Summary && worst.Verdict == last.Verdict && slices.Equal(worst.Evidence, last.Evidence):
		findings = []titled[api.Finding]{{"At its worst", *worst}}
	default:
		findings = []titled[api.Finding]{{"At its worst", *worst}, {lastTitle, *last}}
	}
	return findings
}

func chartOf(d *api.IncidentDetail, now time.Time) valueChart {
	if d.State == api.Resolved {
		now = d.End
	}
	if len(d.Values) == 0 || !now.After(d.Start) {
		return valueChart{}
	}
	chart := api.Chart{From: d.Start, To: now}
	for _, v := range d.Values {
		if d.Unit == "" {
			v.Value = 1
		}
		chart.Steps = append(chart.Steps, api.Step{From: v.Time, To: v.Time.Add(time.Duration(d.StepSeconds * float64(time.Second))), Value: v.Value})
	}
	scale := axesOf(chart)
	drawn := valueChart{Top: formatValue(scale.top, d.Unit), End: now, Fired: scale.x(d.Fired)}
	drawn.Line, drawn.Area = scale.draw(chart.Steps)
	return drawn
}

// formatValue spells an alert's value. A unit that begins with "seconds" is a time.
func formatValue(value float64, unit string) string {
	if strings.HasPrefix(unit, "seconds") {
		return formatSeconds(opt.Of(value))
	}
	return words.Figure(value)
}

// lasted is how long a resolved incident took.
func lasted(i api.Incident) string { return words.Span(i.End.Sub(i.Start)) }
