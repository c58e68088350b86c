//go:build full

package e2e

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	lagSeconds = "kafka_consumergroup_max_lag_seconds"
	// lagPollSeconds leaves room, within two polls, for a loaded machine.
	lagPollSeconds = 2
	steadyRate     = 40 // records a second, over two partitions
)

func watchLag(t *testing.T, c *lab.Cluster) *daemon {
	t.Helper()
	return watch(t, c, fmt.Sprintf("--poll.interval=%ds", lagPollSeconds))
}

func TestLagSeconds(t *testing.T) {
	c := singleNode(t)
	playLagScenes(t, c, watchLag(t, c), map[string]func(lagScene){
		"steady stream":                   lagScene.trailSteadyStream,
		"backlog older than the exporter": lagScene.startBehindBacklog,
		"share group":                     lagScene.leaveShareGroupBehind,
		"burst after idleness":            lagScene.burstAfterIdleness,
	})
}

// writtenAt reads a record's own timestamp.
func (s lagScene) writtenAt(offset int64) time.Time {
	s.t.Helper()
	client := try(s.c.Client(kgo.DisableFetchSessions(),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: {0: kgo.NewOffset().At(offset)}})))(s.t)
	defer client.Close()
	ctx, cancel := context.WithTimeout(s.t.Context(), waitLimit)
	defer cancel()
	fetches := client.PollRecords(ctx, 1)
	must(s.t, fetches.Err())
	return fetches.Records()[0].Timestamp
}

func ageAtPoll(m scraped, written time.Time) float64 {
	return m.value("epochwatch_last_poll_timestamp_seconds") - float64(written.UnixMilli())/1000
}

// expectTrueLag commits an offset, and compares the lag of several polls with the age of the record there.
func (s lagScene) expectTrueLag(offset int64) {
	s.t.Helper()
	written := s.writtenAt(offset)
	s.commit(offset)
	s.d.waitValue(float64(offset), "kafka_consumergroup_current_offset", "consumergroup", s.group, "partition", "0")
	m := s.d.waitAtLeast(0, lagSeconds, "consumergroup", s.group)
	for range 3 {
		got, truth := m.value(lagSeconds, "consumergroup", s.group), ageAtPoll(m, written)
		report := s.t.Logf
		if math.Abs(got-truth) > 2*lagPollSeconds {
			report = s.t.Errorf
		}
		report("offset %d: lag is %.1f s, and the record is %.1f s old", offset, got, truth)
		m = s.d.waitPolls(0)
	}
}

// streamFor starts a steady stream and waits until it has run for that long.
func (s lagScene) streamFor(seconds int64) {
	s.t.Helper()
	s.c.StartProducer(s.t.Context(), s.topic, steadyRate)
	s.writtenAt(0)
	eventually(s.t, "a backlog", func() error {
		if end := try(s.c.EndOffset(s.t.Context(), s.topic, 0))(s.t); end < seconds*steadyRate/2 {
			return fmt.Errorf("the log ends at %d", end)
		}
		return nil
	})
}

func (s lagScene) trailSteadyStream() {
	s.commit(0)
	s.waitValue(0, lagSeconds)
	s.streamFor(12)
	s.expectTrueLag(20)
	s.expectTrueLag(200)
}

func (s lagScene) startBehindBacklog() {
	s.commit(0)
	s.streamFor(16)
	s.d = watchLag(s.t, s.c)
	s.expectTrueLag(20)
}

func (s lagScene) burstAfterIdleness() {
	s.produce(10)
	s.commit(10)
	s.waitValue(0, lagSeconds)
	s.d.waitPolls(6)
	burst := time.Now()
	s.produce(5000)
	s.expectNoOlderThan(burst, s.waitValue(5000, "kafka_consumergroup_lag_sum"))

	// An exporter that starts now has no history. It may take some polls to give a value, but never a wrong one.
	s.expectNoOlderThan(burst, watchLag(s.t, s.c).waitAtLeast(0, lagSeconds, "consumergroup", s.group))
	s.commit(5010)
	s.waitValue(0, "kafka_consumergroup_lag_sum").expect(0, lagSeconds, "consumergroup", s.group)
}

func (s lagScene) expectNoOlderThan(written time.Time, m scraped) {
	s.t.Helper()
	if got, truth := m.value(lagSeconds, "consumergroup", s.group), ageAtPoll(m, written); got > truth+2*lagPollSeconds {
		s.t.Errorf("lag is %.1f s, and the oldest unread record is %.1f s old", got, truth)
	}
}

// leaveShareGroupBehind has records that were read long ago, but that the stored start offset has not passed.
func (s lagScene) leaveShareGroupBehind() {
	s.produce(10)
	consumer := try(s.c.StartJavaConsumer(s.t.Context(), lab.JavaConsumerOptions{Group: s.group, Topic: s.topic, Protocol: lab.Share}))(s.t)
	s.d.waitValue(0, "kafka_consumergroup_lag", "consumergroup", s.group, "partition", "0")
	must(s.t, consumer.Close(s.t.Context()))
	s.d.waitPolls(3)
	written := time.Now()
	s.produce(7)
	s.expectNoOlderThan(written, s.waitValue(7, "kafka_consumergroup_lag_sum"))
}
