//go:build full

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
	"github.com/epochwatch/epochwatch/lab/browser"
)

// behindPrefix serves the daemon under a path that it knows nothing about, and returns the page's address.
func behindPrefix(t *testing.T, d *daemon) string {
	t.Helper()
	proxy := httptest.NewServer(http.StripPrefix("/tools/kafka", httputil.NewSingleHostReverseProxy(try(url.Parse(d.url))(t))))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/tools/kafka/"
}

func TestPageInBrowser(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	topic := newTopic(t, c)
	must(t, c.Produce(t.Context(), topic, 0, 10))
	const hostileClient = `"><img src=x onerror="document.title='run'">`
	hostile := map[string]string{
		`<script>document.title='run'</script>`: `<script>document.title='run'</script>`,
		"../a/b?c=1&id=d#e%2F":                  "../a/b?c=1&id=d#e%2F",
		"..":                                    "..",
		"two\nlines \x1b[31m'red'":              `two\nlines \x1b[31m'red'`,
	}
	for id := range hostile {
		member := try(c.Client(kgo.ClientID(hostileClient), kgo.ConsumerGroup(id), kgo.ConsumeTopics(topic)))(t)
		t.Cleanup(member.Close)
	}
	for i := range 40 {
		must(t, c.Commit(t.Context(), fmt.Sprintf("batch-%02d", i), topic, 0, 10, -1))
	}
	d := watch(t, c)
	home := behindPrefix(t, d)
	b := browser.Open(t)

	// Hostile ids stay text, and each leads to its own group.
	for _, shown := range hostile {
		b.Go(home + "?q=onerror")
		b.Follow("#groups a", shown)
		b.Await(browser.Texts("#group-id"), shown)
		b.Await(browser.Texts("#members td:first-child"), hostileClient)
		b.Await(`document.querySelectorAll("main img, main script").length`, "0")
		b.Await("document.title", shown+" · epochwatch")
	}
	b.Phone()
	b.Await(browser.FitsItsWindow, "true")

	// Without broker metrics much goes unseen, so the verdict is not green.
	b.Go(home)
	b.Await(`document.querySelector("h1").className`, "headline unknown")
	b.Await(browser.FitsItsWindow, "true")

	// New data arrives by itself, and disturbs neither the search, the scroll nor an opened section.
	b.Eval(`document.querySelector("#unseen summary").click()`)
	b.Type("input[name=q]", "batch-3")
	b.Await(`document.querySelectorAll("#groups tbody tr").length`, "10")
	b.Eval("scrollTo(0, 300)")
	must(t, c.Commit(t.Context(), "batch-3-new", topic, 0, 3, -1))
	b.Await(browser.Texts("#groups tbody tr:first-child td:is(:nth-child(1), :nth-child(3))"), "batch-3-new,7")
	b.Refresh()
	b.Await(`[scrollY > 0, document.activeElement.value, document.getElementById("unseen").open]`, "true,batch-3,true")

	b.Prefer("light")
	b.Await("getComputedStyle(document.body).backgroundColor", "rgb(246, 247, 249)")
	b.Prefer("dark")
	b.Await("getComputedStyle(document.body).backgroundColor", "rgb(16, 19, 24)")

	// A page that has lost its daemon says so.
	b.Await(browser.Notices, "")
	b.Unwatch()
	d.Kill()
	b.Await(browser.Notices, "if-offline")
}

// TestPageDuringFaults also takes the picture in the docs.
func TestPageDuringFaults(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers, Properties: map[string]string{"max.incremental.fetch.session.cache.slots": "200"}})
	for topic, groups := range map[string][]string{"orders": {"billing", "fulfilment"}, "payments": {"ledger"}} {
		must(t, c.CreateTopic(ctx, topic, 6, 2))
		c.StartProducer(ctx, topic, 20)
		for _, group := range groups {
			c.StartConsumer(ctx, group, topic, 0)
		}
	}
	fraud := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: "fraud-check", Topic: "payments", Protocol: lab.Consumer, ClientID: "fraud-1"}))(t)
	d := watch(t, c, append(append(jmxFlags(c), logFlags(c)...), "--config.file="+tempFile(t, "epochwatch.yml", `
alerting:
  rules:
    KafkaFetchSessionErrorSpike: {window: 20s, for: 10s}
`), "--kafka.cluster=lab", "--group.stall-after=15s")...)
	d.waitPolls(20)

	must(t, try(c.JoinGroup(ctx, "reports", "orders", 3*time.Second))(t).Heartbeat(ctx)) // and no more, so it expires
	must(t, c.MoveLeader(ctx, "payments", 2))
	must(t, fraud.Stall(2))
	sessions := try(c.Node(2).FillSessionCache(ctx, "orders"))(t)
	lab.Repeat(ctx, 1, func(ctx context.Context) error { return sessions.Thrash(ctx, 8) })

	b := browser.Open(t)
	b.Prefer("light")
	b.Go(behindPrefix(t, d))
	b.Await(browser.Texts("#groups tbody tr:first-child :is(.id a, .badge)"), "fraud-check,stalled")
	b.Await(browser.Texts("#alerts tr:has(.critical) a")+`.includes("KafkaFetchSessionErrorSpike")`, "true")
	b.Await(`document.querySelector("h1").className`, "headline critical")
	b.Await(browser.Texts(`#brokers tr:has([data-label="Session errors"] .alarming) strong`)+`.includes("2")`, "true")
	b.Await(browser.Texts("#events .badge")+`.includes("leader election")`, "true")
	b.Await(browser.Texts("#events tr:has(.warning) :is(.badge, .id a)"), "session timeout,reports")
	b.Look("status-page")

	b.Follow("#groups a", "fraud-check")
	b.Await(browser.Texts("#partitions tbody tr:first-child :is(td:first-child, .badge)"), "payments-2,stalled")
	b.Await(browser.Texts("#since dd")+`[0].startsWith("stalled for")`, "true")
	b.Look("group-page")
	b.Follow("#partitions a", "payments-2")
	b.Look("topic-page")
	b.Follow("#partitions a", "2")
	b.Await(browser.Texts("#errors td")+`.includes("FETCH_SESSION_ID_NOT_FOUND")`, "true")
	b.Await(browser.Texts("#sessions dd"), fmt.Sprint(d.scrape().value("kafka_fetch_sessions", "broker", "2"), " of 200"))
	b.Look("broker-page")
}
