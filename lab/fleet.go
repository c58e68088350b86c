package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// StartJavaFleet starts count Java consumers in one JVM, with the client ids NAME-0 and up. They read a topic's partition 0 outside any group.
// With a leakEvery above 0 they come one at a time, and each reads once and is never closed; the topic must then hold a record.
func (c *Cluster) StartJavaFleet(ctx context.Context, name, topic string, count int, leakEvery time.Duration) (*Process, error) {
	classes, err := c.kafka.compile(ctx, "LabFleet")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.Dir, "fleet-")
	if err != nil {
		return nil, err
	}
	config, log4j := filepath.Join(dir, "client.properties"), filepath.Join(dir, "log4j2.properties")
	properties := c.clientProperties(JavaConsumerOptions{ClientID: name, Protocol: Classic}, dir)
	if err := errors.Join(writeProperties(config, properties), writeLog4j(log4j, filepath.Join(dir, "client.log"), PlainLog)); err != nil {
		return nil, err
	}
	cmd := c.kafka.java([]string{"-Xmx256m", "-Dlog4j2.configurationFile=" + log4j}, []string{classes},
		"LabFleet", config, topic, strconv.Itoa(count), strconv.FormatInt(leakEvery.Milliseconds(), 10))
	fleet, err := StartProcess(cmd, filepath.Join(dir, "console.log"))
	if err == nil {
		c.onClose(fleet.Kill)
		context.AfterFunc(ctx, fleet.Kill)
	}
	return fleet, err
}

// ReadOnce makes a franz-go client with a new id, and reads from a topic that holds records. Unless it is tidy, the client then
// vanishes without closing its fetch session, as one that is left to the garbage collector does.
func (c *Cluster) ReadOnce(ctx context.Context, name, topic string, tidy bool) error {
	var (
		mu    sync.Mutex
		conns []net.Conn
		gone  bool
	)
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		mu.Lock()
		defer mu.Unlock()
		if gone {
			return nil, net.ErrClosed
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil {
			conns = append(conns, conn)
		}
		return conn, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.Dialer(dial), kgo.DisableClientMetrics(), kgo.ConsumeTopics(topic),
		kgo.ClientID(name+"-"+strings.ToLower(rand.Text()[:8])), kgo.FetchMaxWait(100*time.Millisecond))
	if err != nil {
		return err
	}
	defer client.Close()
	err = client.PollFetches(ctx).Err()
	mu.Lock()
	defer mu.Unlock()
	if gone = !tidy; gone {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	return err
}

// LogRequests switches the broker's request logger with Kafka's own tool. Its lines go to LogPath.
func (n *Node) LogRequests(ctx context.Context, on bool) error {
	level := map[bool]string{true: "DEBUG", false: "WARN"}[on]
	_, err := n.cluster.Tool(ctx, "configs", "--alter", "--entity-type", "broker-loggers", "--entity-name", fmt.Sprint(n.ID), "--add-config", "kafka.request.logger="+level)
	return err
}
