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

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
)

const pageFitsItsWindow = "document.documentElement.scrollWidth <= innerWidth"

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
	b := openBrowser(t)

	// Hostile ids stay text, and each leads to its own group.
	for _, shown := range hostile {
		b.do(chromedp.Navigate(home + "?q=onerror"))
		b.click("#groups a", shown)
		b.await(textOfAll("#group-id"), shown)
		b.await(textOfAll("#members td:first-child"), hostileClient)
		b.await(`document.querySelectorAll("main img, main script").length`, "0")
		b.await("document.title", shown+" · epochwatch")
	}
	b.resize(375, 700)
	b.await(pageFitsItsWindow, "true")

	// Without broker metrics much goes unseen, so the verdict is not green.
	b.do(chromedp.Navigate(home))
	b.await(`document.querySelector("h1").className`, "headline unknown")
	b.await(pageFitsItsWindow, "true")

	// New data arrives by itself, and disturbs neither the search, the scroll nor an opened section.
	b.eval(`document.querySelector("#unseen summary").click()`)
	b.do(chromedp.SendKeys(chromedp.CSS("input[name=q]"), "batch-3"))
	b.await(`document.querySelectorAll("#groups tbody tr").length`, "10")
	b.eval("scrollTo(0, 300)")
	must(t, c.Commit(t.Context(), "batch-3-new", topic, 0, 3, -1))
	b.await(textOfAll("#groups tbody tr:first-child td:is(:nth-child(1), :nth-child(3))"), "batch-3-new,7")
	b.awaitRefresh()
	b.await(`[scrollY, document.activeElement.value, document.getElementById("unseen").open]`, "300,batch-3,true")

	b.prefer("light")
	b.await("getComputedStyle(document.body).backgroundColor", "rgb(246, 247, 249)")
	b.prefer("dark")
	b.await("getComputedStyle(document.body).backgroundColor", "rgb(16, 19, 24)")

	// A page that has lost its daemon says so.
	const notice = `[...document.querySelectorAll(".notice")].filter(e => e.checkVisibility()).map(e => e.className)`
	b.await(notice, "")
	b.unwatch()
	d.Kill()
	b.await(notice, "notice if-offline")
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

	b := openBrowser(t)
	b.prefer("light")
	b.do(chromedp.Navigate(behindPrefix(t, d)))
	b.await(textOfAll("#groups tbody tr:first-child :is(a, .badge)"), "fraud-check,stalled")
	b.await(textOfAll("#alerts tr:has(.critical) a")+`.includes("KafkaFetchSessionErrorSpike")`, "true")
	b.await(`document.querySelector("h1").className`, "headline critical")
	b.await(textOfAll(`#brokers tr:has([data-label="Session errors"] .alarming) strong`)+`.includes("2")`, "true")
	b.await(textOfAll("#events .badge")+`.includes("leader election")`, "true")
	b.await(textOfAll("#events tr:has(.warning) :is(.badge, a)"), "session timeout,reports")
	b.await(pageFitsItsWindow, "true")
	b.screenshot("status-page")
	b.prefer("dark")
	b.screenshot("dark")
	b.resize(375, 700)
	b.await(pageFitsItsWindow, "true")
	b.screenshot("phone")

	b.resize(1280, 900)
	b.click("#groups a", "fraud-check")
	b.await(textOfAll("#partitions tbody tr:first-child :is(td:first-child, .badge)"), "payments-2,stalled")
	b.screenshot("group")
	b.click("#findings a", "KafkaConsumerGroupStalled")
	b.await(textOfAll("article h1"), "KafkaConsumerGroupStalled")
	b.screenshot("runbook")
}
