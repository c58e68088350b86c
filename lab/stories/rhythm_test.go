package stories

import (
	"testing"
	"time"
)

func TestAJobThatCommitsRarely(t *testing.T) {
	const gap = 12 * minute
	for how, join := range map[string]func(*group){"subscribed": func(*group) {}, "by assign()": assignByHand} {
		begin := func(s *story) {
			s.happen(shop(join), shop(func(g *group) { g.commitEvery = gap }))
			s.daemon.start()
		}
		staysOK := func(s *story, d time.Duration) {
			for range d / minute {
				s.passQuietly(minute)
				s.hasStatus("ok")
			}
		}
		tell(t, how+", is learnt, and pages when twice overdue", func(s *story) {
			begin(s)
			s.pass(4*gap + 2*minute) // the first gap began unseen
			s.forget()
			s.pageSays("commits about every 12m. It is overdue, and counts as stalled, after 24m")
			staysOK(s, 3*gap-2*minute)
			s.forget()
			s.happen(stall)
			s.pass(33 * minute)
			s.happen(unstall)
			s.pass(2 * minute)
			s.expect(sent{stallPage, 2*gap + 8*minute, 34 * minute})
			staysOK(s, 2*gap)
			s.pageSays("about every 12m")
		})
		tell(t, how+", is spared by its team's window", func(s *story) {
			s.haveTeams("{name: etl, groups: shop, stall_after: 15m}")
			begin(s)
			s.passQuietly(gap + minute)
			staysOK(s, gap-minute)
			s.forget()
			s.happen(stall)
			s.pass(24 * minute)
			s.expect(sent{stallPage + " etl", 23 * minute, never})
		})
	}
	tell(t, "real stalls teach nothing", func(s *story) {
		s.watchHealthy()
		for range 5 {
			s.forget()
			s.happen(stall)
			s.pass(gap)
			s.happen(unstall)
			s.pass(3 * minute)
			s.expect(sent{stallPage, 10 * minute, gap + minute})
		}
	})
	tell(t, "nor does a topic that is written rarely", func(s *story) {
		s.watchHealthy()
		for range 5 {
			s.happen(produce(0, 0, 0))
			s.passQuietly(gap)
			s.happen(produce(10, 10, 10))
			s.passQuietly(tick)
		}
		s.forget()
		s.happen(stall)
		s.pass(16 * minute)
		s.expect(stallFrom(0)...)
	})
}

// runs plays a job that is at rest, and ends with the end of its last run.
func (s *story) runs(times int, rest, run time.Duration, pass func(time.Duration)) {
	for range times {
		pass(rest)
		s.happen(launch)
		pass(run)
		s.happen(crash)
	}
}

func (s *story) neverPaged() {
	s.Helper()
	for _, am := range []*alertmanager{s.builtIn, s.prometheus} {
		for _, n := range am.notices {
			if n.labels["severity"] == "critical" {
				s.Errorf("%s was sent at %s", n.name(), s.at(n.from))
			}
		}
	}
}

func TestABatchJob(t *testing.T) {
	const rest = 20 * minute
	tell(t, "with short runs never pages, and once learnt has no ticket until it is overdue", func(s *story) {
		s.happen(crash)
		s.daemon.start()
		s.runs(4, rest, 3*minute, s.pass)
		s.neverPaged()
		s.forget()
		s.runs(1, rest, 3*minute, s.passQuietly)
		s.forget()
		s.passQuietly(rest)
		s.finding("CommitsStandingStill", "harmless", "rests between runs")
		s.pageSays("rests for about 20m")
		s.pass(22 * minute)
		s.finding("KafkaConsumerLagHigh", "The job is overdue")
		s.expect(sent{lagTicket, rest*3/2 + 10*minute, never})
	})
	tell(t, "with long runs does not page once it has come back", func(s *story) {
		s.happen(crash)
		s.daemon.start()
		s.runs(2, 45*minute, 35*minute, s.pass)
		s.pass(12 * minute)
		s.neverPaged()
	})
	tell(t, "that ran at the first poll pages once", func(s *story) {
		s.watchHealthy()
		s.happen(crash)
		s.runs(1, 35*minute, 5*minute, s.pass)
		s.expect(sent{stallPage, 10 * minute, 36 * minute}, sent{lagTicket, 15 * minute, 35 * minute})
		s.forget()
		s.runs(1, 35*minute, 5*minute, s.pass)
		s.neverPaged()
	})
	tell(t, "that its team expects is quiet from the start, but pages when it is stuck", func(s *story) {
		s.haveTeams("{name: etl, groups: shop, expect: batch}")
		s.watchHealthy()
		s.happen(crash)
		s.passQuietly(30 * minute)
		s.happen(launch, stall)
		s.pass(11 * minute)
		s.expect(sent{stallPage + " etl", 40 * minute, never})
	})
	tell(t, "that its team expects gets a ticket near retention", func(s *story) {
		s.haveTeams("{name: etl, groups: shop, expect: batch}")
		s.happen(func(k *kafka) { k.retention.age = 80 * minute })
		s.watchHealthy()
		s.happen(crash)
		s.pass(25 * minute)
		s.expect(sent{nearTicket + " etl", 21 * minute, never})
	})
}

func TestLeftoverCommitsAreQuiet(t *testing.T) {
	shortRetention := func(k *kafka) { k.retention.age = 10 * minute }
	lagStays := func(s *story, group string) {
		for _, name := range []string{"lag_sum", "max_lag_seconds", "unread_deleted_offsets"} {
			if value, _ := s.value("kafka_consumergroup_"+name, "consumergroup", group, "topic", "orders"); value < 300 {
				s.Errorf("its %s is %v", name, value)
			}
		}
	}
	moveOn := changes(addReturns, shop(func(g *group) { g.subscribed = map[string]string{"shop-1": "returns"} }))
	tell(t, "a live group has left a topic", func(s *story) {
		s.happen(shortRetention)
		s.watchHealthy()
		s.happen(moveOn...)
		s.passQuietly(20 * minute)
		s.hasStatus("ok")
		lagStays(s, "shop")
	})
	tell(t, "it had left before the first poll, and then crashes", func(s *story) {
		s.happen(moveOn...)
		s.daemon.start()
		s.passQuietly(6 * minute)
		s.happen(crash)
		s.pass(11 * minute)
		s.expect(sent{"critical KafkaConsumerGroupStalled shop returns", 16 * minute, never})
	})
	tell(t, "a group that uses assign() has left a topic, which may be a fault", func(s *story) {
		s.happen(shop(assignByHand))
		s.watchHealthy()
		s.happen(addReturns, shop(func(g *group) { g.subscribed = map[string]string{"": "returns"} }))
		s.pass(11 * minute)
		s.happen(stall)
		s.pass(11 * minute)
		s.expect(sent{lagTicket, 15 * minute, never}, sent{"critical KafkaConsumerGroupStalled shop returns", 21 * minute, never})
	})
	tell(t, "a console consumer has ended", func(s *story) {
		const console = "console-consumer-4711"
		s.happen(shortRetention, addGroup(console))
		s.watchHealthy()
		s.happen(func(k *kafka) { k.groups[console].members = nil })
		s.passQuietly(25 * minute)
		lagStays(s, console)
	})
}

func TestAMirroredGroupDoesNotPage(t *testing.T) {
	tell(t, "one partition rests 59 behind, and then all rest", func(s *story) {
		s.happen(shop(assignByHand), shop(func(g *group) { g.step = 100 }), produce(10, 0.3, 1))
		s.daemon.start()
		s.pass(minute)
		s.happen(produce(10, 0.3, 0))
		s.pass(20 * minute)
		if lag, _ := s.value("kafka_consumergroup_lag", "partition", "2"); lag < 59 || lag > 60 {
			s.Fatalf("it rests %v behind", lag)
		}
		s.happen(produce(0, 0.05, 0))
		s.pass(15 * minute)
		s.neverPaged()
	})
}
