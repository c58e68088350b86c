package trace

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/layout"
	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/words"
)

// shownOfARole bounds the text. The JSON has every application.
const shownOfARole = 10

func writeText(out io.Writer, r *requestlog.Report, v requestlog.Verdict) error {
	page := layout.NewPage(out)
	switch guilty := culprits(r); {
	case len(guilty) > 0:
		page.Heading(layout.Red, words.Count(len(guilty), "culprit")+" found", "")
	case v.Cause == api.Undetermined:
		page.Heading(layout.Yellow, "Cannot tell", "")
	default:
		page.Heading(layout.Green, "No culprit", "")
	}
	page.Field("Verdict", v.Text)
	page.Field("Do", v.Action)
	if commands := capture(v); commands != nil {
		page.Field("", requestlog.CaptureCost)
		page.Verbatim("Run", commands...)
	}
	page.Field("Read", coverage(r))
	writeApplications(page, layout.Red, "CULPRIT", culprits(r))
	writeApplications(page, layout.Yellow, "VICTIM", r.With(requestlog.Victim))
	writeApplications(page, layout.Plain, "FOLLOWER", r.With(requestlog.Follower))
	writeApplications(page, layout.Plain, "UNHARMED", r.With(requestlog.Bystander))
	return page.Flush()
}

func coverage(r *requestlog.Report) string {
	text := fmt.Sprintf("Fetches: %d, over %s.", r.Lines[requestlog.FetchLine], words.Span(r.Span))
	if d := r.Demand; d.Sessions() > 0 {
		text += fmt.Sprintf(" Sessions in demand: %d, %d of them by followers.", d.Sessions(), d.Followers)
	}
	return text + fmt.Sprintf(" Lines skipped: %d other, %d cut, %d without their request.",
		r.Lines[requestlog.OtherLine]+r.Lines[requestlog.OtherRequest], r.Lines[requestlog.CutLine], r.Lines[requestlog.NullRequest])
}

func writeApplications(page *layout.Page, colour layout.Colour, role string, all []requestlog.Application) {
	for _, a := range all[:min(len(all), shownOfARole)] {
		page.Heading(colour, role, a.Culprit().String())
		counts := []string{fmt.Sprintf("%d asked for, %d granted, %d refused, %d reused, %d closed, %d evicted", a.Asked, a.Granted, a.Refused, a.Reused, a.Closed, a.Evicted)}
		if a.Abandoned > 0 {
			counts = append(counts, fmt.Sprintf("%d abandoned", a.Abandoned))
		}
		if a.InvalidEpochs > 0 {
			counts = append(counts, words.Count(a.InvalidEpochs, "invalid epoch"))
		}
		page.Field("Sessions", strings.Join(counts, ", "))
		page.Field("Fetches", fmt.Sprintf("%d on %s", a.Fetches, words.Count(a.Connections, "connection")))
	}
	if more := len(all) - shownOfARole; more > 0 {
		page.Heading(colour, role, fmt.Sprintf("%d more (--json has them)", more))
	}
}

// document is the output of --json. Its names are a public promise, and no array is null.
type document struct {
	Cause    api.Cause     `json:"cause"`
	Verdict  string        `json:"verdict"`
	Action   string        `json:"action"`
	Changes  []string      `json:"changes,omitempty"`
	Culprits []application `json:"culprits"`
	Victims  []application `json:"victims"`
	Others   []application `json:"others"`
	Demand   int           `json:"demand"`
	Slots    int           `json:"slots,omitempty"`
	Seconds  float64       `json:"seconds"`
	Fetches  int           `json:"fetches"`
	Skipped  skipped       `json:"skipped"`
}

type skipped struct {
	Other       int `json:"other"`
	Cut         int `json:"cut"`
	NullRequest int `json:"null_request"`
}

type application struct {
	api.Culprit
	Role        requestlog.Role `json:"role"`
	Connections int             `json:"connections"`
	requestlog.Counts
}

func listed(all ...[]requestlog.Application) []application {
	list := []application{}
	for _, a := range slices.Concat(all...) {
		list = append(list, application{a.Culprit(), a.Role, a.Connections, a.Counts})
	}
	return list
}

func writeJSON(out io.Writer, r *requestlog.Report, v requestlog.Verdict) error {
	encoded, err := json.MarshalIndent(document{
		Cause: v.Cause, Verdict: v.Text, Action: v.Action, Changes: capture(v),
		Culprits: listed(culprits(r)), Victims: listed(r.With(requestlog.Victim)), Others: listed(r.With(requestlog.Follower), r.With(requestlog.Bystander)),
		Demand: r.Demand.Sessions(), Slots: v.Slots, Seconds: r.Span.Seconds(), Fetches: r.Lines[requestlog.FetchLine],
		Skipped: skipped{r.Lines[requestlog.OtherLine] + r.Lines[requestlog.OtherRequest], r.Lines[requestlog.CutLine], r.Lines[requestlog.NullRequest]},
	}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, words.InertJSON(string(encoded))+"\n")
	return err
}
