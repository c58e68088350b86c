package mbeans

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// noError is the name under which Kafka counts successes among its errors.
const noError = "NONE"

// countedRequests are the keys of Node.Requests.
var countedRequests = []string{
	"Fetch", "Heartbeat", "ConsumerGroupHeartbeat", "ShareGroupHeartbeat", "StreamsGroupHeartbeat", "LeaveGroup", "Produce", "OffsetCommit",
}

// TimedRequests returns the requests that wait for no client. A Fetch waits for data, and a JoinGroup for the other members.
func TimedRequests() []string {
	return []string{"Produce", "OffsetCommit", "Heartbeat", "ConsumerGroupHeartbeat"}
}

// nodeAttribute is a single number of a node, under a fixed name. Both transports read it from this one table.
type nodeAttribute struct {
	bean, attribute string
	set             func(r *nodeReading, v float64)
}

const (
	fetchSessionCache = "kafka.server:type=FetchSessionCache"
	groupCoordinator  = "kafka.server:type=group-coordinator-metrics"
	topicMetrics      = "kafka.server:type=BrokerTopicMetrics"
	handlerPool       = "kafka.server:type=KafkaRequestHandlerPool"
	underMinISR       = "kafka.cluster:type=Partition,name=UnderMinIsr"
	raftMetrics       = "kafka.server:type=raft-metrics"
)

var nodeAttributes = []nodeAttribute{
	{fetchSessionCache + ",name=NumIncrementalFetchSessions", "Value", func(r *nodeReading, v float64) { r.Sessions = opt.Of(v) }},
	{fetchSessionCache + ",name=NumIncrementalFetchPartitionsCached", "Value", func(r *nodeReading, v float64) { r.CachedPartitions = opt.Of(v) }},
	{fetchSessionCache + ",name=IncrementalFetchSessionEvictionsPerSec", "Count", func(r *nodeReading, v float64) { r.Evictions = opt.Of(v) }},
	{groupCoordinator, "group-completed-rebalance-count", setRebalances("classic")},
	{groupCoordinator, "consumer-group-rebalance-count", setRebalances("consumer")},
	{groupCoordinator, "share-group-rebalance-count", setRebalances("share")},
	{groupCoordinator, "streams-group-rebalance-count", setRebalances("streams")},
	{raftMetrics, "current-epoch", func(r *nodeReading, v float64) { r.RaftEpoch = opt.Of(v) }},
	{raftMetrics, "current-leader", func(r *nodeReading, v float64) { r.RaftLeader = opt.Of(v) }},
	{"kafka.controller:type=ControllerStats,name=UncleanLeaderElectionsPerSec", "Count", func(r *nodeReading, v float64) { r.UncleanElections = opt.Of(v) }},
	{topicMetrics + ",name=BytesInPerSec", "Count", func(r *nodeReading, v float64) { r.Load.BytesIn = opt.Of(v) }},
	{topicMetrics + ",name=BytesOutPerSec", "Count", func(r *nodeReading, v float64) { r.Load.BytesOut = opt.Of(v) }},
	{"kafka.server:type=ReplicaManager,name=UnderMinIsrPartitionCount", "Value", func(r *nodeReading, v float64) { r.UnderMinISR = opt.Of(v) }},
	{"kafka.server:type=KafkaServer,name=BrokerState", "Value", func(r *nodeReading, v float64) { r.brokerState = opt.Of(v) }},
}

// nodeReading is a Node being filled in.
type nodeReading struct {
	Node
	brokerState opt.Value[float64]
}

// brokerRunning is the BrokerState in which every MBean is registered.
const brokerRunning = 3

func setRebalances(protocol string) func(*nodeReading, float64) {
	return func(r *nodeReading, v float64) { put(&r.Rebalances, protocol, v) }
}

func (r *nodeReading) nameUnderMinISR(p TopicPartition, v float64) {
	if v <= 0 {
		return
	}
	if r.UnderMinISRNames == nil {
		r.UnderMinISRNames = map[TopicPartition]bool{}
	}
	r.UnderMinISRNames[p] = true
}

func (r *nodeReading) setStartTime(milliseconds float64) {
	if milliseconds > 0 {
		r.StartTime = opt.Of(time.UnixMilli(int64(math.Round(milliseconds))))
	}
}

// put leaves a map nil, which means unknown, until it has an entry.
func put[K comparable](m *map[K]float64, key K, v float64) {
	if *m == nil {
		*m = map[K]float64{}
	}
	(*m)[key] = v
}

// isFinite is false for NaN, which is how Kafka says that it has no value.
func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// consumerAttribute is a single number of a Java consumer.
type consumerAttribute struct {
	beanType, attribute string
	field               func(*Consumer) *opt.Value[float64]
}

var consumerAttributes = []consumerAttribute{
	{"consumer-coordinator-metrics", "heartbeat-total", func(c *Consumer) *opt.Value[float64] { return &c.Heartbeats }},
	{"consumer-coordinator-metrics", "last-heartbeat-seconds-ago", func(c *Consumer) *opt.Value[float64] { return &c.LastHeartbeatAge }},
	{"consumer-metrics", "last-poll-seconds-ago", func(c *Consumer) *opt.Value[float64] { return &c.LastPollAge }},
}

// consumerReading collects consumers by client id.
type consumerReading map[string]Consumer

func (r consumerReading) set(clientID string, a consumerAttribute, v float64) {
	c := r[clientID]
	c.ClientID = clientID
	if v >= 0 { // an age is -1 before the first heartbeat or poll
		*a.field(&c) = opt.Of(v)
	}
	r[clientID] = c
}

func (r consumerReading) sorted() []Consumer {
	consumers := make([]Consumer, 0, len(r))
	for _, id := range slices.Sorted(maps.Keys(r)) {
		consumers = append(consumers, r[id])
	}
	return consumers
}
