// Package mbeans reads what only a Kafka JVM's MBeans show, into one model, over JMX or from Prometheus text.
package mbeans

import (
	"context"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Source is the metrics endpoint of one JVM. It connects on first use and reconnects by itself.
// Calls return by the context's deadline and must not overlap.
type Source interface {
	ReadNode(ctx context.Context) (Node, error)
	ReadConsumers(ctx context.Context) ([]Consumer, error)
	Close() error
}

// Node is one reading of a broker or controller. Counters run from the JVM's start.
type Node struct {
	ID        opt.Value[int32]
	Version   string // empty when the endpoint does not show it
	StartTime opt.Value[time.Time]
	// ReadAt is for the caller to set, by its own clock.
	ReadAt time.Time

	Sessions         opt.Value[float64]
	CachedPartitions opt.Value[float64]
	Evictions        opt.Value[float64]

	// Requests counts requests by Kafka's name for them. It is nil when the endpoint hides request counts.
	// Otherwise it holds Fetch, Produce, OffsetCommit and every heartbeat request that the node has, at 0 before the first,
	// less those that a filter by request may hide.
	Requests map[string]float64
	// Errors holds the error meters that the endpoint shows, and never NONE. If AllErrors is true, a missing key means
	// that the error has not happened yet: Kafka creates each meter at its first error.
	Errors    map[RequestError]float64
	AllErrors bool
	// Rebalances counts completed rebalances by group protocol: classic, consumer, share, streams.
	// A protocol that the node does not report is missing.
	Rebalances map[string]float64

	RaftEpoch        opt.Value[float64]
	RaftLeader       opt.Value[float64] // -1 while the node knows no leader
	UncleanElections opt.Value[float64]

	Load Load
	// UnderMinISR counts the partitions that the node leads with too few replicas in sync. UnderMinISRNames has those of them that the endpoint names.
	UnderMinISR      opt.Value[float64]
	UnderMinISRNames map[TopicPartition]bool

	// Hidden lists what the endpoint filters out.
	Hidden []Hidden
}

// ErrorCount is unknown for a meter that the endpoint may be hiding.
func (n *Node) ErrorCount(request, name string) opt.Value[float64] {
	count, shown := n.Errors[RequestError{request, name}]
	return opt.Value[float64]{V: count, Known: shown || n.AllErrors}
}

// Load is how busy a broker is.
type Load struct {
	BytesIn, BytesOut opt.Value[float64]
	// Handlers is the idle time of the request handlers. Where a node is a controller too, it covers both of its pools,
	// and BrokerHandlers has the broker's alone from Kafka 4.2.
	Handlers, BrokerHandlers IdleMeter
	// P99 holds the 99th percentile of the total time of TimedRequests, in milliseconds.
	P99 map[string]float64
}

// IdleMeter is what an endpoint shows of a meter of idle time.
type IdleMeter struct {
	// LastMinute is a share of 1. Nanoseconds counts for one thread from the start.
	LastMinute, Nanoseconds opt.Value[float64]
	// Rate is a share under a name that does not say over what time.
	Rate opt.Value[float64]
}

// TopicPartition names a partition as an MBean does.
type TopicPartition struct{ Topic, Partition string }

// RequestError names one error meter, in Kafka's own spelling.
type RequestError struct{ Request, Error string }

// Hidden is a set of MBeans that an endpoint leaves out.
type Hidden struct {
	What string // such as "the fetch-session cache"
	Fix  string // the allow-list line or rule to add, in the endpoint's own syntax
	// Load marks a set that only the load collector needs.
	Load bool
	// Raft marks a set that only a KRaft node has. Since is the first Metadata version of a release that has the set.
	Raft  bool
	Since int16
}

// Consumer is one Java consumer in a client JVM. Ages are unknown before the first heartbeat or poll.
type Consumer struct {
	ClientID         string
	Heartbeats       opt.Value[float64]
	LastHeartbeatAge opt.Value[float64] // seconds
	LastPollAge      opt.Value[float64] // seconds
}
