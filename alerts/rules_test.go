package alerts

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
)

func describe(name string) (metric.Desc, bool) {
	all := append(Metrics(), metric.Desc{Name: "up"})
	for _, family := range collectors.Catalogue() {
		all = append(all, family.Desc)
	}
	if i := slices.IndexFunc(all, func(d metric.Desc) bool { return d.Name == name }); i >= 0 {
		return all[i], true
	}
	return metric.Desc{}, false
}

func ruleNamed(cfg config.Alerting, name string) Rule {
	rules := must(Rules(cfg))
	return rules[slices.IndexFunc(rules, func(r Rule) bool { return r.Name == name })]
}

func TestRulesUseOnlyTheCatalogue(t *testing.T) {
	for _, rule := range must(Rules(config.DefaultAlerting())) {
		t.Run(rule.Name, func(t *testing.T) {
			have := []string{"__name__", "job", metric.ClusterLabel, "evidence"}
			used := slices.Clone(rule.By)
			all := strings.Join(slices.DeleteFunc([]string{rule.Fault, rule.Unread, rule.Flapping}, func(s string) bool { return s == "" }), " or ")
			parser.Inspect(must(parser.NewParser(parser.Options{}).ParseExpr(all)), func(node parser.Node, _ []parser.Node) error {
				switch node := node.(type) {
				case *parser.VectorSelector:
					if node.Name != rule.Seen && !strings.HasPrefix(node.Name, "ALERTS") {
						have = append(have, checkSelector(t, node)...)
					}
				case *parser.AggregateExpr:
					used = append(used, node.Grouping...)
					if !node.Without && !slices.Contains(node.Grouping, metric.ClusterLabel) {
						t.Errorf("%s mixes clusters", node)
					}
				case *parser.BinaryExpr:
					if node.VectorMatching != nil {
						used = append(used, node.VectorMatching.MatchingLabels...)
					}
				}
				return nil
			})
			for _, found := range regexp.MustCompile(`\$labels\.(\w+)`).FindAllStringSubmatch(rule.Description, -1) {
				used = append(used, found[1])
			}
			for _, label := range used {
				if !slices.Contains(have, label) {
					t.Errorf("none of the rule's metrics has the label %s", label)
				}
			}
			if rule.BuiltIn() && rule.Severity != api.None && (rule.Explain == nil || rule.Sent() && len(rule.Witnesses) == 0) {
				t.Error("an alert needs an explanation, and a witness to hold it while its source is away")
			}
			if strings.Contains(rule.Summary, "{{") {
				t.Error("the summary must be fixed text")
			}
		})
	}
}

// checkSelector returns the labels of the selected metric.
func checkSelector(t *testing.T, selector *parser.VectorSelector) []string {
	t.Helper()
	desc, ok := describe(selector.Name)
	if !ok || desc.PerPartition || slices.Contains(desc.Labels, "partition") {
		t.Errorf("%s is per partition, or not in the catalogue", selector.Name)
	}
	for _, m := range selector.LabelMatchers {
		if m.Name != "__name__" && m.Name != "job" && m.Name != metric.ClusterLabel && !slices.Contains(desc.Labels, m.Name) {
			t.Errorf("%s has no label %s", selector.Name, m.Name)
		}
	}
	return desc.Labels
}

func TestOverrides(t *testing.T) {
	cfg := config.DefaultAlerting()
	cfg.RunbookURL = "https://watch.example/kafka/runbooks/"
	cfg.Labels = map[string]string{"team": "data", "tier": "1"}
	cfg.KeepLabels = []string{"env"}
	cfg.Selector = `{topic!~"test-.*", env="prod"}`
	cfg.Rules = map[string]config.RuleOverride{
		"KafkaBrokerDown": {Disabled: new(true)},
		"KafkaFetchSessionErrorBurst": {
			Threshold: &config.Threshold{Value: 0}, Window: new(config.Duration(90 * time.Second)), For: new(config.Duration(time.Hour)), KeepFiringFor: new(config.Duration(0)),
			Severity: "info", Labels: map[string]string{"team": "platform"}, Selector: `error="INVALID_FETCH_SESSION_EPOCH"`,
		},
	}
	if r := ruleNamed(cfg, "KafkaBrokerDown"); r.Sent() || r.BuiltIn() {
		t.Error("a disabled rule is still there")
	}
	rule := ruleNamed(cfg, "KafkaFetchSessionErrorBurst")
	if rule.Threshold != 0 || rule.Window != 90*time.Second || rule.For != time.Hour || rule.KeepFiringFor != 0 || rule.Severity != api.Info ||
		!maps.Equal(rule.Labels, map[string]string{"severity": "info", "team": "platform", "tier": "1"}) ||
		rule.RunbookURL != "https://watch.example/kafka/runbooks/KafkaFetchSessionErrorBurst" || !strings.HasSuffix(rule.FillWindow(rule.Description), "in 1m30s.") {
		t.Errorf("got %+v", rule)
	}
	for name, want := range map[string]string{
		"KafkaFetchSessionErrorBurst": `max by (job, kafka_cluster, env, broker, error) (round(increase(` +
			`kafka_fetch_session_errors_total{env="prod",error="INVALID_FETCH_SESSION_EPOCH"}[1m30s])) > 0 and kafka_fetch_session_errors_total{env="prod",error="INVALID_FETCH_SESSION_EPOCH"}) ` +
			`unless on (job, kafka_cluster, env, broker) (time() - last_over_time(kafka_broker_start_time_seconds{env="prod"}[1m30s]) < 270)`,
		"KafkaPartitionsOffline": `max by (job, kafka_cluster, env, topic) (kafka_topic_offline_partitions{env="prod",topic!~"test-.*"} > 0)`,
	} {
		if got := must(parser.NewParser(parser.Options{}).ParseExpr(ruleNamed(cfg, name).Fault)).String(); got != want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}

func TestMistakesNameTheirKeyAndFix(t *testing.T) {
	override := func(name string, o config.RuleOverride) func(*config.Alerting) {
		return func(a *config.Alerting) { a.Rules = map[string]config.RuleOverride{name: o} }
	}
	for want, mistake := range map[string]func(*config.Alerting){
		"did you mean KafkaFetchSessionErrorSpike?":                       override("FetchSessionErrorsSpike", config.RuleOverride{}),
		"alerting.rules.MemberDepartures is not an alert":                 override("MemberDepartures", config.RuleOverride{}),
		"did you mean KafkaBrokerDown?":                                   override("kafkabrokerdown", config.RuleOverride{Disabled: new(true)}),
		"alerting.rules.KafkaBrokerDown.threshold does not apply":         override("KafkaBrokerDown", config.RuleOverride{Threshold: &config.Threshold{Value: 1}}),
		"alerting.rules.KafkaBrokerDown.window does not apply":            override("KafkaBrokerDown", config.RuleOverride{Window: new(config.Duration(time.Minute))}),
		"alerting.rules.KafkaBrokerDown.selector matches on topic, which": override("KafkaBrokerDown", config.RuleOverride{Selector: `topic="a"`}),
		"alerting.selector is not a list of label matchers":               func(a *config.Alerting) { a.Selector = `topic=~"("` },
		"alerting.selector cannot match on __name__":                      func(a *config.Alerting) { a.Selector = `__name__=~"a.*"` },
		"move it to alerting.prometheus_selector":                         func(a *config.Alerting) { a.Selector = `job="kafka"` },
		"alerting.prometheus_selector is not a list":                      func(a *config.Alerting) { a.PrometheusSelector = `a="b"} or up{` },
		"alerting.job is empty":                                           func(a *config.Alerting) { a.Job = "" },
	} {
		cfg := config.DefaultAlerting()
		mistake(&cfg)
		_, inRules := Rules(cfg)
		_, inRuleFiles := RuleFiles(cfg)
		_, inRouting := AlertmanagerFiles(cfg)
		for _, err := range []error{inRules, inRuleFiles, inRouting} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}
