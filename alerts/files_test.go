package alerts

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

var update = flag.Bool("update", false, "rewrite the generated files under deploy/ and the table in docs/alerting.md")

func TestCommittedFilesAreCurrent(t *testing.T) {
	for dir, generate := range map[string]func(config.Alerting) (map[string][]byte, error){
		"../deploy/prometheus": RuleFiles, "../deploy/alertmanager": AlertmanagerFiles,
	} {
		for name, want := range must(generate(config.DefaultAlerting())) {
			expectFile(t, filepath.Join(dir, name), want)
		}
	}
}

func TestCommittedRuleTableIsCurrent(t *testing.T) {
	const path, begin, end = "../docs/alerting.md", "<!-- rules: written by go test ./alerts -update -->\n", "<!-- end of rules -->"
	before, rest, _ := strings.Cut(string(must(os.ReadFile(path))), begin)
	_, after, _ := strings.Cut(rest, end)
	span := func(d time.Duration) string { return strings.TrimPrefix(model.Duration(d).String(), "0s") }
	table := "| Alert | Severity | Meaning | Threshold | Window | For | Keeps firing | Flaps |\n|---|---|---|---|---|---|---|---|\n"
	for _, r := range alertRules(config.DefaultAlerting()) {
		flaps := map[bool]string{true: "yes"}[r.Flaps]
		runbook := must(filepath.Glob("*/" + r.Name + ".md"))[0]
		threshold := ""
		if r.Unit != "" {
			threshold = fmt.Sprintf("%v (%s)", r.Threshold, r.Unit)
		}
		table += fmt.Sprintf("| [%s](../alerts/%s) | %s | %s | %s | %s | %s | %s | %s |\n",
			r.Name, runbook, r.Severity, r.Summary, threshold, span(r.Window), span(r.For), span(r.KeepFiringFor), flaps)
	}
	page := []byte(before + begin + table + end + after)
	expectFile(t, path, page)
	checkAlertNames(t, path, page)
}

func alertRules(cfg config.Alerting) []Rule {
	return slices.DeleteFunc(must(Rules(cfg)), func(r Rule) bool { return r.IsNote() })
}

func expectFile(t *testing.T, path string, want []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s is out of date (%v); run go test ./alerts -run Committed -update", path, err)
	}
}

func TestAlertmanagerConfigNamesRealAlertsAndWebhooks(t *testing.T) {
	cfg := config.DefaultAlerting()
	cfg.KeepLabels = []string{"env"}
	cfg.Routing.PageWebhook = `https://pager.example/hook?a=1&b="#2"`
	content := must(AlertmanagerFiles(cfg))["alertmanager.yml"]
	var file struct {
		Inhibitions []struct{ Equal []string } `yaml:"inhibit_rules"`
		Receivers   []struct {
			Webhooks []struct{ URL string } `yaml:"webhook_configs"`
		}
	}
	decode(t, content, &file)
	if got := file.Receivers[0].Webhooks[0].URL; got != cfg.Routing.PageWebhook {
		t.Errorf("page webhook = %s", got)
	}
	for i, inhibition := range file.Inhibitions {
		if !slices.Equal(inhibition.Equal[:3], []string{"job", "kafka_cluster", "env"}) {
			t.Errorf("inhibition %d crosses clusters: equal = %v", i, inhibition.Equal)
		}
	}
	checkAlertNames(t, "alertmanager.yml", content)
}

func TestEveryAlertHasARunbook(t *testing.T) {
	rules := alertRules(config.DefaultAlerting())
	for _, rule := range rules {
		page, _ := Runbook(rule.Name)
		for _, heading := range []string{"# " + rule.Name, "## Confirm", "## What to do", "## What not to do"} {
			if !bytes.Contains(page, []byte(heading+"\n")) {
				t.Errorf("the runbook of %s lacks %q", rule.Name, heading)
			}
		}
		checkAlertNames(t, rule.Name, page)
		for _, name := range regexp.MustCompile(`\b(kafka|epochwatch)_[a-z_]+`).FindAllString(string(page), -1) {
			if _, ok := describe(name); !ok && name != metric.ClusterLabel {
				t.Errorf("the runbook of %s names %s, which the catalogue lacks", rule.Name, name)
			}
		}
	}
	if pages := must(filepath.Glob("*/*.md")); len(pages) != len(rules) {
		t.Errorf("%d runbooks for %d alerts", len(pages), len(rules))
	}
	for _, name := range []string{"", "Nothing", "../health/KafkaBrokerDown"} {
		if _, ok := Runbook(name); ok {
			t.Errorf("found a runbook for %q", name)
		}
	}
}

func checkAlertNames(t *testing.T, where string, text []byte) {
	t.Helper()
	for _, name := range regexp.MustCompile(`\b(Kafka|Epochwatch)[A-Z][a-z]\w+`).FindAllString(string(text), -1) {
		if _, ok := Runbook(name); !ok {
			t.Errorf("%s names %s, which is not an alert", where, name)
		}
	}
}

func decode[T any](t *testing.T, content []byte, into *T) {
	t.Helper()
	if err := yaml.Unmarshal(content, into); err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
