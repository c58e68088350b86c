package alerts

import (
	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/alerts/internal/lifecycle"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// ownSeries gives the rules what a Prometheus would have besides the cluster's metrics: the alerts, without the notes,
// the recorded faults, and the state of delivery. The Emit functions run within Evaluate.
func (e *Evaluator) ownSeries() []metric.Family {
	var subjectLabels []string
	var families []metric.Family
	for _, r := range e.rules {
		subjectLabels = append(subjectLabels, r.By...)
		if r.Seen != "" {
			families = append(families, metric.Family{Desc: metric.Desc{Name: r.Seen, Labels: r.By}})
		}
	}
	subjectLabels = words.Distinct(subjectLabels)
	alerts := func(name string, value func(*lifecycle.Alert) float64) metric.Family {
		desc := metric.Desc{Name: name, Labels: append([]string{model.AlertNameLabel, "alertstate"}, subjectLabels...)}
		return metric.Family{Desc: desc, Emit: func(_ *snapshot.Cluster, out *metric.Emitter) {
			var values []string
			for _, r := range e.rules {
				if r.IsNote() || !out.Wants(r.Name) {
					continue
				}
				for a := range r.alerts.All() {
					values = append(values[:0], r.Name, string(stateOf(a)))
					for _, label := range subjectLabels {
						values = append(values, a.Labels.Get(label))
					}
					out.Add(value(a), values...)
				}
			}
		}}
	}
	up := alertmanagerUp()
	return append(families,
		alerts("ALERTS", func(*lifecycle.Alert) float64 { return 1 }),
		alerts("ALERTS_FOR_STATE", func(a *lifecycle.Alert) float64 { return float64(a.ActiveAt.Add(a.Away).Unix()) }),
		metric.Family{Desc: up.Desc, Emit: func(_ *snapshot.Cluster, out *metric.Emitter) {
			for _, d := range e.sender.destinations() {
				up.read(d, out.Add)
			}
		}},
	)
}
