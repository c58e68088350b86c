package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// transactionTimeout is the longest that a broker allows by default.
const transactionTimeout = 15 * time.Minute

// Transaction is an open transaction. It pins its partition's last stable offset until it ends.
type Transaction struct {
	ID     string
	client *kgo.Client
}

// OpenTransaction writes count records in a transaction and leaves it open.
func (c *Cluster) OpenTransaction(ctx context.Context, topic string, partition int32, count int) (*Transaction, error) {
	id := "lab-" + rand.Text()
	client, err := c.Client(kgo.TransactionalID(id), kgo.TransactionTimeout(transactionTimeout),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err != nil {
		return nil, err
	}
	c.onClose(client.Close)
	if err := client.BeginTransaction(); err != nil {
		return nil, err
	}
	if err := produce(ctx, client, topic, partition, count); err != nil {
		return nil, err
	}
	return &Transaction{id, client}, nil
}

// Commit ends the transaction, which appends one marker.
func (t *Transaction) Commit(ctx context.Context) error {
	return t.client.EndTransaction(ctx, kgo.TryCommit)
}

// Abort ends the transaction and voids its records. It too appends one marker.
func (t *Transaction) Abort(ctx context.Context) error {
	return t.client.EndTransaction(ctx, kgo.TryAbort)
}

// StartPipeline copies one topic to another exactly once: it reads committed records in a group,
// and writes them and its offsets in one transaction. Its Count is the records committed.
func (c *Cluster) StartPipeline(ctx context.Context, group, from, to string) *Activity {
	session, err := kgo.NewGroupTransactSession(clientOptions(c.Addrs(),
		kgo.TransactionalID("lab-"+rand.Text()), kgo.DefaultProduceTopic(to),
		kgo.ConsumerGroup(group), kgo.ConsumeTopics(from), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(500*time.Millisecond),
	)...)
	if err != nil {
		return failed(err)
	}
	const transactionsPerSecond = 5
	return repeat(ctx, transactionsPerSecond, func(ctx context.Context) (int, error) { return copyBatch(ctx, session) }, session.Close)
}

func copyBatch(ctx context.Context, session *kgo.GroupTransactSession) (int, error) {
	fetches := session.PollFetches(ctx)
	if fetches.NumRecords() == 0 {
		return 0, fetches.Err()
	}
	// A transaction cut short by Stop would stay open and block the readers of its topic.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := session.Begin(); err != nil {
		return 0, err
	}
	var copies []*kgo.Record
	for record := range fetches.RecordsAll() {
		copies = append(copies, &kgo.Record{Key: record.Key, Value: record.Value})
	}
	produceErr := session.ProduceSync(ctx, copies...).FirstErr()
	committed, err := session.End(ctx, kgo.TransactionEndTry(produceErr == nil))
	if !committed {
		return 0, errors.Join(errors.New("the transaction was aborted"), produceErr, err)
	}
	return len(copies), nil
}
