package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/epochwatch/epochwatch/lab"
)

func up(ctx context.Context, out io.Writer, socket string, options lab.Options, workload bool) error {
	return withLab(ctx, out, socket, options, func(c *lab.Cluster) error {
		if workload {
			if err := startWorkload(ctx, c); err != nil {
				return err
			}
		}
		if err := status(out, c); err != nil {
			return err
		}
		say(out, "\nIn another terminal: lab faults, lab fault NAME, lab node ACTION ID. Ctrl-C stops everything.")
		<-ctx.Done()
		return nil
	})
}

// withLab runs body on a new cluster that also takes orders from other terminals.
func withLab(ctx context.Context, out io.Writer, socket string, options lab.Options, body func(*lab.Cluster) error) error {
	listener, err := listen(ctx, socket)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	say(out, "Starting Kafka (%s)...", options.Shape)
	c, err := lab.Start(ctx, options)
	if err != nil {
		return err
	}
	defer c.Close()
	go serveOrders(ctx, listener, c)
	return body(c)
}

// startWorkload keeps two topics busy until ctx ends, with kafka-go and with the Java client.
func startWorkload(ctx context.Context, c *lab.Cluster) error {
	const partitions = 6
	for topic, perSecond := range map[string]float64{"orders": 100, "payments": 20} {
		if err := c.CreateTopic(ctx, topic, partitions, int16(min(3, len(c.Brokers())))); err != nil {
			return err
		}
		c.StartProducer(ctx, topic, perSecond)
	}
	c.StartConsumer(ctx, "shipping", "orders", 0)
	c.StartConsumer(ctx, "ledger", "payments", 0)
	protocol := lab.Consumer
	if strings.HasPrefix(c.Version(), "3.") {
		protocol = lab.Classic
	}
	_, err := c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: "billing", Topic: "orders", Protocol: protocol})
	return err
}

func status(out io.Writer, c *lab.Cluster) error {
	say(out, "Kafka %s, cluster %s\n", c.Version(), c.ID)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	say(table, "NODE\tSTATE\tKAFKA\tJMX\tLOG")
	for _, n := range c.Nodes() {
		addr := n.Addr
		if !n.IsBroker {
			addr = "(controller)"
		}
		say(table, "%d\t%s\t%s\t%s\t%s", n.ID, n.State(), addr, n.JMXAddr, n.LogPath())
	}
	if err := table.Flush(); err != nil {
		return err
	}
	say(out, "\nWatch it with:\n  epochwatch %s", strings.Join(epochwatchFlags(c), " \\\n    "))
	return nil
}

// epochwatchFlags points epochwatch at everything that the cluster offers.
func epochwatchFlags(c *lab.Cluster) []string {
	flags := []string{"--kafka.server=" + strings.Join(c.Addrs(), ",")}
	for _, n := range c.Nodes() {
		flags = append(flags, fmt.Sprintf("--broker.metrics=%d=%s", n.ID, n.JMXURL()))
	}
	for _, n := range c.Brokers() {
		flags = append(flags, "--broker.log="+n.LogPath())
	}
	if c.ZooKeeperAddr != "" {
		flags = append(flags, "--zookeeper.server="+c.ZooKeeperAddr)
	}
	return flags
}
