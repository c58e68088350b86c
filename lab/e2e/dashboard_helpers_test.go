package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/epochwatch/epochwatch/lab"
)

type grafanaDashboard struct {
	UID        string
	Templating struct {
		List []struct{ Name, Type, Query, AllValue string }
	}
	Panels []grafanaPanel
}

type grafanaPanel struct {
	Title, Type string
	Targets     []grafanaTarget
}

type grafanaTarget struct {
	Expr    string
	Instant bool
}

// grafanaStandIn sends the queries of the generated dashboards to Prometheus as Grafana would.
type grafanaStandIn struct {
	t          testing.TB
	prometheus *lab.Prometheus
	dashboards []grafanaDashboard
}

// startGrafanaStandIn runs Prometheus and Alertmanager on the files that docker-compose.yml mounts, with the lab's addresses and pace.
func startGrafanaStandIn(t testing.TB, daemons ...*daemon) grafanaStandIn {
	t.Helper()
	var targets []string
	for _, d := range daemons {
		targets = append(targets, fmt.Sprintf("%q", d.addr))
	}
	alertmanager := startAlertmanager(t, lab.AlertmanagerOptions{Config: string(try(os.ReadFile("../../deploy/alertmanager/alertmanager.yml"))(t))})
	config := string(try(os.ReadFile("../../deploy/prometheus/prometheus.yml"))(t))
	for shipped, here := range map[string]string{
		"epochwatch:9308":   strings.Join(targets, ", "),
		"alertmanager:9093": fmt.Sprintf("%q", alertmanager.Addr),
		"rules.yml":         try(filepath.Abs("../../deploy/prometheus/rules.yml"))(t),
		"interval: 15s":     "interval: 1s",
	} {
		if !strings.Contains(config, shipped) {
			t.Fatalf("prometheus.yml no longer has %q", shipped)
		}
		config = strings.ReplaceAll(config, shipped, here)
	}
	g := grafanaStandIn{t: t, prometheus: startPrometheus(t, lab.PrometheusOptions{Config: config})}
	eventually(t, "the watchdog to reach Alertmanager", func() error {
		listed, err := exec.Command(programPath(t, "amtool"), "--alertmanager.url="+alertmanager.URL, "alert", "query").CombinedOutput()
		if !strings.Contains(string(listed), "EpochwatchWatchdog") {
			return fmt.Errorf("amtool says %s (%w)", listed, err)
		}
		return nil
	})

	dir := t.TempDir()
	if r := runCommand(t, "", "generate", "dashboards", "--out="+dir); r.code != 0 {
		t.Fatalf("generate dashboards: status %d: %s", r.code, r.stderr)
	}
	for _, path := range try(filepath.Glob(filepath.Join(dir, "*.json")))(t) {
		var d grafanaDashboard
		must(t, json.Unmarshal(try(os.ReadFile(path))(t), &d))
		g.dashboards = append(g.dashboards, d)
	}
	if len(g.dashboards) != 5 {
		t.Fatalf("generate dashboards wrote %d files, want 5", len(g.dashboards))
	}
	return g
}

// variableChoice holds values by variable name. The other variables stand at All.
type variableChoice map[string]string

func (d grafanaDashboard) fill(expr string, chosen variableChoice) string {
	values := variableChoice{"__rate_interval": "20s", "__range": "300s", "top": "10"}
	for _, v := range d.Templating.List {
		if value, ok := chosen[v.Name]; ok {
			values[v.Name] = value
		} else if v.Type == "query" {
			values[v.Name] = v.AllValue
		}
	}
	return os.Expand(expr, func(name string) string { return values[name] })
}

// run returns the newest value of each series.
func (g grafanaStandIn) run(expr string, instant bool) (model.Vector, error) {
	if instant {
		return g.prometheus.Query(g.t.Context(), expr)
	}
	end := model.Now()
	form := url.Values{"query": {expr}, "start": {end.Add(-5 * time.Minute).String()}, "end": {end.String()}, "step": {"5"}}
	client := http.Client{Timeout: waitLimit}
	response, err := client.PostForm(g.prometheus.URL+"/api/v1/query_range", form)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	var answer struct{ Data struct{ Result model.Matrix } }
	if err != nil || response.StatusCode != http.StatusOK || json.Unmarshal(body, &answer) != nil {
		return nil, fmt.Errorf("status %d: %s", response.StatusCode, body)
	}
	var newest model.Vector
	for _, series := range answer.Data.Result {
		if last := series.Values[len(series.Values)-1]; end.Sub(last.Timestamp) < time.Second {
			newest = append(newest, &model.Sample{Metric: series.Metric, Value: last.Value})
		}
	}
	return newest, nil
}

// waitPanels waits until every query of every panel passes the check. NaN, which a tile shows as unknown, is left out.
func (g grafanaStandIn) waitPanels(what string, chosen variableChoice, check func(p grafanaPanel, known model.Vector) bool) {
	g.t.Helper()
	g.waitPanelsIf(what, chosen, func(grafanaPanel) bool { return true }, check)
}

// waitPanel waits until the panels with that title pass the check.
func (g grafanaStandIn) waitPanel(title string, chosen variableChoice, check func(known model.Vector) bool) {
	g.t.Helper()
	g.waitPanelsIf(title, chosen, func(p grafanaPanel) bool { return p.Title == title },
		func(_ grafanaPanel, known model.Vector) bool { return check(known) })
}

func (g grafanaStandIn) waitPanelsIf(what string, chosen variableChoice, pick func(grafanaPanel) bool, check func(grafanaPanel, model.Vector) bool) {
	g.t.Helper()
	eventually(g.t, fmt.Sprintf("%s with variables %v", what, chosen), func() error {
		var failures []string
		checked := 0
		for _, d := range g.dashboards {
			for _, p := range slices.DeleteFunc(slices.Clone(d.Panels), func(p grafanaPanel) bool { return !pick(p) }) {
				for _, q := range p.Targets {
					checked++
					all := try(g.run(d.fill(q.Expr, chosen), q.Instant))(g.t)
					known := slices.DeleteFunc(all, func(s *model.Sample) bool { return math.IsNaN(float64(s.Value)) })
					if !check(p, known) {
						failures = append(failures, fmt.Sprintf("%s: %q gives [%v]", d.UID, p.Title, known))
					}
				}
			}
		}
		if checked == 0 {
			g.t.Fatalf("no panel for %s", what)
		}
		if len(failures) > 0 {
			return fmt.Errorf("\n%s", strings.Join(failures, "\n"))
		}
		return nil
	})
}

// expectOffered fails the test unless each dashboard that has a chosen variable offers its value.
func (g grafanaStandIn) expectOffered(chosen variableChoice) {
	g.t.Helper()
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, d := range g.dashboards {
		for _, v := range d.Templating.List {
			if m := labelValues.FindStringSubmatch(d.fill(v.Query, chosen)); m != nil {
				if offered := try(g.run(m[1], true))(g.t); !hasPanelSeries(offered, model.LabelName(m[2]), chosen[v.Name]) {
					g.t.Errorf("%s: variable %s does not offer %q: %v", d.UID, v.Name, chosen[v.Name], offered)
				}
			}
		}
	}
}

func hasPanelSeries(v model.Vector, label model.LabelName, value string) bool {
	return slices.ContainsFunc(v, func(s *model.Sample) bool { return string(s.Metric[label]) == value })
}

// onlyPanelValue checks for exactly one series, with a value from low to high.
func onlyPanelValue(low, high model.SampleValue) func(model.Vector) bool {
	return func(v model.Vector) bool { return len(v) == 1 && low <= v[0].Value && v[0].Value <= high }
}
