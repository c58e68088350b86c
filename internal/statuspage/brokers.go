package statuspage

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

type brokerTable struct {
	// Columns names the charts. It is empty when no node has a metrics endpoint.
	Columns []string
	Rows    []brokerRow
	// Window is the time that the charts span.
	Window time.Duration
	// Up and Total count brokers, not controllers.
	Up, Total int
}

type brokerRow struct {
	*snapshot.Broker
	State      badge
	Controller bool
	Uptime     string
	Cache      cacheFill
	Charts     []chart
}

// cacheFill is never a warning by itself: a full cache that evicts only dead sessions is harmless.
type cacheFill struct {
	Used    opt.Value[float64]
	Slots   opt.Value[int64]
	Percent opt.Value[int]
}

type chartColumn struct {
	title string
	// counters selects what is added up for each broker.
	counters string
	// fault marks a counter that stands still on a healthy broker.
	fault bool
}

func chartColumns() []chartColumn {
	return []chartColumn{
		{"Session errors", `kafka_fetch_session_errors_total`, true},
		{"Evictions", `kafka_fetch_session_evictions_total`, true},
		{"Heartbeats", `kafka_broker_group_heartbeats_total`, false},
		{"Heartbeat errors", `kafka_broker_group_errors_total{request=~".*Heartbeat", error!="REBALANCE_IN_PROGRESS"}`, true},
		{"Epoch errors", `kafka_epoch_errors_total`, true},
	}
}

const longestChart = time.Hour

// Charted lists the history that the charts read.
func Charted() (ranges []string) {
	for _, column := range chartColumns() {
		ranges = append(ranges, fmt.Sprintf("%s[%s]", column.counters, model.Duration(longestChart)))
	}
	return ranges
}

func tabulateBrokers(ctx context.Context, c Cluster) brokerTable {
	var table brokerTable
	snap, metered := c.Snapshot, false
	for i := range snap.Brokers {
		b := &snap.Brokers[i]
		table.Rows = append(table.Rows, newBrokerRow(snap, b))
		metered = metered || b.MetricsUp.Known
		if !b.ControllerOnly {
			table.Total++
			if b.Up {
				table.Up++
			}
		}
	}
	if metered {
		table.Window = min(max(snap.Time.Sub(snap.Since), time.Minute), longestChart)
		for _, column := range chartColumns() {
			table.addCharts(ctx, column, c)
		}
	}
	return table
}

func (t *brokerTable) addCharts(ctx context.Context, column chartColumn, c Cluster) {
	t.Columns = append(t.Columns, column.title)
	shared := axes{start: c.Snapshot.Time.Add(-t.Window), end: c.Snapshot.Time}
	steps, latest := rates(ctx, c, column.counters, t.Window)
	for _, own := range steps {
		shared.top = max(shared.top, peak(own))
	}
	for i := range t.Rows {
		row := &t.Rows[i]
		id := strconv.Itoa(int(row.ID))
		drawn := chart{Latest: notKnown, Peak: formatRate(peak(steps[id])), Alarming: column.fault && peak(steps[id]) > 0}
		drawn.Line, drawn.Area = shared.draw(steps[id])
		if rate, known := latest[id]; known {
			drawn.Latest = formatRate(rate)
		}
		row.Charts = append(row.Charts, drawn)
	}
}

func newBrokerRow(snap *snapshot.Cluster, b *snapshot.Broker) brokerRow {
	row := brokerRow{
		Broker:     b,
		State:      brokerState(b),
		Controller: snap.Controller.ID == opt.Of(b.ID),
		Cache:      cacheFill{Slots: b.SessionSlots},
	}
	if b.MBeans == nil {
		return row
	}
	if started, known := b.MBeans.StartTime.Get(); known {
		row.Uptime = formatDuration(max(snap.Time.Sub(started), 0))
	}
	row.Cache.Used = b.MBeans.Sessions
	if used, slots := row.Cache.Used, b.SessionSlots; used.Known && slots.Known && slots.V > 0 {
		row.Cache.Percent = opt.Of(min(int(100*used.V/float64(slots.V)), 100))
	}
	return row
}

func brokerState(b *snapshot.Broker) badge {
	switch {
	case b.ControllerOnly && b.MetricsUp.V:
		return badge{good, "up"}
	case b.ControllerOnly:
		return badge{unknown, "unknown"}
	case !b.Up:
		return badge{critical, "down"}
	case b.StalePartitions.V > 0:
		return badge{warning, fmt.Sprintf("stale on %s", plural(b.StalePartitions.V, "partition"))}
	case !b.Listed:
		return badge{warning, "not in metadata"}
	}
	return badge{good, "up"}
}
