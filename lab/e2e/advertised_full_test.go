//go:build full

package e2e

import (
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// Behind NAT or in a container, a broker often names addresses that lead nowhere.
func TestAdvertisedAddressesThatLeadNowhere(t *testing.T) {
	const listener = "OUTSIDE"
	nowhere := muteBroker(t)
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 2, Configure: func(n *lab.NodeConfig) error {
		if !n.IsBroker {
			return nil
		}
		n.JVMArgs = append(n.JVMArgs, "-Djava.rmi.server.hostname=127.0.0.2") // JMX listens on 127.0.0.1 only
		addr, err := n.AddListener(listener, "PLAINTEXT")
		if n.ID == 2 {
			n.Properties["advertised.listeners"] = strings.Replace(n.Properties["advertised.listeners"], addr, nowhere, 1)
		}
		return err
	}})
	topic := newTopic(t, c)
	must(t, c.Produce(t.Context(), topic, 0, 8))
	must(t, c.Node(1).SessionNotFound(t.Context(), 3))

	for _, bootstrap := range c.Brokers() {
		t.Run("through broker "+brokerLabel(bootstrap.ID), func(t *testing.T) {
			d := startDaemon(t, append(jmxFlags(c), "--kafka.server="+bootstrap.Listener(listener))...)
			m := d.waitPolls(1)
			m.expect(1, "kafka_up")
			m.expect(1, "kafka_broker_up", "broker", "1")
			m.expect(0, "kafka_broker_up", "broker", "2")
			m.expect(8, "kafka_topic_partition_current_offset", "topic", topic)
			m.expect(3, "kafka_fetch_session_errors_total", "broker", "1")
			if lines := d.logLines("broker 2", "it advertises "+nowhere, "advertised.listeners"); len(lines) != 1 {
				t.Errorf("the address was reported %d times", len(lines))
			}
		})
	}
}
