package statuspage

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/status"
)

type brokerTable struct {
	// Columns names the charts. It is empty when no node has a metrics endpoint.
	Columns []string
	Rows    []brokerRow
	// Window is the time that the charts span.
	Window time.Duration
}

type brokerRow struct {
	api.Broker
	Charts []sparkline
}

type sparkline struct {
	Line, Area   string // SVG paths
	Latest, Peak string
	// Alarming is true when a rate that should be zero has not been.
	Alarming bool
}

func tabulateBrokers(c status.Cluster) brokerTable {
	table := brokerTable{Rows: api.Map(c.Brokers(), func(b api.Broker) brokerRow { return brokerRow{Broker: b} }).All()}
	if slices.ContainsFunc(table.Rows, func(b brokerRow) bool { return b.MetricsUp.Known }) {
		const fault = true // it stands still on a healthy broker
		table.addColumn(c, "Session errors", status.SessionErrors, fault)
		table.addColumn(c, "Evictions", status.Evictions, fault)
		table.addColumn(c, "Heartbeats", status.Heartbeats, !fault)
		table.addColumn(c, "Heartbeat errors", status.HeartbeatErrors, fault)
		table.addColumn(c, "Epoch errors", status.EpochErrors, fault)
	}
	return table
}

// addColumn draws all brokers to one scale, so that they can be compared by eye.
func (t *brokerTable) addColumn(c status.Cluster, title, name string, fault bool) {
	charts := api.ListOf(t.Rows, func(b brokerRow) api.Chart { return c.BrokerChart(b.ID, name) }).All()
	shared := axesOf(charts...)
	t.Columns, t.Window = append(t.Columns, title), shared.end.Sub(shared.start)
	for i, chart := range charts {
		peak := axesOf(chart).top
		drawn := sparkline{Latest: formatFigure(chart.Latest, chart.Unit), Peak: formatRate(peak), Alarming: fault && peak > 0}
		drawn.Line, drawn.Area = shared.draw(chart.Steps)
		t.Rows[i].Charts = append(t.Rows[i].Charts, drawn)
	}
}
