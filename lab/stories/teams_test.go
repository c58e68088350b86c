package stories

import (
	"testing"
	"time"
)

func TestTeams(t *testing.T) {
	tell(t, "get three outcomes from one lag", func(s *story) {
		s.haveTeams(
			`{name: payments, groups: "^pay-", rules: {KafkaConsumerLagHigh: {threshold: 60, severity: critical}}}`,
			`{name: analytics, groups: "-reports$", rules: {KafkaConsumerLagHigh: {threshold: 6h}}}`,
		)
		groups := []string{"pay-reports", "daily-reports"} // the first matches both
		s.happen(addGroup(groups[0]), addGroup(groups[1]))
		s.watchHealthy()
		s.happen(func(k *kafka) {
			for name, g := range k.groups {
				g.capacity = map[string]float64{name + "-1": 15}
			}
		})
		s.pass(21 * minute)
		s.during(5*minute, coordinatorsLoad)
		s.pass(minute)
		s.expect(sent{"critical KafkaConsumerLagHigh pay-reports orders payments", 12*minute - tick, never}, sent{lagTicket, 20*minute - tick, never})
	})
	tell(t, "shorten the stall window", func(s *story) {
		s.haveTeams(`{name: web, groups: shop, stall_after: 1m, rules: {KafkaConsumerGroupStalled: {for: 0s}}}`)
		s.happen(addGroup("mail"))
		s.watchHealthy()
		s.happen(crash, func(k *kafka) { k.groups["mail"].members = nil })
		s.pass(11 * minute)
		s.expect(sent{stallPage + " web", minute, never}, sent{"critical KafkaConsumerGroupStalled mail orders", 10 * minute, never})
	})
	tell(t, "own a topic's alerts, but not its readers'", func(s *story) {
		s.haveTeams(`{name: stock, topics: "^ord", rules: {KafkaPartitionsOffline: {for: 30s}}}`)
		s.happen(addReturns)
		s.watchHealthy()
		s.during(3*minute, func(k *kafka, on bool) { k.topics["orders"][0].offline, k.topics["returns"][0].offline = on, on })
		s.happen(stall)
		s.pass(11 * minute)
		s.expect(
			sent{"critical KafkaPartitionsOffline orders stock", 30 * time.Second, 3 * minute},
			sent{"critical KafkaPartitionsOffline returns", 2 * minute, 3 * minute}, sent{stallPage, 13 * minute, never},
		)
	})
	tell(t, "take over an alert at a reload, with its clock", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(6 * minute)
		s.daemon.teams = "{name: web, groups: shop}"
		s.reload("")
		s.pass(6 * minute)
		s.daemon.teams = "{name: shop, groups: shop}"
		s.reload("")
		s.pass(2 * minute)
		s.expectFrom("built in", s.builtIn, []sent{{stallPage + " web", 10 * minute, 12 * minute}, {stallPage + " shop", 12 * minute, never}})
	})
}
