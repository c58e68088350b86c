//go:build full

package e2e

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// agentRules are of the usual kind: lower case, keys as labels, and PerSec turned into _total.
const agentRules = `
lowercaseOutputName: true
rules:
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)PerSec, (\w+)=([^,]+), (\w+)=([^,]+)><>Count'
    name: kafka_$1_$2_$3_total
    type: COUNTER
    labels: {"$4": "$5", "$6": "$7"}
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)PerSec><>Count'
    name: kafka_$1_$2_$3_total
    type: COUNTER
  - pattern: 'kafka\.(\w+)<type=(\w+), name=(\w+)><>Value'
    name: kafka_$1_$2_$3
    type: GAUGE
  - pattern: 'kafka\.server<type=(raft-metrics|group-coordinator-metrics)><>([a-z-]+)'
    name: kafka_server_$1_$2
    type: GAUGE
  - pattern: 'kafka\.server<type=KafkaRequestHandlerPool, name=(\w+)><>Count'
    name: kafka_server_kafkarequesthandlerpool_$1
    type: GAUGE
  - pattern: 'kafka\.network<type=RequestMetrics, name=(\w+), request=(\w+)><>(\d+)thPercentile'
    name: kafka_network_requestmetrics_$1
    type: GAUGE
    labels: {request: "$2", quantile: "0.$3"}
`

// bitnamiLike gives the names of Bitnami's chart: the attribute last, and a word between type and name.
const bitnamiLike = `
lowercaseOutputName: true
rules:
  - pattern: 'kafka\.network<type=RequestMetrics, name=(\w+), request=(.+)><>Count'
    name: kafka_network_requestmetrics_$1_count
    labels: {request: "$2"}
  - pattern: 'kafka\.server<type=(\w+), name=(\w+)><>(Count|Value|OneMinuteRate)'
    name: kafka_server_$1_total_$2_$3
`

// agentFilter lets through nothing that epochwatch needs, and has a rule that would take it all under names of no use. Its two places take further lines.
const agentFilter = `
includeObjectNames:
  - 'kafka.server:type=ReplicaManager,*'
%s
rules:
%s
  - pattern: 'kafka.server<type=ReplicaManager, name=(\w+)><>Value'
    name: kafka_server_replicamanager_$1
  - pattern: '(kafka.+)<(.+)><>(.+):'
    name: ours_$3
    labels: {bean: "$2"}
`

// mbeanFamilies are the metrics that come from a broker's MBeans, on every endpoint that shows them.
var mbeanFamilies = []string{
	"kafka_fetch_sessions", "kafka_fetch_session_cached_partitions", "kafka_fetch_session_evictions_total",
	"kafka_fetch_requests_total", "kafka_fetch_session_errors_total", "kafka_epoch_errors_total",
	"kafka_broker_group_heartbeats_total", groupErrorsMetric, "kafka_broker_group_rebalances_total",
	"kafka_broker_controller_epoch", "kafka_broker_network_bytes_total", "kafka_broker_request_p99_seconds",
}

func mbeanSeries(m scraped, families []string) (lines []string) {
	for _, name := range families {
		for _, s := range m.series(name) {
			lines = append(lines, fmt.Sprint(s.Metric, " ", s.Value))
		}
	}
	slices.Sort(lines)
	return lines
}

// causeMBeanEvents moves every family away from zero and then leaves the broker still, with 8 session slots.
func causeMBeanEvents(t *testing.T, c *lab.Cluster) {
	t.Helper()
	ctx, broker, topic := t.Context(), c.Node(1), newTopic(t, c)
	must(t, c.Produce(ctx, topic, 0, 10))
	must(t, broker.SessionNotFound(ctx, 7))
	must(t, broker.InvalidSessionEpoch(ctx, 3))
	must(t, c.UnknownLeaderEpoch(ctx, topic, 0, 5))
	try(broker.FillSessionCache(ctx, topic))(t)
	must(t, broker.EvictSessions(ctx, 2))
	member := try(c.JoinGroup(ctx, "agent", topic, time.Minute))(t)
	must(t, member.Heartbeat(ctx))
	must(t, c.UnknownMemberHeartbeats(ctx, "agent", 4))
	must(t, member.Leave(ctx))
}

func TestJavaAgent(t *testing.T) {
	needsLab(t)
	jar := try(lab.Resolve(t.Context(), os.Stderr, "io.prometheus.jmx:jmx_prometheus_javaagent:1.0.1"))(t)[0]
	addr, configFile := freeAddr(t), tempFile(t, "agent.yml", "{}\n")
	c := ownCluster(t, lab.Options{
		Properties: map[string]string{"max.incremental.fetch.session.cache.slots": "8"},
		Configure: func(n *lab.NodeConfig) error {
			n.JVMArgs = append(n.JVMArgs, "-javaagent:"+jar+"="+addr+":"+configFile)
			return nil
		},
	})
	causeMBeanEvents(t, c)

	direct := watch(t, c, jmxFlags(c)...)
	reference := direct.waitValue(7, "kafka_fetch_session_errors_total", "error", "FETCH_SESSION_ID_NOT_FOUND")
	reference.expect(3, "kafka_fetch_session_errors_total", "error", "INVALID_FETCH_SESSION_EPOCH")
	reference.expect(5, "kafka_epoch_errors_total", "error", "UNKNOWN_LEADER_EPOCH")
	reference.expect(2, "kafka_fetch_session_evictions_total")
	reference.expect(4, groupErrorsMetric, "error", "UNKNOWN_MEMBER_ID")
	for _, name := range mbeanFamilies {
		if reference.value(name) == 0 {
			t.Errorf("%s is 0, so an equal value would prove little", name)
		}
	}

	// The agent reads its file again when that has changed.
	configure := func(t *testing.T, config string) { must(t, os.WriteFile(configFile, []byte(config), 0o600)) }
	watchAgent := func(t *testing.T, config string) *daemon {
		configure(t, config)
		return watch(t, c, "--broker.metrics=http://"+addr+"/metrics", "--poll.interval=2s", "--poll.timeout=30s")
	}
	expectSameAsJMX := func(d *daemon, more ...string) {
		const idle = "kafka_broker_request_handler_idle_ratio"
		families := slices.Concat(more, mbeanFamilies)
		d.waitUntil("the values that JMX gives", func(m scraped) error {
			if got, want := mbeanSeries(m, families), mbeanSeries(direct.scrape(), families); !slices.Equal(got, want) {
				return fmt.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
			got, err := m.lookup(idle)
			if want, unread := direct.scrape().lookup(idle); err != nil || unread != nil || math.Abs(got-want) > 0.05 {
				return fmt.Errorf("%s is %v, want %v (%w)", idle, got, want, errors.Join(err, unread))
			}
			return nil
		})
	}

	t.Run("no rules", func(t *testing.T) {
		expectSameAsJMX(watchAgent(t, "{}\n"), "kafka_broker_start_time_seconds", "kafka_unclean_elections_total")
	})
	t.Run("rules", func(t *testing.T) {
		d := watchAgent(t, agentRules)
		expectSameAsJMX(d, "kafka_unclean_elections_total")
		if hints := d.logLines("- pattern"); len(hints) > 0 {
			t.Errorf("nothing is hidden, yet the log says:\n%s", hints)
		}
	})
	t.Run("Bitnami's names", func(t *testing.T) {
		families := []string{"kafka_fetch_sessions", "kafka_fetch_session_cached_partitions", "kafka_fetch_session_evictions_total", "kafka_fetch_session_errors_total"}
		watchAgent(t, bitnamiLike).waitUntil("the values that JMX gives", func(m scraped) error {
			if got, want := mbeanSeries(m, families), mbeanSeries(direct.scrape(), families); !slices.Equal(got, want) {
				return fmt.Errorf("got %q, want %q", got, want)
			}
			return nil
		})
	})
	t.Run("one error meter", func(t *testing.T) {
		m := watchAgent(t, "rules: [{pattern: '.+ErrorsPerSec, request=Fetch, error=FETCH_SESSION_ID_NOT_FOUND><>Count'}]\n").
			waitValue(7, "kafka_fetch_session_errors_total", "error", "FETCH_SESSION_ID_NOT_FOUND")
		m.expectAbsent("kafka_fetch_session_errors_total", "error", "INVALID_FETCH_SESSION_EPOCH")
		m.expectAbsent(groupErrorsMetric)
	})
	t.Run("filter, then the lines that the log asks for", func(t *testing.T) {
		d := watchAgent(t, fmt.Sprintf(agentFilter, "", ""))
		m := d.waitPolls(2)
		m.expect(1, brokerMetricsUp, "broker", "1")
		for _, name := range mbeanFamilies {
			m.expectAbsent(name)
		}

		var objectNames, rules []string
		for _, hint := range regexp.MustCompile(`(- pattern: '[^']+').*?(- '[^']+')`).FindAllStringSubmatch(d.log(), -1) {
			rules, objectNames = append(rules, "  "+hint[1]), append(objectNames, "  "+hint[2])
		}
		if len(rules) != 8 {
			t.Fatalf("want 8 hints, each once, got %q", rules)
		}
		configure(t, fmt.Sprintf(agentFilter, strings.Join(objectNames, "\n"), strings.Join(rules, "\n")))
		expectSameAsJMX(d)
	})
}
