package saved

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Latest is written at every poll: our own counters, and what the next poll compares with to raise them.
type Latest struct {
	// Brokers and Started are by node id.
	Brokers    map[int32]Broker
	Started    map[int32]time.Time
	Controller Controller
	Topics     []Topic
	Logs       []Log
	Groups     []GroupCounts
	Holds      []Hold
}

// Broker is what has been told of a broker. The address is empty for one that only replica lists name.
type Broker struct {
	Address    string
	Down       bool
	StaleSince time.Time
}

// Controller is the controller as last seen.
type Controller struct {
	ID, Epoch opt.Value[int32]
	Changes   int64
	Missing   bool
	Unclean   opt.Value[float64]
	// UncleanByNode holds the nodes' own counts.
	UncleanByNode map[int32]NodeCount
	Sorter        Sorter
}

// Sorter holds unclean elections by what they prove.
type Sorter struct {
	Counts snapshot.Unclean
	// Waiting is the last reading's rise, and Miscounted whether its release counts moves.
	Waiting    float64
	Miscounted bool
	// Seen holds what the metadata showed at the last three readings, the newest last.
	Seen [3]Elections
}

// Elections counts those that changed the leader along with the replicas, that brought back an only replica,
// and that replaced a lost leader with a replica which was not seen in sync.
type Elections struct{ Moved, Sole, Unsure float64 }

// NodeCount is a count since a node started.
type NodeCount struct {
	Count   float64
	Started opt.Value[time.Time]
}

// Topic is the history of one topic name.
type Topic struct {
	Name                      string
	ID, FormerID              snapshot.TopicID
	Partitions                int
	Epochs                    []int32
	EpochChanges, Recreations int64
	RecreatedAt               time.Time
}

// Log holds a topic's high watermarks and their leader epochs, by partition, and the cuts that were found in it.
type Log struct {
	Topic       string
	ID          snapshot.TopicID
	Ends        []int64
	Epochs      []int32
	Truncations int64
	Cuts        []snapshot.Cut
	// Counted holds the offsets of the cuts that were reported, by partition.
	Counted map[int][]int64
}

// GroupCounts is a group that exists, with its counters.
type GroupCounts struct {
	ID         string
	Type       snapshot.GroupType
	Committed  bool
	Rebalances int64
	Departures snapshot.Departures
}

// Hold is a partition that an open transaction holds back.
type Hold struct {
	Topic       string
	TopicID     snapshot.TopicID
	Partition   int32
	LastStable  int64
	Since       time.Time
	Transaction *snapshot.Transaction
}

// Settings holds Kafka's settings as they were last read.
type Settings struct{ Readings []Reading }

// Reading is the settings of one broker, topic or group. Kind is the event that a change of them makes.
type Reading struct {
	Kind   snapshot.EventKind
	Name   string
	At     time.Time
	Values map[string]string
}
