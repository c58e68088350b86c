package statuspage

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

func stall(group string) api.Finding {
	return api.Finding{
		Name: "KafkaConsumerGroupStalled", Severity: api.Critical, Summary: "A group has stalled", Since: noon(),
		Verdict: "The client is stuck.", Confidence: api.Medium, Evidence: []string{"Its commit stands still."},
		Action: "Restart it.", Command: "describe --group 'a<b'", Avoid: "Do not reset.", Confirm: "Lag falls.", Runbook: "yes",
		Affected: api.Affected{Groups: []string{group}},
	}
}

func TestHeadlineIsGreenOnlyWhenEverythingWasSeen(t *testing.T) {
	tests := map[string]struct {
		change     func(*cluster)
		tone, text string
	}{
		"healthy":     {func(*cluster) {}, "good", "No problem found"},
		"pending":     {func(c *cluster) { c.Report.Findings = []api.Finding{{Severity: api.Critical, State: api.Pending}} }, "warning", "1 pending finding"},
		"no poll yet": {func(c *cluster) { c.Snapshot = nil }, "unknown", "Waiting for the first poll"},
		"old poll":    {func(c *cluster) { c.Snapshot.Time = noon().Add(-2 * time.Minute) }, "unknown", "No current data"},
		"no answer":   {func(c *cluster) { c.Snapshot = &snapshot.Cluster{Time: noon()} }, "unknown", "No broker answered"},
		"a gap": {func(c *cluster) {
			c.Report = api.Report{NotSeen: []api.Unseen{{What: "MBeans"}}}
		}, "unknown", "No problem in what could be seen"},
		"findings": {func(c *cluster) {
			*c = watched(c.Snapshot, stall("a"), stall("b"), api.Finding{Severity: api.Warning}, api.Finding{Severity: api.Info})
		}, "critical", "2 critical findings, 1 warning"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			c := watched(healthy("billing"))
			tt.change(&c)
			page := open(t, serve(c), "/")
			page.expect("h1", tt.text)
			if class := attribute(page.all("h1")[0], "class"); class != "headline "+tt.tone {
				t.Errorf("class = %q, want %s", class, tt.tone)
			}
		})
	}
}

func TestAgeOfTheData(t *testing.T) {
	snap := healthy()
	page := open(t, serve(watched(snap)), "/")
	page.expect("#age", "Polled 4 s ago")
	page.expect(".stale")

	snap.Time = noon().Add(-10 * time.Minute)
	page = open(t, serve(watched(snap)), "/")
	page.expect(".stale #age", "Polled 10 min ago")
}

func TestFindingShowsEveryPart(t *testing.T) {
	page := open(t, serve(watched(healthy("billing"), stall("billing"))), "/")
	page.expect("#findings summary", "critical A group has stalled since 12:00:00")
	page.expect("#findings dd", "The client is stuck. Confidence: medium.", "Its commit stands still.",
		"Restart it.describe --group 'a<b'Copy", "Do not reset.", "Lag falls.", "group billing", "KafkaConsumerGroupStalled")
	page.click("#findings", "group billing").expect("#findings strong", "A group has stalled")
	page.click("#findings", "KafkaConsumerGroupStalled").expect("h1", "KafkaConsumerGroupStalled")
}

func TestBrokers(t *testing.T) {
	snap := healthy()
	lost := snap.Brokers[0]
	lost.ID, lost.Up, lost.Problem, lost.MBeans, lost.MetricsUp = 2, false, "refused", nil, opt.Of(false)
	snap.Brokers = append(snap.Brokers, lost, snapshot.Broker{ID: 101, ControllerOnly: true, MetricsUp: opt.Of(false)})
	open(t, serve(watched(snap)), "/").expect("#brokers td",
		"1 kafka-1:9092 controller", "up", "250 of 1,000", "–", "Peak: 0 per second 0", "Peak: 3.0 per second 3.0", "–", "–",
		"2 kafka-1:9092", "down refused metrics unreadable", "– of 1,000", "–", "Peak: 0 per second –", "Peak: 3.0 per second –", "–", "–",
		"101 controller only", "unknown metrics unreadable")
}

func TestBrokersWithoutMetricsNameTheFlag(t *testing.T) {
	snap := healthy()
	snap.Brokers = []snapshot.Broker{{ID: 1, Up: true, Listed: true}}
	page := open(t, serve(watched(snap)), "/")
	page.expect("#brokers th", "Node", "State")
	page.expect("#brokers code", "--broker.metrics")
}

func TestGroupsComeWorstFirst(t *testing.T) {
	snap := healthy("a-fine", "b-lagging", "c-unread", "d-behind", "e-stalled", "f-named")
	snap.Group("b-lagging").Topics[0].MaxLagSeconds = opt.Of(200.0)
	unread := snap.Group("c-unread")
	unread.Status, unread.Topics = "", append(unread.Topics, snapshot.GroupTopic{Topic: &snap.Topics[0]})
	snap.Group("d-behind").Status = snapshot.FallingBehind
	snap.Group("e-stalled").Status = snapshot.Stalled
	page := open(t, serve(watched(snap, stall("f-named"))), "/")
	page.expect("#groups .id", "e-stalled", "d-behind", "f-named", "c-unread", "b-lagging", "a-fine")
	if got, want := page.texts("#groups tbody tr")[3], "c-unread unknown – – Stable"; !strings.HasPrefix(got, want) {
		t.Errorf("a group with unread lag reads %q, want %q first", got, want)
	}
}

func TestGroupWithoutCommitsIsNotGreen(t *testing.T) {
	snap := healthy("connect")
	snap.Groups[0].Topics = []snapshot.GroupTopic{}
	open(t, serve(watched(snap)), "/").expect("#groups .info", "no commits")
}

func manyGroups() *snapshot.Cluster {
	ids := make([]string, 10_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("group-%05d", i)
	}
	return healthy(ids...)
}

func TestTenThousandGroupsArePagedAndSearched(t *testing.T) {
	snap := manyGroups()
	snap.Group("group-07777").Members[0].Host = "/192.0.2.1"
	site := serve(watched(snap))
	page := open(t, site, "/")
	if size := page.Body.Len(); size > 50_000 {
		t.Errorf("the page has %d bytes", size)
	}
	page.click("#groups", "Next").expect("#groups .pager", "26–50 of 10,000 Previous Next")
	open(t, site, "/?groups=999999").expect("#groups .pager", "9,976–10,000 of 10,000 Previous")
	open(t, site, "/?groups=x").expect("#groups .pager", "1–25 of 10,000 Next")
	open(t, site, "/?q=GROUP-099").click("#groups", "Next").expect("#groups .pager", "26–50 of 100 Previous Next")
	open(t, site, "/?q=192.0.2.1").expect("#groups .id", "group-07777")
	open(t, site, "/?q=nothing").expect("#groups .empty", "No group matches.")
}

func TestTimeline(t *testing.T) {
	snap := healthy("billing", "other")
	snap.Events = []snapshot.Event{
		{Kind: snapshot.LeaderElection, Topic: "orders"},
		{Kind: snapshot.TopicRecreated, Topic: "elsewhere"},
		{Kind: snapshot.BrokerDown, Broker: 1},
		{Kind: snapshot.Rebalance, Group: "other", Broker: 1},
		{Kind: snapshot.Departure, Group: "billing", Reason: snapshot.SessionTimeout},
	}
	page := open(t, serve(watched(snap)), "/")
	page.expect("#events .badge", "session timeout", "rebalance", "broker down", "topic recreated", "leader election")
	page.click("#events .id", "billing").expect("#events .id", "billing", "broker 1", "orders")
}

func TestSources(t *testing.T) {
	snap := healthy()
	snap.Sources = append(snap.Sources, snapshot.Source{Name: "groups", Problems: []snapshot.Gap{{What: "Groups", Why: "denied.", Fix: "Grant Describe."}}})
	snap.Clients = []snapshot.Client{{Target: "app:9999"}}
	page := open(t, serve(watched(snap)), "/")
	page.expect("#sources .good", "lag")
	page.expect("#sources tr", "groups Groups: denied. To see it: Grant Describe.")
	page.expect("#clients td", "app:9999", "unreadable")
}

func TestSeveralClusters(t *testing.T) {
	east, west := healthy("billing"), healthy("audit")
	east.Name, west.Name = "east", "west & north"
	overview := open(t, serve(watched(east), watched(west, stall("audit")), cluster{Name: "new"}), "/")
	overview.expect("h2", "east No problem found", "west & north 1 critical finding", "new Waiting for the first poll")
	page := overview.click("main", "west & north")
	page.click("#groups", "audit").expect("#group-id", "audit")
	if !slices.Equal(page.click(".tabs", "east").texts("#groups .id"), []string{"billing"}) {
		t.Error("the tab did not lead to the other cluster")
	}
}
