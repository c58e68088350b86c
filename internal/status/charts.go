package status

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
)

// The names of the charts.
const (
	Lag, RateIn, RateOut           = "lag", "rate_in", "rate_out"
	Sessions, Evictions            = "sessions", "evictions"
	SessionErrors, EpochErrors     = "session_errors", "epoch_errors"
	Heartbeats, HeartbeatErrors    = "heartbeats", "heartbeat_errors"
	BytesIn, BytesOut, HandlerIdle = "bytes_in", "bytes_out", "handler_idle"
)

// A broker's chart spans the time watched, within these bounds, in so many steps.
const shortestChart, longestChart, chartSteps = time.Minute, time.Hour, 120

// figure is what is added up for each broker.
type figure struct {
	name, unit, selector string
	counter              bool
}

func brokerFigures() []figure {
	return []figure{
		{Sessions, "sessions", `kafka_fetch_sessions`, false},
		{SessionErrors, "per second", `kafka_fetch_session_errors_total`, true},
		{Evictions, "per second", `kafka_fetch_session_evictions_total`, true},
		{Heartbeats, "per second", `kafka_broker_group_heartbeats_total`, true},
		{HeartbeatErrors, "per second", `kafka_broker_group_errors_total{request=~".*Heartbeat", error!="REBALANCE_IN_PROGRESS"}`, true},
		{EpochErrors, "per second", `kafka_epoch_errors_total`, true},
		{BytesIn, "bytes per second", `kafka_broker_network_bytes_total{direction="in"}`, true},
		{BytesOut, "bytes per second", `kafka_broker_network_bytes_total{direction="out"}`, true},
		{HandlerIdle, "ratio", `kafka_broker_request_handler_idle_ratio`, false},
	}
}

// Charted lists the history that the charts read.
func Charted() (ranges []string) {
	for _, f := range brokerFigures() {
		ranges = append(ranges, fmt.Sprintf("%s[%s]", f.selector, model.Duration(longestChart)))
	}
	return ranges
}

// BrokerChart returns the named chart of a node that the poll has.
func (p *Poll) BrokerChart(id int32, name string) api.Chart { return p.charts[name]()[id] }

func (p *Poll) newChart(name, unit string, span time.Duration) api.Chart {
	return api.Chart{Name: name, Unit: unit, From: api.Stamp(p.Snapshot.Time.Add(-span)), To: api.Stamp(p.Snapshot.Time), Steps: []api.Step{}}
}

func addStep(chart *api.Chart, from, to time.Time, value float64) {
	chart.Steps = append(chart.Steps, api.Step{From: api.Stamp(from), To: api.Stamp(to), Value: value})
}

func (p *Poll) chartBrokers(f figure) map[int32]api.Chart {
	now, interval := p.Snapshot.Time, time.Duration(p.Config.PollInterval)
	span := min(max(now.Sub(p.Snapshot.Since), shortestChart), longestChart)
	width, expr := (span / chartSteps).Truncate(time.Millisecond), f.selector
	if f.counter {
		// Each window holds two polls and overlaps the one before, so that no spike falls between them.
		expr = fmt.Sprintf("sum by (broker) (rate(%[1]s[%[2]s]) and %[1]s)", f.selector, model.Duration(max(width, interval)+interval*3/2))
	}
	// What cannot be evaluated is unknown, and so has no steps.
	curves, _ := p.history.Curves(context.Background(), expr, span, width)
	latest, _ := p.history.Query(context.Background(), expr)
	charts := map[int32]api.Chart{}
	for i := range p.Snapshot.Brokers {
		id, chart := p.Snapshot.Brokers[i].ID, p.newChart(f.name, f.unit, span)
		label := strconv.Itoa(int(id))
		for _, curve := range curves {
			for i := 0; i < len(curve.Floats) && curve.Metric.Get("broker") == label; i++ {
				at := time.UnixMilli(curve.Floats[i].T)
				addStep(&chart, at.Add(-width), at, curve.Floats[i].F)
			}
		}
		for _, sample := range latest {
			if sample.Metric.Get("broker") == label {
				chart.Latest = opt.Of(sample.F)
				addStep(&chart, now.Add(-width), now, sample.F)
			}
		}
		charts[id] = chart
	}
	return charts
}

// ratePolls is how many polls a group's rates are averaged over, as it may commit less often than it is polled.
const ratePolls = 4

func (p *Poll) chartGroup(id string) []api.Chart {
	now := api.Stamp(p.Snapshot.Time)
	// The history may already hold the next poll.
	trail, span := slices.DeleteFunc(p.history.Trail(id), func(r series.Reading) bool { return r.Time.After(now) }), shortestChart
	if len(trail) > 0 {
		span = max(span, now.Sub(trail[0].Time))
	}
	lag, in, out := p.newChart(Lag, "offsets", span), p.newChart(RateIn, "offsets per second", span), p.newChart(RateOut, "offsets per second", span)
	first := 0
	for i, r := range trail {
		from := r.Time
		if first = max(first, i-ratePolls); r.Continues {
			from = trail[i-1].Time
		} else {
			first = i
		}
		add := func(chart *api.Chart, value float64) {
			if addStep(chart, from, r.Time, value); r.Time.Equal(now) {
				chart.Latest = opt.Of(value)
			}
		}
		if r.Lag.Known {
			add(&lag, float64(r.Lag.V))
		}
		if first < i {
			written, seconds := r.Written-trail[first].Written, r.Time.Sub(trail[first].Time).Seconds()
			add(&in, float64(written)/seconds)
			if read := written - (r.Lag.V - trail[first].Lag.V); read >= 0 { // a rewind is no rate
				add(&out, float64(read)/seconds)
			}
		}
	}
	return []api.Chart{lag, in, out}
}
