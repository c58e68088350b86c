// Package truncation finds logs that a leader change cut below what consumers could already read.
//
// The proof is the leader's own record of where each leader epoch ends. It outlives the log's regrowth:
// if we saw offset N under epoch E, and E now ends below N, the difference is lost.
package truncation

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// keepCutsFor is how long a cut is reported. A live consumer soon commits over the evidence.
const keepCutsFor = time.Hour

// Tracker remembers each partition's last high watermark, and the cuts that it found.
type Tracker struct {
	byName map[string]*topicState
	topics []*topicState // by Topic.Index
}

type topicState struct {
	id         snapshot.TopicID
	partitions []partitionState
	cuts       []snapshot.Cut
	// latestCut indexes cuts.
	latestCut map[place]int
	count     int64
}

type place struct {
	partition int32
	offset    int64
}

type partitionState struct {
	// seen is the last high watermark that is known to lie in the current log, and read the one of this poll.
	seen, read position
	// ends caches where earlier epochs end, for the leader epoch in endsAsOf. Most partitions never need it.
	ends     map[int32]int64
	endsAsOf int32
	// pending holds, by group, the commits that wait for a leader's answer or for the group's next move.
	pending map[string][]claim
	// recentFrom is the first offset written in the last hour, or None. It is asked only to date a cut that nobody watched.
	recentFrom opt.Value[int64]
	// counted holds the cut offsets already reported, so that a stopped group's commit is not found again each hour.
	counted []int64
}

// position is an offset with the leader epoch under which it was reached.
type position struct {
	offset int64
	epoch  int32
}

// History is the groups' commits as they were last read.
type History interface {
	// Previous returns a group's commits on a topic, and whether they were read at the last poll.
	Previous(group string, topic *snapshot.Topic) (commits []snapshot.Commit, current bool)
	// EachUnread visits the commits of the groups that this poll could not read.
	EachUnread(c *snapshot.Cluster, visit func(group string, topic *snapshot.Topic, commits []snapshot.Commit))
}

// Begin readies the tracker for this poll's topics. A re-created topic starts afresh: its old log is gone, not cut.
func (t *Tracker) Begin(topics []snapshot.Topic) {
	former := t.byName
	t.byName, t.topics = make(map[string]*topicState, len(topics)), make([]*topicState, len(topics))
	unknown := position{snapshot.None, snapshot.None}
	for i := range topics {
		topic := &topics[i]
		state := former[topic.Name]
		if state == nil {
			state = &topicState{id: topic.ID}
		} else if state.id != topic.ID {
			state = &topicState{id: topic.ID, count: state.count}
		}
		if missing := len(topic.Partitions) - len(state.partitions); missing > 0 {
			state.partitions = append(state.partitions, slices.Repeat([]partitionState{{seen: unknown}}, missing)...)
		}
		for p := range state.partitions {
			state.partitions[p].read = unknown
		}
		t.byName[topic.Name], t.topics[i] = state, state
	}
}

// Observe records a high watermark with the epoch that the leader gave for it.
func (t *Tracker) Observe(topic *snapshot.Topic, partition int32, end int64, epoch int32) {
	t.topics[topic.Index].partitions[partition].read = position{end, epoch}
}

// Check asks the leaders about what has changed, and fills in each topic's cuts.
func (t *Tracker) Check(ctx context.Context, report poll.Report, c *snapshot.Cluster, history History) {
	if !report.Brokers[0].Versions.Has(kmsg.OffsetForLeaderEpoch, 3) {
		report.Note(slog.LevelInfo, snapshot.Gap{What: "truncated logs", Why: "brokers tell clients where an epoch ends only from Kafka 2.3", Fix: "upgrade the brokers"})
		return
	}
	t.gatherClaims(c, history)
	t.askLeaders(ctx, report, c.Topics)
	if !t.conclude(ctx, report.Round, c.Topics) {
		report.Fail("truncated logs", kafka.ErrNoAnswer)
	}
}

// FollowReaders notes the groups that have been moved back to a cut. A commit that merely falls proves nothing: the group may have jumped to the new end.
func (t *Tracker) FollowReaders(c *snapshot.Cluster) {
	for i := range c.Topics {
		topic := &c.Topics[i]
		for j := range topic.Cuts {
			cut := &topic.Cuts[j]
			cut.Readers = slices.Clone(cut.Readers) // published snapshots share them
			for k := range cut.Readers {
				cut.Readers[k].Settled = cut.Readers[k].Settled || settled(c, cut, cut.Readers[k].Group)
			}
			t.topics[i].cuts[j].Readers = cut.Readers
		}
	}
}

func settled(c *snapshot.Cluster, cut *snapshot.Cut, group string) bool {
	g := c.Group(group)
	if g == nil {
		return c.GroupsComplete.V
	}
	t := g.Topic(cut.Topic)
	if t == nil || int(cut.Partition) >= len(t.Commits) {
		return false
	}
	commit, end := &t.Commits[cut.Partition], t.Topic.Partitions[cut.Partition].End
	// A share group's stored offset trails far behind. Its position is the log end less its lag, which says nothing until the log has regrown.
	if g.Type == snapshot.Share && (!commit.Lag.Known || end <= cut.At || end-commit.Lag.V > cut.At) {
		return false
	}
	return commit.Offset != snapshot.None && commit.Offset <= cut.At
}

// conclude reports whether it finished in time. A partition that it did not reach keeps its evidence for the next poll.
func (t *Tracker) conclude(ctx context.Context, round *poll.Round, topics []snapshot.Topic) (finished bool) {
	finished = true
	for i := range topics {
		topic := &topics[i]
		state := t.topics[topic.Index]
		for n := range topic.Partitions {
			if p := &state.partitions[n]; (p.inElection() || len(p.pending) > 0) && ctx.Err() != nil {
				finished = false
			} else {
				state.settle(round, topic, int32(n))
			}
		}
		state.tidy(round.Start)
		topic.Truncations, topic.Cuts = opt.Of(state.count), slices.Clone(state.cuts)
	}
	return finished
}
