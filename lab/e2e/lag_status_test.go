//go:build full

package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/epochwatch/epochwatch/lab"
)

// stallSeconds is --group.stall-after in these tests.
const stallSeconds = 5

// lagScene is one group on a topic of its own.
type lagScene struct {
	t            *testing.T
	c            *lab.Cluster
	d            *daemon
	group, topic string
}

func playLagScenes(t *testing.T, c *lab.Cluster, d *daemon, scenes map[string]func(lagScene)) {
	subtests := map[string]func(*testing.T){}
	for name, play := range scenes {
		subtests[name] = func(t *testing.T) {
			play(lagScene{t, c, d.in(t), uniqueName("group"), newTopic(t, c, []int32{1}, []int32{1})})
		}
	}
	sideBySide(t, subtests)
}

func (s lagScene) produce(count int) {
	s.t.Helper()
	must(s.t, s.c.Produce(s.t.Context(), s.topic, 0, count))
}

func (s lagScene) commit(offset int64) {
	s.t.Helper()
	must(s.t, s.c.Commit(s.t.Context(), s.group, s.topic, 0, offset, -1))
}

func (s lagScene) waitValue(want float64, name string) scraped {
	s.t.Helper()
	return s.d.waitValue(want, name, "consumergroup", s.group)
}

func (s lagScene) waitStatus(status string) scraped {
	s.t.Helper()
	return s.d.waitUntil("status "+status, func(m scraped) error { return hasGroupStatus(m, s.group, status) })
}

func (s lagScene) waitStanding(reason string) {
	s.t.Helper()
	s.d.waitAtLeast(stallSeconds, "kafka_consumergroup_standing_seconds", "consumergroup", s.group, "reason", reason)
}

func hasGroupStatus(m scraped, group, status string) error {
	series := m.series("kafka_consumergroup_status", "consumergroup", group)
	if len(series) != 1 || string(series[0].Metric["status"]) != status || series[0].Value != 1 {
		return fmt.Errorf("want status %s, got %q", status, series)
	}
	return nil
}

// holds checks every poll for twice as long as a stall takes to show.
func (s lagScene) holds(check func(scraped) error) {
	s.t.Helper()
	for range 2 * stallSeconds {
		must(s.t, check(s.d.waitPolls(0)))
	}
}

func (s lagScene) isOK(m scraped) error { return hasGroupStatus(m, s.group, "ok") }

func TestLagStatuses(t *testing.T) {
	c := singleNode(t)
	playLagScenes(t, c, watch(t, c, fmt.Sprintf("--group.stall-after=%ds", stallSeconds)), map[string]func(lagScene){
		"one frozen partition, classic":  func(s lagScene) { s.freezeOnePartition(lab.Classic) },
		"one frozen partition, consumer": func(s lagScene) { s.freezeOnePartition(lab.Consumer) },
		"falling behind":                 lagScene.fallBehind,
		"busy share group":               lagScene.shareBusily,
		"stopped":                        lagScene.stop,
		"rewound":                        lagScene.rewind,
		"open transaction":               lagScene.waitOnTransaction,
		"idle exactly-once pipeline":     lagScene.idleAfterTransactions,
		"no first commit":                lagScene.skipAPartition,
		"a commit past the end":          lagScene.commitPastTheEnd,
		"a topic that was left":          lagScene.leaveTopic,
		"a job that commits rarely":      lagScene.commitRarely,
		"deleted before read":            lagScene.loseToRetention,
	})
}

func (s lagScene) freezeOnePartition(protocol lab.Protocol) {
	s.c.StartProducer(s.t.Context(), s.topic, 40)
	consumer := try(s.c.StartJavaConsumer(s.t.Context(), lab.JavaConsumerOptions{Group: s.group, Topic: s.topic, Protocol: protocol}))(s.t)
	s.d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", s.group)
	s.waitStatus("ok")
	s.holds(func(m scraped) error {
		for _, lag := range m.series("kafka_consumergroup_lag", "consumergroup", s.group) {
			if lag.Value < 0 {
				return fmt.Errorf("a busy, healthy group has %s", lag)
			}
		}
		return s.isOK(m)
	})
	must(s.t, consumer.Stall(1))
	s.waitStatus("stalled").expect(1, "kafka_consumergroup_stalled_partitions", "consumergroup", s.group)
	must(s.t, consumer.Resume())
	s.waitStatus("ok").expect(0, "kafka_consumergroup_stalled_partitions", "consumergroup", s.group)
}

func (s lagScene) fallBehind() {
	s.c.StartProducer(s.t.Context(), s.topic, 100)
	s.c.StartConsumer(s.t.Context(), s.group, s.topic, 30)
	s.waitStatus("falling_behind").expect(0, "kafka_consumergroup_stalled_partitions", "consumergroup", s.group)
}

// shareBusily has a start offset that stands still, as the broker stores it only now and then.
func (s lagScene) shareBusily() {
	s.c.StartProducer(s.t.Context(), s.topic, 40)
	try(s.c.StartJavaConsumer(s.t.Context(), lab.JavaConsumerOptions{Group: s.group, Topic: s.topic, Protocol: lab.Share}))(s.t)
	s.d.waitUntil("the group to catch up", func(m scraped) error {
		lag, err := m.lookup("kafka_consumergroup_lag_sum", "consumergroup", s.group)
		if lag > 40 {
			return fmt.Errorf("its lag is %v", lag)
		}
		return errors.Join(err, s.isOK(m))
	})
	s.holds(s.isOK)
}

func (s lagScene) stop() {
	s.produce(10)
	s.commit(10)
	s.waitStatus("ok")
	s.holds(s.isOK) // Nobody reads, but there is nothing to read.
	s.produce(10)
	s.waitStatus("stopped")
	s.waitStanding("never_seen")
	s.commit(15)
	s.waitStanding("unassigned")
	s.commit(20)
	s.waitStatus("ok")
}

func (s lagScene) rewind() {
	s.produce(100)
	s.commit(100)
	s.waitValue(0, "kafka_consumergroup_lag_sum")
	s.commit(40)
	s.waitStatus("rewound").expect(60, "kafka_consumergroup_lag_sum", "consumergroup", s.group)
	s.commit(100)
	s.waitStatus("ok")
}

func (s lagScene) waitOnTransaction() {
	s.produce(10)
	try(s.c.StartJavaConsumer(s.t.Context(), lab.JavaConsumerOptions{
		Group: s.group, Topic: s.topic, Properties: map[string]string{"isolation.level": "read_committed"},
	}))(s.t)
	s.waitValue(0, "kafka_consumergroup_lag_sum")
	transaction := try(s.c.OpenTransaction(s.t.Context(), s.topic, 0, 5))(s.t)
	s.waitValue(5, "kafka_consumergroup_lag_sum")
	s.holds(s.isOK)
	s.waitStanding("open_transaction")
	must(s.t, transaction.Commit(s.t.Context()))
	s.waitValue(0, "kafka_consumergroup_lag_sum")
}

func (s lagScene) idleAfterTransactions() {
	const records = 25
	must(s.t, try(s.c.OpenTransaction(s.t.Context(), s.topic, 0, records))(s.t).Commit(s.t.Context()))
	sink := lagScene{s.t, s.c, s.d, uniqueName("sink"), newTopic(s.t, s.c)}
	s.c.StartPipeline(s.t.Context(), s.group, s.topic, sink.topic)
	s.d.waitAtLeast(records, "kafka_consumergroup_current_offset", "consumergroup", s.group, "partition", "0")

	// An application that commits its last record plus one stays behind the trailing marker for ever.
	sink.d.waitAtLeast(records+1, "kafka_topic_partition_current_offset", "topic", sink.topic)
	sink.commit(try(s.c.EndOffset(s.t.Context(), sink.topic, 0))(s.t) - 1)
	try(s.c.JoinGroup(s.t.Context(), sink.group, sink.topic, waitLimit))(s.t)
	sink.d.waitMembers(1, sink.group)
	sink.waitValue(1, "kafka_consumergroup_lag_sum")
	s.holds(func(m scraped) error {
		return errors.Join(
			s.isOK(m), m.is(0, "kafka_consumergroup_max_lag_seconds", "consumergroup", s.group),
			sink.isOK(m), m.is(0, "kafka_consumergroup_max_lag_seconds", "consumergroup", sink.group),
			m.is(1, "kafka_consumergroup_lag_sum", "consumergroup", sink.group),
		)
	})
}

func (s lagScene) skipAPartition() {
	s.produce(10)
	s.commit(10)
	member := try(s.c.JoinGroup(s.t.Context(), s.group, s.topic, waitLimit))(s.t)
	lab.Repeat(s.t.Context(), 1, member.Heartbeat)
	s.d.waitMembers(1, s.group)
	s.waitStatus("ok") // the other partition is empty
	s.c.StartProducerOn(s.t.Context(), s.topic, 1, 20)
	m := s.waitStatus("stalled")
	m.expect(1, "kafka_consumergroup_uncommitted_partitions", "consumergroup", s.group)
	m.expect(-1, "kafka_consumergroup_lag", "consumergroup", s.group, "partition", "1")
}

func (s lagScene) commitPastTheEnd() {
	s.produce(10)
	s.commit(8010)
	s.waitValue(8000, "kafka_consumergroup_offsets_beyond_end").expectAbsent("kafka_consumergroup_status", "consumergroup", s.group)
	awaitVerdict(s.t, s.d, "KafkaCommitBeyondLogEnd", "commit_beyond_end", s.group)
}

func (s lagScene) leaveTopic() {
	s.produce(50)
	s.commit(10)
	s.c.StartConsumer(s.t.Context(), s.group, newTopic(s.t, s.c), 0)
	s.d.waitValue(1, "kafka_consumergroup_lag_excused", "consumergroup", s.group, "topic", s.topic, "reason", "retired").
		expect(40, "kafka_consumergroup_lag_sum", "consumergroup", s.group)
}

func (s lagScene) commitRarely() {
	s.c.StartProducerOn(s.t.Context(), s.topic, 0, 20)
	lab.Repeat(s.t.Context(), 1.0/(stallSeconds+3), func(ctx context.Context) error {
		end, err := s.c.EndOffset(ctx, s.topic, 0)
		return errors.Join(err, s.c.Commit(ctx, s.group, s.topic, 0, end, -1))
	})
	s.waitStatus("stopped")
	// It takes three like gaps in a row, and one slow poll starts that count again.
	eventuallyWithin(s.t, 3*waitLimit, "the rhythm to be learnt", func() error {
		return s.d.scrape().is(1, "kafka_consumergroup_lag_excused", "consumergroup", s.group, "reason", "rhythm")
	})
	s.holds(s.isOK)
}

func (s lagScene) loseToRetention() {
	s.produce(50)
	s.commit(10)
	s.waitValue(40, "kafka_consumergroup_lag_sum").expect(0, "kafka_consumergroup_unread_deleted_offsets", "consumergroup", s.group)
	var upTo kadm.Offsets
	upTo.AddOffset(s.topic, 0, 30, -1)
	must(s.t, try(groupAdmin(s.t, s.c).DeleteRecords(s.t.Context(), upTo))(s.t).Error())
	s.waitValue(20, "kafka_consumergroup_unread_deleted_offsets")
	s.commit(30)
	s.waitValue(0, "kafka_consumergroup_unread_deleted_offsets")
}

func TestLagWithoutACommitIsMinusOne(t *testing.T) {
	c := singleNode(t)
	s := lagScene{t, c, watch(t, c), uniqueName("group"), newTopic(t, c, []int32{1}, []int32{1})}
	s.produce(10)
	must(t, c.Produce(t.Context(), s.topic, 1, 1000))
	s.commit(4)
	m := s.waitValue(6, "kafka_consumergroup_lag_sum")
	m.expect(-1, "kafka_consumergroup_lag", "consumergroup", s.group, "partition", "1")
	m.expect(-1, "kafka_consumergroup_current_offset", "consumergroup", s.group, "partition", "1")
	m.expect(0, "kafka_consumergroup_unread_deleted_offsets", "consumergroup", s.group)
}
