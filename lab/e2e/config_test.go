package e2e

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/internal/config"
)

// muteBroker returns an address that accepts connections and never answers.
func muteBroker(t *testing.T) string {
	t.Helper()
	listener := try(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	return listener.Addr().String()
}

func TestConfigDeadClusterDelaysNoOther(t *testing.T) {
	c := singleNode(t)
	topic := newTopic(t, c)
	d := startDaemon(t, "--config.file="+tempFile(t, "epochwatch.yml", fmt.Sprintf(`
clusters:
  - {name: dead, servers: %q, poll_timeout: 5s, labels: {team: a}}
  - {name: live, servers: %q, topics: {include: %s}, labels: {region: b}}
`, muteBroker(t), c.Node(1).Addr, topic)))

	m := d.waitAtLeast(2, "epochwatch_polls_total", "kafka_cluster", "dead")
	m.expect(0, "kafka_up", "kafka_cluster", "dead", "team", "a", "region", "")
	m.expect(1, "kafka_up", "kafka_cluster", "live", "team", "", "region", "b")
	m.expect(1, "kafka_topic_partitions", "kafka_cluster", "live")
	m.expectAbsent("kafka_topic_partitions", "kafka_cluster", "dead")
	// In one loop, the two would have had the same number of polls.
	if dead, live := m.value("epochwatch_polls_total", "kafka_cluster", "dead"), m.value("epochwatch_polls_total", "kafka_cluster", "live"); live < dead+2 {
		t.Errorf("the live cluster had %v polls while the dead one had %v", live, dead)
	}
}

func TestConfigReload(t *testing.T) {
	c := singleNode(t)
	watched, other := newTopic(t, c), newTopic(t, c)
	cluster := func(name, topic string) string {
		return fmt.Sprintf("  - {name: %s, servers: %q, topics: {include: %s}}\n", name, c.Node(1).Addr, topic)
	}
	kept := "clusters:\n" + cluster("kept", watched)
	file := tempFile(t, "epochwatch.yml", kept+cluster("changed", watched)+cluster("removed", watched))
	d := startDaemon(t, "--config.file="+file, "--web.enable-lifecycle")
	reload := func() int { return webVisitor{url: d.url}.status(t, http.MethodPost, "/-/reload") }
	const recreations, succeeded = "kafka_topic_recreations_total", "epochwatch_config_last_reload_successful"

	// Only epochwatch's own memory holds this count.
	d.waitValue(0, recreations, "kafka_cluster", "kept")
	must(t, c.RecreateTopic(t.Context(), watched))
	d.waitValue(1, recreations, "kafka_cluster", "kept")

	authtest.Write(t, file, kept+cluster("changed", other)+cluster("added", other))
	must(t, d.Signal(syscall.SIGHUP))
	d.waitValue(1, "kafka_topic_partitions", "kafka_cluster", "added", "topic", other)
	m := d.waitValue(1, "kafka_topic_partitions", "kafka_cluster", "changed", "topic", other)
	m.expectAbsent("kafka_topic_partitions", "kafka_cluster", "changed", "topic", watched)
	m.expectAbsent("kafka_up", "kafka_cluster", "removed")
	m.expect(1, recreations, "kafka_cluster", "kept")

	const loadedAt = "epochwatch_config_last_reload_success_timestamp_seconds"
	lastGood := m.value(loadedAt)
	for name, broken := range map[string]string{
		"pol_interval":         kept + "  - {name: x, pol_interval: 1s}\n",
		"second YAML document": kept + "---\n" + kept,
	} {
		authtest.Write(t, file, broken)
		if status := reload(); status < 400 {
			t.Errorf("reloading a broken file gives status %d", status)
		}
		must(t, d.Signal(syscall.SIGHUP))
		d.waitLog(name)
		m = d.waitPolls(1, "kafka_cluster", "added")
		m.expect(3, "kafka_up")
		m.expect(0, succeeded)
		m.expect(lastGood, loadedAt)
	}

	authtest.Write(t, file, kept)
	asked := time.Now()
	if status := reload(); status != http.StatusOK {
		t.Errorf("reloading a good file gives status %d", status)
	}
	m = d.waitPolls(1, "kafka_cluster", "kept")
	m.expect(1, "kafka_up")
	m.expect(1, succeeded)
	if got := int64(m.value(loadedAt)); got < asked.Unix() || got > time.Now().Unix() {
		t.Errorf("%s is %d after a reload at %d", loadedAt, got, asked.Unix())
	}
	m.expect(1, recreations, "kafka_cluster", "kept")
}

func TestConfigReloadRouteIsOffByDefault(t *testing.T) {
	d := startDaemon(t, "--kafka.server="+muteBroker(t))
	if status := (webVisitor{url: d.url}).status(t, http.MethodPost, "/-/reload"); status < 400 {
		t.Errorf("POST /-/reload gives status %d", status)
	}
}

func TestConfigCheck(t *testing.T) {
	listen, server := "--web.listen-address="+freeAddr(t), "--kafka.server="+muteBroker(t)
	if r := runCommand(t, "", listen, "--config.check", "--config.file=../../deploy/epochwatch.yml"); r.code != 0 {
		t.Errorf("the example gives %+v", r)
	}
	file := func(text string) string { return "--config.file=" + tempFile(t, "c.yml", text) }
	for _, mistake := range []struct{ args, want []string }{
		{
			[]string{file("alerting:\n  alertmanager: x\n  resend_interval: 5\n")},
			[]string{`c.yml:2: alerting.alertmanager: unknown key: did you mean "alertmanagers"?`, "c.yml:3: alerting.resend_interval: 5 has no unit"},
		},
		{[]string{file("alerting: {rules: {KafkaUnreachible: {disabled: true}}}")}, []string{"KafkaUnreachible", "KafkaUnreachable"}},
		{[]string{"--broker.metrics=jmx://me:" + rightPassword + "@" + muteBroker(t)}, []string{"--broker.metrics.username"}},
		{
			append(saslFlags("gssapi", "me@TEST", rightPassword), "--sasl.kerberos-config-path="+tempFile(t, "krb5.conf", ""), "--sasl.keytab-path="+tempFile(t, "keytab", rightPassword)),
			[]string{"is not a keytab"},
		},
	} {
		// Serving must refuse whatever the check refuses, in the same words.
		for _, mode := range []string{"--config.check", "--no-config.check"} {
			r := runCommand(t, "", append(mistake.args, mode, listen, server)...)
			lacks := func(want string) bool { return !strings.Contains(r.stderr, want) }
			if r.code == 0 || slices.ContainsFunc(mistake.want, lacks) || !lacks(secretMark) {
				t.Errorf("%s %q gives %+v, want a failure with %q", mode, mistake.args, r, mistake.want)
			}
		}
	}
}

// A constant label with the name of a metric's own would make the whole scrape invalid.
func TestConfigReservesEveryMetricLabel(t *testing.T) {
	descs := alerts.Metrics()
	for _, family := range collectors.Catalogue() {
		descs = append(descs, family.Desc)
	}
	for _, desc := range descs {
		for _, label := range desc.Labels {
			// Operators may set cluster_id themselves, and kafka_cluster_info then gives way.
			if !slices.Contains(config.ReservedLabels(), label) && !slices.Contains(config.SharedLabels(), label) {
				t.Errorf("%s has the label %s, which config.ReservedLabels lacks", desc.Name, label)
			}
		}
	}
}
