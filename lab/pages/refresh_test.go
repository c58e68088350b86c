//go:build full

package pages

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	. "github.com/epochwatch/epochwatch/internal/status/statustest"
	"github.com/epochwatch/epochwatch/lab/browser"
)

const openFindings = `[...document.querySelectorAll("#findings .finding")].map(e => e.open)`

func TestAFindingStaysOpenWhenItAffectsOthers(t *testing.T) {
	v := visitScene(t, "audit", "billing")
	transactionHolds := func(waiting ...string) Change {
		return func(c *snapshot.Cluster) {
			c.Topics[0].Held = []snapshot.Hold{{Since: c.Since.Add(-time.Hour), Waiting: waiting}}
		}
	}
	v.Pass(10*time.Minute, transactionHolds("audit"), Stall("billing"))
	v.open("/")
	finding := `[...document.querySelectorAll("#findings .finding")].find(e => e.textContent.includes("KafkaTransactionBlocksConsumers"))`
	for _, open := range []bool{true, false} {
		v.Eval(fmt.Sprint(finding, ".open = ", open))
		for _, waiting := range [][]string{{"audit", "billing"}, {"billing"}} {
			v.show(transactionHolds(waiting...), Stall("billing"))
			v.Expect(finding+".open", fmt.Sprint(open))
			v.Expect(finding+`.querySelectorAll(".chips a[href*=group]").length`, fmt.Sprint(len(waiting)))
		}
	}
}

func TestTwoFindingsOfOneBrokerOpenApart(t *testing.T) {
	v := visitScene(t)
	fullDisks := func(c *snapshot.Cluster) {
		full := snapshot.LogDir{Path: "/a", Online: true, Free: opt.Of[int64](1), Total: opt.Of[int64](100)}
		other := full
		other.Path = "/b"
		c.Broker(1).LogDirs = []snapshot.LogDir{full, other}
	}
	v.Pass(20*time.Minute, fullDisks)
	v.open("/finding?alert=KafkaDiskNearlyFull")
	v.Expect(openFindings, "true,false")
	v.Tap(".finding:first-of-type .badge")
	v.Tap(".finding:last-of-type .badge")
	v.show(fullDisks)
	v.Expect(openFindings, "false,true")
}

// jitter gives every group and partition another small lag.
func jitter(random *rand.Rand) Change {
	return func(c *snapshot.Cluster) {
		for i := range c.Groups {
			t := &c.Groups[i].Topics[0]
			t.Lag, t.MaxLagSeconds = opt.Of(random.Int64N(5000)), opt.Of(30*random.Float64())
			for p := range t.Commits {
				t.Commits[p].Lag, t.Commits[p].Progress = opt.Of(random.Int64N(5000)), snapshot.Progress(random.IntN(2))
			}
		}
	}
}

func TestEnterOpensTheGroupThatWasChosen(t *testing.T) {
	ids, random := Numbered(40), rand.New(rand.NewPCG(1, 2))
	v := visitScene(t, ids...)
	v.Poll()
	for path, rows := range map[string]string{"/group?id=group-00001": "#partitions td:first-child", "/": "#groups td:first-child"} {
		v.open(path)
		order := v.Eval(browser.Texts(rows))
		for range 4 {
			v.show(jitter(random))
			v.reads(rows, order)
		}
	}

	v.open("/")
	v.Eval(browser.Find("#groups a", "group-00007") + ".focus()")
	for _, stalled := range [][]string{ids[30:33], ids[7:8], ids[2:5]} {
		v.show(Stall(stalled...))
		v.Expect("[document.activeElement.textContent, document.activeElement.closest('section').id]", "group-00007,groups")
	}
	v.Press("\r")
	v.Await(browser.Texts("#group-id"), "group-00007")

	// A row that leaves the page hands its focus to no other.
	v.open("/")
	v.Eval(browser.Find("#groups a", "group-00024") + ".focus()")
	v.show(Stall(ids[30:]...))
	v.Expect("document.activeElement.tagName", "BODY")
}

func TestWhatIsBeingReadStaysInPlace(t *testing.T) {
	ids := Numbered(40)
	v := visitScene(t, ids...)
	elections := func(n int) Change {
		return func(c *snapshot.Cluster) {
			for i := range n {
				Happen(snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders", Evidence: fmt.Sprintf("Election %d of poll %d.", i, c.Polls)})(c)
			}
		}
	}
	v.Poll(elections(10))
	v.Phone()
	v.open("/")
	stays := func(element string, polls ...[]Change) {
		t.Helper()
		v.Eval(element + `.scrollIntoView({block: "center"})`)
		v.Eval(`window.was = ` + element + `.getBoundingClientRect().top`)
		heights := map[string]bool{}
		for _, changes := range polls {
			v.show(changes...)
			v.Expect(`Math.abs(`+element+`.getBoundingClientRect().top - was) < 2`, "true")
			heights[v.Eval("scrollY")] = true
		}
		if len(heights) < 2 {
			t.Error("nothing above it changed")
		}
	}
	stays(browser.Find("#groups a", "group-00012"), []Change{Kill(2)}, []Change{Kill(2), Stall(ids[:3]...)}, nil, []Change{Kill(1), elections(2)})
	stays(`[...document.querySelectorAll("#events tr")].find(e => e.textContent.includes("Election 7 of poll 1."))`, []Change{elections(1)}, []Change{elections(2), Kill(3)})

	v.Unwatch()
	v.server.Close()
	v.Eval(`window.was = scrollY, document.dispatchEvent(new Event("visibilitychange"))`)
	v.Await(browser.Notices, "if-offline")
	v.Expect("scrollY > 1000 && scrollY === was", "true")
}

func TestTheFocusIsNeverUnderTheHeader(t *testing.T) {
	v := visitScene(t, Numbered(40)...)
	v.Poll()
	v.open("/")
	v.Eval(browser.Find("#groups a", "group-00024") + ".focus()")
	v.Eval(`document.activeElement.scrollIntoView()`)
	for range 40 {
		v.Press("\t", chromedp.KeyModifiers(chromedp.ModifierShift))
		v.Expect(`document.activeElement.getBoundingClientRect().top >= document.querySelector("header").getBoundingClientRect().bottom`, "true")
	}
}

func TestTheSearchKeepsWhatWasTyped(t *testing.T) {
	ids := Numbered(40)
	v := visitScene(t, ids...)
	v.Poll()
	v.open("/")
	v.Type("[name=q]", "group-0003")
	v.Await(`document.querySelectorAll("#groups tbody tr").length`, "10")
	v.show(Stall(ids[35], ids[2]), Kill(2))
	v.Press("5")
	v.Await(browser.Texts("#groups td:first-child"), "group-00035")

	v.open("/")
	v.Type("[name=status]", "stalled")
	v.Await(browser.Texts("#groups td:first-child"), "group-00002,group-00035")
}
