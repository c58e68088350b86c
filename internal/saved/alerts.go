package saved

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

// Alerts holds the pending and firing alerts, and those whose resolution some Alertmanager has yet to take.
type Alerts struct{ Active, Resolving []Rule }

// Rule is some alerts of one rule, with the settings that gave them their labels.
type Rule struct {
	Name          string
	Sent          bool
	Labels        map[string]string
	ClusterLabels []string
	Alerts        []Alert
	Explanations  map[string]Explanation
}

// Alert is an alert's clocks.
type Alert struct {
	// Labels holds names and values in turn.
	Labels                                  []string
	Value                                   float64
	ActiveAt, FiredAt, SeenAt, MissingSince time.Time
	Away                                    time.Duration
	Incident                                string
}

// Explanation is what a rule last said of a fault.
type Explanation struct {
	Findings []api.Finding
	At       time.Time
}
