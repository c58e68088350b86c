//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
	"github.com/epochwatch/epochwatch/lab/browser"
)

func askAPI[T any](t *testing.T, d *daemon, path string) (reply T) {
	t.Helper()
	status, body := d.get("/api/v1/" + path)
	if status == http.StatusOK {
		must(t, json.Unmarshal([]byte(body), &reply))
	}
	return reply
}

func TestPageThroughAnOutage(t *testing.T) {
	ctx := t.Context()
	c := ownCluster(t, lab.Options{Shape: lab.ThreeBrokers})
	must(t, c.CreateTopicOn(ctx, "events", []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}))
	must(t, c.CreateTopicOn(ctx, "ledger", []int32{3, 2}, []int32{1, 3}))
	must(t, write(t, c, "ledger", 0, 300))
	must(t, write(t, c, "ledger", 1, 70))
	c.StartProducer(ctx, "events", 30)
	c.StartConsumer(ctx, "shop", "events", 0)
	must(t, c.Commit(ctx, "ahead", "ledger", 0, 6, -1)) // its log ends at 5
	member := try(c.JoinGroup(ctx, "reports", "ledger", 6*time.Second))(t)
	heartbeats := lab.Repeat(ctx, 1, member.Heartbeat)
	coordinator := try(c.Coordinator(ctx, "reports"))(t)
	d := watch(t, c, append(jmxFlags(c), "--broker.log="+c.Node(coordinator.ID%3+1).LogPath())...)
	home, b := behindPrefix(t, d), browser.Open(t)

	t.Run("the values are Kafka's", func(t *testing.T) { expectPartitions(t, c, d, "ledger"); expectRates(t, d, "shop", 30) })

	b.Go(home + "group?id=shop")
	for range 10 {
		d.waitPolls(1)
		b.Refresh()
		b.Expect(browser.Texts("#partitions td.tight")+`.filter(text => /^moving .|-/.test(text))`, "")
	}
	b.Go(home + "group?id=ahead")
	b.Await(browser.Texts("#title .badge, #lag dd"), "past the end,-1")

	// A live group without a commit is found by its topic, and then by its member, of whose expulsion only another broker's log could tell.
	b.Go(home + "?q=ledger-1")
	b.Await(browser.Texts("#groups td:first-child")+".sort()", "ahead,reports")
	b.Follow("#groups a", "reports")
	client := b.Eval(browser.Texts("#members td:last-child"))
	must(t, heartbeats.Stop())
	b.Await(browser.Texts("#departures dd, #session-timeouts dd"), "1 1 unexplained,–")
	b.Await(browser.Texts("#findings strong")+`.some(text => text.startsWith("Group reports lost 1 member"))`, "true")
	b.Go(home + "?q=" + client)
	b.Expect(browser.Texts("#groups td:first-child"), "reports")

	b.Go(home + "finding?alert=KafkaCommitBeyondLogEnd")
	b.Tap("#findings code")
	c.Node(2).Kill()
	b.Await(`document.getElementById("health").textContent.includes("pending")`, "true")
	b.Expect(`getSelection().toString().includes("--group ahead")`, "true")
	b.Go(home)
	b.Eval("getSelection().selectAllChildren(document.body)")
	b.Await(browser.Texts("#broker-2 .badge, #broker-2 small.warning, #brokers-up dd"), "2 of 3 up,down,metrics unreadable")
	// Once it is fenced, its metrics no longer fail the collector.
	b.Await(browser.Texts("#topics .badge")+`.includes("3 under-replicated")`, "true")
	d.waitPolls(2)
	b.Refresh()
	b.Expect(browser.Texts(":is(#source-broker-metrics, #source-disks) .warning")+".sort()", "broker-metrics,disks")
	t.Run("the replicas are Kafka's", func(t *testing.T) { expectPartitions(t, c, d, "ledger") })

	must(t, c.Node(1).Freeze())
	must(t, c.Node(3).Freeze())
	b.Await(browser.Texts("#brokers-up dd, #sources .good:not(#source-broker-log *)"), "0 of 3 up")
	b.Expect(browser.Notices, "")
	b.Look("status-page-down")
	b.Go(home + "group?id=shop")
	b.Expect(browser.Texts("#missing"), "The group shop cannot be read now: no broker answers. Back to the status page")
	if status, body := d.get("/api/v1/groups?id=shop"); status != http.StatusServiceUnavailable {
		t.Errorf("the API gives a %d: %s", status, body)
	}
	must(t, c.Restore(ctx))
	b.Await(browser.Texts("#group-id, #title .good"), "shop,ok")
}

// expectPartitions compares a topic with what kafka-topics.sh and kafka-log-dirs.sh say.
func expectPartitions(t *testing.T, c *lab.Cluster, d *daemon, topic string) {
	var want []string
	described := regexp.MustCompile(`Partition: (\d+)\s+Leader: (\d+)\s+Replicas: (\S+)\s+Isr: (\S+)`)
	out := try(c.Tool(t.Context(), "log-dirs", "--describe", "--topic-list", topic))(t)
	for _, p := range described.FindAllStringSubmatch(try(c.Tool(t.Context(), "topics", "--describe", "--topic", topic))(t), -1) {
		size := regexp.MustCompile(`"partition":"` + topic + "-" + p[1] + `","size":(\d+)`).FindStringSubmatch(out)[1]
		epoch := try(c.Partition(t.Context(), topic, int32(len(want))))(t).LeaderEpoch
		want = append(want, fmt.Sprint(p[1], " led by ", p[2], " at ", epoch, " on ", strings.Split(p[3], ","), " in sync ", slices.Sorted(strings.SplitSeq(p[4], ",")), " holds ", size))
	}
	eventually(t, "the partitions of "+topic, func() error {
		var got []string
		for _, p := range askAPI[struct {
			Partitions []struct {
				Partition, Leader int
				Epoch             int `json:"leader_epoch"`
				Size              int `json:"size_bytes"`
				Replicas          []struct {
					Broker int
					InSync bool `json:"in_sync"`
				}
			}
		}](t, d, "topics?name="+topic).Partitions {
			var all, inSync []int
			for _, r := range p.Replicas {
				if all = append(all, r.Broker); r.InSync {
					inSync = append(inSync, r.Broker)
				}
			}
			slices.Sort(inSync)
			got = append(got, fmt.Sprint(p.Partition, " led by ", p.Leader, " at ", p.Epoch, " on ", all, " in sync ", inSync, " holds ", p.Size))
		}
		if slices.Sort(got); len(want) == 0 || !slices.Equal(got, want) {
			return fmt.Errorf("they are %q, want %q", got, want)
		}
		return nil
	})
}

// expectRates takes the mean of a group's charts, as single steps are uneven.
func expectRates(t *testing.T, d *daemon, group string, want float64) {
	eventually(t, "the rates of "+group, func() error {
		means := map[string]float64{}
		for _, chart := range askAPI[struct {
			Charts []struct {
				Name  string
				Steps []struct{ Value float64 }
			}
		}](t, d, "groups?id="+group).Charts {
			for _, step := range chart.Steps {
				means[chart.Name] += step.Value / float64(max(len(chart.Steps), 20))
			}
		}
		if math.Abs(means["rate_in"]/want-1) > 0.15 || math.Abs(means["rate_out"]/want-1) > 0.15 {
			return fmt.Errorf("the means are %v, want %v in and out", means, want)
		}
		return nil
	})
}
