package topology

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// partitionBudget is how many partitions a poll reads over all views. Within it every broker is asked
	// each time; above it brokers take turns, so a poll never costs brokers x partitions.
	partitionBudget = 20_000
	// firstViews is how many brokers are asked while the cluster's size is unknown.
	firstViews   = 3
	offsetsTopic = "__consumer_offsets"
)

// view is the cluster as one broker sees it.
type view struct {
	node *node
	// topics and those that the filter leaves out are each sorted by name.
	topics, unwatched []snapshot.Topic
	offsetsLeaders    []int32
	controller        int32
	// missingReplicas holds the brokers whose replica of some partition, filtered or not, is out of sync or has no leader.
	missingReplicas map[int32]bool
	partitions      int // filtered ones too
}

// readViews asks the likeliest source, every suspect, and those whose turn it is. If none of them answers it tries another.
func (t *Tracker) readViews(ctx context.Context, report poll.Report, up []*node) []*view {
	// A broker in ZooKeeper mode answers with an empty cache until the controller has written to it.
	up = slices.DeleteFunc(slices.Clone(up), func(n *node) bool { return len(n.greeting.Brokers) == 0 })
	if len(up) == 0 {
		report.Miss("topics", "no broker has received the cluster's metadata yet")
		return nil
	}
	asked := t.pick(up)
	views := t.read(ctx, report, asked)
	if i := slices.IndexFunc(up, func(n *node) bool { return !slices.Contains(asked, n) }); len(views) == 0 && i >= 0 {
		return t.read(ctx, report, up[i:i+1])
	}
	return views
}

func (t *Tracker) pick(up []*node) []*node {
	source := max(0, slices.IndexFunc(up, func(n *node) bool { return n.suspectSince.IsZero() }))
	picked := []*node{up[source]}
	if !t.compareEpochs {
		return picked
	}
	var others []*node
	for i, n := range up {
		switch {
		case i == source:
		case n.cutOff || !n.suspectSince.IsZero() || t.trailsInSample(n):
			picked = append(picked, n)
		default:
			others = append(others, n)
		}
	}
	for range min(t.viewsPerPoll()-1, len(others)) {
		t.rotation++
		picked = append(picked, others[t.rotation%len(others)])
	}
	return picked
}

func (t *Tracker) viewsPerPoll() int {
	if t.clusterPartitions == 0 {
		return firstViews
	}
	return max(2, partitionBudget/t.clusterPartitions)
}

func (t *Tracker) read(ctx context.Context, report poll.Report, nodes []*node) []*view {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	views := make([]*view, len(nodes))
	poll.Each(nodes, func(i int, n *node) {
		reply, err := metadata(ctx, n.Conn, nil)
		if err != nil {
			report.Fail(fmt.Sprintf("topics from %s", n.Conn.Address()), err)
			return
		}
		views[i] = newView(n, reply, t.filter)
	})
	views = slices.DeleteFunc(views, func(v *view) bool { return v == nil })
	largest := 0
	for _, v := range views {
		largest = max(largest, v.partitions)
	}
	t.clusterPartitions = cmp.Or(largest, t.clusterPartitions)
	return views
}

func newView(n *node, reply *kmsg.MetadataResponse, filter config.Filter) *view {
	v := &view{node: n, controller: reply.ControllerID, topics: make([]snapshot.Topic, 0, len(reply.Topics)), missingReplicas: map[int32]bool{}}
	for i := range reply.Topics {
		topic := &reply.Topics[i]
		if topic.Topic == nil || topic.ErrorCode != 0 {
			continue // being created or deleted
		}
		v.noteReplicas(topic.Partitions)
		if *topic.Topic == offsetsTopic {
			for _, p := range partitions(topic.Partitions) {
				v.offsetsLeaders = append(v.offsetsLeaders, p.Leader)
			}
		}
		read := snapshot.Topic{Name: *topic.Topic, ID: topic.TopicID, Partitions: partitions(topic.Partitions), Short: shortOfReplicas(topic.Partitions)}
		if filter.Allows(read.Name) {
			read.Placed = placed(topic.Partitions)
			v.topics = append(v.topics, read)
		} else {
			v.unwatched = append(v.unwatched, read)
		}
	}
	byName := func(a, b snapshot.Topic) int { return strings.Compare(a.Name, b.Name) }
	slices.SortFunc(v.unwatched, byName)
	slices.SortFunc(v.topics, byName)
	v.topics = slices.CompactFunc(v.topics, func(a, b snapshot.Topic) bool { return a.Name == b.Name })
	for i := range v.topics {
		v.topics[i].Index = i
	}
	return v
}

// noteReplicas passes over replicas that are in sync with a leader: some services fill those in with ids that they never list.
func (v *view) noteReplicas(listed []kmsg.MetadataResponseTopicPartition) {
	v.partitions += len(listed)
	for i := range listed {
		p := &listed[i]
		if p.Leader >= 0 && len(p.ISR) >= len(p.Replicas) {
			continue
		}
		for _, id := range p.Replicas {
			if id >= 0 && (p.Leader < 0 || !slices.Contains(p.ISR, id)) && len(v.missingReplicas) < maxBrokers {
				v.missingReplicas[id] = true
			}
		}
	}
}

func partitions(listed []kmsg.MetadataResponseTopicPartition) []snapshot.Partition {
	unknown := snapshot.Partition{Leader: snapshot.None, Epoch: snapshot.None, Oldest: snapshot.None, End: snapshot.None}
	out := slices.Repeat([]snapshot.Partition{unknown}, len(listed))
	for i := range listed {
		p := &listed[i]
		if p.Partition < 0 || int(p.Partition) >= len(out) {
			continue
		}
		to := &out[p.Partition]
		to.Leader, to.Epoch = max(p.Leader, snapshot.None), max(p.LeaderEpoch, snapshot.None)
		to.Replicas, to.InSync = int16(len(p.Replicas)), int16(len(p.ISR))
		to.PreferredLeader = len(p.Replicas) > 0 && p.Replicas[0] == p.Leader
		to.Placement = placement(p.Replicas)
	}
	return out
}

func placed(listed []kmsg.MetadataResponseTopicPartition) []int32 {
	size := 0
	for i := range listed {
		size += 2 + len(listed[i].Replicas)
	}
	out := make([]int32, 0, size)
	for i := range listed {
		if p := &listed[i]; p.Partition >= 0 && int(p.Partition) < len(listed) {
			out = append(append(out, p.Partition, int32(len(p.Replicas))), p.Replicas...)
		}
	}
	return out
}

// placement is the same for any order of the same brokers.
func placement(replicas []int32) (sum uint16) {
	for _, id := range replicas {
		mixed := uint32(id+1) * 0x9e3779b1
		sum += uint16((mixed ^ mixed>>15) * 0x85ebca6b >> 16)
	}
	return sum
}

func shortOfReplicas(listed []kmsg.MetadataResponseTopicPartition) []snapshot.Short {
	short := make([]snapshot.Short, 0, 32) // on the stack, for most topics
	for i := range listed {
		if p := &listed[i]; len(p.ISR) < len(p.Replicas) && p.Partition >= 0 && int(p.Partition) < len(listed) {
			missing := slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(p.ISR, id) })
			short = append(short, snapshot.Short{Partition: p.Partition, Missing: missing})
		}
	}
	slices.SortFunc(short, func(a, b snapshot.Short) int { return cmp.Compare(a.Partition, b.Partition) })
	return append([]snapshot.Short(nil), short...)
}
