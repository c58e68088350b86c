package stories

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

const nearTicket = "warning KafkaConsumerNearRetention shop orders"

func TestAGroupThatFallsBehind(t *testing.T) {
	tell(t, "has a finding at once, and a ticket at the threshold", func(s *story) {
		s.happen(produce(40, 30, 30))
		s.watchHealthy()
		s.happen(readAt(60))
		s.passQuietly(3 * minute)
		s.finding("FallingBehind", "consumer_slowed", "100 records a second in, and 60 out", "Before: 100 records a second in, and 100 out", "last kept up 3m", "More consumers can help")
		s.pass(21 * minute)
		s.finding("KafkaConsumerLagHigh", "consumer_slowed", "from 100 to 60")
		s.expect(sent{lagTicket, 22*minute + 15*time.Second, never})
	})
	for name, test := range map[string]struct {
		before, change []func(*kafka)
		cause          api.Cause
		says           string
	}{
		"a surge":                    {nil, changes(produce(30, 30, 30)), api.ProducerSurge, "More consumers cannot help: it already has 3 members for 3 partitions"},
		"a surge after idleness":     {changes(produce(0, 0, 0)), changes(produce(30, 30, 30)), api.ProducerSurge, "from 0 to 90"},
		"a slowdown":                 {nil, changes(readAt(5, 6, 5)), api.ConsumerSlowed, "from 30 to 16"},
		"a hot partition":            {nil, changes(produce(10, 40, 10)), api.HotPartition, "orders-1 gets 40 records a second where the others get about 10, and 15 are read"},
		"a hot partition, one owner": {changes(readAt(45)), changes(produce(10, 60, 10)), api.HotPartition, "More consumers cannot help"},
		"a slow member":              {nil, changes(readAt(15, 15, 4)), api.SlowMember, "shop-3 on 192.0.2.3 reads 4 of the 10"},
		"a slowdown on uneven load":  {changes(produce(2, 14, 2)), changes(readAt(7, 7, 7)), api.ConsumerSlowed, "from 18 to 11"},
		"two causes at once":         {nil, changes(produce(15, 15, 15), readAt(5, 5, 5)), api.Undetermined, "does not single out a cause"},
		"behind from the start":      {changes(readAt(6, 6, 6)), nil, api.Undetermined, "does not separate"},
		"rare commits, a surge":      {changes(shop(func(g *group) { g.commitEvery = 25 * time.Second })), changes(produce(30, 30, 30)), api.ProducerSurge, ""},
		"rare commits, a slowdown":   {changes(shop(func(g *group) { g.commitEvery = 25 * time.Second })), changes(readAt(6, 6, 6)), api.ConsumerSlowed, ""},
	} {
		tell(t, name, func(s *story) {
			s.happen(readAt(15, 15, 15))
			s.happen(test.before...)
			s.daemon.start()
			s.pass(4 * minute)
			s.happen(test.change...)
			s.pass(4 * minute)
			for range 8 {
				s.pass(tick)
				s.finding("FallingBehind", "Cause:"+string(test.cause), test.says)
			}
		})
	}
}

func changes(all ...func(*kafka)) []func(*kafka) { return all }

func TestTheTimeToCatchUp(t *testing.T) {
	const metric = "kafka_consumergroup_catch_up_seconds"
	tell(t, "is that of the slowest member, and only while it gains", func(s *story) {
		s.happen(readAt(20, 20, 15))
		s.watchHealthy()
		s.happen(produce(40, 40, 40))
		s.pass(10 * minute)
		if left, found := s.value(metric); found {
			s.Errorf("it needs %v s while it loses", left)
		}
		s.happen(produce(10, 10, 10))
		s.pass(10 * minute)
		// 25 a second for 10 minutes, worked off at 5 a second.
		if left, _ := s.value(metric); math.Abs(left-2400) > 60 {
			s.Errorf("it needs %v s, want 2400", left)
		}
		s.finding("KafkaConsumerLagHigh", "It is catching up, and needs about 40m", "producer_surge")
	})
}

func TestRetentionWarnsBeforeTheLoss(t *testing.T) {
	const hour, lost = time.Hour, "warning KafkaConsumerBehindRetention shop orders"
	leftIsAbout := func(s *story, want time.Duration) {
		s.Helper()
		if left, _ := s.value("kafka_consumergroup_retention_margin_seconds"); math.Abs(left-want.Seconds()) > 60 {
			s.Errorf("at %s it has %v s left, want %s", s.at(time.Now()), left, want)
		}
	}
	for name, limit := range map[string]retention{
		"by age":                    {age: 70 * minute},
		"by size":                   {age: 24 * hour, bytes: 70 * 60 * recordsASecond * recordBytes},
		"by a log start that moves": {age: 70 * minute, secret: true},
	} {
		tell(t, name, func(s *story) {
			s.happen(func(k *kafka) { k.retention = limit; k.deleteOld(time.Now()) })
			s.watchHealthy()
			s.passQuietly(10 * minute)
			s.forget()
			s.happen(crash)
			s.pass(30 * minute)
			leftIsAbout(s, 40*minute)
			s.finding("KafkaConsumerNearRetention", "may lose unread records of orders in 40m", "Buy time", "no_members")
			if hidden := strings.Contains(string(s.daemon.get("/api/v1/findings")), "grant DescribeConfigs on topics"); hidden != limit.secret {
				s.Errorf("not_seen names the ACL: %t", hidden)
			}
			s.pass(43 * minute)
			s.expect(append(stallFrom(0), sent{nearTicket, 11 * minute, never}, sent{lost, 71 * minute, never})...)
		})
	}
	tell(t, "a slow reader", func(s *story) {
		s.happen(func(k *kafka) { k.retention.age = 30 * minute })
		s.watchHealthy()
		s.happen(readAt(18))
		s.pass(20 * minute)
		leftIsAbout(s, 55*minute) // its lag ages by 0.4 s a second
		s.expect(sent{nearTicket, 16 * minute, never})
	})
	tell(t, "a backlog that shrinks, but too slowly", func(s *story) {
		s.happen(readAt(45), func(k *kafka) { k.retention.age = 30 * minute })
		s.watchHealthy()
		s.happen(produce(1000, 1000, 1000))
		s.pass(minute)
		s.happen(produce(0, 0, 0))
		s.pass(5 * minute)
		leftIsAbout(s, 24*minute+30*time.Second)
		s.finding("KafkaConsumerNearRetention", "producer_surge")
	})
	tell(t, "but not a group that keeps its distance on a short log", func(s *story) {
		s.happen(func(k *kafka) { k.retention.age = 10 * minute })
		s.watchHealthy()
		s.happen(stall)
		s.passQuietly(90 * time.Second)
		s.happen(readAt(30), unstall)
		s.passQuietly(20 * minute)
	})
}

func TestACommitBeyondTheLogEndIsATicket(t *testing.T) {
	tell(t, "until well after the log has grown past it", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) { k.groups["shop"].read[k.topics["orders"][0]] += 8000 })
		s.pass(2 * minute)
		s.hasStatus("")
		s.finding("KafkaCommitBeyondLogEnd", "commit_beyond_end", "orders-0 ends at")
		s.pass(28 * minute)
		s.expect(sent{"warning KafkaCommitBeyondLogEnd shop orders", minute, 28*minute + 15*time.Second})
	})
}
