package collectors

import (
	"slices"

	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Kafka's spellings of the requests and errors that more than one table names.
const (
	fetch             = "Fetch"
	heartbeat         = "Heartbeat"
	consumerHeartbeat = "ConsumerGroupHeartbeat"
	shareHeartbeat    = "ShareGroupHeartbeat"
	streamsHeartbeat  = "StreamsGroupHeartbeat"

	sessionNotFound     = "FETCH_SESSION_ID_NOT_FOUND"
	invalidSessionEpoch = "INVALID_FETCH_SESSION_EPOCH"
	unknownMember       = "UNKNOWN_MEMBER_ID"
	rebalanceInProgress = "REBALANCE_IN_PROGRESS"
)

func heartbeatRequests() []string {
	return []string{heartbeat, consumerHeartbeat, shareHeartbeat, streamsHeartbeat}
}

// meters lists error meters that are exported from 0. Kafka creates a meter only at its first error,
// and a series that starts above 0 hides that first burst from rate().
type meters []mbeans.RequestError

func on(requests []string, errors ...string) meters {
	var m meters
	for _, request := range requests {
		for _, name := range errors {
			m = append(m, mbeans.RequestError{Request: request, Error: name})
		}
	}
	return m
}

func groupErrorMeters() meters {
	classic := []string{heartbeat, "JoinGroup", "SyncGroup", "LeaveGroup", "OffsetCommit", "TxnOffsetCommit"}
	modern := []string{consumerHeartbeat, shareHeartbeat, streamsHeartbeat}
	return slices.Concat(
		on(slices.Concat(classic, modern, []string{"OffsetFetch"}),
			unknownMember, "NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE", "COORDINATOR_LOAD_IN_PROGRESS"),
		on([]string{heartbeat, "SyncGroup", "OffsetCommit", "TxnOffsetCommit"}, "ILLEGAL_GENERATION"),
		on([]string{heartbeat, "JoinGroup", "SyncGroup", "OffsetCommit"}, rebalanceInProgress),
		on(append(classic, consumerHeartbeat), "FENCED_INSTANCE_ID"),
		on([]string{consumerHeartbeat}, "UNRELEASED_INSTANCE_ID"),
		on(modern, "FENCED_MEMBER_EPOCH"),
		on([]string{"OffsetCommit", "OffsetFetch"}, "STALE_MEMBER_EPOCH"),
	)
}

func epochErrorMeters() meters {
	zooKeeperOnly := []string{"LeaderAndIsr", "UpdateMetadata", "StopReplica", "ControlledShutdown"}
	return slices.Concat(
		on([]string{fetch, "ListOffsets", "OffsetForLeaderEpoch", "ShareFetch", "AlterPartition"},
			"FENCED_LEADER_EPOCH", "UNKNOWN_LEADER_EPOCH"),
		on([]string{"StopReplica"}, "FENCED_LEADER_EPOCH"),
		on(zooKeeperOnly, "STALE_CONTROLLER_EPOCH", "STALE_BROKER_EPOCH"),
		on([]string{"BrokerHeartbeat", "AlterPartition", "AllocateProducerIds"}, "STALE_BROKER_EPOCH"),
	)
}

// each visits the meters that a node has, with their counts.
func (m meters) each(b *snapshot.Broker, visit func(meter mbeans.RequestError, count float64)) {
	if b.MBeans == nil || b.MBeans.Errors == nil {
		return
	}
	for _, meter := range m {
		if count, seen := b.MBeans.Errors[meter]; seen || b.Requests[meter.Request] {
			visit(meter, count)
		}
	}
}

func (m meters) emit() emitFunc {
	return eachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
		m.each(b, func(meter mbeans.RequestError, count float64) { e.Add(count, id, meter.Request, meter.Error) })
	})
}
