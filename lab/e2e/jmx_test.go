//go:build full

package e2e

import (
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	brokerMetricsUp = "kafka_broker_metrics_up"
	jmxAgentFlag    = "-Dcom.sun.management.jmxremote."
	jmxPassword     = "correct-horse"
)

// requireJMXLogin makes a node's JMX agent admit only the read-only user "monitor".
func requireJMXLogin(n *lab.NodeConfig) error {
	passwords, roles := filepath.Join(n.Dir, "jmxremote.password"), filepath.Join(n.Dir, "jmxremote.access")
	n.JVMArgs = append(n.JVMArgs, jmxAgentFlag+"authenticate=true", jmxAgentFlag+"password.file="+passwords, jmxAgentFlag+"access.file="+roles)
	if err := os.WriteFile(passwords, []byte("monitor "+jmxPassword+"\n"), 0o600); err != nil {
		return err
	}
	return os.WriteFile(roles, []byte("monitor readonly\n"), 0o600)
}

func watchWithJMXPassword(t *testing.T, c *lab.Cluster, password string, args ...string) *daemon {
	t.Helper()
	args = append(args, "--kafka.server="+strings.Join(c.Addrs(), ","), "--broker.metrics.username=monitor")
	return startDaemonWith(t, func(cmd *exec.Cmd) { cmd.Env = append(os.Environ(), "BROKER_METRICS_PASSWORD="+password) }, args...)
}

// expectMetricsDown checks that broker 1 alone loses its MBean metrics, and that the cause is logged just once.
func expectMetricsDown(t *testing.T, d *daemon, cause string) {
	t.Helper()
	d.waitLog(cause)
	m := d.waitPolls(2)
	m.expect(0, brokerMetricsUp, "broker", "1")
	m.expectAbsent("kafka_fetch_sessions", "broker", "1")
	m.expectAbsent("kafka_fetch_session_errors_total", "broker", "1")
	m.expect(1, brokerMetricsUp, "broker", "2")
	m.expect(3, "kafka_fetch_session_errors_total", "broker", "2")
	if lines := d.logLines(cause); len(lines) != 1 {
		t.Errorf("the cause was logged %d times:\n%s", len(lines), strings.Join(lines, ""))
	}
}

func TestJMXFaults(t *testing.T) {
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 2, Configure: func(n *lab.NodeConfig) error {
		if n.ID != 1 {
			return nil
		}
		return requireJMXLogin(n)
	}})
	broker := c.Node(1)
	must(t, c.Node(2).SessionNotFound(t.Context(), 3))
	other := "--broker.metrics=2=" + c.Node(2).JMXURL()

	t.Run("wrong password", func(t *testing.T) {
		const wrong = "battery-staple"
		file := tempFile(t, "password", wrong+"\n")
		d := watch(t, c, "--broker.metrics=1="+broker.JMXURL(), other, "--broker.metrics.username=monitor", "--broker.metrics.password-file="+file)
		expectMetricsDown(t, d, "wrong username or password")

		must(t, os.WriteFile(file, []byte(jmxPassword+"\n"), 0o600))
		d.waitValue(1, brokerMetricsUp, "broker", "1")
		if log := d.log(); strings.Contains(log, wrong) || strings.Contains(log, jmxPassword) {
			t.Error("a password is in the log")
		}
	})

	t.Run("wrong port", func(t *testing.T) {
		web := httptest.NewServer(nil)
		defer web.Close()
		mapped := &portMapping{addr: freeAddr(t)}
		_, port, _ := net.SplitHostPort(mapped.addr)
		d := watchWithJMXPassword(t, c, jmxPassword, "--broker.metrics=1=jmx://"+mapped.addr+"?rmi-port="+port, other)
		expectMetricsDown(t, d, "nothing listens on this port")

		mapped.open(t, broker.JMXAddr)
		d.waitValue(1, brokerMetricsUp, "broker", "1")
		for cause, target := range map[string]string{"speaks HTTP": web.Listener.Addr().String(), "speaks the Kafka protocol": broker.Addr} {
			mapped.redirect(target)
			expectMetricsDown(t, d, cause)
			mapped.redirect(broker.JMXAddr)
			d.waitValue(1, brokerMetricsUp, "broker", "1")
		}
	})

	t.Run("restart", func(t *testing.T) {
		must(t, broker.SessionNotFound(t.Context(), 5))
		d := watchWithJMXPassword(t, c, jmxPassword, "--broker.metrics=1="+broker.JMXURL(), other)
		started := d.waitValue(5, "kafka_fetch_session_errors_total", "broker", "1").value("kafka_broker_start_time_seconds", "broker", "1")

		broker.Kill()
		expectMetricsDown(t, d, "nothing listens on this port")

		must(t, broker.Start(t.Context()))
		must(t, broker.SessionNotFound(t.Context(), 2))
		d.waitValue(2, "kafka_fetch_session_errors_total", "broker", "1").expect(1, brokerMetricsUp, "broker", "1")
		d.waitAtLeast(started+1, "kafka_broker_start_time_seconds", "broker", "1")
	})
}

// portMapping forwards a loopback port to another, which a test can change.
type portMapping struct {
	addr string

	mu      sync.Mutex
	target  string
	clients []net.Conn
}

func (p *portMapping) open(t *testing.T, target string) {
	t.Helper()
	p.redirect(target)
	listener := try(net.Listen("tcp", p.addr))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.forward(client)
		}
	}()
}

// redirect also drops the open connections.
func (p *portMapping) redirect(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, client := range p.clients {
		_ = client.Close()
	}
	p.target, p.clients = target, nil
}

func (p *portMapping) forward(client net.Conn) {
	defer func() { _ = client.Close() }()
	p.mu.Lock()
	target := p.target
	p.clients = append(p.clients, client)
	p.mu.Unlock()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
