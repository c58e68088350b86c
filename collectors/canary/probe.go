package canary

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
)

// mostBytes is far more than a batch of ours.
const mostBytes = 4 << 10

var errNotOurs = errors.New("the broker did not return the record that it had acknowledged")

// result is one probe. written is known once the record was acknowledged.
type result struct {
	written opt.Value[time.Duration]
	read    time.Duration
	err     error
}

// stage names the step that failed.
func (r result) stage() string {
	if r.written.Known {
		return "read"
	}
	return "write to"
}

// probe reads at the offset that it was given, and looks for its own random value. So others may write to the partition too.
func probe(ctx context.Context, conn *kafka.Conn, topic string, partition int32) (r result) {
	// Neither a login nor our own quota is part of the latency.
	if r.err = conn.Ready(ctx); r.err != nil {
		return r
	}
	value, began := []byte(rand.Text()), time.Now()
	offset, err := produce(ctx, conn, topic, partition, value)
	if err != nil {
		return result{err: err}
	}
	r.written = opt.Of(time.Since(began))
	if conn.Throttled() && conn.Ready(ctx) != nil {
		return result{err: kafka.ErrThrottled}
	}
	began = time.Now()
	r.err = consume(ctx, conn, topic, partition, offset, value)
	r.read = time.Since(began)
	return r
}

// patience is how long the broker may wait, so that it gives its reason before we give up.
func patience(ctx context.Context) int32 {
	deadline, _ := ctx.Deadline()
	return int32(time.Until(deadline).Milliseconds() * 3 / 4)
}

func produce(ctx context.Context, conn *kafka.Conn, topic string, partition int32, value []byte) (offset int64, err error) {
	ctx, cancel := poll.Share(ctx, 0.7)
	defer cancel()
	// A compacted topic needs the key.
	record := protocol.Record{Time: time.Now(), Key: protocol.NewBytes([]byte("epochwatch")), Value: protocol.NewBytes(value)}
	var sized bytes.Buffer
	if _, err := (&protocol.RecordSet{Version: 2, Records: protocol.NewRecordReader(record)}).WriteTo(&sized); err != nil {
		return 0, err
	}
	reply, err := kafka.Do[*kmsg.ProduceResponse](ctx, conn, &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: patience(ctx), Topics: []kmsg.ProduceRequestTopic{{
		Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: sized.Bytes()[4:]}},
	}}})
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0 {
		return 0, errors.New("the reply to Produce is empty")
	}
	return reply.Topics[0].Partitions[0].BaseOffset, kafka.ErrorFor(reply.Topics[0].Partitions[0].ErrorCode)
}

func consume(ctx context.Context, conn *kafka.Conn, topic string, partition int32, offset int64, value []byte) error {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, 1 // a broker always sends the first batch whole
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.SessionEpoch, req.MinBytes, req.MaxBytes, req.MaxWaitMillis = -1, -1, 1, mostBytes, patience(ctx)
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	reply, err := kafka.Do[*kmsg.FetchResponse](ctx, conn, req)
	switch {
	case err != nil:
		return err
	case reply.ErrorCode != 0:
		return kafka.Error(reply.ErrorCode)
	case len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0:
		return errNotOurs
	}
	got := &reply.Topics[0].Partitions[0]
	if got.ErrorCode != 0 {
		return kafka.Error(got.ErrorCode)
	}
	if !holds(got.RecordBatches, value) {
		return errNotOurs
	}
	return nil
}

// holds looks at the first batch, which the topic's settings may have had compressed.
func holds(batches, value []byte) bool {
	// kafka-go allocates for whatever count a batch claims.
	var first kmsg.RecordBatch
	if first.ReadFrom(batches) != nil || first.Magic != 2 || first.NumRecords != 1 || first.Length > mostBytes {
		return false
	}
	size := 12 + first.Length // the offset and the length come before what it counts
	var set protocol.RecordSet
	if _, err := set.ReadFrom(bytes.NewBuffer(append(binary.BigEndian.AppendUint32(nil, uint32(size)), batches[:size]...))); err != nil || set.Records == nil {
		return false
	}
	record, err := set.Records.ReadRecord()
	if err != nil {
		return false
	}
	got, err := protocol.ReadAll(record.Value)
	return err == nil && bytes.Equal(got, value)
}
