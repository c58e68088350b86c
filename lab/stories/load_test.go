package stories

import (
	"testing"

	"github.com/epochwatch/epochwatch/internal/api"
)

func slowDown(id int32) func(*kafka) { return func(k *kafka) { k.brokers[id].slowSeconds = 2 } }

func TestAnOverloadedBrokerIsATicket(t *testing.T) {
	for name, f := range map[string]fault{
		"its handlers are busy": func(k *kafka, on bool) { k.brokers[1].busy = on },
		"its commits are slow":  func(k *kafka, on bool) { k.brokers[1].slowSeconds = map[bool]float64{true: 2}[on] },
	} {
		tell(t, name, func(s *story) {
			s.watchHealthy()
			s.happen(f.begin)
			s.pass(12 * minute)
			s.finding("KafkaBrokerOverloaded", "much slower than its peers")
			s.happen(f.end)
			s.pass(7 * minute)
			s.expect(sent{"warning KafkaBrokerOverloaded 1", 10 * minute, 17 * minute})
		})
	}
}

func TestASlowBrokerIsTheCauseOfLag(t *testing.T) {
	for name, test := range map[string]struct {
		changes []func(*kafka)
		want    api.Cause
	}{
		"it is the coordinator":    {[]func(*kafka){slowDown(1), readAt(18)}, api.SlowBroker},
		"it leads the partition":   {[]func(*kafka){slowDown(2), readAt(30, 4, 30)}, api.SlowBroker},
		"it leads another":         {[]func(*kafka){slowDown(3), readAt(30, 4, 30)}, api.SlowMember},
		"only its writes are slow": {[]func(*kafka){slowDown(1), func(k *kafka) { k.timed = "Produce" }, readAt(18)}, api.ConsumerSlowed},
		"it has few commits":       {[]func(*kafka){slowDown(1), func(k *kafka) { k.brokers[1].perSecond = 0.1 }, readAt(18)}, api.ConsumerSlowed},
		"all are slow":             {[]func(*kafka){slowDown(1), slowDown(2), slowDown(3), readAt(18)}, api.ConsumerSlowed},
		"the producers surged":     {[]func(*kafka){slowDown(1), readAt(40), produce(30, 30, 30)}, api.ProducerSurge},
	} {
		tell(t, name, func(s *story) {
			s.watchHealthy()
			s.happen(test.changes...)
			s.pass(6 * minute)
			if f := s.finding("FallingBehind"); f.Cause != test.want {
				s.Errorf("the cause is %s, want %s: %+v", f.Cause, test.want, f)
			}
		})
	}
}
