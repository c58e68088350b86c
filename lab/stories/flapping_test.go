package stories

import (
	"testing"
	"time"
)

func (s *story) flap(times int, on, off time.Duration, f fault) {
	for range times {
		s.during(on, f)
		s.pass(off)
	}
}

func TestAFlappingOutagePagesOnce(t *testing.T) {
	tell(t, "no broker answers", func(s *story) {
		s.watchHealthy()
		s.flap(11, 105*time.Second, tick, noBrokerAnswers)
		s.pass(5 * minute)
		s.expect(sent{unreachable, 6 * minute, 23*minute + 30*time.Second})
	})
	tell(t, "a partition is offline", func(s *story) {
		s.watchHealthy()
		s.flap(10, 105*time.Second, tick, partitionIsOffline)
		s.pass(5 * minute)
		s.expect(sent{"critical KafkaPartitionsOffline orders", 6 * minute, 21*minute + 30*time.Second})
	})
	tell(t, "the controller is missing", func(s *story) {
		s.watchHealthy()
		s.flap(16, 45*time.Second, 2*tick, controllerIsMissing)
		s.pass(5 * minute)
		s.expect(sent{"critical KafkaControllerMissing", 5 * minute, 20 * minute})
	})
	tell(t, "session errors come in waves", func(s *story) {
		s.watchHealthy()
		s.flap(9, 75*time.Second, minute, sessionErrors(3))
		s.pass(10 * minute)
		s.expect(sent{spikePage, 11 * minute, 22 * minute}, sent{burstTicket, 30 * time.Second, 25*minute + 15*time.Second})
	})
}

func TestBlipsWakeNobody(t *testing.T) {
	for name, f := range map[string]fault{"no broker answers": noBrokerAnswers, "a partition is offline": partitionIsOffline, "the controller is missing": controllerIsMissing} {
		tell(t, name, func(s *story) {
			s.watchHealthy()
			s.flap(10, 45*time.Second, 75*time.Second, f)
			s.expect()
		})
	}
	tell(t, "one burst of session errors", func(s *story) {
		s.watchHealthy()
		s.during(tick, sessionErrors(200))
		s.pass(15 * minute)
		s.expect(sent{burstTicket, 0, 7 * minute})
	})
	tell(t, "one burst, and then JMX is away", func(s *story) {
		s.watchHealthy()
		s.during(tick, sessionErrors(5))
		s.during(8*minute, metricsAreAway)
		s.pass(5 * minute)
		s.expect()
	})
	tell(t, "a rolling restart", func(s *story) {
		s.watchHealthy()
		for id := int32(1); id <= 3; id++ {
			s.happen(kill(id))
			s.during(tick, coordinatorsLoad)
			s.pass(minute)
			// Each client finds its session gone.
			s.happen(restart(id), func(k *kafka) { k.brokers[id].notFound.count = 500 })
			s.during(tick, coordinatorsLoad)
			s.pass(minute)
		}
		s.pass(15 * minute)
		s.expect()
	})
}
