package series

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func pollOf(n int, lag opt.Value[int64], ends ...int64) *snapshot.Cluster {
	topic := &snapshot.Topic{Name: "orders"}
	for _, end := range ends {
		topic.Partitions = append(topic.Partitions, snapshot.Partition{End: end})
	}
	return &snapshot.Cluster{
		Time: time.UnixMilli(int64(n+1) * 15_000), GroupsComplete: opt.Of(true),
		Groups: []snapshot.Group{{ID: "shop", Topics: []snapshot.GroupTopic{{Topic: topic, Lag: lag, Commits: make([]snapshot.Commit, len(ends))}}}},
	}
}

func TestATrailGivesBackTheLastPollsExactly(t *testing.T) {
	s, random := New(nil), rand.New(rand.NewPCG(3, 4))
	var want []Reading
	for n, end := 0, int64(0); n < 3*trailPolls; n++ {
		lag := opt.Value[int64]{V: []int64{0, 0, -1, random.Int64N(1e6), math.MinInt64, math.MaxInt64}[random.IntN(6)], Known: n == 0 || random.IntN(9) > 0}
		end += []int64{0, 150, 1 << 40}[random.IntN(3)]
		c := pollOf(n, lag, end)
		s.Append(c)
		want = append(want[max(0, len(want)-trailPolls+1):], Reading{Time: c.Time, Lag: lag, Written: end})
		got := s.Trail("shop")
		for i, w := range want {
			if len(got) != len(want) || !got[i].Time.Equal(w.Time) || got[i].Lag.Known != w.Lag.Known || w.Lag.Known && (got[i].Lag != w.Lag || got[i].Written != w.Written) ||
				got[i].Continues != (i > 0 && w.Lag.Known && want[i-1].Lag.Known) {
				t.Fatalf("after poll %d, reading %d of %d is %+v, want %+v", n, i, len(got), got[i], w)
			}
		}
	}
	if size := len(s.trails.byGroup["shop"].Steps); size > 21*trailPolls {
		t.Errorf("it holds %d bytes", size)
	}
}

func TestWhatIsNoRateBreaksATrail(t *testing.T) {
	s, lag := New(nil), opt.Of[int64](5)
	for n, ends := range [][]int64{{100}, {110}, {120, 9000}, {130, 9010}, {40, 9020}, {50, 9030}} { // a first commit, and then a cut
		s.Append(pollOf(n, lag, ends...))
	}
	restarted := New(nil)
	restarted.Restore(s.Save())
	restarted.Append(pollOf(20, lag, 60, 9040))
	restarted.Append(pollOf(21, lag, 70, 9050))
	got := ""
	for _, r := range restarted.Trail("shop") {
		got += map[bool]string{true: "-", false: "|"}[r.Continues]
	}
	if got != "|-|-|-||-" {
		t.Errorf("it goes %s", got)
	}
}

func TestATrailEndsWithItsGroup(t *testing.T) {
	for complete, lasts := range map[bool]int{true: 1, false: trailPolls} {
		s := New(nil)
		s.Append(pollOf(0, opt.Of[int64](5), 100))
		polls := 0
		for ; s.Trail("shop") != nil && polls <= trailPolls; polls++ {
			c := pollOf(polls+1, opt.Value[int64]{})
			c.Groups, c.GroupsComplete = nil, opt.Of(complete)
			s.Append(c)
		}
		if polls != lasts {
			t.Errorf("with complete listings %t it lasts %d polls", complete, polls)
		}
	}
}
