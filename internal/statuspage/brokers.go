package statuspage

import (
	"fmt"
	"time"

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
	read  counter
	// fault marks a counter that stands still on a healthy broker.
	fault bool
}

func chartColumns() []chartColumn {
	return []chartColumn{
		{"Session errors", sessionErrors, true},
		{"Evictions", func(r *snapshot.Reading) opt.Value[float64] { return r.Evictions }, true},
		{"Heartbeats", func(r *snapshot.Reading) opt.Value[float64] { return r.Heartbeats }, false},
		{"Heartbeat errors", func(r *snapshot.Reading) opt.Value[float64] { return r.HeartbeatErrors }, true},
		{"Epoch errors", func(r *snapshot.Reading) opt.Value[float64] { return r.EpochErrors }, true},
	}
}

func sessionErrors(r *snapshot.Reading) opt.Value[float64] {
	if !r.SessionNotFound.Known || !r.InvalidEpoch.Known {
		return opt.Value[float64]{}
	}
	return opt.Of(r.SessionNotFound.V + r.InvalidEpoch.V)
}

func tabulateBrokers(snap *snapshot.Cluster) brokerTable {
	var table brokerTable
	start, metered := snap.Time, false
	for i := range snap.Brokers {
		b := &snap.Brokers[i]
		table.Rows = append(table.Rows, newBrokerRow(snap, b))
		metered = metered || b.MetricsUp.Known
		if len(b.History) > 0 && b.History[0].Time.Before(start) {
			start = b.History[0].Time
		}
		if !b.ControllerOnly {
			table.Total++
			if b.Up {
				table.Up++
			}
		}
	}
	if metered {
		table.Window = max(snap.Time.Sub(start), time.Minute)
		for _, column := range chartColumns() {
			table.addCharts(column, snap)
		}
	}
	return table
}

func (t *brokerTable) addCharts(column chartColumn, snap *snapshot.Cluster) {
	t.Columns = append(t.Columns, column.title)
	shared := axes{start: snap.Time.Add(-t.Window), end: snap.Time}
	steps := make([][]step, len(t.Rows))
	for i, row := range t.Rows {
		steps[i] = rates(row.History, column.read, longestStep(snap))
		shared.top = max(shared.top, peak(steps[i]))
	}
	for i, own := range steps {
		row := &t.Rows[i]
		c := chart{Latest: notKnown, Peak: formatRate(peak(own)), Alarming: column.fault && peak(own) > 0}
		c.Line, c.Area = shared.draw(own)
		// The history outlives its source, and an old rate must not pass for the present one.
		if n := len(own); n > 0 && row.MBeans != nil && own[n-1].to.Equal(row.History[len(row.History)-1].Time) {
			c.Latest = formatRate(own[n-1].rate)
		}
		row.Charts = append(row.Charts, c)
	}
}

// longestStep is the widest interval between readings that is not an outage of their source.
func longestStep(snap *snapshot.Cluster) time.Duration {
	usual := snap.Time.Sub(snap.Since) / time.Duration(max(snap.Polls-1, 1))
	return max(4*usual, 2*time.Minute)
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
