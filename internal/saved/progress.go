package saved

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Progress holds the groups' stall clocks and rhythms. Times are Unix milliseconds, and the fields are those of collectors/lag.
type Progress struct{ Groups []Group }

// Group is one group's past.
type Group struct {
	ID                     string
	MeasuredAt, UsualWait  int64
	HadMembers, SmallSteps bool
	Rhythm                 Rhythm
	Trend                  Trend
	Clock                  snapshot.StatusClock
	// Rosters holds the lists of member ids that its topics refer to.
	Rosters [][]string
	Topics  []GroupTopic
}

// Rhythm is what has been learnt of how a group commits.
type Rhythm struct {
	MovedAt, Busy, SilentUntil, LastRest, Gap int64
	Moves                                     int
	Emptied, Steady                           bool
	Run, Longest                              Stretch
	Learnt, StreakKind                        snapshot.RhythmKind
	StreakCount                               int
	StreakShortest, StreakLongest             int64
}

// Stretch is one run of a group.
type Stretch struct {
	Start, End int64
	Partial    bool
}

// Trend holds a group's lowest backlog in each of the last three periods, and in the present one.
type Trend struct {
	Offsets, Seconds [4]float64
	Periods          int
	PeriodStart      int64
}

// GroupTopic is a group's past on one topic.
type GroupTopic struct {
	Name        string
	ID          snapshot.TopicID
	Commits     []snapshot.Commit
	MovedAt     int64
	Uncommitted map[int]Sighting
	// Roster counts from 1, and is 0 for a topic that was never assigned.
	Roster               int
	Owners               []int32
	Left, ByHand, Wedged bool
	// Flow is nil unless the group has lost ground.
	Flow *Flow
}

// Sighting is a log's end at one time.
type Sighting struct{ End, At int64 }

// Flow holds a group's latest steps on a topic, and the spans in which it last kept up and lost ground.
type Flow struct {
	Steps          []Step
	Before, Losing [2]Step
	KeptUpAt       int64
}

// Step holds commits and log ends, by partition.
type Step struct {
	At            int64
	Commits, Ends []int64
}

// Growth is how the logs with a backlog grew, from which the age of an offset follows.
type Growth struct {
	Topics []TopicGrowth
	Disks  []Disk
}

// Disk is the past of one log directory's volume: the peak of each hour, and how the highest of those rose.
type Disk struct {
	Broker       int32
	Path         string
	Peaks, Highs []Level
}

// Level is the share of a volume that was in use.
type Level struct {
	At   time.Time
	Used float64
}

// TopicGrowth is that of one topic.
type TopicGrowth struct {
	Name       string
	ID         snapshot.TopicID
	Partitions []PartitionGrowth
}

// PartitionGrowth is that of one partition.
type PartitionGrowth struct {
	// Marks holds an offset and two times for each mark, as differences from the mark before, which take a third of the room.
	Marks       []int64
	GaveUp      bool
	WatchedFrom int64
	Steady      [][2]int64
	// The rest is how the log's start moves.
	Start, StartMovedAt     int64
	Distance, Millis, Jumps float32
}
