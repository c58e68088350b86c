//go:build full

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// jdkOutput runs one of the JDK's programs.
func jdkOutput(t *testing.T, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// jmxClientCertificate writes a self-signed certificate and its key.
func jmxClientCertificate(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key := try(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "epochwatch"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	write := func(kind string, der []byte) string {
		return tempFile(t, "client.pem", string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", try(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		write("PRIVATE KEY", try(x509.MarshalPKCS8PrivateKey(key))(t))
}

func TestJMXOverTLS(t *testing.T) {
	needsLab(t)
	const storePassword = "test-store"
	store := filepath.Join(t.TempDir(), "broker.p12")
	keytool := func(args ...string) string {
		return jdkOutput(t, "keytool", append(args, "-keystore", store, "-storepass", storePassword, "-noprompt")...)
	}
	certFile, keyFile := jmxClientCertificate(t)
	keytool("-genkeypair", "-alias", "broker", "-keyalg", "EC", "-dname", "CN=broker", "-ext", "san=ip:127.0.0.1")
	keytool("-importcert", "-alias", "client", "-file", certFile)
	authority := "--broker.metrics.tls.ca-file=" + tempFile(t, "ca.pem", keytool("-exportcert", "-rfc", "-alias", "broker"))
	cert, key := "--broker.metrics.tls.cert-file="+certFile, "--broker.metrics.tls.key-file="+keyFile

	// The registry has TLS too: a plaintext one in front of a TLS connector cannot be kept to loopback.
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 1, Configure: func(n *lab.NodeConfig) error {
		if !n.IsBroker {
			return nil
		}
		n.JVMArgs = append(n.JVMArgs, jmxAgentFlag+"ssl=true", jmxAgentFlag+"registry.ssl=true", jmxAgentFlag+"ssl.need.client.auth=true",
			"-Djavax.net.ssl.keyStore="+store, "-Djavax.net.ssl.keyStorePassword="+storePassword,
			"-Djavax.net.ssl.trustStore="+store, "-Djavax.net.ssl.trustStorePassword="+storePassword)
		return requireJMXLogin(n)
	}})
	broker, plain := c.Node(1), c.Controllers()[0]
	must(t, broker.SessionNotFound(t.Context(), 4))
	secure := "--broker.metrics=1=jmxs://" + broker.JMXAddr

	t.Run("mutual TLS and a password", func(t *testing.T) {
		watchWithJMXPassword(t, c, jmxPassword, secure, authority, cert, key).waitValue(4, "kafka_fetch_session_errors_total", "broker", "1")
	})
	for cause, flags := range map[string][]string{
		"the port speaks TLS":   {"--broker.metrics=1=" + broker.JMXURL()},
		"unknown authority":     {secure, cert, key},
		"client certificate":    {secure, authority},
		"does not speak TLS":    {"--broker.metrics=1=jmxs://" + plain.JMXAddr},
		"no password was sent":  {"--broker.metrics=1=jmxs://" + plain.JMXAddr + "?registry=plain"},
		"is for another name: ": {secure, authority, cert, key, "--broker.metrics.tls.server-name=other.test"},
	} {
		t.Run(cause, func(t *testing.T) {
			d := watchWithJMXPassword(t, c, jmxPassword, flags...)
			d.waitLog(cause)
			d.waitPolls(2).expect(0, brokerMetricsUp, "broker", "1")
			if count := len(d.logLines(cause)); count != 1 {
				t.Errorf("the cause was logged %d times", count)
			}
		})
	}
}

// jmxSessionThreads names the thread that the JVM keeps for each open JMX session.
func jmxSessionThreads(t *testing.T, n *lab.Node) []string {
	t.Helper()
	threads := jdkOutput(t, "jcmd", strconv.Itoa(n.PID()), "Thread.print")
	return regexp.MustCompile(`JMX server connection timeout \d+`).FindAllString(threads, -1)
}

// The JDK's agent ends a session that has been idle for 120 s, and has no setting to shorten that.
func TestJMXSessionExpiryCostsNoPoll(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	broker := c.Node(1)
	d := watch(t, c, append(jmxFlags(c), "--poll.interval=130s", "--poll.timeout=20s")...)
	first := jmxSessionThreads(t, broker)
	must(t, broker.SessionNotFound(t.Context(), 6))

	eventuallyWithin(t, 4*time.Minute, "the second poll", func() error { return d.scrape().is(2, "epochwatch_polls_total") })
	d.scrape().expect(6, "kafka_fetch_session_errors_total", "broker", "1")
	if second := jmxSessionThreads(t, broker); len(first) != 1 || len(second) != 1 || first[0] == second[0] {
		t.Errorf("want one session replaced by another, got %q and then %q", first, second)
	}

	must(t, d.Stop(t.Context()))
	eventually(t, "the session to be closed", func() error {
		if left := jmxSessionThreads(t, broker); len(left) > 0 {
			return fmt.Errorf("the broker still has %q", left)
		}
		return nil
	})
}

func TestJMXCountsEveryGroupProtocol(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	topic := newTopic(t, c)
	d := watch(t, c, jmxFlags(c)...)
	for _, tc := range []struct {
		protocol  lab.Protocol
		label     string
		heartbeat string
	}{
		{lab.Classic, "classic", "Heartbeat"},
		{lab.Consumer, "consumer", "ConsumerGroupHeartbeat"},
		{lab.Share, "share", "ShareGroupHeartbeat"},
		{lab.Streams, "streams", "StreamsGroupHeartbeat"},
	} {
		d.waitValue(0, "kafka_broker_group_rebalances_total", "protocol", tc.label).expect(0, "kafka_broker_group_heartbeats_total", "request", tc.heartbeat)
		member := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{Group: uniqueName(tc.label), Topic: topic, Protocol: tc.protocol}))(t)
		d.waitAtLeast(1, "kafka_broker_group_rebalances_total", "protocol", tc.label)
		d.waitAtLeast(1, "kafka_broker_group_heartbeats_total", "request", tc.heartbeat)
		member.Kill()
	}
}

func TestJMXPortThatNeverAnswersShowsInItsCollectorsDuration(t *testing.T) {
	const duration, timeoutSeconds = "epochwatch_collector_duration_seconds", 5.0
	started := time.Now()
	d := startDaemon(t, kafkaServerFlag(singleNode(t)), "--broker.metrics=jmx://"+muteBroker(t), fmt.Sprintf("--poll.timeout=%gs", timeoutSeconds))
	m := d.waitAtLeast(timeoutSeconds/2, duration, "collector", "broker-metrics")
	m.expect(0, brokerMetricsUp, "broker", "1")
	waited, answered := m.value(duration, "collector", "broker-metrics"), m.value(duration, "collector", "metadata")
	if answered <= 0 || answered >= waited || waited > time.Since(started).Seconds() {
		t.Errorf("after %s, metadata took %v s and the mute port %v s", time.Since(started), answered, waited)
	}
}
