package load

import (
	"math"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestIdleShare(t *testing.T) {
	lastMinute := func(share float64) mbeans.IdleMeter { return mbeans.IdleMeter{LastMinute: opt.Of(share)} }
	counted := func(seconds float64) mbeans.Load {
		return mbeans.Load{Handlers: mbeans.IdleMeter{Nanoseconds: opt.Of(seconds * 1e9), Rate: opt.Of(0.9)}}
	}
	for name, test := range map[string]struct {
		polls []mbeans.Load
		want  float64
	}{
		"a broker":                       {[]mbeans.Load{{Handlers: lastMinute(0.3)}}, 0.3},
		"a controller too, before 4.2":   {[]mbeans.Load{{Handlers: lastMinute(1.99)}, {Handlers: lastMinute(1.1)}}, 0.1},
		"a controller too, from 4.2":     {[]mbeans.Load{{Handlers: lastMinute(0.55), BrokerHandlers: lastMinute(0.1)}}, 0.1},
		"a count that is read late once": {[]mbeans.Load{counted(900), counted(925), counted(930)}, 1},
		"a count and a mean since boot":  {[]mbeans.Load{counted(900), counted(903)}, 0.2},
	} {
		var (
			p   past
			got opt.Value[float64]
		)
		for i := range test.polls {
			got = p.idleShare(time.Unix(int64(i)*15, 0), &test.polls[i])
		}
		if !got.Known || math.Abs(got.V-test.want) > 1e-9 {
			t.Errorf("%s: got %+v, want %v", name, got, test.want)
		}
	}
}

func TestAPercentileIsWithheldOnceRequestsStop(t *testing.T) {
	p, node := past{requests: map[string]reading{}}, &mbeans.Node{Requests: map[string]float64{"Produce": 3}, Load: mbeans.Load{P99: map[string]float64{"Produce": 2500}}}
	if got := p.timed(time.Unix(0, 0), node)[0].P99; got != opt.Of(2.5) {
		t.Errorf("at first it is %+v", got)
	}
	if got := p.timed(time.Unix(301, 0), node)[0].P99; got.Known {
		t.Errorf("five minutes later it is %+v", got)
	}
}

func TestTheRateOfABrokerThatHasJustStartedIsNotBelieved(t *testing.T) {
	p, shown := past{started: opt.Of(time.Unix(0, 0))}, &mbeans.Load{Handlers: mbeans.IdleMeter{LastMinute: opt.Of(0.0)}}
	if got := p.idleShare(time.Unix(8, 0), shown); got.Known {
		t.Errorf("it is %+v", got)
	}
}

func TestANodeThatIsAControllerTooAndAlreadyBusy(t *testing.T) {
	c := &snapshot.Cluster{Controller: snapshot.Controller{Voters: []snapshot.Voter{{ID: 1}}}}
	for id := range int32(2) {
		c.Brokers = append(c.Brokers, snapshot.Broker{
			ID: id + 1, Requests: map[string]bool{"Heartbeat": true}, MBeans: &mbeans.Node{Load: mbeans.Load{Handlers: mbeans.IdleMeter{LastMinute: opt.Of(1.0625)}}},
		})
	}
	tracker{}.compare(&poll.Round{Config: config.DefaultCluster()}, c)
	if combined, plain := c.Brokers[0].Load.Idle, c.Brokers[1].Load.Idle; combined != opt.Of(0.0625) || plain != opt.Of(1.0) {
		t.Errorf("it is idle for %+v, and a plain broker for %+v", combined, plain)
	}
}
