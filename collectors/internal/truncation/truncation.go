// Package truncation finds logs that a leader change cut below what consumers could already read.
//
// The proof is the leader's own record of where each leader epoch ends. It outlives the log's regrowth:
// if we saw offset N under epoch E, and E now ends below N, the difference is lost.
package truncation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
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
	count      int64
}

type partitionState struct {
	// seen is the last high watermark that is known to lie in the current log, and read the one of this poll.
	seen, read position
	// ends caches where earlier epochs end, for the leader epoch in endsAsOf. Most partitions never need it.
	ends     map[int32]int64
	endsAsOf int32
	// pending holds the commits that wait for a leader to answer.
	pending []claim
	// counted holds the cut offsets already reported, so that a stopped group's commit is not found again each hour.
	counted []int64
}

// position is an offset with the leader epoch under which it was reached.
type position struct {
	offset int64
	epoch  int32
}

// claim is a group's statement that it has read up to a position.
type claim struct {
	group string
	position
}

// PreviousCommits returns a group's commits on a topic as they were last read, and whether that was at the last poll.
type PreviousCommits func(group string, topic *snapshot.Topic) (commits []snapshot.Commit, current bool)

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

// Observe records a high watermark with the epoch that the leader gave for it. The epoch in the metadata
// will not do, as it may be one election old. Calls for different partitions may overlap.
func (t *Tracker) Observe(topic *snapshot.Topic, partition int32, end int64, epoch int32) {
	t.topics[topic.Index].partitions[partition].read = position{end, epoch}
}

// Check asks the leaders about what has changed, and fills in each topic's cuts.
func (t *Tracker) Check(ctx context.Context, report poll.Report, c *snapshot.Cluster, previous PreviousCommits) {
	t.gatherClaims(c, previous)
	t.askLeaders(ctx, report, c.Topics)
	t.conclude(report.Round, c.Topics)
}

func (t *Tracker) conclude(round *poll.Round, topics []snapshot.Topic) {
	for i := range topics {
		topic := &topics[i]
		state := t.topics[topic.Index]
		for p := range topic.Partitions {
			state.settle(round, topic, int32(p))
		}
		state.cuts = slices.DeleteFunc(state.cuts, func(cut snapshot.Cut) bool { return round.Start.Sub(cut.Time) > keepCutsFor })
		topic.Truncations, topic.Cuts = opt.Of(state.count), slices.Clone(state.cuts)
	}
}

// settle draws the conclusions for one partition, once every epoch that it needs has been answered.
func (s *topicState) settle(round *poll.Round, topic *snapshot.Topic, partition int32) {
	p := &s.partitions[partition]
	if p.read.epoch == snapshot.None {
		return
	}
	if _, waiting := p.nextQuestion(); waiting {
		return
	}
	found := map[int64]*snapshot.Cut{}
	note := func(at position) *snapshot.Cut {
		end, asked := p.ends[at.epoch]
		if !asked || end == snapshot.None || end >= at.offset {
			return nil
		}
		if found[end] == nil {
			found[end] = &snapshot.Cut{Time: round.Start, Topic: topic.Name, Partition: partition, Epoch: at.epoch, At: end}
		}
		found[end].Lost = max(found[end].Lost, at.offset-end)
		return found[end]
	}
	witnessed := note(p.seen)
	for _, c := range p.pending {
		if cut := note(c.position); cut != nil {
			cut.Readers = withReader(cut.Readers, snapshot.Reader{Group: c.group, Commit: c.offset, ByEpoch: true})
		} else if c.epoch == snapshot.None && witnessed != nil && c.offset > witnessed.At {
			witnessed.Lost = max(witnessed.Lost, c.offset-witnessed.At)
			witnessed.Readers = withReader(witnessed.Readers, snapshot.Reader{Group: c.group, Commit: c.offset})
		}
	}
	for _, at := range slices.Sorted(maps.Keys(found)) {
		s.record(round, p, found[at], found[at] == witnessed)
	}
	p.seen, p.pending = p.read, nil
}

// record adds a cut, or adds new readers to it if an earlier poll found it.
func (s *topicState) record(round *poll.Round, p *partitionState, cut *snapshot.Cut, witnessed bool) {
	// A watermark is checked only once, so a cut that it shows is new even at an offset that was cut before.
	if witnessed || !slices.Contains(p.counted, cut.At) {
		const maxCounted = 8
		p.counted = append(p.counted[max(0, len(p.counted)-maxCounted+1):], cut.At)
		s.count++
		s.cuts = append(s.cuts, *cut)
		round.Event(snapshot.Event{
			Kind: snapshot.Truncation, Topic: cut.Topic, Partitions: []int32{cut.Partition}, Count: cut.Lost,
			Evidence: fmt.Sprintf("Leader epoch %d of %s-%d now ends at offset %d, but had reached %d: at least %s lost, read by %s.",
				cut.Epoch, cut.Topic, cut.Partition, cut.At, cut.At+cut.Lost, poll.Count(cut.Lost, "offset"), poll.Count(len(cut.Readers), "group")),
		})
		return
	}
	for i := len(s.cuts) - 1; i >= 0; i-- {
		if known := &s.cuts[i]; known.Partition == cut.Partition && known.At == cut.At {
			known.Lost = max(known.Lost, cut.Lost)
			for _, reader := range cut.Readers {
				known.Readers = withReader(known.Readers, reader)
			}
			return
		}
	}
}

// withReader keeps each group's highest commit. It returns a new slice, as a snapshot may hold the old one.
func withReader(readers []snapshot.Reader, reader snapshot.Reader) []snapshot.Reader {
	at, found := slices.BinarySearchFunc(readers, reader.Group, func(r snapshot.Reader, group string) int { return strings.Compare(r.Group, group) })
	switch {
	case !found:
		return slices.Insert(slices.Clone(readers), at, reader)
	case reader.Commit > readers[at].Commit:
		return slices.Replace(slices.Clone(readers), at, at+1, reader)
	}
	return readers
}
