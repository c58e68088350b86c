package groups

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// ReadCommits sets Topics on each group: empty when it has no commit, and left nil when its commits could not be read.
// A partition that could not be read is Hidden.
func ReadCommits(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	topics := make(topicIndex, len(c.Topics))
	for i := range c.Topics {
		topics[c.Topics[i].Name] = &c.Topics[i]
	}
	isShare := func(g *snapshot.Group) bool { return g.Type == snapshot.Share }
	commits := func(g *snapshot.Group) bool { return !isShare(g) }

	eachCoordinator(report, c.Groups, commits, func(broker *poll.Broker, owned []*snapshot.Group) {
		perRequest, perTrip := batching(broker.Versions.Has(kmsg.OffsetFetch, 8))
		inTurn(&broker.NextCommits, owned, perTrip, func(trip []*snapshot.Group) (int, error) {
			answered, err := topics.fetchCommits(ctx, broker.Conn, trip, perRequest)
			fail(report, subject("commits", broker.ID), err)
			return answered, err
		})
	})
	eachCoordinator(report, c.Groups, isShare, func(broker *poll.Broker, owned []*snapshot.Group) {
		for batch := range slices.Chunk(owned, batchSize) {
			fail(report, subject("share group offsets", broker.ID), topics.fetchShareOffsets(ctx, broker.Conn, batch))
		}
	})
	c.Groups = slices.DeleteFunc(c.Groups, func(g snapshot.Group) bool { return g.Unlisted && len(g.Topics) == 0 })
}

// topicIndex holds the topics that pass the filters; commits on others are passed over.
type topicIndex map[string]*snapshot.Topic

func (topics topicIndex) fetchCommits(ctx context.Context, conn *kafka.Conn, trip []*snapshot.Group, perRequest int) (answered int, err error) {
	var reqs []*kafka.CommitsRequest
	for batch := range slices.Chunk(trip, perRequest) {
		req := &kafka.CommitsRequest{OffsetFetchRequest: kmsg.OffsetFetchRequest{Group: batch[0].ID}}
		for _, g := range batch {
			req.Groups = append(req.Groups, kmsg.OffsetFetchRequestGroup{Group: g.ID, MemberEpoch: -1})
		}
		reqs = append(reqs, req)
	}
	replies, err := kafka.DoAll[*kafka.Commits](ctx, conn, reqs)
	into := commitReader{topics: topics, batch: trip}
	for i, reply := range replies {
		answered += len(reqs[i].Groups)
		into.offsets(reply)
	}
	return answered, cmp.Or(err, into.failure)
}

func (r *commitReader) offsets(reply *kafka.Commits) {
	for _, g := range reply.Groups {
		r.group(g.Group, g.ErrorCode, func() {
			for _, t := range g.Topics {
				r.topic(r.topics[string(t.Topic)], func() {
					for _, p := range t.Partitions {
						r.partition(p.Partition, p.ErrorCode, snapshot.Commit{Offset: p.Offset, Epoch: p.LeaderEpoch})
					}
				})
			}
		})
	}
}

// fetchShareOffsets keeps the broker's own lag where it gives one: only the broker knows which records
// past the start offset are already acknowledged.
func (topics topicIndex) fetchShareOffsets(ctx context.Context, conn *kafka.Conn, batch []*snapshot.Group) error {
	req := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	for _, g := range batch {
		req.Groups = append(req.Groups, kmsg.DescribeShareGroupOffsetsRequestGroup{GroupID: g.ID})
	}
	reply, err := kafka.Do[*kmsg.DescribeShareGroupOffsetsResponse](ctx, conn, req)
	if err != nil {
		return err
	}
	into := commitReader{topics: topics, batch: batch}
	for _, g := range reply.Groups {
		into.group(g.GroupID, g.ErrorCode, func() {
			for _, t := range g.Topics {
				into.topic(topics[t.Topic], func() {
					for _, p := range t.Partitions {
						lag := opt.Value[int64]{V: p.Lag, Known: reply.Version >= 1 && p.Lag >= 0}
						into.partition(p.Partition, p.ErrorCode, snapshot.Commit{Offset: p.StartOffset, Epoch: snapshot.None, Lag: lag})
					}
				})
			}
		})
	}
	return into.failure
}

// commitReader files the three levels of a reply into a batch of groups, whichever request it answers.
type commitReader struct {
	topics  topicIndex
	batch   []*snapshot.Group // by id
	failure error

	read    []snapshot.GroupTopic
	commits []snapshot.Commit
}

func (r *commitReader) group(id string, code int16, readTopics func()) {
	at, asked := slices.BinarySearchFunc(r.batch, id, func(g *snapshot.Group, id string) int { return strings.Compare(g.ID, id) })
	if code != 0 && kafka.Error(code) != kafka.GroupIDNotFound {
		r.failure = kafka.Error(code)
	}
	if code != 0 || !asked {
		return
	}
	r.read = r.read[:0]
	readTopics()
	slices.SortFunc(r.read, func(a, b snapshot.GroupTopic) int { return cmp.Compare(a.Topic.Name, b.Topic.Name) })
	r.read = slices.CompactFunc(r.read, func(a, b snapshot.GroupTopic) bool { return a.Topic == b.Topic })
	r.batch[at].Topics = append(make([]snapshot.GroupTopic, 0, len(r.read)), r.read...)
}

func (r *commitReader) topic(topic *snapshot.Topic, readPartitions func()) {
	if topic == nil {
		return
	}
	r.commits = slices.Repeat([]snapshot.Commit{{Offset: snapshot.None, Epoch: snapshot.None}}, len(topic.Partitions))
	readPartitions()
	if slices.ContainsFunc(r.commits, func(c snapshot.Commit) bool { return c.Offset != snapshot.None || c.Hidden }) {
		r.read = append(r.read, snapshot.GroupTopic{Topic: topic, Commits: r.commits})
	}
}

func (r *commitReader) partition(partition int32, code int16, commit snapshot.Commit) {
	switch {
	case partition < 0 || int(partition) >= len(r.commits): // added since the metadata was read
	case code != 0:
		r.commits[partition].Hidden, r.failure = true, kafka.Error(code)
	case commit.Offset >= 0:
		r.commits[partition] = commit
	}
}
