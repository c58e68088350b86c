package lab

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const (
	firstControllerID  = 101
	plainListener      = "PLAINTEXT"
	controllerListener = "CONTROLLER"
)

// NodeConfig is what a node is started from. Changes to Properties, JVMArgs and Classpath
// take effect at the node's next start.
type NodeConfig struct {
	ID int32
	// IsController is true for members of a KRaft quorum.
	IsBroker, IsController bool
	// Dir is the node's own folder, a good place for key stores and password files.
	Dir string
	// Addr is a broker's plaintext listener, which the lab and the other brokers use.
	Addr    string
	JMXAddr string

	Properties map[string]string
	// JVMArgs come after the lab's own, and so override them.
	JVMArgs   []string
	Classpath []string

	listeners map[string]string
	ports     portSet
}

// AddListener adds an advertised listener with a security protocol such as SASL_SSL, and returns its address.
func (n *NodeConfig) AddListener(name, protocol string) (string, error) {
	addr, err := n.FreeAddr()
	if err != nil {
		return "", err
	}
	n.listen(name, addr, addr)
	n.appendProperty("listener.security.protocol.map", name+":"+protocol)
	return addr, nil
}

// Listener returns the address of the named listener, or "" if there is none.
func (n *NodeConfig) Listener(name string) string { return n.listeners[name] }

// FreeAddr reserves a loopback address that nothing else in the cluster will be given.
func (n *NodeConfig) FreeAddr() (string, error) { return n.ports.take() }

// LogPath is the node's server.log.
func (n *NodeConfig) LogPath() string { return filepath.Join(n.Dir, "server.log") }

func (n *NodeConfig) propertiesPath() string { return filepath.Join(n.Dir, "server.properties") }
func (n *NodeConfig) log4jPath() string      { return filepath.Join(n.Dir, "log4j2.properties") }

func (n *NodeConfig) listen(name, addr, advertised string) {
	n.listeners[name] = addr
	n.appendProperty("listeners", name+"://"+addr)
	n.appendProperty("advertised.listeners", name+"://"+advertised)
}

func (n *NodeConfig) appendProperty(key, item string) {
	n.Properties[key] = strings.TrimPrefix(n.Properties[key]+","+item, ",")
}

func (n *NodeConfig) writeFiles(layout LogLayout) error {
	return errors.Join(
		writeProperties(n.propertiesPath(), n.Properties),
		writeLog4j(n.log4jPath(), n.LogPath(), layout),
	)
}

// baseProperties keep a node small, and let faults show in seconds where Kafka's defaults take minutes.
func baseProperties(brokers int) map[string]string {
	replicas := strconv.Itoa(min(brokers, 3))
	return map[string]string{
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",

		"num.network.threads":            "2",
		"num.io.threads":                 "4",
		"background.threads":             "2",
		"group.coordinator.threads":      "1",
		"log.cleaner.dedupe.buffer.size": "4194304",
		"log.index.size.max.bytes":       "262144",

		"offsets.topic.num.partitions":                     "3",
		"offsets.topic.replication.factor":                 replicas,
		"transaction.state.log.num.partitions":             "1",
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.min.isr":                    "1",
		"share.coordinator.state.topic.num.partitions":     "1",
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr":            "1",

		// Leaders move only when a test moves them.
		"auto.leader.rebalance.enable":           "false",
		"broker.heartbeat.interval.ms":           "500",
		"broker.session.timeout.ms":              "6000",
		"zookeeper.session.timeout.ms":           "6000",
		"zookeeper.connection.timeout.ms":        "120000",
		"controller.quorum.fetch.timeout.ms":     "5000",
		"initial.broker.registration.timeout.ms": "180000",

		"group.initial.rebalance.delay.ms":         "0",
		"group.min.session.timeout.ms":             "1000",
		"group.consumer.min.session.timeout.ms":    "1000",
		"group.consumer.session.timeout.ms":        "6000",
		"group.consumer.min.heartbeat.interval.ms": "100",
		"group.consumer.heartbeat.interval.ms":     "500",
		"group.share.min.session.timeout.ms":       "1000",
		"group.share.session.timeout.ms":           "6000",
		"group.share.min.heartbeat.interval.ms":    "100",
		"group.share.heartbeat.interval.ms":        "500",
		"group.streams.min.session.timeout.ms":     "1000",
		"group.streams.session.timeout.ms":         "6000",
		"group.streams.min.heartbeat.interval.ms":  "100",
		"group.streams.heartbeat.interval.ms":      "500",
		"group.streams.initial.rebalance.delay.ms": "0",
	}
}

func writeProperties(path string, properties map[string]string) error {
	escape := strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		fmt.Fprintf(&text, "%s=%s\n", key, escape.Replace(properties[key]))
	}
	return os.WriteFile(path, []byte(text.String()), 0o600)
}

// writeLog4j sends INFO and above to logPath, and fatal start-up errors to standard error too.
func writeLog4j(path, logPath string, layout LogLayout) error {
	config := map[string]string{
		"rootLogger.level":                     "INFO",
		"rootLogger.appenderRef.file.ref":      "file",
		"rootLogger.appenderRef.console.ref":   "console",
		"rootLogger.appenderRef.console.level": "ERROR",
		"appender.console.type":                "Console",
		"appender.console.name":                "console",
		"appender.console.target":              "SYSTEM_ERR",
		"appender.file.type":                   "File",
		"appender.file.name":                   "file",
		"appender.file.fileName":               logPath,
		"appender.file.layout.type":            "JsonTemplateLayout",
	}
	if layout == PlainLog {
		config["appender.file.layout.type"] = "PatternLayout"
		config["appender.file.layout.pattern"] = "[%d] %p %m (%c)%n"
	}
	return writeProperties(path, config)
}
