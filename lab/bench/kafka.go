package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
)

// startBroker starts one real broker and fills it. Unlike the lab's usual JVMs, it compiles code as fully as one in production.
func startBroker(ctx context.Context, s shape, progress io.Writer, configure func(*lab.NodeConfig) error) (*lab.Cluster, error) {
	broker, err := lab.Start(ctx, lab.Options{Progress: progress, Configure: func(n *lab.NodeConfig) error {
		n.JVMArgs = append(n.JVMArgs, "-Xms1g", "-Xmx1g", "-XX:TieredStopAtLevel=4")
		return configure(n)
	}})
	if err != nil {
		return nil, err
	}
	if err := fill(ctx, broker, s); err != nil {
		broker.Close()
		return nil, fmt.Errorf("fill the cluster: %w", err)
	}
	return broker, nil
}

func fill(ctx context.Context, broker *lab.Cluster, s shape) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	client, err := broker.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1))
	if err != nil {
		return err
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	created, err := admin.CreateTopics(ctx, partitionsPerTopic, 1, nil, s.topicNames()...)
	if err := errors.Join(err, created.Error()); err != nil {
		return err
	}
	var records []*kgo.Record
	for _, topic := range s.topicNames() {
		for partition := range int32(partitionsPerTopic) {
			records = append(records, &kgo.Record{Topic: topic, Partition: partition}, &kgo.Record{Topic: topic, Partition: partition})
		}
	}
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	for group := range s.groups {
		var offsets kadm.Offsets
		for _, topic := range s.topicsOf(group) {
			for partition := range int32(partitionsPerTopic) {
				offsets.AddOffset(topic, partition, 1, 0)
			}
		}
		if err := admin.CommitAllOffsets(ctx, groupName(group), offsets); err != nil {
			return err
		}
	}
	return nil
}

// startKafka gives the broker a listener for the exporters alone, which it advertises at the tap's address.
func startKafka(ctx context.Context, s shape, progress io.Writer) (*cluster, error) {
	t := &tap{}
	front, err := t.listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	var back string
	broker, err := startBroker(ctx, s, progress, func(n *lab.NodeConfig) (err error) {
		back, err = n.AddListener("TAPPED", "PLAINTEXT")
		n.Properties["advertised.listeners"] = strings.Replace(n.Properties["advertised.listeners"], "TAPPED://"+back, "TAPPED://"+front.Addr().String(), 1)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, front.Close())
	}
	go relay(front, back)
	c := &cluster{shape: s, addrs: []string{front.Addr().String()}, tap: t, close: func() {
		_ = front.Close()
		broker.Close()
	}}
	if c.broker, err = calibrate(ctx, broker.Brokers()[0].PID()); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// relay joins each connection to the broker, until the listener is closed.
func relay(front net.Listener, back string) {
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	for {
		client, err := front.Accept()
		if err != nil {
			return
		}
		broker, err := net.Dial("tcp", back)
		if err != nil {
			_ = client.Close()
			continue
		}
		go pipe(client, broker)
		go pipe(broker, client)
	}
}

// brokerClock reads the CPU time that a broker spends beyond what it spends when idle.
type brokerClock struct {
	pid   int
	since time.Time
	// idle is CPU seconds per second.
	idle float64
}

// calibrate takes the calmest of several periods as idle, since the JVM is still compiling in the first ones.
// Too low a figure makes every exporter look dearer, and epochwatch, which is watched for longest, the most.
func calibrate(ctx context.Context, pid int) (*brokerClock, error) {
	const period = 3 * time.Second
	clock := &brokerClock{pid: pid, since: time.Now(), idle: 1}
	for range 5 {
		before, err := cpuTime(pid)
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(period):
		}
		after, err := cpuTime(pid)
		if err != nil {
			return nil, err
		}
		clock.idle = min(clock.idle, (after-before).Seconds()/period.Seconds())
	}
	return clock, nil
}

func (c *brokerClock) read() (time.Duration, error) {
	if c == nil {
		return 0, nil
	}
	total, err := cpuTime(c.pid)
	return total - time.Duration(c.idle*float64(time.Since(c.since))), err
}
