package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

// Protocol is the kind of group that a Java consumer joins.
type Protocol string

// The group protocols. Consumer (KIP-848) needs Kafka 4.0; Share and Streams need 4.2.
const (
	Classic  Protocol = "classic"
	Consumer Protocol = "consumer"
	Share    Protocol = "share"
	Streams  Protocol = "streams"
)

// JavaConsumerOptions describes a consumer. By default it is classic, with a session timeout of 6 s,
// a heartbeat every 500 ms and a poll interval of at most 10 s. It reads from the start and commits often.
type JavaConsumerOptions struct {
	Group, Topic string
	Protocol     Protocol
	ClientID     string
	// JMX opens a JMX port on loopback.
	JMX bool
	// Properties are client settings, over the lab's own.
	Properties map[string]string
}

// JavaConsumer is Kafka's own Java client in a JVM of its own. Freeze it to make its session expire.
type JavaConsumer struct {
	*Process
	ClientID, JMXAddr string
	// LogPath is the client's log, in Kafka's stock pattern.
	LogPath string

	protocol Protocol
	commands io.Writer
}

// StartJavaConsumer starts a consumer and waits until it has joined its group. It is killed when ctx ends.
func (c *Cluster) StartJavaConsumer(ctx context.Context, o JavaConsumerOptions) (*JavaConsumer, error) {
	o.Protocol = cmp.Or(o.Protocol, Classic)
	o.ClientID = cmp.Or(o.ClientID, "java-"+strings.ToLower(rand.Text()[:6]))
	class, known := map[Protocol]string{Classic: "LabConsumer", Consumer: "LabConsumer", Share: "LabShareConsumer", Streams: "LabStreams"}[o.Protocol]
	if !known {
		return nil, fmt.Errorf("unknown group protocol %q: want %s, %s, %s or %s", o.Protocol, Classic, Consumer, Share, Streams)
	}
	if _, err := c.Coordinator(ctx, o.Group); err != nil {
		return nil, err
	}
	if o.Protocol == Share {
		if err := c.shareFromStart(ctx, o.Group); err != nil {
			return nil, err
		}
	}
	j, err := c.launchJavaConsumer(ctx, class, o)
	if err != nil {
		return nil, err
	}
	c.onClose(j.Kill)
	context.AfterFunc(ctx, j.Kill)
	joined := j.printedJoined
	if o.Protocol == Share { // A share consumer is never told of its assignment.
		joined = func(ctx context.Context) error { return c.hasShareMember(ctx, o.Group, o.ClientID) }
	}
	if err := j.await(ctx, "a Java consumer to join "+o.Group, joined); err != nil {
		j.Kill()
		return nil, fmt.Errorf("%w\n%s", err, tail(j.LogPath))
	}
	return j, nil
}

func (c *Cluster) launchJavaConsumer(ctx context.Context, class string, o JavaConsumerOptions) (*JavaConsumer, error) {
	classes, err := c.kafka.compile(ctx, class)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.Dir, "consumer-")
	if err != nil {
		return nil, err
	}
	j := &JavaConsumer{ClientID: o.ClientID, LogPath: filepath.Join(dir, "client.log"), protocol: o.Protocol}
	config, log4j := filepath.Join(dir, "client.properties"), filepath.Join(dir, "log4j2.properties")
	if err := errors.Join(writeProperties(config, c.clientProperties(o, dir)), writeLog4j(log4j, j.LogPath, PlainLog)); err != nil {
		return nil, err
	}
	jvmArgs := []string{"-Xms16m", "-Xmx128m", "-Dlog4j2.configurationFile=" + log4j}
	if o.JMX {
		if j.JMXAddr, err = FreeAddr(); err != nil {
			return nil, err
		}
		jvmArgs = append(jvmArgs, jmxArgs(j.JMXAddr)...)
	}
	cmd := c.kafka.java(jvmArgs, []string{classes}, class, config, o.Topic)
	if j.commands, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	j.Process, err = StartProcess(cmd, filepath.Join(dir, "console.log"))
	return j, err
}

func (c *Cluster) clientProperties(o JavaConsumerOptions, dir string) map[string]string {
	const deserializer = "org.apache.kafka.common.serialization.ByteArrayDeserializer"
	p := map[string]string{
		"bootstrap.servers":    strings.Join(c.Addrs(), ","),
		"client.id":            o.ClientID,
		"max.poll.interval.ms": "10000",
		"enable.metrics.push":  "false",
	}
	if o.Protocol != Share {
		p["group.protocol"], p["auto.offset.reset"] = string(o.Protocol), "earliest"
	}
	if o.Protocol == Streams {
		p["application.id"], p["state.dir"], p["commit.interval.ms"] = o.Group, dir, "200"
	} else {
		p["group.id"], p["key.deserializer"], p["value.deserializer"] = o.Group, deserializer, deserializer
		p["auto.commit.interval.ms"] = "200"
	}
	if o.Protocol == Classic { // The other protocols take these from the broker.
		p["session.timeout.ms"], p["heartbeat.interval.ms"] = "6000", "500"
	}
	maps.Copy(p, o.Properties)
	return p
}

func (j *JavaConsumer) printedJoined(context.Context) error {
	output, err := os.ReadFile(j.logPath)
	if err == nil && !strings.Contains(string(output), "lab: joined") {
		return errors.New("it has no assignment yet")
	}
	return err
}

// JMXURL is the consumer's JMX address as --consumer.metrics takes it.
func (j *JavaConsumer) JMXURL() string { return "jmx://" + j.JMXAddr }

// StopPolling blocks the application while heartbeats go on, until max.poll.interval.ms makes the client leave.
func (j *JavaConsumer) StopPolling() error { return j.command("block") }

// Stall stops reading one partition, which the consumer keeps, while the others go on.
func (j *JavaConsumer) Stall(partition int32) error {
	return j.command(fmt.Sprint("stall ", partition))
}

// Pace makes the handler take its time, so that it reads at most perSecond records a second. Set a small max.poll.records with it.
func (j *JavaConsumer) Pace(perSecond int) error { return j.command(fmt.Sprint("pace ", perSecond)) }

// Resume undoes StopPolling and Stall.
func (j *JavaConsumer) Resume() error { return j.command("resume") }

func (j *JavaConsumer) command(line string) error {
	if j.protocol != Classic && j.protocol != Consumer {
		return fmt.Errorf("a %s consumer can only be frozen, killed or closed", j.protocol)
	}
	_, err := fmt.Fprintln(j.commands, line)
	return err
}

// Close makes the consumer leave its group cleanly, and waits for it to exit.
func (j *JavaConsumer) Close(ctx context.Context) error {
	if _, err := fmt.Fprintln(j.commands, "close"); err != nil {
		return err
	}
	select {
	case <-j.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if j.ExitCode() != 0 {
		return fmt.Errorf("the consumer failed to close:\n%s", tail(j.logPath))
	}
	return nil
}
