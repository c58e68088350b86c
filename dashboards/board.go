package dashboards

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	tag       = "epochwatch"
	gridWidth = 24
)

// board is one dashboard, to which subjects add their panels.
type board struct {
	uid, title, help string
	filters          []filter
	rows             []string
	panels           map[string][]panel // by row
}

type panel interface {
	builder() cog.Builder[dashboard.Panel]
}

func (b *board) add(row string, panels ...panel) {
	if b.panels == nil {
		b.panels = map[string][]panel{}
	}
	if b.panels[row] == nil {
		b.rows = append(b.rows, row)
	}
	b.panels[row] = append(b.panels[row], panels...)
}

// rowTitles puts the rows in the order of a responder's questions, and any others last.
func (b *board) rowTitles() []string {
	rank := func(row string) int {
		return slices.IndexFunc([]string{wrong, where, since, why, ""}, func(question string) bool { return strings.HasPrefix(row, question) })
	}
	return slices.SortedStableFunc(slices.Values(b.rows), func(a, b string) int { return rank(a) - rank(b) })
}

// lines wraps a row's panels evenly.
func lines(panels []panel) (lines [][]panel) {
	widest := 3
	if _, tiles := panels[0].(tile); tiles {
		widest = 6
	}
	count, total := (len(panels)+widest-1)/widest, len(panels)
	for i := range count {
		n := share(total, count, i)
		lines, panels = append(lines, panels[:n]), panels[n:]
	}
	return lines
}

// share is the i-th of some whole parts that add up to a total.
func share(total, parts, i int) int { return (total + i) / parts }

func (b *board) render() ([]byte, error) {
	//nolint:staticcheck // The classic format is the one that Grafana 10 to 13 all import.
	d := dashboard.NewDashboardBuilder("epochwatch / "+b.title).
		Uid(b.uid).Description(b.help).Tags([]string{tag, "kafka"}).
		Readonly().Time("now-1h", "now").Refresh("1m").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Variables(variables(b.filters)).
		Link(plainLink{Title: tag, Type: dashboard.DashboardLinkTypeDashboards, Tags: []string{tag}, IncludeVars: true, KeepTime: true})
	var id uint32
	for _, title := range b.rowTitles() {
		id++
		d.WithRow(dashboard.NewRowBuilder(title).Id(id))
		for _, line := range lines(b.panels[title]) {
			for i, p := range line {
				id++
				d.WithPanel(placed{p, id, uint32(share(gridWidth, len(line), i))})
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
