//go:build full

package pages

import (
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	. "github.com/epochwatch/epochwatch/internal/status/statustest"
	"github.com/epochwatch/epochwatch/lab/browser"
)

func TestSearchFindsWhatThePageOrALogSays(t *testing.T) {
	v := visitScene(t, "billing", "fresh", "lossy", "waiting")
	v.Poll(Happen(Depart("lossy", "worker-7", snapshot.SessionTimeout)), func(c *snapshot.Cluster) {
		fresh := c.Group("fresh")
		fresh.Topics, fresh.Members[0].Assigned = []snapshot.GroupTopic{}, []snapshot.Assignment{{Topic: "Events", Partitions: []int32{0, 1}}}
		c.Group("waiting").Leaving = []snapshot.Member{{ID: "m", ClientID: "just-gone"}}
	})
	for text, want := range map[string]string{
		"events": "fresh", "events-0": "fresh", "events-2": "", "worker-7": "lossy", "10.0.0.9": "lossy", "just-gone": "waiting", `"billing"`: "billing",
		"orders-2": "billing,lossy,waiting,orders", "orders-3": "",
	} {
		v.open("/?q=" + url.QueryEscape(text))
		v.reads(":is(#groups, #topics) td:first-child", want)
	}
}

func TestAGroupsPage(t *testing.T) {
	v := visitScene(t, "billing", "audit")
	v.Pass(4 * time.Minute)
	v.Poll(Happen(Depart("billing", "worker-7", snapshot.SessionTimeout), Depart("audit", "other", snapshot.Left)))
	v.Pass(3 * time.Minute)
	v.Poll(Happen(snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders", Evidence: "The leader epoch rose on 1 partition of orders."}))
	// A critical finding about a topic names the group, whose own is only a warning.
	v.Pass(12*time.Minute, Trail("billing", time.Hour), func(c *snapshot.Cluster) {
		c.Topics[0].Held = []snapshot.Hold{{Since: c.Since.Add(-time.Hour), Waiting: []string{"billing"}}}
	})
	v.open("/group?id=billing")
	v.reads("#title .badge, #findings summary > .badge", "lag high,warning,critical")
	v.reads("#since dd", "keeping pace for at least 19 min, since 12:00:00")
	v.reads("#charts .legend", "60,in 30.0,out 30.0")
	v.reads("#charts figure:first-child .mark title", "12:04:00 Client worker-7 is no longer in group billing.,12:07:15 The leader epoch rose on 1 partition of orders.")
	v.Expect(`[...document.querySelectorAll("#charts figure:first-child .mark")].map(e => e.getBBox().x)`, "24,45")
	v.Look("group")

	v.Pass(2*time.Minute, Stall("billing"))
	v.Refresh()
	v.reads("#charts figure:last-child .legend", "in 30.0,out 0")
}

func TestTheOverviewOfSeveralClusters(t *testing.T) {
	v, other := visitScene(t, "billing"), New("staging", "audit")
	server := httptest.NewServer(siteOf(v.Scene, other))
	defer server.Close()
	v.Pass(10*time.Minute, Stall("billing"))
	v.Go(server.URL)
	other.Pass(11 * time.Minute)
	v.Refresh()
	v.reads("h2", "lab 1 critical finding, 1 pending finding,staging No problem found")
	v.Look("overview")
	v.Follow("main a", "billing")
	v.Look("tabs")
	v.Follow("#tabs a", "staging")
	v.reads("#groups td:first-child", "audit")
}

func TestEveryNameLeadsToItsPage(t *testing.T) {
	v := visitScene(t, "audit", "billing", "stock")
	trouble := []Change{Stall("billing"), Kill(3), func(c *snapshot.Cluster) {
		c.Broker(2).MBeans.Errors[mbeans.RequestError{Request: "Fetch", Error: "FETCH_SESSION_ID_NOT_FOUND"}] = float64(c.Polls)
	}}
	v.Poll(append(trouble, Happen(
		snapshot.Event{Kind: snapshot.BrokerDown, Broker: 3, Evidence: "Broker 3 does not answer: connection refused."},
		snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders", Evidence: "The leader epoch rose on 1 partition of orders; partition 2 is at epoch 5 with leader 1."},
	))...)
	v.Pass(17*time.Minute, trouble...)
	v.open("/")
	v.Look("status")
	v.reads("#events .text a", "orders,1,3")
	v.reads(".finding:first-of-type :is(summary, [id$=-evidence] li:first-child) a", "billing,orders-0,orders-1,orders-2")

	v.Follow("#findings a", "orders-1")
	v.reads("#title, #size dd", "orders 3 under-replicated,18 MiB")
	v.reads("#partition-2 td, #partition-2 s", "2,under-replicated,1,4,3 1 2,3,0,15,200,3 MiB")
	v.reads(".finding:first-of-type strong", "A replica is out of sync on 3 partitions")
	v.reads("#readers td:first-child", "billing,audit,stock")
	v.reads("#events .badge", "leader election")
	v.Expect(browser.Texts("#incidents a")+`.includes("KafkaUnderReplicated")`, "true")
	v.Look("topic")

	v.Follow("#partition-1 a", "2")
	v.reads("#title, #sessions dd, #leads dd", "Broker 2 up,1,250 of 1,000")
	v.reads("#errors td, #load dd, #load .legend, #disks .meter", "Fetch,FETCH_SESSION_ID_NOT_FOUND,69,12 ms,in 2 KiB,out 4 KiB,90%,60 GiB free of 100 GiB")
	v.reads("#groups td:first-child", "billing")
	v.Look("broker")

	v.open("/broker?id=3")
	v.reads("#title, #metrics dd, #events .badge, :is(#errors, #load, #disks) .empty",
		"Broker 3 down,unreadable,Its error counts were not read.,Its load was not read.,Its log directories were not read.,broker down")
	v.Look("broker-down")
	v.Follow("#incidents a", "KafkaBrokerDown")
	v.Look("incident")
	v.Follow(".back a", "Incidents")
	v.Look("incidents")
	v.Follow(".incident a", "billing")
	v.Follow("#findings a", "KafkaConsumerGroupStalled")
	v.Look("runbook")
	v.Follow(".back a", "Runbooks")
	v.Look("runbooks")
	v.open("/finding?alert=KafkaBrokerDown&cluster=lab&broker=3")
	v.Look("finding")

	v.Unwatch() // the console tells of every 404
	v.open("/no/such/page")
	v.Look("not-found")
	v.Follow("main a", "Back to the status page")
	v.reads("#brokers-up dd", "2 of 3 up")
}
