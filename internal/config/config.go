// Package config turns flags and the YAML file into validated settings.
package config

import (
	"regexp"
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
	Name string
	// Labels are added to every series of the cluster.
	Labels map[string]string
	// Servers are bootstrap addresses, each host:port.
	Servers []string
	TLS     TLS
	SASL    SASL

	PollInterval time.Duration
	// PollTimeout may exceed the interval; polls then run back to back.
	PollTimeout time.Duration

	Topics, Groups Filter
	// ShowAllOffsets keeps commits on partitions that no member is assigned, as kafka_exporter's offset.show-all does.
	ShowAllOffsets bool
	// PartitionSeries is false for topic-level series only.
	PartitionSeries bool
	// StallAfter is how long a commit must stand still behind readable records to count as stalled.
	StallAfter time.Duration
	Collectors map[Collector]bool
	Limits     Limits

	BrokerMetrics   []MetricsEndpoint
	ConsumerMetrics []string
	MetricsAuth     MetricsAuth
	BrokerLogs      []string // globs; "-" is standard input
	// ZooKeeper holds connect strings as typed: host:port, comma-separated, with an optional /chroot.
	ZooKeeper []string
}

// Collector names a part of a poll that can be switched on or off.
type Collector string

// The collectors. All but OffsetsTopic and SessionProbe are on by default.
const (
	FetchSessions Collector = "fetch-sessions"
	Heartbeats    Collector = "heartbeats"
	Groups        Collector = "groups"
	Lag           Collector = "lag"
	Epochs        Collector = "epochs"
	Controller    Collector = "controller"
	OffsetsTopic  Collector = "offsets-topic"
	SessionProbe  Collector = "session-probe"
)

// Filter picks names by unanchored regular expressions. A nil expression is not applied.
type Filter struct{ Include, Exclude *regexp.Regexp }

// Allows reports whether name passes. Exclusion wins.
func (f Filter) Allows(name string) bool {
	return (f.Include == nil || f.Include.MatchString(name)) && (f.Exclude == nil || !f.Exclude.MatchString(name))
}

// Limits bound what one cluster can cost.
type Limits struct {
	ReplyBytes   int // one Kafka reply or metrics page
	LogLineBytes int
	Groups       int
	Series       int
}

// MetricsEndpoint is one --broker.metrics value.
type MetricsEndpoint struct {
	// Node is the one node that URL serves. When nil, URL is a template for every broker, with {host} and {id}.
	Node *int32
	URL  string
}

// MetricsAuth secures JMX and Prometheus-text endpoints.
type MetricsAuth struct {
	Username string
	Password Secret
	TLS      TLS // applies to jmxs:// and https:// whatever its Enabled says
}

// DefaultCluster returns the settings of a cluster for which nothing was given.
func DefaultCluster() Cluster {
	return Cluster{
		Servers:         []string{"localhost:9092"},
		PollInterval:    15 * time.Second,
		PollTimeout:     10 * time.Second,
		ShowAllOffsets:  true,
		PartitionSeries: true,
		StallAfter:      2 * time.Minute,
		Collectors: map[Collector]bool{
			FetchSessions: true, Heartbeats: true, Groups: true, Lag: true, Epochs: true, Controller: true,
			OffsetsTopic: false, SessionProbe: false,
		},
		Limits: Limits{ReplyBytes: 128 << 20, LogLineBytes: 1 << 20, Groups: 100_000, Series: 5_000_000},
	}
}
