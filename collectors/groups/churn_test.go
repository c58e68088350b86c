package groups

import (
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// step is one poll of group "g". Each letter of members is a member, and each of expired a log line.
type step struct {
	members, expired string
	state, instance  string
	epoch            int32
	generations      []int32
	absent           bool
}

func play(steps []step, logs, offsets bool) (last snapshot.Group, churn *Churn) {
	churn = &Churn{}
	now := time.Unix(0, 0)
	for _, s := range steps {
		now = now.Add(5 * time.Second)
		g := snapshot.Group{ID: "g", Type: snapshot.Classic, State: "Stable"}
		if s.state != "" {
			g.State = s.state
		}
		if s.epoch > 0 {
			g.Type, g.Epoch = snapshot.Consumer, opt.Of(s.epoch)
		}
		for _, id := range s.members {
			g.Members = append(g.Members, snapshot.Member{ID: string(id), InstanceID: s.instance})
		}
		evidence := followed{ReadingLogs: logs, FollowingOffsets: offsets}
		for _, id := range s.expired {
			evidence.Departures = append(evidence.Departures, brokerlog.Departure{Group: "g", Member: string(id), Reason: snapshot.SessionTimeout})
		}
		for _, n := range s.generations {
			evidence.Generations = append(evidence.Generations, offsetstopic.Generation{Group: "g", Generation: n, SessionTimeout: time.Minute})
		}
		listing := groupList{Complete: true}
		if !s.absent {
			listing.Groups = []snapshot.Group{g}
		}
		churn.follow(&poll.Round{Start: now}, listing, evidence, func(string) bool { return true })
		if !s.absent {
			last = listing.Groups[0]
		}
	}
	return last, churn
}

func TestOneDepartureCountsOnce(t *testing.T) {
	ab, a := step{members: "ab"}, step{members: "a"}
	for name, test := range map[string]struct {
		steps            []step
		expired, unknown int64
	}{
		"both in one poll":       {[]step{ab, {members: "a", expired: "b"}, a, a, a}, 1, 0},
		"the line first":         {[]step{ab, {members: "ab", expired: "b"}, a, a, a, a}, 1, 0},
		"the poll first":         {[]step{ab, a, {members: "a", expired: "b"}, a, a}, 1, 0},
		"no line":                {[]step{ab, a, a, a}, 0, 1},
		"no line yet":            {[]step{ab, a, a}, 0, 0},
		"a line after the wait":  {[]step{ab, a, a, a, {members: "a", expired: "b"}}, 0, 1},
		"never polled":           {[]step{a, {members: "a", expired: "b"}, a}, 1, 0},
		"back with the same id":  {[]step{ab, {members: "a", expired: "b"}, ab, {members: "a", expired: "b"}, a, a, a}, 2, 0},
		"back between two polls": {[]step{ab, {members: "ab", expired: "b"}, ab, a, a, a}, 1, 1},
		"unknown, back, logged":  {[]step{ab, a, a, a, ab, {members: "a", expired: "b"}, a, a, a}, 1, 1},
		"coordinator moving":     {[]step{ab, {absent: true, expired: "b"}, a, a, a, a}, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g, _ := play(test.steps, true, false)
			if want := (snapshot.Departures{SessionTimeout: test.expired, Unknown: test.unknown}); g.Departures != want {
				t.Errorf("got %+v, want %+v", g.Departures, want)
			}
		})
	}
}

func TestWithoutLogsADepartureIsUnknownAtOnce(t *testing.T) {
	if g, _ := play([]step{{members: "abc"}, {members: "bd"}}, false, false); g.Departures != (snapshot.Departures{Unknown: 2}) {
		t.Errorf("got %+v", g.Departures)
	}
}

func TestRebalances(t *testing.T) {
	a := step{members: "a"}
	for name, test := range map[string]struct {
		steps   []step
		offsets bool
		want    int64
		exact   bool
	}{
		"stable":                   {[]step{a, a, a}, false, 0, false},
		"members changed":          {[]step{a, {members: "ab"}, {members: "bc"}}, false, 2, false},
		"one seen in three polls":  {[]step{a, {members: "ab", state: "PreparingRebalance"}, {members: "abc", state: "CompletingRebalance"}, {members: "abc"}}, false, 1, false},
		"a static member restarts": {[]step{{members: "a", instance: "pod-0"}, {members: "b", instance: "pod-0"}}, false, 0, false},
		"by epoch":                 {[]step{{epoch: 7}, {epoch: 12, members: "a"}}, false, 5, true},
		"an epoch that restarts":   {[]step{{epoch: 7}, {epoch: 1}, {epoch: 2}}, false, 1, true},
		"no generation yet":        {[]step{a, a}, true, 0, false},
		"a storm after a baseline": {[]step{a, {members: "a", generations: []int32{40}}, {members: "a", generations: []int32{41, 45, 45, 60}}}, true, 21, true},
		"seen by both witnesses":   {[]step{a, {members: "ab"}, {members: "ab", generations: []int32{9}}, {members: "b", generations: []int32{10}}}, true, 2, true},
	} {
		t.Run(name, func(t *testing.T) {
			if g, _ := play(test.steps, false, test.offsets); g.Rebalances != test.want || g.RebalancesExact != test.exact {
				t.Errorf("got %d (exact: %t), want %d (%t)", g.Rebalances, g.RebalancesExact, test.want, test.exact)
			}
		})
	}
}

func TestADeletedGroupIsForgotten(t *testing.T) {
	if _, churn := play([]step{{members: "a"}, {absent: true}}, false, false); !churn.Knows("g") {
		t.Error("forgotten after one listing, which a moving coordinator can cause")
	}
	if _, churn := play([]step{{members: "a"}, {absent: true}, {absent: true}}, false, false); churn.Knows("g") {
		t.Error("still remembered")
	}
}

func FuzzClassicAssignment(f *testing.F) {
	f.Add([]byte{0, 0, 0, 0, 0, 1, 0, 1, 't', 0, 0, 0, 1, 0, 0, 0, 3, 0xff, 0xff, 0xff, 0xff})
	f.Add([]byte{0, 3, 0x7f, 0xff, 0xff, 0xff})
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if n := size(classicAssignment(encoded)); 4*n > len(encoded) {
			t.Errorf("%d partitions from %d bytes", n, len(encoded))
		}
	})
}
