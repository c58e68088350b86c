package api

import "time"

// Resolved is the state of an incident that has ended. One that has not is Firing.
const Resolved State = "resolved"

// Incidents is one page of the list: what still fires, and then the newest first.
type Incidents struct {
	Incidents []Incident `json:"incidents"`
	Page
	Age
}

// Incident is one row: an alert that fired, or many of one rule that fired together.
type Incident struct {
	// ID is that of the first alert, in a row of many.
	ID string `json:"id"`
	// Count is the number of alerts in the row. The query wave=Wave lists them one by one.
	Count    int      `json:"count"`
	Wave     string   `json:"wave"`
	Name     string   `json:"name"`
	Severity Severity `json:"severity"`
	State    State    `json:"state"`
	Cluster  string   `json:"cluster,omitempty"`
	Team     string   `json:"team,omitempty"`
	Summary  string   `json:"summary"`
	// Start is when the fault was first seen, and Fired when the alert had waited long enough.
	Start time.Time `json:"start"`
	Fired time.Time `json:"fired"`
	End   time.Time `json:"end,omitzero"`
	// Interrupted means that End is only when epochwatch stopped watching.
	Interrupted bool `json:"interrupted,omitempty"`
	// Unit is empty for an alert whose value says nothing.
	WorstValue float64   `json:"worst_value"`
	Unit       string    `json:"unit,omitempty"`
	Affected   Affected  `json:"affected"`
	Culprits   []Culprit `json:"culprits"`
	// CausedBy is the id of the incident that explains this one, and Explains holds those that this one explains.
	CausedBy string     `json:"caused_by,omitempty"`
	Explains []Incident `json:"explains,omitempty"`
}

// IncidentDetail is all that is kept of one alert.
type IncidentDetail struct {
	Incident
	// Together counts the alerts of its wave.
	Together int               `json:"together"`
	Labels   map[string]string `json:"labels"`
	WorstAt  time.Time         `json:"worst_at"`
	// FindingAtEnd is the last that saw the fault.
	FindingAtWorst *Finding `json:"finding_at_worst,omitempty"`
	FindingAtEnd   *Finding `json:"finding_at_end,omitempty"`
	// Brief marks one of so many that it has no events or values, and only its first finding.
	Brief         bool    `json:"brief,omitempty"`
	Events        []Event `json:"events"`
	EventsOmitted int     `json:"events_omitted,omitempty"`
	// Values holds the worst value of each step in which the fault showed.
	Values      []Value `json:"values"`
	StepSeconds float64 `json:"step_seconds"`
	Age
}

// Value is an alert's value in the step that begins at Time.
type Value struct {
	Time  time.Time `json:"time"`
	Value float64   `json:"value"`
}
