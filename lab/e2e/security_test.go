//go:build full

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/epochwatch/epochwatch/internal/auth/authtest"
	"github.com/epochwatch/epochwatch/lab"
)

func TestSecuredKafka(t *testing.T) {
	c := startSecuredCluster(t)
	t.Run("logs in with the documented ACLs", c.testLogins)
	t.Run("a failure names its cause", c.testFailures)
	t.Run("logs in again before expiry", c.testReauthentication)
	t.Run("picks up a rotated password", c.testPasswordRotation)
	t.Run("picks up rotated certificates", c.testCertificateRotation)
	t.Run("a refusal names the ACL", c.testRefusals)
	t.Run("starts on Strimzi's command line", c.testStrimzi)
}

func (c securedCluster) testLogins(t *testing.T) {
	for name, flags := range map[string][]string{
		"TLS":            c.overTLS("TLS"),
		"unverified TLS": append(c.server("TLS"), "--tls.enabled", "--tls.insecure-skip-tls-verify=true"),
		"mutual TLS":     slices.Concat(c.overTLS("MUTUAL"), certificateFlags(c.ca.Issue(t, "watcher"))),
		"PLAIN":          slices.Concat(c.overTLS("LOGIN"), saslFlags("plain", "watcher", rightPassword)),
		"SCRAM-SHA-256":  slices.Concat(c.overTLS("LOGIN"), saslFlags("scram-sha256", "watcher", rightPassword)),
		"OAUTHBEARER":    slices.Concat(c.server("OAUTH"), c.oauthFlags(rightPassword, "kafka")),
		"SCRAM-SHA-512 from the file": {"--config.file=" + tempFile(t, "epochwatch.yml", fmt.Sprintf(`
clusters:
  - servers: SASL_SSL://%s
    tls: {ca_file: %q}
    sasl: {mechanism: SCRAM-SHA-512, username: watcher, password_env: KAFKA_PASSWORD}
`, c.Node(1).Listener("LOGIN"), c.ca.File))},
	} {
		t.Run(name, func(t *testing.T) {
			environment := func(cmd *exec.Cmd) { cmd.Env = append(cmd.Environ(), "KAFKA_PASSWORD="+rightPassword) }
			d := startDaemonWith(t, environment, append(flags, "--log.level=debug")...)
			m := waitReadersLag(d)
			m.expect(1, "kafka_controller_elected")
			for _, collector := range m.series("epochwatch_collector_success") {
				if collector.Value != 1 {
					t.Errorf("%s, want 1", collector)
				}
			}
			expectNoSecret(t, d)
		})
	}
}

func (c securedCluster) testFailures(t *testing.T) {
	stranger := authtest.NewAuthority(t, "stranger")
	plain := saslFlags("plain", "watcher", rightPassword)
	for _, failure := range []struct {
		name, cause string
		flags       []string
	}{
		{"TLS is off", "--tls.enabled", c.server("TLS")},
		{"the port has no TLS", "does not speak TLS", c.overTLS("PLAINTEXT")},
		{"another CA", "certificate is not trusted", append(c.server("TLS"), "--tls.enabled", "--tls.ca-file="+stranger.File)},
		{"another name", "not elsewhere", append(c.overTLS("TLS"), "--tls.server-name=elsewhere")},
		{"no client certificate", "--tls.cert-file", c.overTLS("MUTUAL")},
		{"an untrusted client certificate", "--tls.cert-file", slices.Concat(c.overTLS("MUTUAL"), certificateFlags(stranger.Issue(t, "watcher")))},
		{"SASL is off", "--sasl.enabled", c.overTLS("LOGIN")},
		{"the port has no SASL", "takes no login", slices.Concat(c.overTLS("TLS"), plain)},
		{"another mechanism", "offers only SCRAM-SHA-512", slices.Concat(c.server("BRIEF"), plain)},
		{"a wrong PLAIN password", "check the user name and password", slices.Concat(c.overTLS("LOGIN"), saslFlags("plain", "watcher", wrongPassword))},
		{"a wrong SCRAM password", "check the user name and password", slices.Concat(c.overTLS("LOGIN"), saslFlags("scram-sha512", "watcher", wrongPassword))},
		{"a wrong client secret", "HTTP 401 invalid_client", slices.Concat(c.server("OAUTH"), c.oauthFlags(wrongPassword, "kafka"))},
		{"a token for another audience", "the broker refused the token", slices.Concat(c.server("OAUTH"), c.oauthFlags(rightPassword, "other"))},
	} {
		t.Run(failure.name, func(t *testing.T) {
			d := startDaemon(t, append(failure.flags, "--log.level=debug")...)
			d.waitValue(0, "kafka_up")
			d.waitLog(failure.cause)
			if _, page := d.get("/"); !strings.Contains(page, failure.cause) {
				t.Errorf("the status page does not say %q", failure.cause)
			}
			expectNoSecret(t, d)
		})
	}
}

func (c securedCluster) testReauthentication(t *testing.T) {
	count := func(listener, attribute string) float64 { return listenerCount(t, c.Cluster, listener, attribute) }
	tokensBefore := len(c.issuer.Tokens())
	daemons := map[string]*daemon{
		"BRIEF": startDaemon(t, slices.Concat(c.server("BRIEF"), saslFlags("scram-sha512", "watcher", rightPassword))...),
		"OAUTH": startDaemon(t, slices.Concat(c.server("OAUTH"), c.oauthFlags(rightPassword, "kafka"))...),
	}
	for listener, d := range daemons {
		waitReadersLag(d)
		// Polls are at least a second apart, so this outlasts two logins.
		d.waitAtLeast(2*loginLifetime.Seconds()+1, "epochwatch_polls_total").expect(1, "kafka_up")
		if again := count(listener, "successful-reauthentication-total"); again < 2 {
			t.Errorf("%s: the broker saw %v logins on open connections, want 2 or more", listener, again)
		}
		if failed := count(listener, "failed-reauthentication-total"); failed > 0 {
			t.Errorf("%s: %v of those logins failed", listener, failed)
		}
		if warnings := d.logLines("level=WARN"); len(warnings) > 0 {
			t.Errorf("%s: %q", listener, warnings)
		}
	}
	if tokens := len(c.issuer.Tokens()) - tokensBefore; tokens < 2 {
		t.Errorf("%d tokens were fetched, want a new one before each expiry", tokens)
	}
}

func (c securedCluster) testPasswordRotation(t *testing.T) {
	c.setSCRAM(t, "rotating", kadm.ScramSha512, rightPassword)
	c.allow(t, "rotating", kadm.NewACLs().Clusters().Topics("*").Groups("*"), kadm.OpDescribe)
	file := tempFile(t, "password", rightPassword+"\n")
	d := startDaemon(t, append(c.server("BRIEF"), "--sasl.enabled", "--sasl.mechanism=scram-sha512", "--sasl.username=rotating", "--sasl.password-file="+file)...)
	waitReadersLag(d)

	const next = secretMark + "3"
	c.setSCRAM(t, "rotating", kadm.ScramSha512, next)
	d.waitValue(0, "kafka_up")
	d.waitLog("check the user name and password")

	authtest.Write(t, file, "\ufeff"+next+"\r\n")
	d.waitValue(1, "kafka_up")
	waitReadersLag(d)
	expectNoSecret(t, d)
}

func (c securedCluster) testCertificateRotation(t *testing.T) {
	retired, dir := authtest.NewAuthority(t, "retired"), t.TempDir()
	ca := authtest.Copy(t, retired.File, filepath.Join(dir, "ca.crt"))
	own := authtest.Copy(t, retired.Issue(t, "watcher").BothFile, filepath.Join(dir, "client.pem"))
	d := startDaemon(t, append(c.server("MUTUAL"), "--tls.enabled", "--tls.ca-file="+ca, "--tls.cert-file="+own, "--tls.key-file="+own)...)
	d.waitLog("certificate is not trusted")

	authtest.Copy(t, c.ca.File, ca)
	d.waitLog("may need a client certificate")

	authtest.Copy(t, c.ca.Issue(t, "watcher").BothFile, own)
	waitReadersLag(d)
}

// testRefusals starts with one ACL, and grants the others as epochwatch asks for them.
func (c securedCluster) testRefusals(t *testing.T) {
	c.allow(t, "limited", kadm.NewACLs().Topics("orders"), kadm.OpDescribe)
	d := startDaemon(t, slices.Concat(c.overTLS("LOGIN"), saslFlags("plain", "limited", rightPassword), []string{"--collector.offsets-topic"})...)
	asked := func(operation, resource string) {
		t.Helper()
		d.waitLog("--operation " + operation + " " + resource)
	}

	asked("Describe", "--cluster")
	m := d.waitValue(10, "kafka_topic_partition_current_offset", "topic", "orders")
	m.expect(1, "kafka_up")
	m.expectAbsent("kafka_controller_elected")
	m.expectAbsent("kafka_fetch_session_slots")
	// Kafka hides these without an error.
	m.expectAbsent("kafka_consumergroup_members")
	m.expectAbsent("kafka_topic_partitions", "topic", "__consumer_offsets")

	// Now every group is listed, and none may be read.
	c.allow(t, "limited", kadm.NewACLs().Clusters(), kadm.OpDescribe)
	asked("Describe", "--group")
	m = d.waitValue(1, "kafka_controller_elected")
	m.expectAbsent("kafka_consumergroup_lag_sum")
	m.expectAbsent("kafka_consumergroup_members")

	c.allow(t, "limited", kadm.NewACLs().Groups("*").Topics("*"), kadm.OpDescribe)
	waitReadersLag(d)

	asked("DescribeConfigs", "--cluster")
	c.allow(t, "limited", kadm.NewACLs().Clusters(), kadm.OpDescribeConfigs)
	d.waitValue(123, "kafka_fetch_session_slots")

	asked("Read", "--topic __consumer_offsets")
	d.waitValue(0, "epochwatch_collector_success", "collector", "offsets-topic")
	c.allow(t, "limited", kadm.NewACLs().Topics("__consumer_offsets"), kadm.OpRead)
	d.waitValue(1, "epochwatch_collector_success", "collector", "offsets-topic")

	// Kafka hides transactions without an error too, but their harm shows in the offsets.
	topic, group := newTopic(t, c.Cluster), uniqueName("waiting")
	must(t, c.Commit(t.Context(), group, topic, 0, 0, -1))
	lab.Repeat(t.Context(), 1, try(c.JoinGroup(t.Context(), group, topic, waitLimit))(t).Heartbeat)
	stuck := try(c.OpenTransaction(t.Context(), topic, 0, 20))(t)
	asked("Describe", "--transactional-id")
	d.waitAtLeast(10, "kafka_topic_blocking_transaction_seconds", "topic", topic)
	c.allow(t, "limited", kadm.NewACLs().TransactionalIDs("*"), kadm.OpDescribe)
	eventually(t, "the transaction's name", func() error {
		if _, report := d.get("/api/v1/findings"); !strings.Contains(report, stuck.ID) {
			return fmt.Errorf("got %s", report)
		}
		return nil
	})
	must(t, stuck.Abort(t.Context()))
}

// testStrimzi uses the flags that Strimzi's operator gives kafka_exporter.
func (c securedCluster) testStrimzi(t *testing.T) {
	d := startDaemon(t, slices.Concat(c.overTLS("MUTUAL"), certificateFlags(c.ca.Issue(t, "watcher")), strings.Fields(
		"--group.filter=.* --topic.filter=.* --topic.exclude=^__ --kafka.version=4.4.0 --log.enable-sarama --verbosity=1 --offset.show-all",
	))...)
	m := waitReadersLag(d)
	m.expect(1, "kafka_exporter_build_info")
	m.expectAbsent("kafka_topic_partitions", "topic", "__consumer_offsets")
	if status, body := d.get("/healthz"); status != 200 {
		t.Errorf("/healthz gives status %d: %s", status, body)
	}
	d.waitPolls(1)
	if lines := d.logLines("--kafka.version has no effect"); len(lines) != 1 {
		t.Errorf("want one notice about --kafka.version, got %q", lines)
	}
}
