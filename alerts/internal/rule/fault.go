package rule

import (
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Alert is one result of a rule.
type Alert struct {
	Labels labels.Labels
	Value  float64
	Since  time.Time
}

// Fault is the alerts that share a finding, the highest value first. It is never empty.
type Fault []Alert

// Label returns a label of the worst alert.
func (f Fault) Label(name string) string { return f[0].Labels.Get(name) }

// Value returns that of the worst alert.
func (f Fault) Value() float64 { return f[0].Value }

// Sum adds up the values, for a rule that counts.
func (f Fault) Sum() (total int64) {
	for _, a := range f {
		total += int64(a.Value)
	}
	return total
}

// Topics returns the alerts' topics.
func (f Fault) Topics() []string {
	topics := make([]string, len(f))
	for i, a := range f {
		topics[i] = a.Labels.Get(Topic)
	}
	return words.Distinct(topics)
}

// Suspected reports whether the fault rests on indirect evidence.
func (f Fault) Suspected() bool { return f.Label(Grounds) != "" }

// One is the explanation of a fault that makes a single finding.
func One(f api.Finding) []api.Finding { return []api.Finding{f} }
