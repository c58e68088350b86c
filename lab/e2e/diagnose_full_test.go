//go:build full

package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

func TestDiagnoseTruncation(t *testing.T) {
	c := threeBrokers(t)
	topic, group := uniqueName("cut"), uniqueName("reader")+` it's "$HOME"`
	must(t, c.Truncate(t.Context(), lab.Truncation{Topic: topic, Group: group, Keep: 10, Lose: 15, Regrow: 50}))

	// Nobody was watching, and the log has grown past the commit again. A client with a constant epoch could have left the same commit.
	f := runDiagnose(t, c, "--topic.filter=^"+topic+"$").expect(t, 1, "warning", "KafkaLogTruncationSuspected", "log_truncated", group)
	expectPhrases(t, f.Summary+" "+strings.Join(f.Evidence, " "), "suspected that "+topic+"-0 lost 15 offsets", "ends at offset 10")
	if preview := runPrintedCommand(t, c, f.Command); !regexp.MustCompile(regexp.QuoteMeta(group) + `\s+` + topic + `\s+0\s+10\b`).MatchString(preview) {
		t.Errorf("%s\ndoes not preview a reset to 10:\n%s", f.Command, preview)
	}
	d := watch(t, c, "--topic.filter=^"+topic+"$")
	d.waitValue(25, "kafka_consumergroup_current_offset_sum", "consumergroup", group)
	awaitVerdict(t, d, "KafkaLogTruncationSuspected", "log_truncated", group)

	runPrintedCommand(t, c, strings.Replace(f.Command, "--dry-run", "--execute", 1))
	d.waitValue(10, "kafka_consumergroup_current_offset_sum", "consumergroup", group)
	if after := awaitVerdict(t, d, "KafkaLogTruncationSuspected", "log_truncated"); len(after.Affected.Groups) > 0 {
		t.Errorf("after the reset it still names %q", after.Affected.Groups)
	}
}

func TestDiagnoseStallAfterAnElectionAndBehindAStaleBroker(t *testing.T) {
	c, ctx := threeBrokers(t), t.Context()
	topic, group := newTopic(t, c, []int32{1, 2}), groupCoordinatedBy(t, c, 1)
	newTopic(t, c, []int32{3, 1}) // changes leader when broker 3 is cut off
	c.StartProducer(ctx, topic, 50)
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, Protocol: lab.Classic}))(t)
	d := watch(t, c, "--group.filter=^"+group+"$", "--group.stall-after=4s")
	d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum")
	d.waitPolls(3)

	// No current client sticks on an old epoch, so the consumer is told to.
	must(t, c.MoveLeader(ctx, topic, 0))
	must(t, consumer.Stall(0))
	expectPhrases(t, awaitVerdict(t, d, "KafkaConsumerGroupStalled", "after_election", group).Action, "Restart the client", consumer.ClientID)

	must(t, c.Node(3).Cut())
	expectPhrases(t, awaitVerdict(t, d, "KafkaConsumerGroupStalled", "stale_broker", group).Action, "broker 3", "restart that broker")
	f := runDiagnose(t, c, "--duration=4s").expect(t, 2, "critical", "KafkaLeaderEpochMismatch", "stale_broker")
	if !slices.Equal(f.Affected.Brokers, []int32{3}) {
		t.Errorf("blames brokers %v, want 3", f.Affected.Brokers)
	}
	line := "Received unknown leader epoch error in fetch for partition " + topic + "-0."
	expectPhrases(t, runCommand(t, "", "explain", kafkaServerFlag(c), line).stdout, "Broker 3 has a stale leader epoch", "restart that broker")
}

func groupCoordinatedBy(t *testing.T, c *lab.Cluster, broker int32) string {
	t.Helper()
	for range 100 {
		if group := uniqueName("group"); try(c.Coordinator(t.Context(), group))(t).ID == broker {
			return group
		}
	}
	t.Fatalf("broker %d coordinates no group", broker)
	return ""
}

func TestDiagnoseDepartureVerdicts(t *testing.T) {
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	topic := newTopic(t, c)
	// Each case gets a daemon of its own, so that it is judged without the departures of the others.
	watchGroups := func(t *testing.T, members float64, groups ...string) *daemon {
		t.Helper()
		d := watch(t, c, append(logFlags(c), "--group.filter=^("+strings.Join(groups, "|")+")$")...)
		d.waitValue(members, "kafka_consumergroup_members")
		d.waitValue(float64(len(groups)), "kafka_consumergroup_state", "state", "Stable")
		return d
	}

	t.Run("one host", func(t *testing.T) {
		group, good, bad := uniqueName("group"), &clientHost{ip: "127.0.0.1"}, &clientHost{ip: "127.0.0.2"}
		for _, host := range []*clientHost{good, bad, bad, bad} {
			host.consume(t, c, group, topic)
		}
		d := watchGroups(t, 4, group)
		bad.sever(func(string) bool { return true })
		expectPhrases(t, awaitVerdict(t, d, "KafkaConsumerSessionTimeouts", "one_host", group).Action, bad.ip)
	})

	t.Run("one coordinator", func(t *testing.T) {
		first, second, elsewhere := groupCoordinatedBy(t, c, 2), groupCoordinatedBy(t, c, 2), groupCoordinatedBy(t, c, 1)
		hosts := []*clientHost{{ip: "127.0.0.1"}, {ip: "127.0.0.2"}}
		for _, host := range hosts {
			for _, group := range []string{first, first, second, elsewhere} {
				host.consume(t, c, group, topic)
			}
		}
		d := watchGroups(t, 8, first, second, elsewhere)
		for _, host := range hosts {
			host.sever(func(broker string) bool { return broker == c.Node(2).Addr })
		}
		expectPhrases(t, awaitVerdict(t, d, "KafkaConsumerSessionTimeouts", "one_coordinator", first).Action, "broker 2")
	})

	t.Run("a deploy", func(t *testing.T) {
		group, host := uniqueName("group"), &clientHost{ip: "127.0.0.1"}
		old := []func(){host.consume(t, c, group, topic), host.consume(t, c, group, topic)}
		d := watchGroups(t, 2, group)
		for _, stop := range old {
			stop()
			host.consume(t, c, group, topic)
		}
		d.waitValue(2, "kafka_consumergroup_member_departures_total", "reason", "left")
		if f := awaitVerdict(t, d, "MemberDepartures", "deploy", group); f.Severity != "info" {
			t.Errorf("a deploy is %s", f.Severity)
		}
	})

	t.Run("slow processing", func(t *testing.T) {
		group := uniqueName("group")
		consumer := try(c.StartJavaConsumer(t.Context(), lab.JavaConsumerOptions{
			Group: group, Topic: topic, Protocol: lab.Classic, Properties: map[string]string{"max.poll.interval.ms": "4000"},
		}))(t)
		d := watchGroups(t, 1, group)
		must(t, consumer.StopPolling())
		f := awaitVerdict(t, d, "MemberDepartures", "slow_processing", group)
		expectPhrases(t, f.Action, "max.poll.records")
		expectPhrases(t, runPrintedCommand(t, c, f.Command), group)
	})
}

func TestDiagnoseClusterFaults(t *testing.T) {
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	alone := newTopic(t, c, []int32{3})
	must(t, c.Node(3).Stop(t.Context()))
	f := runDiagnose(t, c).expect(t, 2, "critical", "KafkaPartitionsOffline", "no_leader")
	if !slices.Equal(f.Affected.Topics, []string{alone}) {
		t.Errorf("blames topics %v, want %s", f.Affected.Topics, alone)
	}
	expectPhrases(t, runPrintedCommand(t, c, f.Command), alone)

	try(c.KillController(t.Context()))(t)
	eventually(t, "a missing controller", func() error {
		d := runDiagnose(t, c)
		_, err := d.find("KafkaControllerMissing", "no_controller")
		if err == nil && d.code != 2 {
			err = fmt.Errorf("exit %d:\n%s", d.code, d.text)
		}
		return err
	})
}

// A real leak, and the probe's one side effect, both need sessions that are over two minutes old.
func TestDiagnoseAndProbeOnAgedSessions(t *testing.T) {
	c, ctx := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Properties: map[string]string{cacheSlotsSetting: "64"}}), t.Context()
	probed, flooded := c.Node(1), c.Node(2)
	onProbed, onFlooded := newTopic(t, c, []int32{1}), newTopic(t, c, []int32{2})

	live := try(probed.OpenSessions(ctx, onProbed, 56))(t)
	idle := try(probed.FillSessionCache(ctx, onProbed))(t)
	using := lab.Repeat(ctx, 0.2, func(ctx context.Context) error {
		lost, err := live.Use(ctx)
		if lost > 0 {
			t.Errorf("%d live sessions were displaced", lost)
		}
		return err
	})
	// At this pace the flooded cache fills in half a minute, and its sessions come of age as fast.
	leak := lab.Repeat(ctx, 2, func(ctx context.Context) error { return flooded.LeakSession(ctx, onFlooded) })
	d := watch(t, c, append(jmxFlags(c), "--collector.session-probe")...)
	eventuallyWithin(t, 3*time.Minute, "the probe to evict an idle session", func() error {
		if d.scrape().is(0, "kafka_fetch_session_probes_total", "broker", "1", "result", "granted") == nil {
			return errors.New("every probe was refused")
		}
		return nil
	})
	d.waitAtLeast(1, "kafka_fetch_session_evictions_total", "broker", "2")
	d.waitPolls(8)
	must(t, d.Stop(ctx))

	f := runDiagnose(t, c, jmxFlags(c)...).expect(t, 1, "warning", "KafkaFetchSessionCacheThrashing", "session_leak")
	if !slices.Equal(f.Affected.Brokers, []int32{2}) {
		t.Errorf("blames brokers %v, want 2", f.Affected.Brokers)
	}
	must(t, errors.Join(leak.Stop(), using.Stop()))
	if lostLive, lostIdle := try(live.Use(ctx))(t), try(idle.Use(ctx))(t); lostLive > 0 || lostIdle == 0 {
		t.Errorf("the probe displaced %d live and %d idle sessions, want only idle ones", lostLive, lostIdle)
	}
}
