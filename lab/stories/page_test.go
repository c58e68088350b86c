package stories

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

type groupReply struct {
	api.Group
	Charts []api.Chart
}

func (s *story) shop() (g groupReply) {
	check(s.T, json.Unmarshal(s.daemon.get("/api/v1/groups?id=shop"), &g))
	return g
}

func (s *story) heldSince(status api.Status, since time.Duration, mayBeOlder bool) {
	s.Helper()
	if g := s.shop(); g.Status != status || (s.at(g.StatusSince)-since).Abs() > 2*tick || g.StatusMayBeOlder != mayBeOlder {
		s.Errorf("at %s it is %s since %s, may be older: %t", s.at(time.Now()), g.Status, s.at(g.StatusSince), g.StatusMayBeOlder)
	}
}

// charted checks the lag, and the rates in and out, at a time. NaN stands for a gap.
func (s *story) charted(at time.Duration, want ...float64) {
	s.Helper()
	for i, chart := range s.shop().Charts {
		got := math.NaN()
		for _, step := range chart.Steps {
			if s.at(step.From) < at && at <= s.at(step.To) {
				got = step.Value
			}
		}
		if math.IsNaN(got) != math.IsNaN(want[i]) || math.Abs(got-want[i]) > want[i]/50 {
			s.Errorf("at %s %s is %v, want %v", at, chart.Name, got, want[i])
		}
	}
}

func TestAGroupsPageKnowsItsPast(t *testing.T) {
	tell(t, "through a blind poll and a restart", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.heldSince(api.OK, -5*minute, true)
		s.happen(stall)
		s.pass(5 * minute)
		s.heldSince(api.Stalled, 2*minute, false)
		s.during(minute, noBrokerAnswers)
		s.pass(5 * minute)
		s.away(20 * minute)
		s.pass(2 * minute)
		s.heldSince(api.Stalled, 2*minute, false)

		const perSecond = 3 * recordsASecond
		gap := math.NaN()
		s.charted(-minute, perSecond, perSecond, perSecond) // it reads a second behind
		s.charted(4*minute, 241*perSecond, perSecond, 0)
		s.charted(5*minute+2*tick, gap, gap, gap)
		s.charted(20*minute, gap, gap, gap)

		s.happen(unstall)
		s.pass(minute)
		s.heldSince(api.OK, s.at(time.Now())-minute, false)
	})
}
