package alerts

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochwatch/epochwatch/alerts/internal/delivery"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// Metrics describes what Evaluator and Sender export about themselves.
func Metrics() []metric.Desc {
	var all []metric.Desc
	for _, m := range evaluationMetrics() {
		all = append(all, m.Desc)
	}
	for _, m := range deliveryMetrics() {
		all = append(all, m.Desc)
	}
	return all
}

type addFunc = func(value float64, labelValues ...string)

// ownMetric is a metric that is read from a T.
type ownMetric[T any] struct {
	metric.Desc
	read func(T, addFunc)
}

func evaluationMetrics() []ownMetric[*Outcome] {
	return []ownMetric[*Outcome]{{
		metric.Desc{
			Name: "epochwatch_alerts", Kind: metric.Gauge, Labels: []string{"alertname", "severity", "state"},
			Help: "Alerts of the built-in evaluator, by state: pending or firing. Only where above 0.",
		},
		countAlerts,
	}, {
		metric.Desc{Name: "epochwatch_rule_evaluations_total", Kind: metric.Counter, Help: "Evaluations of one alert rule by the built-in evaluator."},
		func(r *Outcome, add addFunc) { add(float64(r.evaluations)) },
	}, {
		metric.Desc{Name: "epochwatch_rule_evaluation_failures_total", Kind: metric.Counter, Help: "Evaluations of one rule that failed."},
		func(r *Outcome, add addFunc) { add(float64(r.failures)) },
	}, {
		metric.Desc{Name: "epochwatch_rule_evaluation_duration_seconds", Kind: metric.Gauge, Help: "Time that all rules and their explanations took after the last poll."},
		func(r *Outcome, add addFunc) { add(r.duration.Seconds()) },
	}, {
		metric.Desc{Name: "epochwatch_rule_history_series", Kind: metric.Gauge, Help: "Series whose history the built-in evaluator keeps."},
		func(r *Outcome, add addFunc) { add(float64(r.series)) },
	}}
}

func countAlerts(r *Outcome, add addFunc) {
	counts := map[[3]string]float64{}
	for i := range r.active {
		a := &r.active[i]
		counts[[3]string{a.rule.Name, string(a.rule.Severity), string(stateOf(&a.Alert))}]++
	}
	for labelValues, count := range counts {
		add(count, labelValues[:]...)
	}
}

// destination is one Alertmanager with its counts.
type destination struct {
	name string
	delivery.Stats
}

func describeDelivery(name string, kind metric.Kind, help string) metric.Desc {
	return metric.Desc{Name: name, Kind: kind, Labels: []string{"alertmanager"}, Help: help, Needs: "`--alertmanager.url`"}
}

func alertmanagerUp() ownMetric[destination] {
	return ownMetric[destination]{
		describeDelivery("epochwatch_alertmanager_up", metric.Gauge, "1 if the Alertmanager accepted the last request. Absent before the first."),
		func(d destination, add addFunc) {
			if up, known := d.Up.Get(); known {
				add(metric.Bool(up), d.name)
			}
		},
	}
}

func deliveryMetrics() []ownMetric[destination] {
	return []ownMetric[destination]{alertmanagerUp(), {
		describeDelivery("epochwatch_alertmanager_alerts_sent_total", metric.Counter, "Alerts delivered, resends and resolutions included."),
		func(d destination, add addFunc) { add(float64(d.Sent), d.name) },
	}, {
		describeDelivery("epochwatch_alertmanager_errors_total", metric.Counter, "Requests to the Alertmanager that failed."),
		func(d destination, add addFunc) { add(float64(d.Errors), d.name) },
	}, {
		describeDelivery("epochwatch_alertmanager_alerts_dropped_total", metric.Counter, "Alerts given up: refused as invalid, or expired before delivery."),
		func(d destination, add addFunc) { add(float64(d.Dropped), d.name) },
	}, {
		describeDelivery("epochwatch_alertmanager_alerts_waiting", metric.Gauge, "Alerts that await delivery."),
		func(d destination, add addFunc) { add(float64(d.Waiting), d.name) },
	}}
}

// Describe implements prometheus.Collector. It sends nothing, as a reload can change the cluster's labels.
func (*Evaluator) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. The series carry the cluster's labels.
func (e *Evaluator) Collect(out chan<- prometheus.Metric) {
	r := e.published.Load()
	clusterLabels := r.target.Map()
	delete(clusterLabels, "job") // a scrape adds it
	for _, m := range evaluationMetrics() {
		m.collect(out, r, clusterLabels)
	}
}

// Describe implements prometheus.Collector.
func (*Sender) Describe(out chan<- *prometheus.Desc) {
	for _, m := range deliveryMetrics() {
		out <- prometheus.NewDesc(m.Name, m.Help, m.Labels, nil)
	}
}

// Collect implements prometheus.Collector.
func (s *Sender) Collect(out chan<- prometheus.Metric) {
	for _, d := range s.destinations() {
		for _, m := range deliveryMetrics() {
			m.collect(out, d, nil)
		}
	}
}

func (m ownMetric[T]) collect(out chan<- prometheus.Metric, source T, constant prometheus.Labels) {
	desc, kind := prometheus.NewDesc(m.Name, m.Help, m.Labels, constant), prometheus.GaugeValue
	if m.Kind == metric.Counter {
		kind = prometheus.CounterValue
	}
	m.read(source, func(value float64, labelValues ...string) {
		sample, err := prometheus.NewConstMetric(desc, kind, value, labelValues...)
		if err != nil {
			sample = prometheus.NewInvalidMetric(desc, err)
		}
		out <- sample
	})
}
