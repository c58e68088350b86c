// Package panels reads the dashboards as Grafana does, and runs their queries in Prometheus's engine.
package panels

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/dashboards"
	"github.com/epochwatch/epochwatch/internal/config"
)

type board struct {
	UID, Title, Description string
	Editable                bool
	Tags                    []string
	Links                   []struct {
		Tags                  []string
		IncludeVars, KeepTime bool
	}
	Templating struct{ List []variable }
	Panels     []panel
}

type variable struct {
	Name, Label, Type, Query, AllValue string
	Datasource                         datasource
	Multi, IncludeAll                  bool
	Refresh                            int
}

type datasource struct{ Type, UID string }

type panel struct {
	Options                  struct{ SortBy []struct{ Desc bool } }
	ID                       int
	Type, Title, Description string
	Datasource               datasource
	GridPos                  struct{ X, Y, W, H int }
	Targets                  []target
	FieldConfig              struct {
		Defaults struct {
			Unit, NoValue string
			Links         []struct{ URL string }
			Thresholds    struct {
				Steps []struct {
					Value *float64
					Color string
				}
			}
		}
	}
}

type target struct {
	RefID, Expr, LegendFormat string
	Datasource                datasource
}

func boards(t *testing.T) []board {
	t.Helper()
	return boardsFor(t, config.DefaultAlerting())
}

func boardsFor(t *testing.T, cfg config.Alerting) []board {
	t.Helper()
	all, err := dashboards.Files(cfg)
	if err != nil {
		t.Fatal(err)
	}
	var boards []board
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var b board
		if err := json.Unmarshal(all[name], &b); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		boards = append(boards, b)
	}
	if len(boards) != 5 {
		t.Fatalf("got %d dashboards, want 5", len(boards))
	}
	return boards
}

func findPanel(t *testing.T, boards []board, title string) (board, panel) {
	t.Helper()
	for _, b := range boards {
		if i := slices.IndexFunc(b.Panels, func(p panel) bool { return p.Title == title }); i >= 0 {
			return b, b.Panels[i]
		}
	}
	t.Fatalf("no panel is called %q", title)
	return board{}, panel{}
}

// followsRule reports whether the panel's formula is that of a rule, with the rule's window.
func (p panel) followsRule() bool { return strings.Contains(p.Description, "\n\nFollows ") }

// eachTarget runs check in a subtest for every query.
func eachTarget(t *testing.T, check func(*testing.T, board, panel, target)) {
	t.Helper()
	for _, b := range boards(t) {
		for _, p := range b.Panels {
			for _, q := range p.Targets {
				t.Run(b.UID+"/"+p.Title+"/"+q.RefID, func(t *testing.T) { check(t, b, p, q) })
			}
		}
	}
}

// Distinct durations, so that a check can tell which variable a range came from.
const (
	rateInterval = "4m"
	timeRange    = "9m"
)

// fill sets the dashboard's own variables to All, and leaves any other in place to fail the parser or a check.
func (b board) fill(expr string) string {
	pairs := []string{"$__rate_interval", rateInterval, "$__range", timeRange}
	for _, v := range b.Templating.List {
		switch v.Type {
		case "query":
			pairs = append(pairs, `"$`+v.Name+`"`, `"`+v.AllValue+`"`)
		case "custom":
			first, _, _ := strings.Cut(v.Query, ",")
			pairs = append(pairs, "$"+v.Name+",", first+",")
		}
	}
	return strings.NewReplacer(pairs...).Replace(expr)
}
