//go:build full

package e2e

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/epochwatch/epochwatch/lab"
)

func fewRecords() map[string]string { return map[string]string{"max.poll.records": "5"} }

// keepUp starts members that can each read twice their share of 80 records a second, and lets epochwatch see them do it.
func (s lagScene) keepUp(count int) (members []*lab.JavaConsumer) {
	s.c.StartProducer(s.t.Context(), s.topic, 80)
	for range count {
		members = append(members, s.startJava(lab.JavaConsumerOptions{Properties: fewRecords()}))
	}
	s.d.waitMembers(float64(count), s.group)
	s.waitLagBelow(40)
	for _, member := range members {
		must(s.t, member.Pace(160/count))
	}
	s.d.waitPolls(25)
	return members
}

func (s lagScene) waitLagBelow(offsets float64) {
	eventuallyWithin(s.t, 3*waitLimit, "the group to catch up", func() error {
		lag, err := s.d.scrape().lookup("kafka_consumergroup_lag_sum", "consumergroup", s.group)
		if err == nil && lag >= offsets {
			return fmt.Errorf("its lag is %v", lag)
		}
		return err
	})
}

// judged waits for a verdict and a backlog, ends the fault, and holds the first estimate to what then happens.
func (s lagScene) judged(cause string, backlog float64, end func(), says ...string) {
	f := awaitVerdict(s.t, s.d, "FallingBehind", cause, s.group)
	s.t.Log(f.Verdict, f.Evidence, f.Action)
	expectPhrases(s.t, f.Verdict+" "+f.Action, says...)
	s.d.waitAtLeast(backlog, "kafka_consumergroup_lag_sum", "consumergroup", s.group).expectAbsent("kafka_consumergroup_catch_up_seconds", "consumergroup", s.group)
	awaitVerdict(s.t, s.d, "FallingBehind", cause, s.group)
	end()
	const metric = "kafka_consumergroup_catch_up_seconds"
	foretold, at := s.d.waitAtLeast(1, metric, "consumergroup", s.group).value(metric, "consumergroup", s.group), time.Now()
	s.waitLagBelow(60)
	took := time.Since(at).Seconds()
	if s.t.Logf("foretold %.0f s, took %.0f s", foretold, took); math.Abs(foretold-took) > took/4 {
		s.t.Error("the estimate is more than a quarter off")
	}
}

func TestEachCauseOfLagGetsItsVerdict(t *testing.T) {
	c := singleNode(t)
	playLagScenes(t, c, watch(t, c, "--group.stall-after=20s"), map[string]func(lagScene){
		"a producer surge": func(s lagScene) {
			s.keepUp(1)
			surge := s.c.StartProducer(s.t.Context(), s.topic, 200)
			s.judged("producer_surge", 5000, func() { must(s.t, surge.Stop()) }, "More consumers can help", "1 member for 2 partitions")
		},
		"slowed consumers": func(s lagScene) {
			members := s.keepUp(2)
			pace := func(perSecond int) {
				for _, member := range members {
					must(s.t, member.Pace(perSecond))
				}
			}
			pace(15)
			s.judged("consumer_slowed", 2600, func() { pace(60) }, "More consumers cannot help")
		},
		"a hot partition": func(s lagScene) {
			s.keepUp(2)
			hot := s.c.StartProducerOn(s.t.Context(), s.topic, 1, 100)
			s.judged("hot_partition", 2600, func() { must(s.t, hot.Stop()) }, s.topic+"-1", "More consumers cannot help")
		},
		"a slow member": func(s lagScene) {
			slow := s.keepUp(2)[1]
			must(s.t, slow.Pace(10))
			s.judged("slow_member", 1400, func() { must(s.t, slow.Pace(60)) }, slow.ClientID+" on 127.0.0.1")
		},
	})
}

func TestRetentionWarnsBeforeTheFirstLoss(t *testing.T) {
	const near = "KafkaConsumerNearRetention"
	c := ownCluster(t, lab.Options{Properties: map[string]string{"log.retention.check.interval.ms": "1000", "log.initial.task.delay.ms": "1000"}})
	p, admin := startPager(t, near+": {for: 2s}"), groupAdmin(t, c)
	overtaken := func(limit, value string) func(lagScene) {
		return func(s lagScene) {
			ctx := s.t.Context()
			altered := try(admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: limit, Value: &value}, {Name: "segment.ms", Value: new("2000")}}, s.topic))(s.t)
			must(s.t, altered[0].Err)
			s.c.StartProducer(ctx, s.topic, 100)
			s.startJava(lab.JavaConsumerOptions{}).Kill()
			s.d.waitMembers(0, s.group)
			commit := try(strconv.ParseInt(toolRowOf(s, "0")["CURRENT-OFFSET"], 10, 64))(s.t)
			logStart := func() int64 { return try(admin.ListStartOffsets(ctx, s.topic))(s.t)[s.topic][0].Offset }

			p.await(s.t, near, "firing", "consumergroup", s.group)
			foretold, at := s.d.scrape().value("kafka_consumergroup_retention_margin_seconds", "consumergroup", s.group), time.Now()
			if start := logStart(); start > commit {
				s.t.Fatalf("the log already starts at %d, past the commit at %d", start, commit)
			}
			eventuallyWithin(s.t, 2*waitLimit, "the loss", func() error {
				if start := logStart(); start <= commit {
					return fmt.Errorf("the log starts at %d", start)
				}
				return nil
			})
			took := time.Since(at).Seconds()
			if s.t.Logf("foretold %.0f s, took %.0f s", foretold, took); math.Abs(foretold-took) > took/4 {
				s.t.Error("the estimate is more than a quarter off")
			}
		}
	}
	playLagScenes(t, c, pageBothWays(t, c, p, "--group.stall-after=10s"), map[string]func(lagScene){
		"by age":  overtaken("retention.ms", "80000"),
		"by size": overtaken("retention.bytes", "90000"),
	})
}

func toolRowOf(s lagScene, partition string) map[string]string {
	for _, row := range toolRows(s.t, s.c, "consumer-groups", s.group) {
		if row["PARTITION"] == partition {
			return row
		}
	}
	return nil
}
