package stories

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// says checks what a route of the daemon shows. A page is read as its text, since the names in a sentence are links.
func (s *story) says(path string, phrases ...string) {
	s.Helper()
	page := string(s.daemon.get(path))
	if !strings.HasPrefix(path, "/api/") {
		page = html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, ""))
	}
	for _, phrase := range phrases {
		if !strings.Contains(page, phrase) {
			s.Errorf("%s lacks %q", path, phrase)
		}
	}
}

func (s *story) lacks(names ...string) {
	s.Helper()
	for _, name := range names {
		if value, found := s.value(name); found {
			s.Errorf("%s is %v, and should be absent", name, value)
		}
	}
}

// placeOrders gives every partition of orders the same replicas, of which some may still be copying.
func placeOrders(replicas []int32, adding ...int32) func(*kafka) {
	return func(k *kafka) {
		for _, p := range k.topics["orders"] {
			p.replicas, p.adding = replicas, adding
		}
	}
}

func TestRefusedWritesPage(t *testing.T) {
	strict := func(k *kafka) { k.minISR["orders"] = 3 }
	secret := func(k *kafka) { k.retention.secret = true }
	down := sent{"warning KafkaBrokerDown 3", 5 * minute, 7 * minute}
	for name, test := range map[string]struct {
		before, late func(*kafka)
		page         string
	}{
		"by the topic's setting":          {strict, func(*kafka) {}, " orders"},
		"by one that has just been set":   {func(*kafka) {}, strict, " orders"},
		"by the MBeans":                   {secret, strict, " orders"},
		"by MBeans that do not say where": {func(k *kafka) { secret(k); k.hidesPartitionMBeans = true }, strict, ""},
	} {
		tell(t, name, func(s *story) {
			s.happen(test.before)
			s.watchHealthy()
			s.pass(minute) // to be between two readings of the settings
			s.forget()
			s.happen(test.late, kill(3))
			s.pass(7 * minute)
			s.finding("KafkaUnderMinISR", "refused on 3 partitions", "acks=all writes fail now", "Missing: broker 3.")
			s.finding("KafkaUnderReplicated", "Bring back broker 3.")
			s.happen(restart(3))
			s.pass(4 * minute)
			s.expect(sent{"critical KafkaUnderMinISR" + test.page, 2 * minute, 9 * minute}, down) // one `for` late, in case it flaps
		})
	}
	tell(t, "neither can be read", func(s *story) {
		s.happen(secret, func(k *kafka) {
			for _, b := range k.brokers {
				b.metricsAway = true
			}
		})
		s.daemon.start()
		s.pass(minute)
		s.lacks("kafka_topic_under_min_isr_partitions")
		s.says("/api/v1/findings", "partitions under min.insync.replicas", "grant DescribeConfigs on topics")
		s.says("/", "replicas incomplete")
	})
	tell(t, "a replication factor below the minimum", func(s *story) {
		s.happen(placeOrders([]int32{1}))
		s.daemon.start()
		s.pass(7 * minute)
		s.finding("KafkaTooFewReplicas", "Topic orders has 1 replica and a minimum of 2")
		s.expect(sent{"warning KafkaTooFewReplicas orders", 5 * minute, never})
	})
}

func TestAReassignmentIsQuiet(t *testing.T) {
	tell(t, "throttled for an hour, and then the leaders move on 3.9", func(s *story) {
		s.happen(placeOrders([]int32{1, 2}), func(k *kafka) { k.release = "3.9.2" })
		s.watchHealthy()
		s.happen(placeOrders([]int32{3, 2, 1}, 3))
		s.passQuietly(60 * minute)
		for name, want := range map[string]float64{
			"kafka_topic_reassigning_partitions": 3, "kafka_topic_under_replicated_partitions": 0, "kafka_topic_partition_under_replicated_partition": 1,
		} {
			if got, found := s.value(name, "topic", "orders"); got != want || !found {
				s.Errorf("%s is %v (present: %t), want %v", name, got, found, want)
			}
		}
		// The count may come a poll before the metadata that explains it.
		s.happen(func(k *kafka) { k.unclean += 3 })
		s.passQuietly(tick)
		s.happen(placeOrders([]int32{3, 2}))
		s.passQuietly(5 * minute)
		s.says("/", "A reassignment is moving 3 partitions of orders. It adds replicas on broker 3.", "The reassignment of orders has ended.")
		s.expect()
	})
	tell(t, "a broker dies meanwhile", func(s *story) {
		s.happen(placeOrders([]int32{1, 2}))
		s.watchHealthy()
		s.happen(placeOrders([]int32{1, 2, 3}, 3), kill(2))
		s.pass(3 * minute)
		s.finding("KafkaUnderMinISR", "Bring back broker 2.")
		s.expect(sent{"critical KafkaUnderMinISR orders", 2 * minute, never})
	})
}

func TestARollingRestartPagesNobody(t *testing.T) {
	tell(t, "with the canary on", func(s *story) {
		s.haveCanary()
		s.watchHealthy()
		for id := range int32(3) {
			s.happen(kill(id + 1))
			s.pass(3 * minute)
			s.happen(restart(id + 1))
			s.pass(minute)
		}
		s.pass(5 * minute)
		s.expect()
	})
	tell(t, "nor do a new broker, a deploy, an idle topic and a full cache", func(s *story) {
		s.watchHealthy()
		s.happen(restart(4), func(k *kafka) { k.brokers[1].sessions = 1000 }, shop(func(g *group) { g.members = []string{"shop-2", "shop-3"} }))
		s.passQuietly(2 * minute)
		s.happen(produce(0, 0, 0))
		s.passQuietly(16 * minute)
		s.expect()
	})
}

func TestWhatAServiceDeclinesIsNoFailure(t *testing.T) {
	type declined = map[kmsg.Key]*kerr.Error
	for name, refusals := range map[string]declined{
		"MSK Serverless":  {kmsg.DescribeConfigs: kerr.InvalidRequest, kmsg.DescribeLogDirs: kerr.UnsupportedVersion},
		"Event Hubs":      {kmsg.DescribeConfigs: kerr.UnknownTopicOrPartition},
		"Confluent Cloud": {kmsg.DescribeQuorum: kerr.ClusterAuthorizationFailed, kmsg.DescribeLogDirs: kerr.ClusterAuthorizationFailed},
	} {
		tell(t, name, func(s *story) {
			s.happen(func(k *kafka) { k.declined = refusals })
			s.daemon.start()
			s.passQuietly(14 * minute)
			for key, refusal := range refusals {
				// Three tries on each of three brokers, and as many for the topics.
				s.happen(func(k *kafka) {
					if k.asked[key] > 15 {
						s.Errorf("%s was asked %d times", key.Name(), k.asked[key])
					}
				})
				s.says("/api/v1/findings", strings.Replace(refusal.Message, kerr.UnsupportedVersion.Message, "does not have this request", 1))
			}
			s.expect()
		})
	}
	tell(t, "Redpanda", func(s *story) {
		s.happen(func(k *kafka) { k.id = "redpanda.first" })
		s.watchHealthy()
		s.lacks("kafka_topic_offline_partitions", "kafka_topic_under_replicated_partitions", "kafka_topic_under_min_isr_partitions", "kafka_topic_partition_in_sync_replica")
		s.says("/", "Offline–", "Under-replicated–", "gives every replica as in sync")
	})
	tell(t, "a user without any ACL", func(s *story) {
		s.happen(func(k *kafka) {
			k.listsNothing, k.declined = true, declined{kmsg.DescribeQuorum: kerr.ClusterAuthorizationFailed}
		})
		s.watchHealthy()
		s.says("/api/v1/findings", "Describe on topics and groups may be missing")
	})
}
