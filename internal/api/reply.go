package api

import (
	_ "embed"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// OpenAPI describes every route and type. A test holds it true.
//
//go:embed openapi.yaml
var OpenAPI string

// Age is how old the data of a reply is. With several clusters it is that of the oldest.
type Age struct {
	// AgeSeconds is unknown before the first poll.
	AgeSeconds opt.Value[float64] `json:"age_seconds"`
	// Stale is true before the first poll, and once polls have stopped arriving.
	Stale bool `json:"stale"`
}

// Page says where some rows stand in their list.
type Page struct {
	// Total counts the rows of all pages.
	Total int `json:"total"`
	// Next is the query string of the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// Failure is the reply to a request that cannot be answered.
type Failure struct {
	Error string `json:"error"`
	Age
}

// Findings is the reply of /api/v1/findings.
type Findings struct {
	Report
	Page
	Age
}

// Related is what bears on one group, topic or broker.
type Related struct {
	// Findings has its own first.
	Findings  List[Finding]  `json:"findings"`
	Incidents List[Incident] `json:"incidents"`
	Events    List[Event]    `json:"events"`
}

// Concern is the worst alert of a group, topic or broker itself, or else the worst finding that names it.
type Concern struct {
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	State    State    `json:"state"`
	// Own is false where the alert is about something else.
	Own bool `json:"own"`
}

// Tone is good for no concern.
func (c *Concern) Tone() Tone {
	if c == nil {
		return ToneGood
	}
	return ToneOf(c.Severity, c.State)
}

// Chart is a figure over time.
type Chart struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	// From and To are its span, and Latest is the figure at To.
	From   time.Time          `json:"from"`
	To     time.Time          `json:"to"`
	Latest opt.Value[float64] `json:"latest"`
	// Steps leaves out the times without a reading.
	Steps []Step `json:"steps"`
}

// Step is a stretch of a chart.
type Step struct {
	From  time.Time `json:"from"`
	To    time.Time `json:"to"`
	Value float64   `json:"value"`
}

// Stamp is a time as the API gives it.
func Stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
