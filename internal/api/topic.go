package api

import "github.com/epochwatch/epochwatch/internal/opt"

// Topics is one page of topics, worst first.
type Topics struct {
	Topics []Topic `json:"topics"`
	// Complete is false when no broker gave current metadata.
	Complete bool `json:"complete"`
	Page
	Age
}

// Topic is one row of the list. The counts are of partitions.
type Topic struct {
	Name            string           `json:"name"`
	Cluster         string           `json:"cluster,omitempty"`
	WorstFinding    *Concern         `json:"worst_finding,omitempty"`
	PartitionCount  int              `json:"partition_count"`
	Offline         opt.Value[int]   `json:"offline"`
	UnderReplicated opt.Value[int]   `json:"under_replicated"`
	UnderMinISR     opt.Value[int]   `json:"under_min_isr"`
	Reassigning     opt.Value[int]   `json:"reassigning"`
	SizeBytes       opt.Value[int64] `json:"size_bytes"`
}

// Tone is that of its partitions alone.
func (t Topic) Tone() Tone {
	switch {
	case t.Offline.V > 0 || t.UnderMinISR.V > 0:
		return ToneCritical
	case t.UnderReplicated.V > 0:
		return ToneWarning
	case !t.Offline.Known:
		return ToneUnknown
	}
	return ToneGood
}

// TopicDetail is one topic in full.
type TopicDetail struct {
	Topic
	TopicID    string          `json:"topic_id,omitempty"`
	MinISR     opt.Value[int]  `json:"min_isr"`
	Partitions List[Partition] `json:"partitions"`
	Readers    List[Reader]    `json:"readers"`
	Related
	Age
}

// Partition is one partition of a topic.
type Partition struct {
	Partition   int32            `json:"partition"`
	State       PartitionState   `json:"state"`
	Leader      opt.Value[int32] `json:"leader"`
	LeaderEpoch opt.Value[int32] `json:"leader_epoch"`
	Replicas    []Replica        `json:"replicas"`
	Start       opt.Value[int64] `json:"start"`
	End         opt.Value[int64] `json:"end"`
	// SizeBytes is that of its largest replica.
	SizeBytes opt.Value[int64] `json:"size_bytes"`
}

// Replica is one broker's copy of a partition.
type Replica struct {
	Broker int32           `json:"broker"`
	InSync opt.Value[bool] `json:"in_sync"`
	// Adding marks one that a reassignment adds.
	Adding bool `json:"adding,omitempty"`
}

// PartitionState is the worst that can be said of a partition's replicas.
type PartitionState string

// The states of a partition.
const (
	InSync          PartitionState = "in_sync"
	Reassigning     PartitionState = "reassigning"
	ReplicasHidden  PartitionState = "unknown"
	UnderReplicated PartitionState = "under_replicated"
	RefusesWrites   PartitionState = "under_min_isr"
	Offline         PartitionState = "offline"
)

// Tone is that of the state alone.
func (s PartitionState) Tone() Tone {
	switch s {
	case InSync:
		return ToneGood
	case Reassigning:
		return ToneInfo
	case UnderReplicated:
		return ToneWarning
	case RefusesWrites, Offline:
		return ToneCritical
	}
	return ToneUnknown
}

// Reader is a group, with its lag on one topic.
type Reader struct {
	Group
	TopicLag        opt.Value[int64]   `json:"topic_lag"`
	TopicLagSeconds opt.Value[float64] `json:"topic_lag_seconds"`
}
