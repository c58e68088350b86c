package statuspage

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

type incidentPage struct {
	frame
	api.IncidentDetail
	Chart    valueChart
	Findings []titledFinding
	Symptoms paged[api.Incident]
}

type titledFinding struct {
	Title string
	api.Finding
}

// valueChart is an alert's value from the start of its incident to the end.
type valueChart struct {
	Line, Area string // SVG paths
	Top        string
	End        time.Time
	// Fired is the place along the chart at which the alert fired.
	Fired int
}

func (s *site) serveIncident(w http.ResponseWriter, r *http.Request, clusters []Cluster) {
	query := r.URL.Query()
	detail, refused := findIncident(clusters, query.Get("id"))
	page := incidentPage{frame: s.frame(r, detail.Name), IncidentDetail: detail, Findings: findingsOf(&detail)}
	if refused != nil {
		page.Refresh = overviewRefresh // a notification can arrive before its incident is on disk
		s.refuse(w, page.frame, refused)
		return
	}
	switch format := query.Get("format"); format {
	case "":
		if detail.State == api.Firing {
			page.Refresh = overviewRefresh
		}
		page.Chart, page.Symptoms = chartOf(&detail, s.Now()), paginate(detail.Explains, incidentsPerPage, query, "symptoms")
		s.render(w, http.StatusOK, "incident.html", page)
	case "markdown":
		w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
		_, _ = w.Write([]byte(markdown(&detail))) // fails only when the client has gone
	default:
		s.refuse(w, page.frame, &refusal{http.StatusBadRequest, fmt.Sprintf("format is %s: give markdown, or leave it out", words.Name(format))})
	}
}

func findingsOf(d *api.IncidentDetail) (findings []titledFinding) {
	worst, last, lastTitle := d.FindingAtWorst, d.FindingAtEnd, "At the end"
	if d.State == api.Firing {
		lastTitle = "Latest"
	}
	switch {
	case worst == nil:
	case d.Brief:
		findings = []titledFinding{{"When it fired", *worst}}
	case last == nil || worst.Summary == last.Summary && worst.Verdict == last.Verdict && slices.Equal(worst.Evidence, last.Evidence):
		findings = []titledFinding{{"At its worst", *worst}}
	default:
		findings = []titledFinding{{"At its worst", *worst}, {lastTitle, *last}}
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
	steps := make([]step, len(d.Values))
	for i, v := range d.Values {
		if d.Unit == "" {
			v.Value = 1
		}
		steps[i] = step{v.Time, v.Time.Add(time.Duration(d.StepSeconds * float64(time.Second))), v.Value}
	}
	scale := axes{start: d.Start, end: now, top: peak(steps)}
	drawn := valueChart{Top: formatValue(scale.top, d.Unit), End: now, Fired: scale.x(d.Fired)}
	drawn.Line, drawn.Area = scale.draw(steps)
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
