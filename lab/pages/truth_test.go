//go:build full

package pages

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	. "github.com/epochwatch/epochwatch/internal/status/statustest"
	"github.com/epochwatch/epochwatch/lab/browser"
)

const describeBilling = "kafka-consumer-groups.sh --bootstrap-server localhost:9092 --describe --group billing"

func TestASelectionFreezesNothing(t *testing.T) {
	v := visitScene(t, "billing")
	v.Pass(10*time.Minute, Stall("billing"))
	v.open("/")
	v.Tap("#findings code")
	v.Expect("getSelection().toString().trim()", describeBilling)

	v.show(Stall("billing"), Kill(2))
	v.reads("#title, #brokers-up dd", "1 critical finding, 3 pending findings,2 of 3 up")
	v.Expect("getSelection().toString().trim()", describeBilling)

	v.Eval(`getSelection().selectAllChildren(document.body)`)
	v.Pass(5 * time.Minute)
	v.Refresh()
	v.reads("#title, #health, #brokers-up dd", "No problem found,No problem found,3 of 3 up")
	v.Expect(browser.Notices, "")

	v.Wait(2 * time.Minute)
	v.Refresh()
	v.reads("#title", "No current data")
	v.Expect(browser.Notices, "if-stale")

	v.Unwatch()
	v.Eval(`Idiomorph.morph = () => { throw new Error("an old browser") }, document.dispatchEvent(new Event("visibilitychange"))`)
	v.Await(browser.Notices, "if-offline")
}

func TestTheKeyboardCopiesACommand(t *testing.T) {
	v := visitScene(t, "billing")
	v.Pass(10*time.Minute, Stall("billing"))
	copyFirst := func(path, start string) {
		v.open(path)
		v.Eval(fmt.Sprintf(`document.querySelector(%q).focus()`, start))
		for range 20 {
			if v.Press("\t"); v.Eval("document.activeElement.className") == "copy" {
				break
			}
		}
		v.Press("\r")
		v.Await("document.activeElement.textContent", "Copied")
	}
	pasted := func() string {
		v.open("/")
		v.Eval(`document.querySelector("[name=q]").focus()`)
		v.Press("v", chromedp.KeyModifiers(chromedp.ModifierCtrl))
		v.Await(`document.activeElement.value !== ""`, "true")
		return v.Eval("document.activeElement.value.trim()")
	}
	if copyFirst("/", "#findings summary"); pasted() != describeBilling {
		t.Errorf("the clipboard holds %q", pasted())
	}
	copyFirst("/runbooks/KafkaConsumerGroupStalled", ".back a")
	if shown := v.Eval(`document.activeElement.previousElementSibling.textContent`); pasted() != shown || !strings.Contains(shown, ".sh --") {
		t.Errorf("the clipboard holds %q, and not %q", pasted(), shown)
	}
	const grant = "kafka-acls.sh --add --operation Describe --cluster"
	v.Poll(func(c *snapshot.Cluster) {
		c.Source("lag").Problems = []snapshot.Gap{{What: "lag", Why: "refused", Fix: "grant Describe on the cluster: " + grant}}
	})
	if copyFirst("/", "#topics a"); pasted() != grant {
		t.Errorf("the clipboard holds %q", pasted())
	}
}

func TestWhatCannotBeReadIsNeitherGreenNorDeleted(t *testing.T) {
	v := visitScene(t, "billing")
	v.Pass(10*time.Minute, Stall("billing"))
	v.open("/")
	v.show(Stall("billing"), Kill(2))
	v.reads("#broker-2 small.warning, #sources .warning", "metrics unreadable,broker-metrics")

	v.open("/group?id=billing")
	v.show(NoAnswer)
	v.reads("#missing", "The group billing cannot be read now: no broker answers. Back to the status page")
	v.reads("#findings strong, #charts figcaption > :first-child strong", "Group billing has stopped advancing on 3 partitions,Group billing is 10m behind,Lag,Rates")
	v.Look("group-unread")
	v.open("/topic?name=orders")
	v.reads("#title .badge", "cannot be read")
	v.open("/")
	v.reads("#unseen .gist, #groups .empty, #sources .good", "the cluster,No group can be read now: no broker answers.")
	v.Look("status-down")

	v.open("/group?id=billing")
	v.show()
	v.reads("#group-id", "billing")
}

func TestAGroupsFiguresMeanWhatTheySay(t *testing.T) {
	v := visitScene(t, "billing")
	v.Poll(func(c *snapshot.Cluster) { // the clock of a commit starts a little after the poll's own time
		c.Groups[0].Topics[0].Commits[0].StuckSince = c.Time.Add(time.Second).UnixMilli()
	})
	v.open("/group?id=billing")
	v.reads("#partitions td.tight, #title .good", "ok,moving,moving,moving")

	v.Pass(11*time.Minute, Trail("billing", time.Hour))
	v.Refresh()
	v.reads("#title .badge", "lag high")

	for _, lag := range []int64{-440, -1} {
		v.Pass(5 * time.Minute)
		v.show(func(c *snapshot.Cluster) {
			t := &c.Groups[0].Topics[0]
			t.Commits[0].Lag, t.Lag, t.BeyondEnd = opt.Of(lag), opt.Of(lag), -lag
		})
		v.reads("#title .badge, #lag dd, #partitions tr:first-child td:is(:nth-child(2), :nth-child(3))", fmt.Sprintf("past the end,%d,past the end,%[1]d", lag))
	}
}

func TestADepartureIsCalledWhatIsKnownOfIt(t *testing.T) {
	v := visitScene(t, "expelled", "left", "unexplained")
	v.Pass(time.Minute)
	v.Poll(Happen(Depart("expelled", "a", snapshot.SessionTimeout), Depart("left", "b", snapshot.Left), Depart("unexplained", "c", snapshot.UnknownReason)), func(c *snapshot.Cluster) {
		c.Groups[0].Departures.SessionTimeout, c.Groups[1].Departures.Left, c.Groups[2].Departures.Unknown = 1, 1, 1
	})
	for group, want := range map[string]string{
		"expelled":    "1,1,The coordinator expelled 1 member from group expelled in 1m",
		"left":        "1,0,1 member left group left in 1m",
		"unexplained": "1 1 unexplained,–,Group unexplained lost 1 member in 1m",
	} {
		v.open("/group?id=" + group)
		v.reads("#departures dd, #session-timeouts dd, #findings strong", want)
	}
}

func TestAFoldedGroupHasItsOwnVerdict(t *testing.T) {
	ids := Numbered(250)
	v := visitScene(t, ids...)
	v.Pass(10*time.Minute, Stall(ids...))
	v.open("/?findings=2")
	v.reads("#title, .finding:last-of-type > summary strong", "250 critical findings, 250 pending findings,231 more like these")
	v.Eval(`document.querySelector("#findings .finding:last-of-type").open = true`)
	v.Tap(".finding:last-of-type .chips summary")
	v.Expect(browser.Find("#findings a", "group group-00200")+".checkVisibility()", "true")
	v.Look("status-folded")

	v.Follow("#findings a", "All 231 groups")
	v.Follow("#names a", "Next")
	v.Follow("#names a", "group group-00249")
	v.reads(".finding:first-of-type :is(strong, code)", "Group group-00249 has stopped advancing on 3 partitions,"+describeBilling[:len(describeBilling)-len("billing")]+"group-00249")
	v.Expect(browser.Texts(".finding:first-of-type dd")+`[0].includes("client")`, "true")

	// It keeps its verdict while it cannot be read.
	verdict := v.Eval(`document.querySelector(".finding dd").firstChild.textContent`)
	v.show(NoAnswer)
	v.Expect(`document.querySelector(".finding dd").firstChild.textContent`, verdict)

	v.Poll(Stall(ids...))
	v.open("/?findings=2")
	v.Follow("#findings a", "Show each of them")
	v.Go(v.Eval("location.href") + "&findings=25")
	v.reads("#findings .pager span, .finding:last-of-type > summary strong", "Group group-00249 has stopped advancing on 3 partitions,241–250 of 250")
}

func TestAListThatIsCutShortCanBeOpened(t *testing.T) {
	v := visitScene(t, "billing")
	offline := func(c *snapshot.Cluster) {
		for i := range 19 {
			c.Topics = append(c.Topics, snapshot.Topic{Name: fmt.Sprintf("stock-%02d", i), Partitions: []snapshot.Partition{{Leader: snapshot.None, Replicas: 1}}})
		}
		c.Groups[0].Topics[0].Topic = &c.Topics[0]
	}
	v.Pass(3*time.Minute, offline)
	v.open("/")
	last := browser.Find(`[id$="-evidence"] a`, "stock-18") + ".checkVisibility()"
	v.reads("#findings .more summary", "and 14 more,11 more topics")
	v.Expect(last, "false")
	v.Tap(`[id$="-evidence"] summary`)
	v.show(offline)
	v.Expect(last, "true")
	v.Look("status-list")

	// The incident keeps the list.
	v.Pass(10 * time.Minute)
	v.open("/incidents?topic=stock-07")
	v.Follow(".incident a", "KafkaPartitionsOffline")
	v.reads(`[id$="-evidence"] .more li:last-child`, "stock-18")
}
