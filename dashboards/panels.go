package dashboards

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/cog/variants"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/statetimeline"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"github.com/epochwatch/epochwatch/internal/metric"
)

type color string

const (
	green  color = "green"
	orange color = "orange"
	red    color = "red"
	blue   color = "blue"
	purple color = "purple"
	grey   color = "#808080"
)

// state is how a value is shown. The value is its position in a list of states.
type state struct {
	text  string
	color color
}

func upOrDown() []state { return []state{{"down", red}, {"up", green}} }

// tile answers "is anything wrong" with one number per cluster, where 0 is good.
type tile struct {
	title, help, unit string
	value             reading
	// seen has the clusters that were read in full. Elsewhere only a bad value is shown: a good one may be a blind spot.
	seen query
	// states names the values 0 and 1, if they are not figures.
	states []string
	// details is the uid of the dashboard to go on to.
	details string
}

func (t tile) builder() cog.Builder[dashboard.Panel] {
	// Grafana gives a missing value the colour of the first step.
	bad := t.value.rule.color()
	steps := []dashboard.Threshold{{Color: string(grey)}, {Value: new(0.0), Color: string(green)}, {Value: &t.value.from, Color: string(bad)}}
	var states []state
	if t.states != nil {
		states = []state{{t.states[0], green}, {t.states[1], bad}}
	}
	// NaN keeps a tile for a cluster that we cannot read, which would otherwise hide behind its green neighbours.
	expr := fmt.Sprintf("(%s) >= %g or (%s) or NaN * max by (%s) (last_over_time(epochwatch_last_poll_timestamp_seconds{%s}[$__range]))",
		t.value.expr, t.value.from, t.value.given(t.seen).expr, clusterLabels, clusterMatchers)
	b := stat.NewPanelBuilder().Title(t.title).Description(describe(t.help+t.value.rule.credit(), t.value.query)).Unit(cmp.Or(t.unit, units.Number)).Height(4).
		WithTarget(target(0, expr).Instant().LegendFormat("{{job}} {{" + metric.ClusterLabel + "}}")).
		NoValue("unknown").Mappings(append(mappings(states), unknownMapping())).
		Thresholds(thresholds(steps)).ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdThresholds)).
		ColorMode(common.BigValueColorModeBackground).GraphMode(common.BigValueGraphModeNone).Orientation(common.VizOrientationAuto).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"last"}))
	if t.details != "" {
		b.DataLinks(link("Details", t.details, "${cluster:queryparam}"))
	}
	return b
}

func (t tile) leadingTo(uid string) tile {
	t.details = uid
	return t
}

// plot is one query of a graph. Its legend names labels as {{label}}.
type plot struct {
	legend string
	query  query
}

type graph struct {
	title, help, unit string
	plots             []plot
	// limit, if above 0, is drawn as a dashed line.
	limit float64
	links links
}

func (g graph) builder() cog.Builder[dashboard.Panel] {
	var targets []cog.Builder[variants.Dataquery]
	for i, p := range g.plots {
		targets = append(targets, p.target(i))
	}
	first := g.plots[0].query
	b := timeseries.NewPanelBuilder().Title(g.title).Description(describe(g.help, first)).Unit(g.unit).Height(8).
		Targets(targets).NoValue(unknownText(first)).DataLinks(g.links).
		Min(0).AxisSoftMax(1).LineWidth(1).FillOpacity(10).ShowPoints(common.VisibilityModeAuto).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdPaletteClassic)).
		Tooltip(tooltip(common.TooltipDisplayModeMulti)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeTable).
			Placement(common.LegendPlacementBottom).Calcs([]string{"last", "max"}).SortBy("Max").SortDesc(true))
	if g.limit > 0 {
		b.Thresholds(thresholds([]dashboard.Threshold{{Color: "transparent"}, {Value: &g.limit, Color: string(red)}})).
			ThresholdsStyle(common.NewGraphThresholdsStyleConfigBuilder().Mode(common.GraphThresholdsStyleModeDashed))
	}
	return b
}

// timeline answers "since when". A gap is unknown.
type timeline struct {
	title, help string
	plot        plot
	states      []state
	links       links
}

func (t timeline) builder() cog.Builder[dashboard.Panel] {
	return statetimeline.NewPanelBuilder().Title(t.title).Description(describe(t.help, t.plot.query)).Unit(units.Number).Height(8).
		WithTarget(t.plot.target(0)).NoValue(unknownText(t.plot.query)).DataLinks(t.links).Mappings(mappings(t.states)).
		ColorScheme(dashboard.NewFieldColorBuilder().Mode(dashboard.FieldColorModeIdFixed).FixedColor(string(grey))).
		ShowValue(common.VisibilityModeAuto).MergeValues(true).FillOpacity(80).NeverSpanNulls().DisablePagination().
		Tooltip(tooltip(common.TooltipDisplayModeSingle)).
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(false).DisplayMode(common.LegendDisplayModeList).
			Placement(common.LegendPlacementBottom).Calcs([]string{}))
}

// list is a table of the series at the end of the time range: a column per label, and one for the value.
type list struct {
	title, help, unit string
	valueTitle        string
	query             query
	lowestFirst       bool
}

func (l list) builder() cog.Builder[dashboard.Panel] {
	type organize struct {
		Exclude map[string]bool   `json:"excludeByName"`
		Rename  map[string]string `json:"renameByName"`
	}
	return table.NewPanelBuilder().Title(l.title).Description(describe(l.help, l.query)).Unit(l.unit).Height(8).
		WithTarget(target(0, l.query.expr).Instant().Format(prometheus.PromQueryFormatTable)).NoValue(unknownText(l.query)).
		// Grafana also writes the no-value text into an empty cell, such as a label that "none" does not have.
		OverrideByFieldType("string", []dashboard.DynamicConfigValue{{Id: "noValue", Value: "-"}, {Id: "unit", Value: "string"}}).
		WithTransformation(dashboard.DataTransformerConfig{
			Id: "organize", Options: organize{map[string]bool{"Time": true}, map[string]string{"Value": l.valueTitle}},
		}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(l.valueTitle).Desc(!l.lowestFirst)}).
		Footer(common.NewTableFooterOptionsBuilder().Show(false).Reducer([]string{}))
}

// perMinute is Grafana's unit for counts per minute.
const perMinute = units.CountsPerMinute

func (p plot) target(i int) *prometheus.DataqueryBuilder {
	return target(i, p.query.expr).Range().LegendFormat(p.legend + " {{" + metric.ClusterLabel + "}}")
}

func target(i int, expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().Datasource(datasource()).RefId(string(rune('A' + i))).
		EditorMode(prometheus.QueryEditorModeCode).Expr(expr)
}

func describe(help string, q query) string {
	if q.needs == "" {
		return help
	}
	return help + "\n\nNeeds: " + q.needs + "."
}

func unknownText(q query) string {
	if q.needs == "" {
		return "Unknown"
	}
	return "Unknown. Needs: " + q.needs
}

func mappings(states []state) []dashboard.ValueMapping {
	if len(states) == 0 {
		return nil
	}
	byValue := map[string]dashboard.ValueMappingResult{}
	for i, s := range states {
		byValue[strconv.Itoa(i)] = state{strings.ReplaceAll(s.text, "_", " "), s.color}.result()
	}
	return []dashboard.ValueMapping{{ValueMap: &dashboard.ValueMap{Type: dashboard.MappingTypeValueToText, Options: byValue}}}
}

func unknownMapping() dashboard.ValueMapping {
	return dashboard.ValueMapping{SpecialValueMap: &dashboard.SpecialValueMap{
		Type: dashboard.MappingTypeSpecialValue,
		Options: dashboard.DashboardSpecialValueMapOptions{
			Match: dashboard.SpecialValueMatchNullAndNan, Result: state{"unknown", grey}.result(),
		},
	}}
}

func (s state) result() dashboard.ValueMappingResult {
	return dashboard.ValueMappingResult{Text: &s.text, Color: new(string(s.color))}
}

func thresholds(steps []dashboard.Threshold) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).Steps(steps)
}

func tooltip(mode common.TooltipDisplayMode) *common.VizTooltipOptionsBuilder {
	return common.NewVizTooltipOptionsBuilder().Mode(mode).Sort(common.SortOrderDescending)
}
