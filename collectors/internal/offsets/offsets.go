// Package offsets asks partition leaders about offsets, in one request per broker.
//
// No request names a current leader epoch, so none can add to a broker's epoch errors.
package offsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// The timestamps that stand for the ends of a log.
const (
	Latest   = -1
	Earliest = -2
)

// Isolation picks which end Latest means.
type Isolation int8

// The isolation levels.
const (
	HighWatermark    Isolation = 0
	LastStableOffset Isolation = 1
)

// Question is about one partition: an end of the log for List, a timestamp for Search, a leader epoch for EpochEnds.
type Question struct {
	Topic     *snapshot.Topic
	Partition int32
	About     int64
}

// Answer is a leader's reply. Any field may be None.
type Answer struct {
	Offset    int64
	Timestamp int64
	Epoch     int32
}

// Visit receives an answer. Calls for different leaders overlap.
type Visit func(topic *snapshot.Topic, partition int32, answer Answer)

// Batches holds questions by the leader that can answer them. A partition may be added only once.
type Batches map[int32][]Question

// Add files a question, unless the partition has no leader.
func (b Batches) Add(q Question) {
	if leader := q.Topic.Partitions[q.Partition].Leader; leader != snapshot.None {
		b[leader] = append(b[leader], q)
	}
}

// All asks one thing of every partition.
func All(topics []snapshot.Topic, about int64) Batches {
	led := map[int32]int{}
	for i := range topics {
		for _, p := range topics[i].Partitions {
			led[p.Leader]++
		}
	}
	delete(led, snapshot.None)
	batches := make(Batches, len(led))
	for leader, count := range led {
		batches[leader] = make([]Question, 0, count)
	}
	for i := range topics {
		for p := range topics[i].Partitions {
			batches.Add(Question{&topics[i], int32(p), about})
		}
	}
	return batches
}

// List finds the end of the log that each question names.
func (b Batches) List(ctx context.Context, report poll.Report, isolation Isolation, visit Visit) {
	b.ask(ctx, report, visit, isolation.list)
}

func (isolation Isolation) list(ctx context.Context, conn *kafka.Conn, questions []Question, got replyFunc) error {
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID, req.IsolationLevel = -1, int8(isolation)
	if deadline, bounded := ctx.Deadline(); bounded { // the broker gives up first, and says so
		req.TimeoutMillis = int32(max(1, time.Until(deadline).Milliseconds()*9/10))
	}
	asked := make([]kmsg.ListOffsetsRequestTopicPartition, len(questions))
	for i, q := range questions {
		asked[i] = kmsg.ListOffsetsRequestTopicPartition{Partition: q.Partition, CurrentLeaderEpoch: snapshot.None, Timestamp: q.About}
	}
	req.Topics = byTopic(questions, func(name string, from, to int) kmsg.ListOffsetsRequestTopic {
		return kmsg.ListOffsetsRequestTopic{Topic: name, Partitions: asked[from:to]}
	})
	reply, err := kafka.Do[*kmsg.ListOffsetsResponse](ctx, conn, req)
	if err != nil {
		return err
	}
	for _, topic := range reply.Topics {
		for i := range topic.Partitions {
			p := &topic.Partitions[i]
			got(topic.Topic, p.Partition, p.ErrorCode, Answer{Offset: p.Offset, Timestamp: p.Timestamp, Epoch: p.LeaderEpoch})
		}
	}
	return nil
}

// EpochEnds finds the offset at which each question's leader epoch ends in the leader's log.
func (b Batches) EpochEnds(ctx context.Context, report poll.Report, visit Visit) {
	b.ask(ctx, report, visit, func(ctx context.Context, conn *kafka.Conn, questions []Question, got replyFunc) error {
		req := kmsg.NewPtrOffsetForLeaderEpochRequest()
		req.ReplicaID = -1
		asked := make([]kmsg.OffsetForLeaderEpochRequestTopicPartition, len(questions))
		for i, q := range questions {
			asked[i] = kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: q.Partition, CurrentLeaderEpoch: snapshot.None, LeaderEpoch: int32(q.About)}
		}
		req.Topics = byTopic(questions, func(name string, from, to int) kmsg.OffsetForLeaderEpochRequestTopic {
			return kmsg.OffsetForLeaderEpochRequestTopic{Topic: name, Partitions: asked[from:to]}
		})
		reply, err := kafka.Do[*kmsg.OffsetForLeaderEpochResponse](ctx, conn, req)
		if err != nil {
			return err
		}
		for _, topic := range reply.Topics {
			for _, p := range topic.Partitions {
				got(topic.Topic, p.Partition, p.ErrorCode, Answer{Offset: p.EndOffset, Timestamp: snapshot.None, Epoch: p.LeaderEpoch})
			}
		}
		return nil
	})
}

// byTopic makes a request's list of topics, at its final size.
func byTopic[T any](questions []Question, entry func(name string, from, to int) T) []T {
	size := 0
	eachTopic(questions, func(string, int, int) { size++ })
	topics := make([]T, 0, size)
	eachTopic(questions, func(name string, from, to int) { topics = append(topics, entry(name, from, to)) })
	return topics
}

// eachTopic visits the runs of questions about one topic.
func eachTopic(questions []Question, visit func(name string, from, to int)) {
	from := 0
	for to := 1; to <= len(questions); to++ {
		if to == len(questions) || questions[to].Topic != questions[from].Topic {
			visit(questions[from].Topic.Name, from, to)
			from = to
		}
	}
}

type (
	replyFunc func(topic string, partition int32, code int16, answer Answer)
	sendFunc  func(context.Context, *kafka.Conn, []Question, replyFunc) error
)

func (b Batches) ask(ctx context.Context, report poll.Report, visit Visit, send sendFunc) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	var brokers []*poll.Broker
	for leader := range b {
		if broker := report.Broker(leader); broker != nil {
			brokers = append(brokers, broker)
		} else {
			report.Miss(subject(leader), "the broker does not answer")
		}
	}
	poll.Each(brokers, func(_ int, broker *poll.Broker) {
		switch err := send.to(ctx, broker, b[broker.ID], visit); {
		case routine(err):
			report.Miss(subject(broker.ID), err.Error())
		case err != nil:
			report.Fail(subject(broker.ID), err)
		}
	})
}

// to returns the request's error, or else the worst of any partition.
func (send sendFunc) to(ctx context.Context, broker *poll.Broker, questions []Question, visit Visit) error {
	asked := askedTopics{questions: questions}
	var failure error
	err := send(ctx, broker.Conn, questions, func(name string, partition int32, code int16, answer Answer) {
		switch topic := asked.find(name); {
		case code != 0:
			if failure == nil || !routine(kafka.Error(code)) {
				failure = kafka.Error(code)
			}
		case topic != nil && partition >= 0 && int(partition) < len(topic.Partitions) && topic.Partitions[partition].Leader == broker.ID:
			answer.Offset = max(answer.Offset, snapshot.None)
			visit(topic, partition, answer)
		}
	})
	return cmp.Or(err, failure)
}

// askedTopics finds the topic that a part of a reply is about.
type askedTopics struct {
	questions []Question
	next      int
	byName    map[string]*snapshot.Topic
}

// find expects one answer for each question, in order, and builds an index only if a broker departs from that.
func (a *askedTopics) find(name string) *snapshot.Topic {
	if a.next++; a.next <= len(a.questions) && a.questions[a.next-1].Topic.Name == name {
		return a.questions[a.next-1].Topic
	}
	if a.byName == nil {
		a.byName = map[string]*snapshot.Topic{}
		eachTopic(a.questions, func(name string, from, _ int) { a.byName[name] = a.questions[from].Topic })
	}
	return a.byName[name]
}

func subject(leader int32) string { return fmt.Sprintf("offsets on broker %d", leader) }

// routine errors follow any election or deletion that falls between two requests of a poll.
func routine(err error) bool {
	return errors.Is(err, kafka.NotLeaderOrFollower) || errors.Is(err, kafka.OffsetNotAvailable) ||
		errors.Is(err, kafka.LeaderNotAvailable) || errors.Is(err, kafka.UnknownTopicOrPartition)
}
