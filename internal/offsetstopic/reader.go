package offsetstopic

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/kafka"
)

const (
	// The broker holds a fetch until this much time has passed or a megabyte has come, so a stream
	// of small commits costs two requests a second.
	fetchWait      = 500 * time.Millisecond
	partitionBytes = 1 << 20
	fetchBytes     = 8 << 20

	requestTimeout = 10 * time.Second
	retryAfter     = time.Second
)

var errLeftOut = errors.New("the broker's reply left out the partition")

// step is what one reply gave for one partition.
type step struct {
	next        int64
	generations []Generation
	skipped     int64
	err         error
}

// readFrom follows the partitions that one broker leads, until ctx ends.
func (f *Follower) readFrom(ctx context.Context, address string) {
	conn := f.dialer.Conn(address)
	defer conn.Close()
	context.AfterFunc(ctx, conn.Close)
	var decoder decoder
	for round := 0; ctx.Err() == nil; round++ {
		started := time.Now()
		if unplaced := slices.DeleteFunc(f.ledBy(address), func(p partition) bool { return p.offset != atEnd }); len(unplaced) > 0 {
			steps, err := findEnds(ctx, conn, unplaced)
			f.settle(unplaced, steps, err)
		}
		pause := retryAfter
		if placed := slices.DeleteFunc(f.ledBy(address), func(p partition) bool { return p.offset == atEnd }); len(placed) > 0 {
			// Only the first partition with data may return an oversized batch, so each takes its turn.
			first := round % len(placed)
			placed = slices.Concat(placed[first:], placed[:first])
			steps, bytes, err := fetch(ctx, conn, placed, &decoder)
			if moved := f.settle(placed, steps, err); moved && bytes >= partitionBytes/2 {
				continue // there is a backlog
			} else if moved || err == nil {
				pause = fetchWait // an error on one partition makes the broker answer at once
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(time.Until(started.Add(pause))):
		}
	}
}

// settle records a reply, or its failure, and reports whether any partition moved.
func (f *Follower) settle(asked []partition, steps map[int32]step, err error) (moved bool) {
	if err == nil {
		err = errLeftOut
	}
	for _, p := range asked {
		s, answered := steps[p.id]
		if !answered {
			s = step{next: p.offset, err: err}
		}
		f.advance(p, s)
		moved = moved || s.next != p.offset
	}
	return moved
}

func findEnds(ctx context.Context, conn *kafka.Conn, partitions []partition) (map[int32]step, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: Topic}
	for _, p := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p.id, CurrentLeaderEpoch: -1, Timestamp: -1})
	}
	req := kmsg.NewPtrListOffsetsRequest()
	req.ReplicaID, req.Topics = -1, []kmsg.ListOffsetsRequestTopic{topic}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := kafka.Do[*kmsg.ListOffsetsResponse](ctx, conn, req)
	if err != nil {
		return nil, err
	}
	steps := map[int32]step{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			s := step{next: atEnd, err: kafka.ErrorFor(p.ErrorCode)}
			if s.err == nil {
				s.next = max(p.Offset, atEnd)
			}
			steps[p.Partition] = s
		}
	}
	return steps, nil
}

func fetch(ctx context.Context, conn *kafka.Conn, partitions []partition, d *decoder) (steps map[int32]step, bytes int, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := kafka.Do[*kmsg.FetchResponse](ctx, conn, fetchRequest(partitions))
	if err == nil {
		err = kafka.ErrorFor(resp.ErrorCode)
	}
	if err != nil {
		return nil, 0, err
	}
	steps = map[int32]step{}
	for _, t := range resp.Topics {
		for _, reply := range t.Partitions {
			i := slices.IndexFunc(partitions, func(p partition) bool { return p.id == reply.Partition })
			if i < 0 {
				continue
			}
			switch p, refusal := partitions[i], kafka.ErrorFor(reply.ErrorCode); {
			case errors.Is(refusal, kafka.OffsetOutOfRange): // truncated: start again at the end
				steps[p.id] = step{next: atEnd}
			case refusal != nil:
				steps[p.id] = step{next: p.offset, err: refusal}
			default:
				steps[p.id] = d.decode(reply.RecordBatches, p.offset, p.notBefore)
				bytes += len(reply.RecordBatches)
			}
		}
	}
	if resp.ThrottleMillis > 0 && len(steps) == 0 {
		err = errors.New("throttled: raise the consumer_byte_rate quota of epochwatch's user")
	}
	return steps, bytes, err
}

func fetchRequest(partitions []partition) *kmsg.FetchRequest {
	topic := kmsg.FetchRequestTopic{Topic: Topic}
	for _, p := range partitions {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = p.id, p.offset, partitionBytes
		asked.CurrentLeaderEpoch = -1 // so that we add nothing to the epoch error meters that we watch
		topic.Partitions = append(topic.Partitions, asked)
	}
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.SessionID, req.SessionEpoch = -1, 0, -1
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = int32(fetchWait.Milliseconds()), partitionBytes, fetchBytes
	req.Topics = []kmsg.FetchRequestTopic{topic}
	return req
}
