package alerts

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// sample is one series in one poll.
type sample struct {
	labels labels.Labels
	value  float64
}

func parseSeries(text string) labels.Labels {
	return must(parser.NewParser(parser.Options{}).ParseMetric(text))
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// prometheusReference is Prometheus's own alerting rules and engine, over every sample with no shortcut.
type prometheusReference struct {
	storage.LabelQuerier
	engine *promql.Engine
	rules  []*rules.AlertingRule
	series map[string][]*promql.Series // by metric name
}

func newReference(ours []Rule) *prometheusReference {
	p := &prometheusReference{
		engine: promql.NewEngine(promql.EngineOpts{MaxSamples: 1e6, Timeout: time.Minute}),
		series: map[string][]*promql.Series{},
	}
	for _, r := range ours {
		p.rules = append(p.rules, rules.NewAlertingRule(r.Name, must(parser.NewParser(parser.Options{}).ParseExpr(r.Expr)),
			r.For, r.KeepFiringFor, labels.FromMap(r.Labels), labels.FromStrings("description", r.Description),
			labels.EmptyLabels(), "", true, quiet()))
	}
	return p
}

// scrape stores the samples, marks the other series stale, and returns the alerts.
func (p *prometheusReference) scrape(t *testing.T, now time.Time, samples []sample) []Alert {
	t.Helper()
	p.store(now.UnixMilli(), samples)
	var active []Alert
	for _, rule := range p.rules {
		if _, err := rule.Eval(t.Context(), 0, now, rules.EngineQueryFunc(p.engine, p), nil, 0); err != nil {
			t.Fatalf("%s: %v", rule.Name(), err)
		}
		for _, a := range rule.ActiveAlerts() {
			active = append(active, Alert{
				Name: rule.Name(), Firing: a.State == rules.StateFiring, Since: a.ActiveAt, Value: a.Value,
				Labels: a.Labels.Map(), Description: a.Annotations.Get("description"),
			})
		}
	}
	return active
}

func (p *prometheusReference) store(now int64, samples []sample) {
	for _, s := range samples {
		name := s.labels.Get("__name__")
		i := slices.IndexFunc(p.series[name], func(known *promql.Series) bool { return labels.Equal(known.Metric, s.labels) })
		if i < 0 {
			i, p.series[name] = len(p.series[name]), append(p.series[name], &promql.Series{Metric: s.labels})
		}
		p.series[name][i].Floats = append(p.series[name][i].Floats, promql.FPoint{T: now, F: s.value})
	}
	for family := range maps.Values(p.series) {
		for _, s := range family {
			if last := s.Floats[len(s.Floats)-1]; last.T != now && !value.IsStaleNaN(last.F) {
				s.Floats = append(s.Floats, promql.FPoint{T: now, F: math.Float64frombits(value.StaleNaN)})
			}
		}
	}
}

func (p *prometheusReference) Querier(_, _ int64) (storage.Querier, error) { return p, nil }
func (*prometheusReference) Close() error                                  { return nil }

func (p *prometheusReference) Select(_ context.Context, _ bool, _ *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	name := matchers[slices.IndexFunc(matchers, func(m *labels.Matcher) bool { return m.Name == "__name__" })].Value
	set := &listedSeries{}
	for _, s := range p.series[name] {
		if labels.Selector(matchers).Matches(s.Metric) {
			set.rest = append(set.rest, promql.NewStorageSeries(*s))
		}
	}
	return set
}

type listedSeries struct {
	at   storage.Series
	rest []storage.Series
}

func (l *listedSeries) Next() bool {
	if len(l.rest) == 0 {
		return false
	}
	l.at, l.rest = l.rest[0], l.rest[1:]
	return true
}

func (l *listedSeries) At() storage.Series              { return l.at }
func (*listedSeries) Err() error                        { return nil }
func (*listedSeries) Warnings() annotations.Annotations { return nil }

// scriptedEvaluator is the built-in evaluator on the catalogue's families, which emit the samples that a test gives.
type scriptedEvaluator struct {
	*Evaluator
	samples []sample
}

func newScripted(rules []Rule, cluster config.Cluster, sender *Sender) *scriptedEvaluator {
	s := &scriptedEvaluator{}
	families := collectors.Catalogue()
	for i := range families {
		desc := families[i].Desc
		families[i].Emit = func(_ *snapshot.Cluster, e *metric.Emitter) {
			for _, sample := range s.samples {
				if sample.labels.Get("__name__") == desc.Name {
					var values []string
					for _, name := range desc.Labels {
						values = append(values, sample.labels.Get(name))
					}
					e.Add(sample.value, values...)
				}
			}
		}
	}
	s.Evaluator = NewEvaluator(rules, families, cluster, sender, quiet())
	return s
}

func (s *scriptedEvaluator) poll(t *testing.T, now time.Time, samples ...sample) []Alert {
	s.samples = samples
	s.Evaluate(t.Context(), &snapshot.Cluster{Time: now})
	return s.Active()
}

// scraped adds a target's labels, given as pairs, to each sample.
func scraped(samples []sample, target ...string) []sample {
	out := slices.Clone(samples)
	for i := range out {
		builder := labels.NewBuilder(out[i].labels).Set("job", "epochwatch")
		labels.FromStrings(target...).Range(func(l labels.Label) { builder.Set(l.Name, l.Value) })
		out[i].labels = builder.Labels()
	}
	return out
}

// inWords returns what both evaluators know of their alerts, sorted.
func inWords(alerts []Alert) []string {
	var lines []string
	for _, a := range alerts {
		lines = append(lines, fmt.Sprintf("%v firing=%t since=%d value=%.9g %s", a.Labels, a.Firing, a.Since.UnixMilli(), a.Value, a.Description))
	}
	slices.Sort(lines)
	return lines
}
