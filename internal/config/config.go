// Package config turns flags and the YAML file into validated settings.
package config

import (
	"reflect"
	"time"
)

// Config is everything that a reload can change, with defaults filled in.
type Config struct {
	Clusters []Cluster
	Alerting Alerting
}

// Cluster says how to watch one Kafka cluster.
type Cluster struct {
	// Name becomes the kafka_cluster label. Only a sole cluster may go without one.
	Name string `yaml:"name"`
	// Labels are added to every series of the cluster.
	Labels map[string]string `yaml:"labels"`
	// Servers are bootstrap addresses, each host:port.
	Servers List[string] `yaml:"servers"`
	TLS     TLS          `yaml:"tls"`
	SASL    SASL         `yaml:"sasl"`

	PollInterval Duration `yaml:"poll_interval"`
	// PollTimeout may exceed the interval; polls then run back to back.
	PollTimeout Duration `yaml:"poll_timeout"`

	Topics Filter `yaml:"topics"`
	Groups Filter `yaml:"groups"`
	// ShowAllOffsets keeps commits on topics that no member is assigned, as kafka_exporter's offset.show-all does.
	ShowAllOffsets bool `yaml:"show_all_offsets"`
	// PartitionSeries is false for topic-level series only.
	PartitionSeries bool `yaml:"partition_series"`
	// StallAfter is how long a commit must stand still behind readable records to count as stalled.
	StallAfter Duration           `yaml:"stall_after"`
	Collectors map[Collector]bool `yaml:"collectors"`
	Limits     Limits             `yaml:"limits"`
	// CanaryTopic is the only topic that epochwatch ever writes to.
	CanaryTopic string `yaml:"canary_topic"`

	BrokerMetrics   List[MetricsEndpoint] `yaml:"broker_metrics"`
	ConsumerMetrics List[string]          `yaml:"consumer_metrics"`
	MetricsAuth     MetricsAuth           `yaml:"metrics_auth"`
	BrokerLogs      List[string]          `yaml:"broker_logs"` // globs; "-" is standard input
	// BrokerLogTimezone is that of stamps which name none.
	BrokerLogTimezone Zone `yaml:"broker_log_timezone"`
	// ZooKeeper holds connect strings as typed: host:port, comma-separated, with an optional /chroot.
	ZooKeeper List[string] `yaml:"zookeeper"`

	// Teams are those of Alerting, which say how to judge their groups.
	Teams []Team `yaml:"-"`
	// ZooKeeperOffsets is true if offsets in ZooKeeper were asked for, as from kafka_exporter. They are not read.
	ZooKeeperOffsets bool `yaml:"-"`
}

// Equal reports whether both clusters have the same settings. A secret or certificate that is read
// from a file counts by its path, so rotating it changes nothing.
func (c Cluster) Equal(other Cluster) bool {
	if !c.Topics.equal(other.Topics) || !c.Groups.equal(other.Groups) {
		return false
	}
	c.Topics, c.Groups = other.Topics, other.Groups
	return reflect.DeepEqual(c, other)
}

// ConnectsAs reports whether both clusters open their connections to a broker in the same way.
func (c Cluster) ConnectsAs(other Cluster) bool {
	return reflect.DeepEqual(c.TLS, other.TLS) && reflect.DeepEqual(c.SASL, other.SASL) && c.Limits.ReplyBytes == other.Limits.ReplyBytes
}

// Collector names a part of a poll that can be switched on or off.
type Collector string

// The collectors. All but OffsetsTopic, SessionProbe and Canary are on by default.
const (
	FetchSessions    Collector = "fetch-sessions"
	Heartbeats       Collector = "heartbeats"
	Groups           Collector = "groups"
	Lag              Collector = "lag"
	TimestampLookups Collector = "timestamp-lookups"
	Epochs           Collector = "epochs"
	Controller       Collector = "controller"
	Transactions     Collector = "transactions"
	Disks            Collector = "disks"
	Load             Collector = "load"
	Canary           Collector = "canary"
	OffsetsTopic     Collector = "offsets-topic"
	SessionProbe     Collector = "session-probe"
)

// Filter picks names by unanchored regular expressions. A nil expression is not applied.
type Filter struct {
	Include *Pattern `yaml:"include"`
	Exclude *Pattern `yaml:"exclude"`
}

// Allows reports whether name passes. Exclusion wins.
func (f Filter) Allows(name string) bool {
	return (f.Include == nil || f.Include.MatchString(name)) && (f.Exclude == nil || !f.Exclude.MatchString(name))
}

func (f Filter) equal(other Filter) bool {
	same := func(a, b *Pattern) bool { return a == b || a != nil && b != nil && a.String() == b.String() }
	return same(f.Include, other.Include) && same(f.Exclude, other.Exclude)
}

// Limits bound what one cluster can cost.
type Limits struct {
	ReplyBytes   Size  `yaml:"reply_bytes"` // one Kafka reply or metrics page
	LogLineBytes Size  `yaml:"log_line_bytes"`
	Groups       Count `yaml:"groups"`
	Series       Count `yaml:"series"`
}

// MetricsEndpoint is one --broker.metrics value.
type MetricsEndpoint struct {
	// Node is the one node that URL serves. When nil, URL is a template for every broker, with {host} and {id}.
	Node *int32
	URL  string
}

// MetricsAuth secures JMX and Prometheus-text endpoints.
type MetricsAuth struct {
	Username string `yaml:"username"`
	Password Secret `yaml:",inline"`
	TLS      TLS    `yaml:"tls"` // applies to jmxs:// and https:// whatever its Enabled says
}

// DefaultCluster returns the settings of a cluster for which nothing was given.
func DefaultCluster() Cluster {
	return Cluster{
		Servers:         []string{"localhost:9092"},
		PollInterval:    Duration(15 * time.Second),
		PollTimeout:     Duration(10 * time.Second),
		ShowAllOffsets:  true,
		PartitionSeries: true,
		StallAfter:      Duration(2 * time.Minute),
		Collectors: map[Collector]bool{
			FetchSessions: true, Heartbeats: true, Groups: true, Lag: true, TimestampLookups: true, Epochs: true, Controller: true, Transactions: true, Disks: true, Load: true,
			OffsetsTopic: false, SessionProbe: false, Canary: false,
		},
		Limits: Limits{ReplyBytes: 128 << 20, LogLineBytes: 1 << 20, Groups: 100_000, Series: 5_000_000},
	}
}
