package snapshot

import (
	"encoding/base64"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// None is Kafka's own mark for an unknown offset, epoch or leader. Per-partition fields keep it,
// rather than use opt.Value, because there can be millions of them.
const None = -1

// TopicID tells one life of a topic name from the next. It is zero before Kafka 2.8.
type TopicID [16]byte

// String spells the id as Kafka's tools and logs do.
func (id TopicID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// Topic is one topic that passes the filters.
type Topic struct {
	Name string
	ID   TopicID
	// Index is the topic's place in Cluster.Topics, by which a poll keeps its own notes on it.
	Index      int
	Partitions []Partition // indexed by partition number
	// Placed holds, for each partition in turn, its number, its count of replicas, and their brokers. A slice for each would double a topic's size.
	Placed []int32

	// Short has the partitions with a replica out of sync, by number.
	Short []Short
	// MinISR is min.insync.replicas. UnderMinISR counts the partitions that refuse acks=all writes, and Reassigning those that are being moved.
	MinISR, UnderMinISR, Reassigning opt.Value[int]
	// Size is the bytes of all its replicas, as last read. Sizes has those of each partition's largest replica, or None; it may be too short.
	Size  opt.Value[int64]
	Sizes []int64

	// The counters are unknown when the epochs collector is off.
	EpochChanges opt.Value[int64]
	Recreations  opt.Value[int64]
	Truncations  opt.Value[int64]
	// RecreatedAt is the poll that last found the name with a new id, or zero.
	RecreatedAt time.Time
	// Cuts holds the truncations of the last hour.
	Cuts []Cut
	// Held has the partitions with an open transaction, the oldest first.
	Held []Hold
}

// Partition is one partition. Any field but the replica counts may be None.
type Partition struct {
	Leader           int32
	Epoch            int32
	Replicas, InSync int16
	PreferredLeader  bool
	// Placement is a hash of the brokers that hold its replicas.
	Placement uint16
	Oldest    int64
	End       int64 // the high watermark
}

// ReplicaLists returns the brokers that hold each partition, the preferred leader first.
func (t *Topic) ReplicaLists() [][]int32 {
	lists := make([][]int32, len(t.Partitions))
	for rest := t.Placed; len(rest) > 0; rest = rest[2+rest[1]:] {
		lists[rest[0]] = rest[2 : 2+rest[1]]
	}
	return lists
}

// Short is a partition with a replica out of sync.
type Short struct {
	Partition int32
	// Missing holds the brokers that are out of sync. Adding holds those that a reassignment adds, in sync or not.
	Missing, Adding []int32
	// UnderMinISR is true if it has a leader, which refuses acks=all writes.
	UnderMinISR bool
}

// UnderReplicated counts as Kafka's own gauge does: fewer replicas are in sync than it had before any reassignment.
func (s *Short) UnderReplicated() bool { return len(s.Missing) > len(s.Adding) }

// ShortOf returns the entry of a partition, or nil if all its replicas are in sync.
func (t *Topic) ShortOf(partition int32) *Short {
	return find(t.Short, partition, func(s *Short) int32 { return s.Partition })
}

// Lacks reports whether a broker's replica of a partition is out of sync.
func (t *Topic) Lacks(partition, broker int32) bool {
	short := t.ShortOf(partition)
	return short != nil && slices.Contains(short.Missing, broker)
}

// Cut is a log that lost offsets which consumers could already read.
type Cut struct {
	Time      time.Time
	Topic     string
	Partition int32
	// Epoch is the last leader epoch before the cut, and At the offset where that epoch now ends.
	Epoch int32
	At    int64
	// Lost is the least number of offsets lost: the highest watermark or commit that we saw, less At.
	Lost    int64
	Readers []Reader
	// Suspected is true while the only sign is a commit's leader epoch, which some clients never change.
	Suspected bool
}

// Reader is a group that had read past a cut.
type Reader struct {
	Group  string
	Commit int64
	// ByEpoch is true when the commit's own leader epoch proves it. Otherwise the commit had no epoch,
	// and the proof is only that we saw it above the cut before the log regrew.
	ByEpoch bool
	// Settled is true once the group's commit has been seen at or below the cut, or the group has been deleted.
	Settled bool
}

// Offline counts partitions without a leader.
func (t *Topic) Offline() int {
	return t.count(func(p *Partition) bool { return p.Leader == None })
}

// UnderReplicated counts partitions with a replica out of sync, other than one that is being added.
func (t *Topic) UnderReplicated() (n int) {
	for i := range t.Short {
		if t.Short[i].UnderReplicated() {
			n++
		}
	}
	return n
}

// BelowMinISR counts the partitions that have fewer replicas than min.insync.replicas.
func (t *Topic) BelowMinISR() int {
	return t.count(func(p *Partition) bool { return p.Replicas > 0 && int(p.Replicas) < t.MinISR.V })
}

func (t *Topic) count(matches func(*Partition) bool) int {
	n := 0
	for i := range t.Partitions {
		if matches(&t.Partitions[i]) {
			n++
		}
	}
	return n
}
