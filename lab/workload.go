package lab

import (
	"context"
	"time"

	"github.com/segmentio/kafka-go"
)

// StartProducer writes perSecond small records a second, spread evenly over a topic, with kafka-go.
func (c *Cluster) StartProducer(ctx context.Context, topic string, perSecond float64) *Activity {
	return c.startProducer(ctx, topic, perSecond, &kafka.RoundRobin{})
}

// StartProducerOn writes to one partition only.
func (c *Cluster) StartProducerOn(ctx context.Context, topic string, partition int, perSecond float64) *Activity {
	return c.startProducer(ctx, topic, perSecond, kafka.BalancerFunc(func(kafka.Message, ...int) int { return partition }))
}

func (c *Cluster) startProducer(ctx context.Context, topic string, perSecond float64, balancer kafka.Balancer) *Activity {
	transport := &kafka.Transport{ClientID: "lab-producer", MetadataTTL: time.Second}
	writer := &kafka.Writer{
		Addr: kafka.TCP(c.Addrs()...), Topic: topic, Transport: transport,
		Balancer: balancer, RequiredAcks: kafka.RequireAll, BatchTimeout: time.Millisecond,
		MaxAttempts: 2, WriteTimeout: 3 * time.Second,
	}
	// Batches keep high rates cheap on a small machine.
	const batchesPerSecond = 10
	perSecond = min(perSecond, MaxRate)
	batch := make([]kafka.Message, max(1, int(perSecond/batchesPerSecond)))
	for i := range batch {
		batch[i].Value = []byte("lab")
	}
	write := func(ctx context.Context) (int, error) { return len(batch), writer.WriteMessages(ctx, batch...) }
	return repeat(ctx, perSecond/float64(len(batch)), write, func() {
		_ = writer.Close()
		transport.CloseIdleConnections()
	})
}

// StartConsumer reads a topic from its start in a classic group, with kafka-go, at up to perSecond
// records a second, or flat out if that is 0. It commits five times a second, and leaves cleanly.
func (c *Cluster) StartConsumer(ctx context.Context, group, topic string, perSecond float64) *Activity {
	// kafka-go would wait five seconds before it asks for a missing coordinator again.
	if _, err := c.Coordinator(ctx, group); err != nil {
		return failed(err)
	}
	reader := kafka.NewReader(kafka.ReaderConfig{
		Brokers: c.Addrs(), GroupID: group, Topic: topic,
		Dialer:  &kafka.Dialer{ClientID: "lab-consumer", Timeout: 3 * time.Second},
		MaxWait: 500 * time.Millisecond, CommitInterval: 200 * time.Millisecond, ReadLagInterval: -1,
		HeartbeatInterval: 500 * time.Millisecond, SessionTimeout: 10 * time.Second,
		RebalanceTimeout: 10 * time.Second, JoinGroupBackoff: 500 * time.Millisecond,
	})
	read := func(ctx context.Context) (int, error) {
		_, err := reader.ReadMessage(ctx)
		return 1, err
	}
	return repeat(ctx, perSecond, read, func() { _ = reader.Close() })
}
