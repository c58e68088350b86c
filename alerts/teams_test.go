package alerts

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/prometheus/model/labels"
	"go.yaml.in/yaml/v3"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/config"
)

// loadTeams reads a file whose third line is the first of the given ones.
func loadTeams(t *testing.T, lines ...string) (config.Alerting, error) {
	path := filepath.Join(t.TempDir(), "e.yml")
	if err := os.WriteFile(path, []byte("alerting:\n  teams:\n    "+strings.Join(lines, "\n    ")), 0o600); err != nil {
		t.Fatal(err)
	}
	app := kingpin.New("epochwatch", "")
	flags := config.RegisterFlags(app)
	must(app.Parse([]string{"--config.file=" + path}))
	cfg, err := flags.LoadAlerting()
	if err == nil {
		_, err = Rules(cfg)
	}
	return cfg, err
}

func TestATeamsMistakeHasItsLine(t *testing.T) {
	const good = "- {name: a, groups: a}"
	for want, mistake := range map[string]string{
		"groups: error parsing regexp":           "- {name: b, groups: '('}",
		"is a wildcard":                          "- {name: b, groups: '*-pay'}",
		`has a \Q without`:                       `- {name: b, groups: '\Qa.b'}`,
		"is empty; write .*":                     "- {name: b, topics: ''}",
		"like that of teams[0]":                  "- {name: a, groups: b}",
		"has no name":                            "- {groups: b}",
		"use up to 100 letters":                  `- {name: 'b"}', groups: b}`,
		"matches nothing":                        "- {name: b}",
		"use running or batch":                   "- {name: b, groups: b, expect: up}",
		"which apply to groups":                  "- {name: b, topics: b, stall_after: 1m}",
		"has no unit":                            "- {name: b, groups: b, stall_after: 60}",
		"which is the team's name":               "- {name: b, groups: b, labels: {team: c}}",
		"is not a web address":                   "- {name: b, groups: b, routing: {page_webhook: pager}}",
		"did you mean KafkaConsumerLagHigh?":     "- {name: b, groups: b, rules: {KafkaLagHigh: {threshold: 1}}}",
		"set it under alerting.rules":            "- {name: b, groups: b, rules: {KafkaBrokerDown: {for: 1m}}}",
		"give the team topics":                   "- {name: b, groups: b, rules: {KafkaUnderReplicated: {for: 1m}}}",
		"give the team groups":                   "- {name: b, topics: b, rules: {KafkaRebalanceStorm: {for: 1m}}}",
		"this rule counts stalled partitions":    "- {name: b, groups: b, rules: {KafkaConsumerGroupStalled: {threshold: 6h}}}",
		`"six" is not a number or a duration`:    "- {name: b, groups: b, rules: {KafkaConsumerLagHigh: {threshold: six}}}",
		"selector: is not a list of label match": "- {name: b, groups: b, rules: {KafkaConsumerLagHigh: {selector: '('}}}",
	} {
		_, err := loadTeams(t, good, mistake)
		if text := fmt.Sprint(err); !strings.Contains(text, "e.yml:4: alerting.teams[1]") || !strings.Contains(text, want) || strings.Contains(text, "\n") {
			t.Errorf("%s: got %v, want one line with %q", mistake, err, want)
		}
	}
}

func TestATeamsRuleBuildsOnTheGeneralOne(t *testing.T) {
	cfg := must(loadTeams(t, "- {name: a, groups: a, labels: {channel: x}, rules: {KafkaConsumerLagHigh: {threshold: 6h, disabled: false}}}", "- {name: b, groups: b}"))
	cfg.Labels = map[string]string{"team": "platform", "tier": "1"}
	cfg.Rules = map[string]config.RuleOverride{"KafkaConsumerLagHigh": {Disabled: new(true), Severity: "critical", Selector: `topic!="test"`}}
	var got []string
	for _, r := range must(Rules(cfg)) {
		if r.Name == "KafkaConsumerLagHigh" {
			got = append(got, fmt.Sprint(r.Labels, r.Threshold, r.Sent(), strings.Contains(r.Fault, `topic!="test"`)))
		}
	}
	if want := []string{
		"map[severity:critical team:platform tier:1] 300 false true",
		"map[channel:x severity:critical team:a tier:1] 21600 true true",
		"map[severity:critical team:b tier:1] 300 false true",
	}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The collectors match with Go's expressions, and the rules with PromQL's.
func TestEveryNameHasOneRuleAndItIsThatOfItsTeam(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	patterns := []string{"^pay-", "pay", "-eu$", "^a$|^b", "(?i)^PAY", "a.b", `"`, `\$cluster`, `\\`, "^$", "é", "^(a|b)+$", `\beu`}
	pieces := []string{"", "a", "b", "pay-", "PAY", "-eu", "\n", `"`, "$cluster", `\`, "é"}
	for range 10 {
		cfg := config.DefaultAlerting()
		for i := range 4 {
			cfg.Teams = append(cfg.Teams, config.Team{Name: fmt.Sprint("t", i), Groups: &config.Pattern{Regexp: regexp.MustCompile(patterns[random.IntN(len(patterns))])}})
		}
		rules := slices.DeleteFunc(must(Rules(cfg)), func(r Rule) bool { return r.Name != "KafkaConsumerGroupStalled" })
		for range 300 {
			name := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
			var got []string
			for _, r := range rules {
				if r.covers(labels.FromStrings(rule.Group, name)) {
					got = append(got, r.Team)
				}
			}
			if want := (config.Cluster{Teams: cfg.Teams}).TeamOf(name).Name; !slices.Equal(got, []string{want}) {
				t.Fatalf("%q goes to %q, want %q of %v", name, got, want, cfg.Teams)
			}
		}
	}
}

func TestOnlyTheGeneralRuleSuspectsAndItDoesSoForEveryTeam(t *testing.T) {
	for _, r := range must(PrometheusRules(must(loadTeams(t, "- {name: a, groups: pay, topics: pay}")), "")) {
		_, suspicion, suspects := strings.Cut(r.Fault, ") or label_replace(")
		if strings.Contains(r.Fault, `"suspected"`) && (r.Team != "" || strings.Contains(suspicion, "pay")) {
			t.Errorf("%s of team %q: %s", r.Name, r.Team, r.Fault)
		}
		if r.Name == "KafkaRebalanceStorm" && suspects != (r.Team == "") {
			t.Errorf("%s of team %q: %s", r.Name, r.Team, r.Fault)
		}
	}
}

func TestATeamWithWebhooksGetsItsRoutes(t *testing.T) {
	cfg := must(loadTeams(t, "- {name: R&D ops, groups: a, routing: {page_webhook: 'https://pager.example/a'}}", "- {name: b, groups: b}"))
	var file struct {
		Route struct {
			GroupBy []string `yaml:"group_by"`
			Routes  []struct {
				Matchers []string
				Receiver string
			}
		}
	}
	if err := yaml.Unmarshal(must(AlertmanagerFiles(cfg))["alertmanager.yml"], &file); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(file.Route.GroupBy, file.Route.Routes[1:3])
	if want := `[alertname job kafka_cluster team] [{[team="R&D ops" severity="critical"] page-R&D ops} {[severity="critical"] page}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
