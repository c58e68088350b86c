package stories

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

const (
	stallPage   = "critical KafkaConsumerGroupStalled shop orders"
	lagTicket   = "warning KafkaConsumerLagHigh shop orders"
	unreachable = "critical KafkaUnreachable"
	spikePage   = "critical KafkaFetchSessionErrorSpike 1"
	burstTicket = "warning KafkaFetchSessionErrorBurst 1"
)

func TestAFailedPollDelaysNoPage(t *testing.T) {
	for name, failure := range map[string]fault{"the coordinator loads": coordinatorsLoad, "no broker answers": noBrokerAnswers} {
		tell(t, name, func(s *story) {
			s.watchHealthy()
			s.happen(stall)
			for range 3 {
				s.pass(7*minute - tick)
				s.during(tick, failure)
			}
			s.pass(2 * minute)
			s.expect(sent{stallPage, 10 * minute, never}, sent{lagTicket, 15 * minute, never})
		})
	}
}

func TestAnAlertOutlivesItsSource(t *testing.T) {
	stalledFor := func(s *story, blind fault) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(20 * minute)
		since := s.finding("KafkaConsumerGroupStalled").Since
		s.during(10*minute, blind)
		s.finding("KafkaConsumerGroupStalled", "This evidence is 10m old", "orders-0")
		s.pass(5 * minute)
		if f := s.finding("KafkaConsumerGroupStalled"); f.Since != since || strings.Contains(fmt.Sprint(f.Evidence), "This evidence") {
			s.Errorf("it began at %s, and once the source is back it is %+v", since, f)
		}
	}
	stallAndLag := []sent{{stallPage, 10 * minute, never}, {lagTicket, 15 * minute, never}}
	tell(t, "the coordinator fails over", func(s *story) {
		stalledFor(s, func(k *kafka, on bool) {
			coordinatorsLoad(k, on)
			k.groups["shop"].offsetsPartition = 1
		})
		s.expect(stallAndLag...)
	})
	tell(t, "no broker answers", func(s *story) {
		stalledFor(s, noBrokerAnswers)
		s.expect(append(stallAndLag, sent{unreachable, 22 * minute, 32 * minute})...)
	})
	tell(t, "JMX is away", func(s *story) {
		s.watchHealthy()
		s.happen(sessionErrors(5).begin)
		s.pass(5 * minute)
		s.during(10*minute, metricsAreAway)
		s.finding("KafkaFetchSessionErrorSpike", "This evidence is 10m old")
		s.pass(5 * minute)
		s.expect(sent{spikePage, 2 * minute, never}, sent{burstTicket, 15 * time.Second, never})
	})
	tell(t, "but not for ever", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(11 * minute)
		s.happen(fault(noBrokerAnswers).begin)
		s.pass(20 * minute)
		s.expect(sent{stallPage, 10 * minute, 25 * minute}, sent{lagTicket, 15 * minute, 24 * minute}, sent{unreachable, 13 * minute, never})
	})
}

func TestAnEndedFaultResolves(t *testing.T) {
	for name, end := range map[string]func(*kafka){
		"the group reads again": unstall,
		"the group is deleted":  func(k *kafka) { delete(k.groups, "shop") },
		"the topic is deleted":  func(k *kafka) { delete(k.topics, "orders") },
	} {
		tell(t, name, func(s *story) {
			s.watchHealthy()
			s.happen(stall)
			s.pass(20 * minute)
			s.happen(end)
			s.pass(5 * minute)
			s.expect(sent{stallPage, 10 * minute, 21 * minute}, sent{lagTicket, 15 * minute, 20 * minute})
		})
	}
	tell(t, "it ends while the source is away", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(11 * minute)
		s.happen(unstall)
		s.during(minute, coordinatorsLoad)
		s.pass(5 * minute)
		s.expect(sent{stallPage, 10 * minute, 13 * minute})
	})
	tell(t, "a partition gets a leader", func(s *story) {
		s.watchHealthy()
		s.during(4*minute, partitionIsOffline)
		s.pass(5 * minute)
		s.expect(sent{"critical KafkaPartitionsOffline orders", 2 * minute, 4 * minute})
	})
	tell(t, "thrashing stops", func(s *story) {
		s.watchHealthy()
		s.during(25*minute, func(k *kafka, on bool) {
			b := k.brokers[1]
			b.evictions.set(0)
			if b.sessions = 3; on {
				b.sessions = 1000
				b.evictions.set(8)
			}
		})
		s.pass(minute)
		if f := s.finding("KafkaFetchSessionCacheThrashing", "has ended", "3 sessions in 1000 slots"); !strings.HasPrefix(f.Action, "Nothing") {
			s.Errorf("a cache with room gets this advice: %s", f.Action)
		}
		s.pass(5 * minute)
		s.expect(sent{"warning KafkaFetchSessionCacheThrashing 1", 18*minute + 30*time.Second, 26*minute + 15*time.Second})
	})
}

func TestAStartHidesNoStall(t *testing.T) {
	noVerdict := func(s *story) {
		s.Helper()
		for _, name := range []string{"kafka_consumergroup_status", "kafka_consumergroup_stalled_partitions"} {
			if _, found := s.value(name); found {
				s.Errorf("at %s there is already a %s", s.at(time.Now()), name)
			}
		}
	}
	tell(t, "the group is wedged", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(20 * minute)
		s.daemon.stop()
		s.pass(minute)
		s.daemon.start()
		for range 7 {
			s.pass(tick)
			noVerdict(s)
		}
		s.pass(10 * minute)
		s.expectFromPrometheus(sent{stallPage, 10 * minute, never}, sent{lagTicket, 15 * minute, never})
		if f := s.finding("KafkaConsumerGroupStalled"); f.State != api.Firing {
			s.Errorf("the daemon does not page: %+v", f)
		}
	})
	tell(t, "the group has crashed", func(s *story) {
		s.happen(crash)
		s.daemon.start()
		for range 7 {
			s.pass(tick)
			noVerdict(s)
		}
		s.pass(minute)
		if _, found := s.value("kafka_consumergroup_status", "status", "stopped"); !found {
			s.Error("it is not stopped once the window has passed")
		}
	})
	tell(t, "the group is healthy", func(s *story) {
		s.daemon.start()
		s.pass(0)
		noVerdict(s)
		s.pass(tick)
		if _, found := s.value("kafka_consumergroup_status", "status", "ok"); !found {
			s.Error("it is not ok once its commit has moved")
		}
	})
}

func TestAReloadKeepsTheClocks(t *testing.T) {
	tell(t, "filters change", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) { k.groups["shop"].members = []string{"shop-2"} }, stall)
		// While the stall is unproven, while its alert is pending, and while that fires.
		for i, wait := range []time.Duration{minute, 5 * minute, 6 * minute} {
			s.pass(wait)
			s.reload(fmt.Sprintf("topics: {exclude: test-%d}, groups: {exclude: test-%[1]d}", i))
		}
		s.pass(8 * minute)
		s.expect(sent{stallPage, 10 * minute, never}, sent{lagTicket, 15 * minute, never})
		if departures, _ := s.value("kafka_consumergroup_member_departures_total", "reason", "unknown"); departures != 1 {
			s.Errorf("%v departures are counted, want 1", departures)
		}
	})
	tell(t, "a filter leaves the group out", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(12 * minute)
		s.reload("groups: {exclude: shop}")
		s.pass(5 * minute)
		s.expect(sent{stallPage, 10 * minute, 13 * minute})
	})
}
