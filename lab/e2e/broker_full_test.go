//go:build full

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/epochwatch/epochwatch/lab"
)

func TestAThrottledReassignmentIsSilent(t *testing.T) {
	for version, miscounted := range map[string]float64{lab.Kafka39: 2, lab.Kafka44: 0} {
		t.Run(version, func(t *testing.T) {
			c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Version: version}), t.Context()
			topic := newTopic(t, c, []int32{1, 2}, []int32{1, 2})
			must(t, errors.Join(write(t, c, topic, 0, 6<<10), write(t, c, topic, 1, 6<<10)))
			p := startPager(t, "KafkaUnderReplicated: {for: 0s}", "KafkaUnderMinISR: {for: 0s}")
			d := watch(t, c, p.flags(jmxFlags(c)...)...)
			plan := tempFile(t, "plan.json", fmt.Sprintf(`{"version":1,"partitions":[{"topic":%q,"partition":0,"replicas":[3,2]},{"topic":%[1]q,"partition":1,"replicas":[3,2]}]}`, topic))
			try(c.Tool(ctx, "reassign-partitions", "--reassignment-json-file", plan, "--execute", "--throttle", "400000"))(t)

			m := d.waitValue(2, "kafka_topic_reassigning_partitions", "topic", topic)
			m.expect(0, "kafka_topic_under_replicated_partitions", "topic", topic)
			m.expect(2, "kafka_topic_partition_under_replicated_partition", "topic", topic)
			eventuallyWithin(t, 3*waitLimit, "the leaders to move", func() error {
				expectSilence(t, d)
				return d.scrape().is(3+3, "kafka_topic_partition_leader", "topic", topic)
			})
			m = d.waitPolls(4)
			m.expect(miscounted, "kafka_unclean_elections_total")
			m.expect(0, "kafka_unclean_election_verdicts_total")
			expectSilence(t, d)
			_, page := d.get("/api/v1/events?kind=reassignment&topic=" + topic)
			expectPhrases(t, page, "A reassignment is moving 2 partitions of "+topic, "The reassignment of "+topic+" has ended")
			if heard := p.summary(); strings.Contains(heard, `alertname:Kafka`) {
				t.Errorf("somebody was told:\n%s", heard)
			}

			lone := newTopic(t, c)
			must(t, c.SetTopicSetting(ctx, lone, "min.insync.replicas", "2"))
			d.waitValue(1, "kafka_topic_too_few_replicas_partitions", "topic", lone)
			must(t, write(t, c, lone, 0, 1))
		})
	}
}

func TestTheOnlyReplicaCrashesAndReturns(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 2}), t.Context()
	topic := newTopic(t, c, []int32{2})
	must(t, c.Produce(ctx, topic, 0, 10))
	d := watch(t, c, jmxFlags(c)...)
	c.Node(2).Kill()
	d.waitValue(1, "kafka_topic_offline_partitions", "topic", topic)
	must(t, c.Node(2).Start(ctx))
	f := awaitVerdict(t, d, "KafkaLogTruncationSuspected", "unclean_election")
	expectPhrases(t, f.Summary, "suspected", "the only replica")
	if _, body := d.get("/api/v1/findings"); strings.Contains(body, `"KafkaLogTruncated"`) || strings.Contains(body, "out-of-sync") || strings.Contains(body, "former leader") {
		t.Error(body)
	}
}

// The user may describe topics and nothing else, so only the MBeans can tell.
func TestUnderMinISRWithoutTheTopicsSettings(t *testing.T) {
	const limited = "LIMITED"
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Brokers: 2, Properties: map[string]string{
		"authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:ANONYMOUS",
	}, Configure: func(n *lab.NodeConfig) (err error) {
		if n.IsBroker {
			n.Properties["listener.name.limited.sasl.enabled.mechanisms"] = "PLAIN"
			n.Properties["listener.name.limited.plain.sasl.jaas.config"] = `org.apache.kafka.common.security.plain.PlainLoginModule required user_watcher="secret";`
			_, err = n.AddListener(limited, "SASL_PLAINTEXT")
		}
		return err
	}}), t.Context()
	strict, lenient := newTopic(t, c, []int32{1, 2}), newTopic(t, c, []int32{1, 2})
	must(t, c.SetTopicSetting(ctx, strict, "min.insync.replicas", "2"))
	login := []string{"--kafka.server=" + c.Node(1).Listener(limited), "--sasl.enabled", "--sasl.mechanism=plain", "--sasl.username=watcher", "--sasl.password=secret"}
	blind := startDaemon(t, login...)
	awaitFix(t, blind, "Describe on topics and groups may be missing")
	expectSilence(t, blind)

	try(c.Tool(ctx, "acls", "--add", "--allow-principal", "User:watcher", "--operation", "Describe", "--topic", "*"))(t)
	d := startDaemon(t, append(jmxFlags(c), login...)...)
	canary := startDaemon(t, append(login, "--collector.canary", "--canary.topic="+lenient)...)
	runFix(t, c, strings.Replace(awaitFix(t, canary, "may not write to topic"), "User:NAME", "User:watcher", 1))
	canary.waitAtLeast(1, canaryProbes, "result", "ok").expect(0, canaryProbes, "result", "produce_failed")

	must(t, c.Node(2).Stop(ctx))
	d.waitValue(1, underMinISR, "topic", strict).expect(0, underMinISR, "topic", lenient)
	if err := write(t, c, strict, 0, 1); !errors.Is(err, kerr.NotEnoughReplicas) {
		t.Errorf("a producer gets %v", err)
	}
	blind.waitPolls(1).expectAbsent(underMinISR)
	awaitFix(t, blind, "TOPIC_AUTHORIZATION_FAILED")
}

func TestTheCanarysOwnTopic(t *testing.T) {
	c, topic := threeBrokers(t), uniqueName("canary")
	d := watch(t, c, append(jmxFlags(c), "--collector.canary", "--canary.topic="+topic)...)
	fix := awaitFix(t, d, "does not exist")
	if d.waitPolls(2).has("kafka_topic_partitions", "topic", topic) {
		t.Fatal("the topic was created")
	}
	runFix(t, c, fix)
	start := d.waitValue(3, "kafka_canary_up")
	d.waitPolls(3)
	sessions := d.scrape().value("kafka_fetch_sessions") // once the followers have theirs
	after := d.waitPolls(5)
	after.expect(sessions, "kafka_fetch_sessions")
	after.expectAbsent("kafka_consumergroup_current_offset", "topic", topic)

	// The other brokers wait for the frozen follower, and are not blamed for it.
	must(t, c.Node(2).Freeze())
	d.waitValue(2, "kafka_brokers")
	m := d.waitValue(2, "kafka_canary_up")
	for _, broker := range []string{"1", "3"} {
		m.expect(start.value(canaryProbes, "broker", broker, "result", "produce_failed"), canaryProbes, "broker", broker, "result", "produce_failed")
	}
}

// smallVolume mounts a file system in memory, which needs root or sudo.
func smallVolume(t *testing.T, size string) string {
	t.Helper()
	dir := t.TempDir()
	asRoot := func(args ...string) {
		if os.Getuid() != 0 {
			args = append([]string{"sudo", "-n"}, args...)
		}
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v: %s", args, err, out)
		}
	}
	asRoot("mount", "-t", "tmpfs", "-o", "size="+size, "tmpfs", dir)
	t.Cleanup(func() { asRoot("umount", dir) })
	return dir
}

func TestADiskFillsAndGoesOffline(t *testing.T) {
	small := smallVolume(t, "64m")
	c := ownCluster(t, lab.Options{Configure: func(n *lab.NodeConfig) error {
		n.Properties["log.dirs"] += "," + small
		return nil
	}})
	// Kafka gives each directory one partition of each topic.
	hog, quiet, partition := newTopic(t, c, []int32{1}, []int32{1}), newTopic(t, c, []int32{1}, []int32{1}), int32(0)
	if _, err := os.Stat(filepath.Join(small, hog+"-0")); err != nil {
		partition = 1
	}
	must(t, errors.Join(write(t, c, quiet, 0, 8<<10), write(t, c, quiet, 1, 8<<10)))
	p := startPager(t, "KafkaDiskFilling: {for: 1s}", "KafkaDiskNearlyFull: {for: 1s, window: 1s}", "KafkaLogDirOffline: {for: 1s}")
	d := watch(t, c, p.flags("--collector.disks")...)
	free, total := volume(t, small)
	d.waitValue(free, "kafka_broker_log_dir_free_bytes", "dir", small).expect(total, "kafka_broker_log_dir_total_bytes", "dir", small)

	const perSecond = 256 << 10
	producer := lab.Repeat(t.Context(), 1, func(context.Context) error { return write(t, c, hog, partition, perSecond>>10) })
	ticket := p.await(t, "KafkaDiskFilling", "firing", "dir", small)
	expectPhrases(t, ticket.Annotations["verdict"], "will be full in about", "Topic "+hog+" grows fastest")
	m := d.scrape()
	left, want := m.value("kafka_broker_log_dir_until_full_seconds", "dir", small), m.value("kafka_broker_log_dir_free_bytes", "dir", small)/perSecond
	if t.Logf("%v s until full, and %.0f s at the producer's pace", left, want); left < want*0.8 || left > want*1.25 {
		t.Error("the forecast is off")
	}
	must(t, producer.Stop())

	free, _ = volume(t, small)
	must(t, write(t, c, hog, partition, int(free-0.04*total)>>10))
	expectDescription(t, p.await(t, "KafkaDiskNearlyFull", "firing", "dir", small), "is 96")
	if write(t, c, hog, partition, 8<<10) == nil {
		t.Error("the volume took more than it had room for")
	}
	p.await(t, "KafkaLogDirOffline", "firing", "dir", small)
	m = d.scrape()
	m.expect(1, "kafka_broker_log_dir_online")
	m.expectAbsent("kafka_broker_log_dir_free_bytes", "dir", small)
	if log := string(try(os.ReadFile(c.Node(1).LogPath()))(t)); !strings.Contains(log, "Stopping serving") {
		t.Error("the broker's log lacks what the runbook says to search for")
	}
}

func TestABusyBrokerIsOverloaded(t *testing.T) {
	const idle = "kafka_broker_request_handler_idle_ratio"
	// Before 4.2 such a node adds its controller's idle time to the broker's.
	for _, version := range []string{lab.Kafka39, lab.Kafka44} {
		t.Run(version, func(t *testing.T) {
			c := ownCluster(t, lab.Options{Version: version, Properties: map[string]string{"num.io.threads": "1"}})
			topic := newTopic(t, c)
			must(t, c.SetTopicSetting(t.Context(), topic, "compression.type", "gzip")) // which the one handler must do
			p := startPager(t, "KafkaBrokerOverloaded: {for: 1s, threshold: 0.6}")
			d := watch(t, c, p.flags(jmxFlags(c)...)...)
			eventuallyWithin(t, 3*waitLimit, "an idle broker", func() error {
				if share, err := d.scrape().lookup(idle); err != nil || share < 0.7 {
					return fmt.Errorf("it is idle for %v of the time (%w)", share, err)
				}
				return nil
			})
			ctx, cancel := context.WithTimeout(t.Context(), 2*waitLimit)
			defer cancel()
			var writers []*lab.Activity
			for range 3 {
				writers = append(writers, lab.Repeat(ctx, 20, func(context.Context) error { return write(t, c, topic, 0, 512) }))
			}
			p.await(t, "KafkaBrokerOverloaded", "firing", "broker", "1", "request", "")
			for _, w := range writers {
				must(t, w.Stop())
			}
		})
	}
}
