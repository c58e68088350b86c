package snapshot

import (
	"encoding/base64"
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
	Oldest           int64
	End              int64 // the high watermark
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
}

// Reader is a group that had read past a cut.
type Reader struct {
	Group  string
	Commit int64
	// ByEpoch is true when the commit's own leader epoch proves it. Otherwise the commit had no epoch,
	// and the proof is only that we saw it above the cut before the log regrew.
	ByEpoch bool
}

// Offline counts partitions without a leader.
func (t *Topic) Offline() int {
	return t.count(func(p *Partition) bool { return p.Leader == None })
}

// UnderReplicated counts partitions with a replica out of sync.
func (t *Topic) UnderReplicated() int { return t.count((*Partition).UnderReplicated) }

// UnderReplicated reports whether a replica is out of sync.
func (p *Partition) UnderReplicated() bool { return p.InSync < p.Replicas }

func (t *Topic) count(matches func(*Partition) bool) int {
	n := 0
	for i := range t.Partitions {
		if matches(&t.Partitions[i]) {
			n++
		}
	}
	return n
}
