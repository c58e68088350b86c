package lag

import (
	"math"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const interval = 15 * time.Second

// world is one group on one topic of two partitions, polled on an injected clock.
type world struct {
	tracker *Tracker
	now     time.Time
	topicID snapshot.TopicID

	oldest, end, commit [2]int64
	// openFrom is where an open transaction begins on partition 0, if above 0.
	openFrom int64
	assigned []int32 // nil for no members
	// share makes it a share group whose start offsets stay at 0, and whose lag is read just before the last record.
	share bool
	// hidden makes the commit of partition 0 unreadable.
	hidden bool
	events []snapshot.Event
}

func newWorld() *world {
	return &world{tracker: NewTracker(), now: time.Unix(1_800_000_000, 0), assigned: []int32{0, 1}}
}

func (w *world) poll() *snapshot.Group {
	w.now = w.now.Add(interval)
	c := &snapshot.Cluster{Topics: []snapshot.Topic{{Name: "t", ID: w.topicID}}, Groups: []snapshot.Group{{ID: "g", State: "Stable"}}}
	g, gt := &c.Groups[0], snapshot.GroupTopic{Topic: &c.Topics[0]}
	for p := range w.end {
		gt.Topic.Partitions = append(gt.Topic.Partitions, snapshot.Partition{Oldest: w.oldest[p], End: w.end[p]})
		gt.Commits = append(gt.Commits, snapshot.Commit{Offset: w.commit[p]})
	}
	if w.hidden {
		gt.Commits[0] = snapshot.Commit{Offset: snapshot.None, Hidden: true}
	}
	if w.share {
		g.Type = snapshot.Share
		for p := range gt.Commits {
			gt.Commits[p] = snapshot.Commit{Lag: opt.Of(max(0, w.end[p]-w.commit[p]-w.now.Unix()%2))}
		}
	}
	g.Topics = []snapshot.GroupTopic{gt}
	if w.assigned != nil {
		g.Members = []snapshot.Member{{ID: "m", Assigned: []snapshot.Assignment{{Topic: "t", Partitions: w.assigned}}}}
	}
	w.tracker.observe(c, w.now)
	w.tracker.eachLog(c, func(_ *snapshot.Topic, p int32, log *partitionLog) {
		if log.lastStable = w.end[p]; p == 0 && w.openFrom > 0 {
			log.lastStable = w.openFrom
		}
	})
	round := &poll.Round{Start: w.now, Config: config.DefaultCluster()}
	w.tracker.judge(round, c, w.now)
	_, _, events := round.Results()
	w.events = append(w.events, events...)
	return g
}

func (w *world) run(d time.Duration, step func(*world)) *snapshot.Group {
	g := w.poll()
	for range d / interval {
		step(w)
		g = w.poll()
	}
	return g
}

func produce(w *world) { w.end[0], w.end[1] = w.end[0]+150, w.end[1]+150 }

func keepUp(w *world) {
	produce(w)
	w.commit = [2]int64{w.end[0] - 20, w.end[1] - 20}
}

func freezeFirst(w *world) {
	produce(w)
	w.commit[1] = w.end[1]
}

func idle(*world) {}

func TestStatus(t *testing.T) {
	for name, test := range map[string]struct {
		setUp, step func(*world)
		want        snapshot.Status
		stalled     int
	}{
		"busy and keeping up":      {idle, keepUp, snapshot.OK, 0},
		"idle and caught up":       {idle, idle, snapshot.OK, 0},
		"a trailing marker":        {func(w *world) { w.end[0] = 1 }, idle, snapshot.OK, 0},
		"a few trailing markers":   {func(w *world) { w.end[0] = 3 }, idle, snapshot.OK, 0},
		"an open transaction":      {func(w *world) { w.commit[0], w.openFrom, w.end[0] = 5, 5, 5 }, freezeFirst, snapshot.OK, 0},
		"stuck past a transaction": {func(w *world) { w.commit[0], w.openFrom, w.end[0] = 50, 5, 50 }, freezeFirst, snapshot.Stalled, 1},
		"markers before one":       {func(w *world) { w.commit[0], w.openFrom, w.end[0] = 5, 8, 8 }, freezeFirst, snapshot.OK, 0},
		"one frozen partition":     {idle, freezeFirst, snapshot.Stalled, 1},
		"frozen on an idle topic":  {func(w *world) { w.end[0] = 500 }, idle, snapshot.Stalled, 1},
		"all frozen":               {idle, produce, snapshot.Stalled, 2},
		"no members":               {func(w *world) { w.assigned = nil }, produce, snapshot.Stopped, 0},
		"no members, caught up":    {func(w *world) { w.assigned = nil }, idle, snapshot.OK, 0},
		"self-assigned and moving": {func(w *world) { w.assigned = nil }, keepUp, snapshot.OK, 0},
		"self-assigned, one stuck": {func(w *world) { w.assigned = nil }, freezeFirst, snapshot.Stalled, 1},
		"no longer assigned":       {func(w *world) { w.assigned = []int32{1} }, freezeFirst, snapshot.OK, 0},
		"too slow": {idle, func(w *world) {
			produce(w)
			w.commit[0], w.commit[1] = w.commit[0]+75, w.commit[1]+75
		}, snapshot.FallingBehind, 0},
		"far behind but steady": {func(w *world) { w.run(time.Minute, produce) }, func(w *world) {
			produce(w)
			w.commit[0], w.commit[1] = w.commit[0]+150, w.commit[1]+150
		}, snapshot.OK, 0},
		"commits once a minute": {idle, func(w *world) {
			if produce(w); w.end[0]%600 == 0 {
				w.commit = w.end
			}
		}, snapshot.OK, 0},
		"an unreadable partition": {func(w *world) { w.end[0] = snapshot.None }, idle, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			test.setUp(w)
			g := w.run(10*time.Minute, test.step)
			if g.Status != test.want || g.Topics[0].Stalled.V != test.stalled {
				t.Errorf("got %q with %d stalled, want %q with %d", g.Status, g.Topics[0].Stalled.V, test.want, test.stalled)
			}
		})
	}
}

func TestAStallTakesTheWholeWindowAndEndsWithTheNextCommit(t *testing.T) {
	w := newWorld()
	if g := w.run(2*time.Minute, freezeFirst); g.Status == snapshot.Stalled {
		t.Error("stalled before the window had passed")
	}
	if g := w.run(interval, freezeFirst); g.Status != snapshot.Stalled {
		t.Errorf("got %q after the window", g.Status)
	}
	if g := w.run(interval, keepUp); g.Status != snapshot.OK {
		t.Errorf("got %q after a commit", g.Status)
	}
}

func TestTheStallClockStartsWhenATransactionEnds(t *testing.T) {
	w := newWorld()
	w.commit[0], w.openFrom, w.end[0] = 5, 5, 5
	w.run(time.Hour, freezeFirst)
	w.openFrom = 0
	if g := w.run(time.Minute, freezeFirst); g.Status == snapshot.Stalled {
		t.Error("the wait for the transaction counted as a stall")
	}
}

func TestRewind(t *testing.T) {
	w := newWorld()
	w.run(time.Minute, keepUp)
	w.commit[0] -= 300
	if g := w.poll(); g.Status != snapshot.Rewound || len(w.events) != 1 || w.events[0].Count != 300 {
		t.Errorf("got %q and %+v", g.Status, w.events)
	}
	if g := w.run(interval, keepUp); g.Status != snapshot.OK {
		t.Errorf("got %q after catching up", g.Status)
	}
	w.topicID[0], w.end, w.commit = 1, [2]int64{}, [2]int64{}
	if g := w.poll(); g.Status != snapshot.OK {
		t.Errorf("got %q for a re-created topic", g.Status)
	}
}

func TestTotals(t *testing.T) {
	w := newWorld()
	w.oldest, w.end, w.commit = [2]int64{40, 7}, [2]int64{100, 50}, [2]int64{10, snapshot.None}
	gt := w.poll().Topics[0]
	if gt.Lag.V != 90 || gt.OffsetSum.V != 9 || gt.UnreadDeleted.V != 30 || gt.Commits[1].Lag.Known {
		t.Errorf("with one commit missing: %+v", gt)
	}
	w.commit[1], w.end[1] = 20, snapshot.None
	if gt = w.poll().Topics[0]; gt.Lag.Known || gt.MaxLagSeconds.Known || gt.OffsetSum.V != 30 || gt.Commits[0].Lag.V != 90 {
		t.Errorf("with one end missing: %+v", gt)
	}
}

func TestLagInSeconds(t *testing.T) {
	for name, test := range map[string]struct {
		play func(*world) *snapshot.Group
		want time.Duration
	}{
		"stopped for hours on a steady stream": {func(w *world) *snapshot.Group { return w.run(5*time.Hour, produce) }, 5 * time.Hour},
		"caught up":                            {func(w *world) *snapshot.Group { return w.run(time.Hour, idle) }, 0},
		"a burst after idleness behind a marker": {func(w *world) *snapshot.Group {
			w.end[0] = 1
			w.run(3*time.Hour, idle)
			return w.run(interval, produce)
		}, interval},
		"stopped after idleness, then a long stream": {func(w *world) *snapshot.Group {
			w.run(time.Hour, keepUp)
			w.commit = w.end
			w.run(3*time.Hour, idle)
			return w.run(time.Hour, produce)
		}, time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			got := test.play(newWorld()).Topics[0].MaxLagSeconds
			if !got.Known || math.Abs(got.V-test.want.Seconds()) > 2*interval.Seconds() {
				t.Errorf("got %+v, want %s", got, test.want)
			}
		})
	}
}

// dateBacklog answers the search into the past from a log whose record i has the stamp stamps[i].
func dateBacklog(g *growth, stamps []int64, offset, now int64) (float64, bool) {
	for asked, needed := g.nextLookup(offset, now); needed; asked, needed = g.nextLookup(offset, now) {
		found, stamp := int64(snapshot.None), int64(snapshot.None)
		for i := len(stamps) - 1; i >= 0 && stamps[i] >= asked; i-- {
			found, stamp = int64(i), stamps[i]
		}
		g.lookupsLeft--
		g.learn(asked, found, stamp, now)
	}
	return g.age(offset, now)
}

func TestABacklogOlderThanTheHistory(t *testing.T) {
	const now = 1_800_000_000_000
	stream := func(count int, from, step time.Duration) (stamps []int64) {
		for i := range count {
			stamps = append(stamps, now-(from-time.Duration(i)*step).Milliseconds())
		}
		return stamps
	}
	for name, test := range map[string]struct {
		stamps []int64
		offset int64
		want   time.Duration
	}{
		"a steady stream":                {stream(7200, 2*time.Hour, time.Second), 1800, 90 * time.Minute},
		"a burst soon after old records": {append(stream(100, 15*time.Minute, time.Second), stream(5000, 5*time.Minute, time.Millisecond)...), 101, 5 * time.Minute},
		"a trickle after a burst":        {append(stream(5000, 15*time.Minute, time.Millisecond), stream(890, 890*time.Second, time.Second)...), 4000, 15 * time.Minute},
		"a burst after a week":           {append(stream(100, 7*24*time.Hour, time.Second), stream(5000, 5*time.Minute, time.Millisecond)...), 101, 5 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			var g growth
			g.observe(int64(len(test.stamps)), now)
			if _, known := g.age(test.offset, now); known {
				t.Error("the age is known before any search")
			}
			if got, known := dateBacklog(&g, test.stamps, test.offset, now); !known || math.Abs(got-test.want.Seconds()) > 2*interval.Seconds() {
				t.Errorf("got %.0f s, want %s", got, test.want)
			}
		})
	}
	t.Run("stamps that are not times of arrival", func(t *testing.T) {
		var g growth
		g.observe(500, now-30_000)
		g.observe(1000, now)
		if got, known := dateBacklog(&g, stream(1000, 365*24*time.Hour, time.Second), 10, now); !known || got != 30 {
			t.Errorf("got %.0f s, want the 30 s that were watched", got)
		}
	})
}

func TestAShareGroupIsJudgedByItsLagNotItsStartOffset(t *testing.T) {
	w := newWorld()
	w.share = true
	g := w.run(time.Hour, keepUp)
	if gt := g.Topics[0]; g.Status != snapshot.OK || gt.MaxLagSeconds.V > interval.Seconds() || gt.Commits[0].Offset != 0 || gt.OffsetSum.V != 0 {
		t.Errorf("keeping up: got %q and %+v", g.Status, gt)
	}
	if g = w.run(5*time.Minute, freezeFirst); g.Status != snapshot.Stalled || len(w.events) != 0 {
		t.Errorf("frozen: got %q and %+v", g.Status, w.events)
	}
}

func TestAStoppedGroupThatStartsIsNotStalled(t *testing.T) {
	w := newWorld()
	w.assigned = nil
	w.run(time.Hour, produce)
	end := w.end
	w.end[0] = snapshot.None
	w.poll()
	w.end, w.assigned = end, []int32{0, 1}
	if g := w.run(time.Minute, produce); g.Status != snapshot.OK {
		t.Errorf("got %q before its first commit", g.Status)
	}
}

func TestADeletedMarkerIsNoLoss(t *testing.T) {
	w := newWorld()
	w.oldest, w.end, w.commit = [2]int64{11, 11}, [2]int64{11, 11}, [2]int64{10, 10}
	if got := w.poll().Topics[0].UnreadDeleted; got != opt.Of[int64](0) {
		t.Errorf("got %+v", got)
	}
}

func TestNothingIsOKUntilEveryCommitHasMovedOrTheWindowHasPassed(t *testing.T) {
	for name, test := range map[string]struct {
		step  func(*world)
		after time.Duration
		want  snapshot.Status
	}{
		"moving":           {keepUp, interval, snapshot.OK},
		"one of two stuck": {freezeFirst, 2 * time.Minute, snapshot.Stalled},
		"crashed":          {func(w *world) { produce(w); w.assigned = nil }, 2 * time.Minute, snapshot.Stopped},
	} {
		w := newWorld()
		produce(w)
		for range test.after / interval {
			if g := w.poll(); g.Status != "" || g.Topics[0].Stalled.Known || g.Topics[0].Standstill != snapshot.Unproven {
				t.Fatalf("%s: got %q and %+v too early", name, g.Status, g.Topics[0])
			}
			test.step(w)
		}
		if g := w.poll(); g.Status != test.want || !g.Topics[0].Stalled.Known {
			t.Errorf("%s: got %q, want %q", name, g.Status, test.want)
		}
	}
}

func TestAnUnreadableCommitKeepsItsClock(t *testing.T) {
	w := newWorld()
	w.run(5*time.Minute, freezeFirst)
	w.hidden = true
	if g := w.poll(); g.Topics[0].Stalled.Known {
		t.Errorf("got %+v without the commit", g.Topics[0].Stalled)
	}
	w.hidden = false
	if g := w.poll(); g.Status != snapshot.Stalled {
		t.Errorf("got %q once it could be read again", g.Status)
	}
}
