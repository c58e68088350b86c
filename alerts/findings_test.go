package alerts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func manyGroups(n int) *scene {
	s := newScene(3 * time.Minute)
	for i := range n {
		g := s.group(fmt.Sprintf("group-%05d", i), 1, hostA, hostB)
		s.still(g, snapshot.Frozen, long)
	}
	return s
}

func TestManyFindingsFoldIntoOneThatNamesThemAll(t *testing.T) {
	s := manyGroups(500)
	s.Groups[321].Topics[0].Lag.V = 1e6
	findings := slices.DeleteFunc(s.judge().Report.Findings, func(f api.Finding) bool { return f.Name != "KafkaConsumerGroupStalled" })
	named := 0
	for _, f := range findings {
		named += len(f.Affected.Groups)
	}
	if len(findings) != mostAlike || named != 500 || findings[0].Affected.Groups[0] != "group-00321" {
		t.Errorf("%d findings name %d groups, first %v", len(findings), named, findings[0].Affected)
	}
}

// Each case is one on which a finding and its alert once disagreed.
func TestAFindingIsItsAlert(t *testing.T) {
	const thrashing = "KafkaFetchSessionCacheThrashing"
	runVerdicts(t, []verdictCase{
		{"a storm whose group is ok for one poll", long, func(s *scene) {
			s.group("shop", 1, hostA)
			for ago := long; ago > 0; ago -= 20 * time.Second {
				s.happened(ago, 1, snapshot.Event{Kind: snapshot.Rebalance, Group: "shop", Count: 1})
			}
			s.until(0, func(c *snapshot.Cluster) { c.Groups[0].Status = snapshot.FallingBehind })
		}, "critical KafkaRebalanceStorm undetermined", nil},
		{"timeouts that have left the timeline", long, func(s *scene) {
			s.group("shop", 1, hostA)
			s.depart(3, "shop", hostA, snapshot.SessionTimeout)
			s.past = append(s.past, func(c *snapshot.Cluster, _ time.Duration) { c.Events = nil })
		}, "warning KafkaConsumerSessionTimeouts undetermined", []string{"lost 3 members", "Heartbeats stopped"}},
		{"three kinds of epoch error, each under the threshold", long, func(s *scene) {
			s.Broker(1).Requests["ListOffsets"] = true
			for _, add := range []meter{wrongEpochs, errorMeter("Fetch", "UNKNOWN_LEADER_EPOCH"), errorMeter("ListOffsets", "FENCED_LEADER_EPOCH")} {
				s.always(add, 0.7)
			}
		}, "", nil},
		{"99 errors at once, which increase() rounds up", long, func(s *scene) {
			s.count(notFound, 1, time.Hour, 59*time.Minute)
			s.count(notFound, 99, 80*time.Second, 79*time.Second)
		}, "warning KafkaFetchSessionErrorBurst client_bug", []string{"None in the last 1m"}},
		{"a cache that has emptied", long, func(s *scene) {
			s.Broker(1).SessionSlots, s.Broker(1).MBeans.Sessions = opt.Of[int64](128), opt.Of(3.0)
			s.count(evictions, 2, time.Hour, time.Minute)
		}, "warning " + thrashing + " undetermined", []string{"3 sessions in 128 slots", "has ended", "Action:Nothing"}},
		{"a full cache that has stopped evicting", long, func(s *scene) {
			s.fillCache()
			s.count(evictions, 20, time.Hour, 90*time.Second)
		}, "warning " + thrashing + " session_leak", []string{"It has ended, or paused", "Action:Nothing is urgent"}},
	})
}

func TestAFindingTakesItsFiguresFromTheAlert(t *testing.T) {
	s := newScene(long)
	s.fillCache()
	s.count(evictions, 8, 40*time.Second, 0)
	s.count(notFound, 1, 40*time.Second, 0)
	outcome := s.judge()
	f, a := outcome.Report.Findings[0], outcome.Alerts().List().All()[1]
	if f.Name != a.Name || f.Value != a.Value || !f.Since.Equal(a.Since) || f.Severity != a.Severity || f.State != api.Pending {
		t.Errorf("the finding %+v is not the alert %+v", f, a)
	}
	if text := fmt.Sprint(f.Summary, f.Evidence); strings.Count(text, "0.13") != 2 || !strings.Contains(a.Description, "turnover of 0.13") {
		t.Errorf("the turnover differs between %q and %q", text, a.Description)
	}
}

func TestAHeldAlertSaysWhatItRestsOn(t *testing.T) {
	since := func(s *scene, age time.Duration, change func(*snapshot.Cluster)) {
		s.still(s.group("shop", 1, hostA), snapshot.Frozen, long)
		s.past = append(s.past, func(c *snapshot.Cluster, itsAge time.Duration) {
			if itsAge < age {
				change(c)
			}
		})
	}
	const stalled = "critical KafkaConsumerGroupStalled stuck_client"
	runVerdicts(t, []verdictCase{
		{"unread", long, func(s *scene) {
			since(s, 3*time.Minute, func(c *snapshot.Cluster) { c.Groups, c.GroupsComplete = nil, opt.Of(false) })
		}, stalled, []string{"This evidence is 3m old", "restart the client: app on", "group shop"}},
		{"ended", long, func(s *scene) {
			since(s, 30*time.Second, func(c *snapshot.Cluster) { c.Groups[0].Topics[0].Stalled.V = 0 })
		}, stalled, []string{"Last seen 30s ago", "It has ended"}},
		{"deleted", long, func(s *scene) { since(s, 2*time.Minute, func(c *snapshot.Cluster) { c.Groups = nil }) }, "", nil},
	})
}
