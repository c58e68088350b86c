package stories

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

func countUnclean(k *kafka) { k.unclean++ }

func TestOnlyProofOfALossPages(t *testing.T) {
	const ticket = "warning KafkaLogTruncationSuspected"
	for release, alert := range map[string]string{"4.1.0": "critical KafkaLogTruncated", "4.0.2": ticket, "3.9.2": ticket} {
		tell(t, "an unclean election on "+release, func(s *story) {
			s.happen(func(k *kafka) { k.release = release })
			s.watchHealthy()
			s.happen(countUnclean)
			s.pass(3 * minute)
			s.expect(sent{alert, 0, never})
		})
	}
	lone := func(replicas ...int32) func(*kafka) {
		return func(k *kafka) {
			name := fmt.Sprint("lone", len(replicas))
			k.topics[name], k.minISR[name] = []*partition{{replicas: replicas, leader: replicas[0]}}, 1
		}
	}
	for name, arrange := range map[string]func(*story) (meanwhile func()){
		"the only replica crashes and returns": func(*story) func() { return func() {} },
		"on a topic that is not watched": func(s *story) func() {
			s.daemon.configure("topics: {exclude: lone}")
			return func() {}
		},
		"while epochwatch restarts": func(s *story) func() {
			s.daemon.storage = s.TempDir()
			return func() {
				s.daemon.stop()
				s.happen(restart(3), countUnclean)
				s.daemon.start()
			}
		},
		"beside a partition that returns to its last leader": func(s *story) func() {
			s.happen(lone(3, 1), func(k *kafka) { k.topics["lone2"][0].adding = []int32{1} })
			return func() {}
		},
	} {
		tell(t, name, func(s *story) {
			s.happen(lone(3))
			meanwhile := arrange(s)
			s.watchHealthy()
			s.happen(kill(3))
			s.pass(minute)
			meanwhile()
			s.happen(restart(3), func(k *kafka) { k.unclean = 1 })
			s.pass(3 * minute)
			text := fmt.Sprint(s.finding("KafkaLogTruncationSuspected", "suspected", "the only replica"))
			if strings.Contains(text, "out-of-sync") || strings.Contains(text, "former leader") {
				s.Error(text)
			}
			s.expect(sent{ticket, minute, never})
		})
	}
	tell(t, "beside a partition that elects a replica out of sync", func(s *story) {
		s.happen(lone(3), lone(2, 3), func(k *kafka) { k.topics["lone2"][0].adding = []int32{3} })
		s.watchHealthy()
		s.happen(kill(2), func(k *kafka) {
			k.topics["lone1"][0].epoch += 2
			k.topics["lone2"][0].adding = nil
		}, countUnclean)
		s.pass(minute)
		s.expect(sent{"critical KafkaLogTruncated", 0, never})
	})
	tell(t, "a client with a constant epoch stops just after an election", func(s *story) {
		s.happen(shop(func(g *group) { g.constantEpoch = true }))
		s.watchHealthy()
		s.happen(func(k *kafka) {
			p := k.topics["orders"][0]
			p.epoch, p.epochEnd = 1, p.endAt(time.Now())
		})
		s.pass(tick)
		s.happen(stall, crash)
		s.pass(5 * minute)
		s.finding("KafkaLogTruncationSuspected", "suspected that orders-0 lost", "constant epoch")
		s.lacks("kafka_topic_truncated_offsets")
		s.expect(sent{ticket + " orders", 2 * minute, never})
	})
}

func TestEachGroupIsMovedBackByItself(t *testing.T) {
	tell(t, "two groups had read past a cut", func(s *story) {
		s.happen(addGroup("audit"))
		s.watchHealthy()
		var cutAt int64
		s.happen(func(k *kafka) {
			p := k.topics["orders"][0]
			cutAt = p.endAt(time.Now()) - 1000
			p.epoch, p.epochEnd = 1, cutAt
		})
		s.pass(minute)
		names := func(group string) bool {
			return slices.ContainsFunc(s.findings, func(f api.Finding) bool {
				return f.Name == "KafkaLogTruncated" && slices.Contains(f.Affected.Groups, group)
			})
		}
		for group, other := range map[string]string{"shop": "audit", "audit": "shop"} {
			page := string(s.daemon.get("/group?id=" + group))
			if !strings.Contains(page, fmt.Sprintf("--group %s --topic orders:0 --reset-offsets --to-offset %d", group, cutAt)) || strings.Contains(page, "--group "+other) {
				s.Errorf("the page of %s lacks its own command, or has the other's", group)
			}
		}
		s.happen(stall, func(k *kafka) { k.groups["shop"].commits[k.topics["orders"][0]] = cutAt })
		s.pass(2 * tick)
		s.happen(unstall)
		if s.pass(minute); names("shop") || !names("audit") {
			s.Errorf("after shop was moved back: %+v", s.findings)
		}
		s.expect(sent{"critical KafkaLogTruncated orders", 0, never})
	})
}
