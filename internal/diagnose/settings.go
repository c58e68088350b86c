package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/words"
)

// The alerts that findings share their names and thresholds with.
const (
	errorSpike         = "KafkaFetchSessionErrorSpike"
	errorBurst         = "KafkaFetchSessionErrorBurst"
	cacheThrashing     = "KafkaFetchSessionCacheThrashing"
	sessionsRefused    = "KafkaFetchSessionsRefused"
	groupStalled       = "KafkaConsumerGroupStalled"
	rebalanceStorm     = "KafkaRebalanceStorm"
	sessionTimeouts    = "KafkaConsumerSessionTimeouts"
	heartbeatErrors    = "KafkaHeartbeatErrors"
	heartbeatsDropped  = "KafkaHeartbeatRateDropped"
	lagHigh            = "KafkaConsumerLagHigh"
	behindRetention    = "KafkaConsumerBehindRetention"
	epochMismatch      = "KafkaLeaderEpochMismatch"
	logTruncated       = "KafkaLogTruncated"
	controllerMissing  = "KafkaControllerMissing"
	controllerFlapping = "KafkaControllerFlapping"
	epochErrors        = "KafkaEpochErrorsSustained"
	epochChurn         = "KafkaLeaderEpochChurn"
	controllerMismatch = "KafkaControllerEpochMismatch"
	topicRecreated     = "KafkaTopicRecreated"
	unreachable        = "KafkaUnreachable"
	partitionsOffline  = "KafkaPartitionsOffline"
	brokerDown         = "KafkaBrokerDown"
	underReplicated    = "KafkaUnderReplicated"
	incomplete         = "KafkaMonitoringIncomplete"
)

// Findings that no alert matches. They are always info.
const (
	sessionErrorsNote = "FetchSessionErrors"
	cacheFullNote     = "FetchSessionCacheFull"
	departuresNote    = "MemberDepartures"
	rebalancesNote    = "FrequentRebalances"
	standingStillNote = "CommitsStandingStill"
	rewoundNote       = "CommitsRewound"
)

// Settings holds what findings share with the alerts, and what printed commands need. Make it with NewSettings.
type Settings struct {
	rules      map[string]rule
	stallAfter time.Duration
	// groupsFiltered is true when a filter may hide readers from the count of session demand.
	groupsFiltered bool
	servers        []string
	secured        bool
}

// rule is an alert's settings. One that is switched off keeps its thresholds, which verdicts still need.
type rule struct {
	alerts.Rule
	enabled  bool
	matchers []*labels.Matcher
}

// NewSettings reads the thresholds, windows, severities and selectors of the alert rules.
func NewSettings(cluster config.Cluster, alerting config.Alerting) (Settings, error) {
	overrides := alerting.Rules
	alerting.Rules = maps.Clone(overrides)
	for name, override := range overrides {
		override.Disabled = false
		alerting.Rules[name] = override
	}
	all, err := alerts.Rules(alerting)
	if err != nil {
		return Settings{}, err
	}
	s := Settings{
		rules:          make(map[string]rule, len(all)),
		stallAfter:     cluster.StallAfter,
		groupsFiltered: narrows(cluster.Groups) || narrows(cluster.Topics),
		servers:        cluster.Servers,
		secured:        cluster.TLS.Enabled || cluster.SASL.Mechanism != "",
	}
	for _, alert := range all {
		r := rule{Rule: alert}
		if r.matchers, err = matchers(alerting.Selector, overrides[alert.Name].Selector); err != nil {
			return Settings{}, err
		}
		r.enabled = !overrides[alert.Name].Disabled && r.selects(config.NameLabel, cluster.Name)
		for _, name := range slices.AppendSeq(slices.Clone(alerting.KeepLabels), maps.Keys(cluster.Labels)) {
			r.enabled = r.enabled && r.selects(name, cluster.Labels[name])
		}
		s.rules[alert.Name] = r
	}
	return s, nil
}

// narrows sees through kafka_exporter's defaults, which are expressions that let every name pass.
func narrows(f config.Filter) bool {
	return f.Include != nil && !slices.Contains([]string{"", ".*"}, f.Include.String()) || f.Exclude != nil && f.Exclude.String() != "^$"
}

func matchers(selectors ...string) ([]*labels.Matcher, error) {
	var all []*labels.Matcher
	for _, selector := range selectors {
		parsed, err := parser.NewParser(parser.Options{}).ParseMetricSelector("metric{" + strings.Trim(selector, "{} \t\n") + "}")
		if err != nil {
			return nil, fmt.Errorf("alerting selector %q: %w", selector, err)
		}
		all = append(all, parsed...)
	}
	return all, nil
}

// selects reports whether the rule's selectors let a series with this label pass.
func (r rule) selects(label, value string) bool {
	return !slices.ContainsFunc(r.matchers, func(m *labels.Matcher) bool { return m.Name == label && !m.Matches(value) })
}

func (r rule) coversBroker(id int32) bool   { return r.enabled && r.selects("broker", fmt.Sprint(id)) }
func (r rule) coversGroup(id string) bool   { return r.enabled && r.selects("consumergroup", id) }
func (r rule) coversTopic(name string) bool { return r.enabled && r.selects("topic", name) }

// tool spells a command of Kafka's own tools against the cluster, quoting every argument.
func (s Settings) tool(name string, args ...string) string {
	line := []string{name, "--bootstrap-server", "HOST:PORT"}
	if len(s.servers) > 0 {
		line[2] = strings.Join(s.servers, ",")
	}
	if s.secured {
		line = append(line, "--command-config", "client.properties")
	}
	line = append(line, args...)
	for i, word := range line {
		line[i] = words.ShellQuote(word)
	}
	return strings.Join(line, " ")
}
