// Package dashboards builds epochwatch's Grafana dashboards.
//
// Each one is ordered as a responder asks: is anything wrong, where, since when, and why.
package dashboards

import (
	"encoding/json"
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

// The uids are in links and bookmarks, and name the files.
const (
	overviewUID = "epochwatch-overview"
	sessionsUID = "epochwatch-fetch-sessions"
	groupsUID   = "epochwatch-consumer-groups"
	epochsUID   = "epochwatch-epochs"
)

const (
	tag       = "epochwatch"
	gridWidth = 24
)

// Files returns the JSON of every dashboard by file name, ready to import into Grafana.
func Files() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, b := range []board{overview(), fetchSessions(), consumerGroups(), epochs()} {
		text, err := b.render()
		if err != nil {
			return nil, fmt.Errorf("building dashboard %s: %w", b.uid, err)
		}
		files[b.uid+".json"] = text
	}
	return files, nil
}

type board struct {
	uid, title, help string
	scope            scope
	rows             []row
}

type row struct {
	title string
	lines []line
}

// line holds panels that share the grid's width equally.
type line []panel

type panel interface {
	builder() cog.Builder[dashboard.Panel]
}

func (b board) render() ([]byte, error) {
	//nolint:staticcheck // The classic format is the one that Grafana 10 to 13 all import.
	d := dashboard.NewDashboardBuilder("epochwatch / "+b.title).
		Uid(b.uid).Description(b.help).Tags([]string{tag, "kafka"}).
		Readonly().Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Variables(b.scope.variables()).
		Link(plainLink{Title: tag, Type: dashboard.DashboardLinkTypeDashboards, Tags: []string{tag}, IncludeVars: true, KeepTime: true})
	var id uint32
	for _, r := range b.rows {
		id++
		d.WithRow(dashboard.NewRowBuilder(r.title).Id(id))
		for _, l := range r.lines {
			for _, p := range l {
				id++
				d.WithPanel(placed{p, id, uint32(gridWidth / len(l))})
			}
		}
	}
	built, err := d.Build()
	if err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(built, "", "  ")
	return append(text, '\n'), err
}

// placed gives a panel what the SDK leaves out: an id, a width and the data source.
type placed struct {
	panel     panel
	id, width uint32
}

func (p placed) Build() (dashboard.Panel, error) {
	built, err := p.panel.builder().Build()
	if err != nil {
		return built, err
	}
	built.Id, built.GridPos.W, built.Datasource = &p.id, p.width, new(datasource())
	return built, nil
}
