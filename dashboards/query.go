package dashboards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// clusterLabels tell clusters apart. Every other target label, such as instance or pod, only tells replicas apart.
const clusterLabels = "job, " + metric.ClusterLabel

// scope writes selectors that follow the dashboards' variables.
type scope struct {
	filters []filter
	metrics map[string]metric.Desc
	rules   []alerts.Rule
}

func newScope(cfg config.Alerting, filters []filter) (s scope, err error) {
	s = scope{filters: filters, metrics: map[string]metric.Desc{}}
	for _, family := range collectors.Catalogue() {
		s.metrics[family.Name] = family.Desc
		if buckets := family.Desc; buckets.Kind == metric.Histogram {
			buckets.Labels = append(slices.Clip(buckets.Labels), "le")
			s.metrics[family.Name+"_bucket"] = buckets
		}
	}
	matchers := clusterMatchers
	for _, f := range filters {
		matchers += ", " + f.matcher()
	}
	s.rules, err = alerts.PrometheusRules(cfg, matchers)
	return s, err
}

// query is PromQL in which replicas are already merged.
type query struct {
	expr string
	// rank has the labels of expr, and one value for the whole time range, so that a top N does not change along the graph.
	rank string
	// needs is what the metric is absent without.
	needs string
}

func (s scope) gauge(name string, matchers ...string) query {
	return s.read(name, matchers, "%s", "max_over_time(%s[$__range] @ end())")
}

// peak is a gauge's highest value over the dashboard's time range.
func (s scope) peak(name string) query {
	return s.read(name, nil, "max_over_time(%s[$__range])", "max_over_time(%s[$__range] @ end())")
}

func (s scope) rate(name string, matchers ...string) query {
	return s.read(name, matchers, "rate(%s[$__rate_interval])", "increase(%s[$__range] @ end())")
}

func (s scope) perMinute(name string, matchers ...string) query {
	return s.rate(name, matchers...).apply("60 * %s")
}

func (s scope) read(name string, matchers []string, now, overRange string) query {
	desc := s.metrics[name]
	all := []string{clusterMatchers}
	for _, f := range s.filters {
		if slices.Contains(desc.Labels, f.label) {
			all = append(all, f.matcher())
		}
	}
	selector := name + "{" + strings.Join(append(all, matchers...), ", ") + "}"
	q := query{fmt.Sprintf(now, selector), fmt.Sprintf(overRange, selector), s.needs(name)}
	return q.max(desc.Labels...)
}

func (s scope) needs(name string) string { return strings.ReplaceAll(s.metrics[name].Needs, "`", "") }

// collected has a series for each cluster of which the collector read everything in the last poll.
func (s scope) collected(collector string) query {
	return s.gauge("epochwatch_collector_success", `collector="`+collector+`"`).max().apply("%s == 1")
}

// brokerMetricsRead has a series for each cluster whose chosen nodes all gave their MBeans in the last poll.
func (s scope) brokerMetricsRead() query {
	return s.gauge("kafka_broker_metrics_up").aggregate("min").apply("%s == 1")
}

// reachable has a series for each cluster that answered the last poll.
func (s scope) reachable() query { return s.gauge("kafka_up").apply("%s == 1") }

// states turns a metric that names a state in a label into that state's position in the list.
func (s scope) states(name, label string, states []state, by ...string) query {
	var exprs, ranks []string
	var q query
	for i, st := range states {
		q = s.gauge(name, fmt.Sprintf(`%s=%q`, label, st.text)).apply(fmt.Sprintf("%d * %%s", i))
		exprs, ranks = append(exprs, q.expr), append(ranks, q.rank)
	}
	return query{strings.Join(exprs, " or "), strings.Join(ranks, " or "), q.needs}.max(by...)
}

// apply puts the query in place of the format's %s.
func (q query) apply(format string) query {
	return query{fmt.Sprintf(format, q.expr), fmt.Sprintf(format, q.rank), q.needs}
}

// with puts two queries in a format. The first one still decides the rank.
func (q query) with(format string, other query) query {
	q.expr = fmt.Sprintf(format, q.expr, other.expr)
	return q
}

// needing replaces the catalogue's note, where a panel needs more than its first metric does.
func (q query) needing(needs string) query {
	q.needs = needs
	return q
}

func (q query) sum(by ...string) query { return q.aggregate("sum", by...) }
func (q query) max(by ...string) query { return q.aggregate("max", by...) }

func (q query) aggregate(operator string, by ...string) query {
	return q.apply(operator + " by (" + strings.Join(append([]string{clusterLabels}, by...), ", ") + ") (%s)")
}

// topK and bottomK choose within each cluster, so that a large cluster cannot make a small one look empty.
const (
	topK    = "topk by (" + clusterLabels + ") ($top, %s)"
	bottomK = "bottomk by (" + clusterLabels + ") ($top, %s)"
)

// top keeps the series that were highest over the time range.
func (q query) top() query {
	q.expr = fmt.Sprintf("(%s) and "+topK, q.expr, q.rank)
	return q
}

// offenders is top without the series that stayed at 0.
func (q query) offenders() query {
	q.rank = "(" + q.rank + ") > 0"
	return q.top()
}

// orNone gives a cluster without series a single 0 labelled "none", but only while the witness shows that we
// would have seen them. An empty panel then always means unknown.
func (q query) orNone(label string, witness query) query {
	return q.with(`(%s) or on (`+clusterLabels+`) label_replace(0 * (%s), "`+label+`", "none", "", "")`, witness.max())
}

// orEndless is orNone for a time that is left, where 0 would be the worst.
func (q query) orEndless(label string, witness query) query {
	return q.with(`(%s) or on (`+clusterLabels+`) label_replace(+Inf * (%s), "`+label+`", "none", "", "")`, witness.max())
}

// given keeps the clusters that the witness has.
func (q query) given(witness query) query {
	return q.with("(%s) and on ("+clusterLabels+") (%s)", witness)
}

// orZero is for a total over things that a healthy cluster may lack, such as groups.
func (q query) orZero(witness query) query { return q.with("(%s) or 0 * (%s)", witness) }
