package stories

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// abandonOldBacklog leaves shop without members, ten hours behind on the given number of partitions. Broker 1 leads nearly all.
func abandonOldBacklog(partitions int) func(*kafka) {
	return func(k *kafka) {
		for len(k.topics["orders"]) < partitions {
			k.addPartition("orders")
		}
		crash(k)
		for _, p := range k.topics["orders"] {
			p.pieces[0].from = k.born
			k.groups["shop"].commits[p] = p.endAt(time.Now().Add(-10 * time.Hour))
		}
	}
}

func (s *story) searchesOn(broker int32) (all []search) {
	s.happen(func(k *kafka) {
		all = slices.DeleteFunc(slices.Clone(k.searched), func(asked search) bool { return asked.broker != broker })
	})
	return all
}

func TestDatingABacklogDoesNoHarm(t *testing.T) {
	const age = "kafka_consumergroup_max_lag_seconds"
	tell(t, "on quick disks it starts small and is soon done", func(s *story) {
		s.happen(abandonOldBacklog(300))
		s.daemon.start()
		s.pass(2 * minute)
		searches := s.searchesOn(1)
		if searches[0].partitions > 4 || slices.ContainsFunc(searches, func(asked search) bool { return asked.partitions > 100 }) {
			s.Errorf("the searches were %v", searches)
		}
		if seconds, _ := s.value(age); seconds < 36_000 || seconds > 36_500 {
			s.Errorf("the backlog is %v s old", seconds)
		}
	})
	tell(t, "on tiered storage the broker is left alone, and the lag still raises its ticket", func(s *story) {
		s.happen(abandonOldBacklog(95), func(k *kafka) { k.searchTakes = 3 * time.Second })
		s.daemon.start()
		s.pass(20 * minute)
		searches := s.searchesOn(1)
		if len(searches) != 3 || searches[1].partitions != 1 || searches[1].at.Sub(searches[0].at) < 5*minute || searches[2].at.Sub(searches[1].at) < 10*minute {
			s.Errorf("the searches were %v", searches)
		}
		s.says("/api/v1/findings", "the broker is left alone")
		s.finding("KafkaConsumerLagHigh")
		if success, _ := s.value("epochwatch_collector_success", "collector", "lag"); success != 1 {
			s.Error("the lag collector fails")
		}
		time.Sleep(minute) // for the fake broker to finish
	})
	tell(t, "switched off", func(s *story) {
		s.happen(abandonOldBacklog(3))
		s.daemon.configure("collectors: {timestamp-lookups: false}")
		s.daemon.start()
		s.pass(minute)
		if seconds, _ := s.value(age); len(s.searchesOn(1)) > 0 || seconds < 45 || seconds > 60 {
			s.Errorf("%d searches, and an age of %v s", len(s.searchesOn(1)), seconds)
		}
		s.says("/api/v1/findings", "lag in seconds counts from the start")
	})
}

func quota(on kmsg.Key, throttle time.Duration) func(*kafka) {
	return func(k *kafka) { k.throttled, k.throttle = on, throttle }
}

func TestAQuotaIsHonoured(t *testing.T) {
	heeded := func(s *story) {
		s.happen(func(k *kafka) {
			if k.unheeded > 0 {
				s.Errorf("%d requests came during a throttle", k.unheeded)
			}
		})
	}
	tell(t, "a short throttle is waited out", func(s *story) {
		s.happen(quota(kmsg.Metadata, time.Second))
		s.watchHealthy()
		heeded(s)
		s.hasStatus("ok")
	})
	tell(t, "a backlog is dated once the quota is lifted", func(s *story) {
		s.happen(abandonOldBacklog(3), quota(kmsg.ListOffsets, time.Second))
		s.daemon.start()
		s.pass(15 * minute)
		s.says("/api/v1/findings", "so look-ups by timestamp wait")
		s.happen(quota(kmsg.ListOffsets, 0))
		s.pass(minute)
		if seconds, _ := s.value("kafka_consumergroup_max_lag_seconds"); seconds < 36_000 {
			s.Errorf("the backlog is %v s old", seconds)
		}
	})
	tell(t, "a throttled canary pages nobody", func(s *story) {
		s.haveCanary()
		s.watchHealthy()
		s.happen(quota(kmsg.Produce, 12*time.Second))
		s.pass(8 * minute)
		heeded(s)
		s.says("/api/v1/findings", "throttles epochwatch")
		s.expect()
	})
	tell(t, "a long one is told as that, and no broker is called down", func(s *story) {
		s.watchHealthy()
		s.happen(quota(kmsg.Metadata, 20*time.Second))
		s.pass(20 * minute)
		heeded(s)
		s.finding("KafkaMonitoringIncomplete", "throttles epochwatch")
		for _, f := range s.findings {
			if f.Name != "KafkaMonitoringIncomplete" {
				s.Errorf("there is also %s", f.Name)
			}
		}
	})
}

func TestNoGroupIsLeftOut(t *testing.T) {
	tell(t, "600 groups, at 40 ms each, on a broker that takes no batch", func(s *story) {
		s.happen(func(k *kafka) {
			for i := range 599 {
				addGroup(fmt.Sprint("group-", i))(k)
			}
			k.roundTrip = 40 * time.Millisecond
		})
		s.daemon.start()
		read := map[string]bool{}
		time.Sleep(tick * 2 / 3)
		for range 6 {
			for _, sample := range s.daemon.scrape() {
				if sample.Labels.Get("__name__") == "kafka_consumergroup_lag_sum" {
					read[sample.Labels.Get("consumergroup")] = true
				}
			}
			time.Sleep(tick)
		}
		if len(read) != 600 {
			s.Errorf("%d groups were read", len(read))
		}
		s.daemon.stop()
		time.Sleep(minute)
	})
	tell(t, "a KIP-848 group with a topic that we may not describe", func(s *story) {
		s.happen(shop(func(g *group) { g.hasSecretTopic = true }))
		s.watchHealthy()
		if _, found := s.value("kafka_consumergroup_lag_sum", "consumergroup", "shop", "topic", "orders"); !found {
			s.Error("its lag is absent")
		}
		s.lacks("kafka_consumergroup_members")
		s.says("/api/v1/findings", "the members of some groups", "grant Describe on topics")
		s.says("/group?id=shop", "Kafka hides the members")
		s.happen(stall)
		s.pass(11 * minute)
		s.hasStatus("stalled")
		if f := s.finding("KafkaConsumerGroupStalled", "members that may not be described"); f.Cause == "no_members" {
			s.Errorf("%+v", f)
		}
		s.expect(sent{stallPage, 10 * minute, never})
	})
}

func TestAStaleBrokerAmongThirtyIsFoundSoon(t *testing.T) {
	const brokers, partitions = 30, 10_000
	enlarge := func(k *kafka) {
		for id := range int32(brokers) {
			k.brokers[id+1] = &broker{started: k.born, sessions: 3}
		}
		for i := range partitions {
			k.addPartition(fmt.Sprint("topic-", i%100))
		}
	}
	goStale := func(k *kafka) {
		k.brokers[27].frozenView = k.metadata(&kmsg.MetadataRequest{}).Topics
		k.topics["topic-42"][7].epoch++
	}
	found := func(s *story) {
		time.Sleep(3*tick + time.Second)
		s.look()
		if stale, _ := s.value("kafka_broker_leader_epoch_mismatches", "broker", "27"); stale != 1 {
			s.Errorf("after three more polls, it is stale on %v partitions", stale)
		}
	}
	tell(t, "while we watch", func(s *story) {
		s.happen(enlarge)
		s.daemon.start()
		time.Sleep(tick)
		s.happen(goStale, func(k *kafka) { k.described = 0 })
		found(s)
		s.happen(func(k *kafka) {
			if k.described > 3*3*partitions {
				s.Errorf("%d partitions were described in three polls", k.described)
			}
		})
	})
	tell(t, "from before the start", func(s *story) {
		s.happen(enlarge, goStale)
		s.daemon.start()
		found(s)
	})
}
