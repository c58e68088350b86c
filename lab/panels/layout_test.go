package panels

import (
	"image"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLayout(t *testing.T) {
	for _, b := range boards(t) {
		ids, titles := map[int]bool{0: true}, map[string]bool{"": true}
		var placed []image.Rectangle
		var rows []string
		var area, bottom int
		for _, p := range b.Panels {
			if ids[p.ID] || titles[p.Title] {
				t.Errorf("%s: id %d or title %q is missing or used twice", b.UID, p.ID, p.Title)
			}
			ids[p.ID], titles[p.Title] = true, true
			g := p.GridPos
			box := image.Rect(g.X, g.Y, g.X+g.W, g.Y+g.H)
			if box.Empty() || box.Max.X > 24 || slices.ContainsFunc(placed, box.Overlaps) {
				t.Errorf("%s: %q at %v is empty, off the grid or over another panel", b.UID, p.Title, box)
			}
			placed, area, bottom = append(placed, box), area+g.W*g.H, max(bottom, box.Max.Y)
			if question, _, _ := strings.Cut(p.Title, "?"); p.Type == "row" {
				rows = append(rows, question)
			}
		}
		if area != 24*bottom {
			t.Errorf("%s has holes in its grid", b.UID)
		}
		if want := []string{"Is anything wrong", "Where", "Since when", "Why"}; len(rows) < 4 || !slices.Equal(rows[:4], want) {
			t.Errorf("%s: rows are %q, want them to begin with %q", b.UID, rows, want)
		}
	}
}

// These are grafana/dashboard-linter's rules. Its instance variable is waived: instances are replicas, which the queries merge.
func TestLinterRules(t *testing.T) {
	templated := datasource{"prometheus", "${datasource}"}
	knownUnits := []string{"none", "short", "s", "percentunit", "cps", "cpm", "reqps", "bytes", "binBps"}
	for _, b := range boards(t) {
		if b.Editable || b.Title == "" || b.Description == "" {
			t.Errorf("%s must be read-only, with a title and a description", b.UID)
		}
		variables := b.Templating.List
		if v := variables[0]; v.Type != "datasource" || v.Name != "datasource" || v.Label != "Data source" || v.Query != "prometheus" {
			t.Errorf("%s: first variable is %+v, want the data source", b.UID, v)
		}
		if v := variables[1]; v.Name != "job" || v.Label != "Job" || v.AllValue != ".+" {
			t.Errorf("%s: second variable is %+v, want the job", b.UID, v)
		}
		for _, v := range variables[1:] {
			const onTimeRangeChange = 2
			if v.Type != "custom" && (v.Type != "query" || v.Datasource != templated || !v.Multi || !v.IncludeAll || v.Refresh != onTimeRangeChange) {
				t.Errorf("%s: %+v must be a multi-select query on the data source that follows the time range", b.UID, v)
			}
		}
		for _, p := range b.Panels {
			if p.Type == "row" {
				continue
			}
			if p.Description == "" || p.Datasource != templated || len(p.Targets) == 0 || !slices.Contains(knownUnits, p.FieldConfig.Defaults.Unit) {
				t.Errorf("%s: %q lacks a description, the data source, a query or a known unit", b.UID, p.Title)
			}
			refIDs := map[string]bool{"": true}
			for _, q := range p.Targets {
				if refIDs[q.RefID] || q.Datasource != templated {
					t.Errorf("%s: %q: query %q lacks its own refId or the data source", b.UID, p.Title, q.RefID)
				}
				refIDs[q.RefID] = true
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := boards(t)
	link := regexp.MustCompile(`^/d/([\w-]+)\?(?:.*&var-(\w+)=)?`)
	for _, b := range all {
		if l := b.Links[0]; !l.IncludeVars || !l.KeepTime || !slices.Contains(b.Tags, l.Tags[0]) {
			t.Errorf("%s: the link to its siblings is %+v", b.UID, l)
		}
		for _, p := range b.Panels {
			for _, l := range p.FieldConfig.Defaults.Links {
				parts := link.FindStringSubmatch(l.URL)
				if parts == nil || !slices.ContainsFunc(all, func(to board) bool {
					return to.UID == parts[1] && (parts[2] == "" || slices.ContainsFunc(to.Templating.List, func(v variable) bool { return v.Name == parts[2] }))
				}) {
					t.Errorf("%s: %q links to %s, which names no dashboard or none of its variables", b.UID, p.Title, l.URL)
				}
			}
		}
	}
}

func TestMissingDataIsNeverGreen(t *testing.T) {
	eachTarget(t, func(t *testing.T, _ board, p panel, _ target) {
		defaults := p.FieldConfig.Defaults
		if !strings.HasPrefix(strings.ToLower(defaults.NoValue), "unknown") {
			t.Errorf("no data reads %q", defaults.NoValue)
		}
		if steps := defaults.Thresholds.Steps; p.Type == "stat" && (len(steps) == 0 || steps[0].Value != nil || steps[0].Color != "#808080") {
			t.Errorf("no data takes the colour of the first of %+v, which must be grey", steps)
		}
	})
}

func TestTablesAreSortedAsTheySay(t *testing.T) {
	eachTarget(t, func(t *testing.T, _ board, p panel, q target) {
		if p.Type != "table" {
			return
		}
		lowestFirst := strings.Contains(p.Description, "shortest first")
		if p.Options.SortBy[0].Desc == lowestFirst || strings.Contains(q.Expr, "bottomk") != lowestFirst {
			t.Errorf("it is sorted by %+v, and says %q", p.Options.SortBy, p.Description)
		}
	})
}
