// Package snapshot is what one poll learned about a cluster. A published snapshot is never changed,
// so scrapes, rules and findings read it without locks. Counters run from the first poll unless they say otherwise.
package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/words"
)

// Cluster is the result of one poll.
type Cluster struct {
	Name  string // empty for a sole, unnamed cluster
	ID    string // Kafka's cluster id, as last seen
	Time  time.Time
	Since time.Time // the first poll: nothing earlier was witnessed
	// Resumed is the first poll of this process, if that went on from a stored state. Polls counts from there.
	Resumed time.Time
	Polls   int64

	// Up is true when any broker answered.
	Up         bool
	Brokers    []Broker // by id
	Topics     []Topic  // by name
	Groups     []Group  // by id
	Controller Controller
	Clients    []Client
	// GroupsComplete is true when every group and its commits were read, so that one which is missing has been deleted.
	// It is unknown while groups are not collected.
	GroupsComplete opt.Value[bool]
	// UnplacedUnderMinISR counts the partitions that leaders report under min ISR without naming them. It is known while MBeans stand in for settings.
	UnplacedUnderMinISR opt.Value[int]
	// Events is the timeline, oldest first.
	Events []Event

	// Sources holds every source that is configured and switched on.
	Sources []Source
	// Gaps is what could not be seen, whether a source failed or was never given.
	Gaps []Gap
	// Dropped counts what a limit left out of this poll.
	Dropped map[Limit]int64
	// SkippedRecords counts offsets-topic records that could not be decoded, while that topic is followed.
	SkippedRecords opt.Value[int64]
	// Captures holds the last request log that was read of each broker. Under None is that of brokers which could not be told.
	Captures map[int32]Capture
	// DepartureReasons is true while broker logs are read, so that departures can have a reason.
	DepartureReasons bool
	Storage          Storage
}

// StorageSource names the store among the sources. It is one only where its path was given, since a source that fails makes a ticket.
const StorageSource = "storage"

// Storage is how the daemon's store did until this poll.
type Storage struct {
	// Up is unknown without a store.
	Up opt.Value[bool]
	// Lasting is true while the state can be expected to outlive this process.
	Lasting bool
}

// Limit names a bound on what is kept.
type Limit string

// The limits that drop data rather than fail a request.
const (
	GroupsLimit  Limit = "groups"
	SeriesLimit  Limit = "series"
	LogLineLimit Limit = "log_line_bytes"
)

// Source is the health of one collector in this poll.
type Source struct {
	Name     string
	Duration time.Duration
	// Problems fail the collector. Omissions are what it left unread without failing, such as the MBeans of a broker that may have been retired.
	Problems, Omissions []Gap
}

// Gap is something that could not be seen.
type Gap struct {
	What string `json:"what"`
	Why  string `json:"why"`
	Fix  string `json:"fix,omitempty"` // the flag, ACL or setting that would show it
}

// WholeCluster is the What of the gap that says why a cluster is not up.
const WholeCluster = "the cluster"

// Public is the gap as the API gives it.
func (g Gap) Public() api.Unseen {
	return api.Unseen{What: words.Inert(g.What), Why: words.Inert(g.Why), Fix: words.Inert(g.Fix)}
}

// Client is one --consumer.metrics target.
type Client struct {
	Target    string
	Up        bool
	Consumers []mbeans.Consumer
}

// HidesReplicas is true on Redpanda, whose metadata gives every replica as in sync, and a former leader where there is none.
func (c *Cluster) HidesReplicas() bool { return strings.HasPrefix(c.ID, "redpanda.") }

// TopicsRead reports whether some broker gave current metadata, so that a topic which is missing does not exist.
func (c *Cluster) TopicsRead() bool {
	return slices.ContainsFunc(c.Brokers, func(b Broker) bool { return b.Listed })
}

// HasEveryGroup is true only if a group that passes the filters and is missing does not exist.
func (c *Cluster) HasEveryGroup() bool { return c.GroupsComplete.V && c.Dropped[GroupsLimit] == 0 }

// Broker returns the node with the given id, or nil.
func (c *Cluster) Broker(id int32) *Broker {
	return find(c.Brokers, id, func(b *Broker) int32 { return b.ID })
}

// Topic returns the topic with the given name, or nil.
func (c *Cluster) Topic(name string) *Topic { return FindTopic(c.Topics, name) }

// FindTopic is the same for any list that is sorted by name.
func FindTopic(topics []Topic, name string) *Topic {
	return find(topics, name, func(t *Topic) string { return t.Name })
}

// Group returns the group with the given id, or nil.
func (c *Cluster) Group(id string) *Group {
	return find(c.Groups, id, func(g *Group) string { return g.ID })
}

// GroupsPastEnd returns the groups with a commit beyond the end of one of the topic's partitions.
func (c *Cluster) GroupsPastEnd(topic string) (ids []string) {
	for i := range c.Groups {
		t := c.Groups[i].Topic(topic)
		for p := 0; t != nil && p < min(len(t.Commits), len(t.Topic.Partitions)); p++ {
			if end := t.Topic.Partitions[p].End; end != None && t.Commits[p].Offset > end {
				ids = append(ids, c.Groups[i].ID)
				break
			}
		}
	}
	return ids
}

// Source returns the health of the named collector, or nil when it did not run.
func (c *Cluster) Source(name string) *Source {
	if i := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == name }); i >= 0 {
		return &c.Sources[i]
	}
	return nil
}

// find searches a sorted slice without copying its large elements, which slices.BinarySearchFunc would.
func find[T any, K cmp.Ordered](sorted []T, want K, key func(*T) K) *T {
	for low, high := 0, len(sorted); low < high; {
		mid := (low + high) / 2
		switch cmp.Compare(key(&sorted[mid]), want) {
		case 0:
			return &sorted[mid]
		case -1:
			low = mid + 1
		default:
			high = mid
		}
	}
	return nil
}
