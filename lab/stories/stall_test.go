package stories

import (
	"testing"
	"time"
)

const stalled = "KafkaConsumerGroupStalled"

// stallFrom is what a stall that begins at a time and does not end must bring. Alertmanager mutes the ticket.
func stallFrom(at time.Duration) []sent {
	return []sent{{stallPage, at + 10*minute, never}, {lagTicket, at + 15*minute, never}}
}

func TestAHungHandlerPages(t *testing.T) {
	hang := func(s *story) {
		s.happen(stall)
		s.pass(5 * minute)
		s.hasStatus("stalled")
		s.happen(crash)
		s.pass(11 * minute)
		s.hasStatus("stopped")
		s.finding(stalled, "stuck_client", "The handler hung", "shop-1 on 192.0.2.1")
	}
	tell(t, "in a steady group", func(s *story) {
		s.watchHealthy()
		hang(s)
		s.expect(stallFrom(0)...)
	})
	tell(t, "in a group that has just been deployed", func(s *story) {
		s.happen(func(k *kafka) { delete(k.groups, "shop") })
		s.watchHealthy()
		s.happen(addGroup("shop"))
		s.pass(3 * minute)
		hang(s)
		s.expect(stallFrom(3 * minute)...)
	})
	tell(t, "from before the first poll", func(s *story) {
		s.happen(stall)
		s.daemon.start()
		hang(s)
		s.expect(stallFrom(0)...)
	})
}

func TestALoopingMemberPages(t *testing.T) {
	tell(t, "on one record", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) { k.groups["shop"].skipped = map[*partition]bool{k.topics["orders"][1]: true} })
		s.pass(16 * minute)
		s.finding(stalled, "stuck_client", "on 1 partition", "orders-1")
		s.expect(stallFrom(0)...)
	})
}

func TestACrashPages(t *testing.T) {
	crashes := func(s *story, end func(*kafka)) {
		s.forget()
		s.happen(end)
		s.pass(16 * minute)
		s.hasStatus("stopped")
		s.finding(stalled, "no_members", "To retire the group, delete it, with kafka-consumer-groups.sh --delete")
		s.expect(stallFrom(0)...)
	}
	tell(t, "steady since the first poll", func(s *story) {
		s.watchHealthy()
		s.pageSays("Steady, as learnt")
		crashes(s, crash)
	})
	tell(t, "steady for 30 minutes", func(s *story) {
		s.happen(crash)
		s.daemon.start()
		s.pass(3 * minute)
		s.happen(launch)
		s.pass(31 * minute)
		crashes(s, crash)
	})
	tell(t, "by assign()", func(s *story) {
		s.happen(shop(assignByHand))
		s.watchHealthy()
		crashes(s, stall)
	})
	tell(t, "again and again", func(s *story) {
		s.watchHealthy()
		s.pass(30 * minute)
		for range 4 {
			crashes(s, crash)
			s.happen(launch)
			s.pass(5 * minute)
		}
	})
	tell(t, "of one application among two in a group", func(s *story) {
		s.happen(addReturns, shop(func(g *group) {
			g.members, g.subscribed = []string{"other", "shop-1"}, map[string]string{"other": "returns"}
		}))
		s.watchHealthy()
		s.happen(shop(func(g *group) { g.members = g.members[:1] }))
		s.pass(16 * minute)
		s.finding(stalled, "no_members", "--delete-offsets")
		s.expect(stallFrom(0)...)
	})
	tell(t, "but not while no record comes", func(s *story) {
		s.watchHealthy()
		s.happen(produce(0, 0, 0))
		s.pass(minute)
		s.happen(crash)
		s.passQuietly(14 * minute)
		s.happen(produce(10, 10, 10))
		s.pass(16 * minute)
		s.expect(stallFrom(15 * minute)...)
	})
	tell(t, "but not before the first poll", func(s *story) {
		s.happen(crash)
		s.daemon.start()
		s.pass(16 * minute)
		s.finding("KafkaConsumerLagHigh", "no_members", "never seen to commit")
		s.expect(sent{lagTicket, 15 * minute, never})
	})
	tell(t, "unless its team expects it to run", func(s *story) {
		s.haveTeams("{name: web, groups: shop, expect: running}")
		s.happen(crash)
		s.daemon.start()
		s.pass(11 * minute)
		s.expect(sent{stallPage + " web", 10 * minute, never})
	})
	tell(t, "and Prometheus holds the page through restarts of epochwatch", func(s *story) {
		s.watchHealthy()
		s.happen(crash)
		for range 2 {
			s.pass(20 * minute)
			s.daemon.stop()
			s.pass(minute)
			s.daemon.start()
		}
		s.pass(8 * minute)
		s.happen(launch)
		s.pass(3 * minute)
		s.expectFromPrometheus(sent{stallPage, 10 * minute, 51 * minute}, sent{lagTicket, 15 * minute, 50 * minute})
	})
}

func TestAPartitionWithoutACommitIsNotHealthy(t *testing.T) {
	neverCommit := func(topic string, numbers ...int) func(*kafka) {
		return func(k *kafka) {
			g := k.groups["shop"]
			g.skipped = map[*partition]bool{}
			for _, number := range numbers {
				g.skipped[k.topics[topic][number]] = true
				delete(g.commits, k.topics[topic][number])
			}
		}
	}
	tell(t, "beside others of its topic", func(s *story) {
		s.happen(neverCommit("orders", 2))
		s.daemon.start()
		s.pass(minute)
		s.hasStatus("")
		s.pass(10 * minute)
		s.finding(stalled, "orders-2 (no commit yet)")
		s.pageSays("stalled, no commit")
		if lag, _ := s.value("kafka_consumergroup_lag", "partition", "2"); lag != -1 {
			s.Errorf("its lag is %v", lag)
		}
		s.expect(sent{stallPage, 10 * minute, never})
	})
	tell(t, "on a topic without any", func(s *story) {
		s.watchHealthy()
		s.happen(addReturns, neverCommit("returns", 0, 1, 2), shop(func(g *group) {
			g.members, g.subscribed = []string{"other", "shop-1"}, map[string]string{"other": "returns"}
		}))
		s.pass(12 * minute)
		for _, name := range []string{"lag", "lag_sum", "current_offset", "current_offset_sum", "max_lag_seconds"} {
			if _, found := s.value("kafka_consumergroup_"+name, "topic", "returns"); found {
				s.Errorf("there is a %s", name)
			}
		}
		s.happen(neverCommit("returns"))
		s.pass(3 * minute)
		s.hasStatus("ok")
		s.expect(sent{"critical KafkaConsumerGroupStalled shop returns", 10 * minute, 13 * minute})
	})
	tell(t, "that gets no records", func(s *story) {
		s.happen(neverCommit("orders", 2), produce(10, 10, 0))
		s.daemon.start()
		s.passQuietly(12 * minute)
		s.hasStatus("")
		s.finding("PartitionsWithoutCommit", "1 assigned partition")
	})
	tell(t, "in a group that never commits", func(s *story) {
		s.happen(neverCommit("orders", 0, 1, 2))
		s.daemon.start()
		s.passQuietly(20 * minute)
		s.hasStatus("")
		s.finding("PartitionsWithoutCommit", "no_commit", "has never committed")
		s.expect()
	})
	tell(t, "in one that never commits, and should", func(s *story) {
		s.haveTeams("{name: web, groups: shop, expect: running}")
		s.happen(neverCommit("orders", 0, 1, 2))
		s.daemon.start()
		s.pass(11 * minute)
		s.expect(sent{stallPage + " web", 10 * minute, never})
	})
}

func TestAGroupThatIsNoLongerListedKeepsItsAlerts(t *testing.T) {
	tell(t, "until it is deleted", func(s *story) {
		s.watchHealthy()
		s.happen(crash, shop(func(g *group) { g.unlisted = true }))
		s.pass(20 * minute)
		if lag, _ := s.value("kafka_consumergroup_lag_sum"); lag < 20*60*3*recordsASecond {
			s.Errorf("its lag is %v", lag)
		}
		s.happen(func(k *kafka) { delete(k.groups, "shop") })
		s.pass(3 * minute)
		s.expect(sent{stallPage, 10 * minute, 21 * minute}, sent{lagTicket, 15 * minute, 20 * minute})
	})
}

func TestAStuckMemberThatGoesIsNoDeploy(t *testing.T) {
	replace := shop(func(g *group) { g.members, g.stalled = []string{"shop-2"}, false })
	tell(t, "it had stopped committing", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(minute)
		s.happen(replace)
		s.pass(minute)
		s.finding("MemberDepartures", "Cause:undetermined", "had stopped committing")
	})
	tell(t, "it commits every 30 s", func(s *story) {
		s.happen(shop(func(g *group) { g.commitEvery = 30 * time.Second }))
		s.watchHealthy()
		s.pass(tick)
		s.happen(replace)
		s.pass(minute)
		s.finding("MemberDepartures", "Cause:deploy")
	})
}
