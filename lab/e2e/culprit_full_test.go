//go:build full

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

type traced struct {
	Cause             string
	Culprits, Victims []culprit
	Demand, Slots     int
	Seconds           float64
	text              string
}

// awaitTrace traces what a broker has logged past an offset, until that covers the seconds.
func awaitTrace(t *testing.T, n *lab.Node, from int, seconds float64) (report traced) {
	t.Helper()
	eventuallyWithin(t, 2*waitLimit, "a long enough capture", func() error {
		r := runCommand(t, string(try(os.ReadFile(n.LogPath()))(t)[from:]), "trace", "--json")
		report = traced{text: r.stdout}
		if must(t, json.Unmarshal([]byte(r.stdout), &report)); report.Seconds < seconds {
			return fmt.Errorf("it covers %v s", report.Seconds)
		}
		return nil
	})
	return report
}

func awaitChanges(t *testing.T, d *daemon, name string) (changes []string) {
	eventuallyWithin(t, 4*waitLimit, name, func() error {
		_, body := d.get("/api/v1/findings")
		for _, f := range parseDiagnosis(t, body, 0).Findings {
			if strings.Contains(f.Name, "FetchSession") && len(f.Culprits) > 0 {
				t.Fatalf("without a capture, a culprit is named: %+v", f)
			}
			if f.Name == name && len(f.Changes) > 0 {
				changes = f.Changes
				return nil
			}
		}
		return fmt.Errorf("got %s", body)
	})
	return changes
}

func TestCulpritsAreNamed(t *testing.T) {
	for _, version := range []string{lab.Kafka44, lab.Kafka39} {
		t.Run(version, func(t *testing.T) {
			c := ownCluster(t, lab.Options{Version: version, Properties: map[string]string{"max.incremental.fetch.session.cache.slots": "64"}})
			topic := newTopic(t, c)
			must(t, c.Produce(t.Context(), topic, 0, 1))
			t.Run("too small a cache", func(t *testing.T) { nobodyIsAccused(t, c, topic) })
			sideBySide(t, map[string]func(*testing.T){
				"a leak":        func(t *testing.T) { theLeakIsNamed(t, c, topic) },
				"a transaction": func(t *testing.T) { theTransactionIsNamed(t, c) },
				"a storm":       func(t *testing.T) { theStormsTriggerIsNamed(t, c) },
			})
		})
	}
}

func nobodyIsAccused(t *testing.T, c *lab.Cluster, topic string) {
	const readers, refused = 80, "KafkaFetchSessionsRefused"
	p := startPager(t, refused+": {window: 5s, for: 2s}")
	d := watch(t, c, p.flags(slices.Concat(jmxFlags(c), logFlags(c), []string{"--collector.session-probe"})...)...)
	try(c.StartJavaFleet(t.Context(), "shop", topic, readers, 0))(t)
	changes := awaitChanges(t, d, refused)
	runPrintedCommand(t, c, changes[0])
	report := awaitTrace(t, c.Node(1), 0, 25)
	f := awaitVerdict(t, d, refused, "cache_too_small")
	runPrintedCommand(t, c, changes[2])
	t.Log(f.Verdict, f.Action)
	if report.Cause != "cache_too_small" || len(report.Culprits)+len(f.Culprits) > 0 || report.Demand < readers || report.Demand > readers+1 { // the probe
		t.Errorf("of %d readers, trace says %s and the finding %+v", readers, report.text, f)
	}
}

func theLeakIsNamed(t *testing.T, c *lab.Cluster, topic string) {
	const thrashing = "KafkaFetchSessionCacheThrashing"
	ctx, broker := t.Context(), c.Node(1)
	p := startPager(t, thrashing+": {window: 100s, for: 60s, threshold: 0.1}")
	d := watch(t, c, p.flags(append(jmxFlags(c), logFlags(c)...)...)...)
	// All share a host and a principal, and the healthy a library too. The cache is still full of the last test's sessions.
	try(c.StartJavaFleet(ctx, "shop", topic, 20, 0))(t)
	try(c.StartJavaFleet(ctx, "lookup", topic, 400, 600*time.Millisecond))(t)
	lab.Repeat(ctx, 0.5, func(ctx context.Context) error { return c.ReadOnce(ctx, "tidy", topic, true) })

	changes := awaitChanges(t, d, thrashing) // while the alert is pending
	from := len(try(os.ReadFile(broker.LogPath()))(t))
	runPrintedCommand(t, c, changes[0])
	report := awaitTrace(t, broker, from, 30)
	runPrintedCommand(t, c, changes[2])
	t.Log(runCommand(t, string(try(os.ReadFile(broker.LogPath()))(t)[from:]), "trace").stdout)

	want := []culprit{{ClientID: "lookup-*", Host: "127.0.0.1", Principal: "User:ANONYMOUS", Software: "apache-kafka-java " + c.Version()}}
	d.waitPolls(2)
	if f := awaitVerdict(t, d, thrashing, "session_leak"); !slices.Equal(report.Culprits, want) || !slices.Equal(f.Culprits, want) {
		t.Errorf("trace says %s and the finding %+v", report.text, f)
	}
	_, page := d.get("/")
	expectPhrases(t, page, "<dt>Culprit</dt>", "lookup-* on 127.0.0.1")
	expectPhrases(t, p.await(t, thrashing, "firing").Annotations["culprit"], "lookup-* on 127.0.0.1 (User:ANONYMOUS, apache-kafka-java")
}

func theTransactionIsNamed(t *testing.T, c *lab.Cluster) {
	const blocks = "KafkaTransactionBlocksConsumers"
	ctx, topic, group := t.Context(), newTopic(t, c), uniqueName("waiting")
	p := startPager(t, blocks+": {threshold: 25s, for: 2s, keep_firing_for: 0s}")
	d := watch(t, c, p.flags("--group.filter="+group)...)
	try(c.OpenTransaction(ctx, newTopic(t, c), 0, 1))(t) // older, and elsewhere
	must(t, c.Produce(ctx, topic, 0, 10))
	must(t, c.Commit(ctx, group, topic, 0, 10, -1))
	// It has no fetch session, so that it leaves the cache to the leak.
	member := try(c.JoinGroup(ctx, group, topic, waitLimit))(t)
	lab.Repeat(ctx, 1, member.Heartbeat)
	stuck := try(c.OpenTransaction(ctx, topic, 0, 5))(t)
	for range 2 {
		var busy *lab.Transaction // each is committed as the next begins
		lab.Repeat(ctx, 0.3, func(ctx context.Context) (err error) {
			if busy != nil {
				if err := busy.Commit(ctx); err != nil {
					return err
				}
			}
			busy, err = c.OpenTransaction(ctx, topic, 0, 1)
			return err
		})
	}

	n := p.await(t, blocks, "firing", "topic", topic)
	f := awaitVerdict(t, d, blocks, "open_transaction", group)
	t.Log(f.Verdict, f.Changes)
	if n.Annotations["culprit"] != "transactional id "+stuck.ID || !slices.Equal(f.Culprits, []culprit{{TransactionalID: stuck.ID}}) {
		t.Errorf("want %s, got %v and %+v", stuck.ID, n.Annotations, f)
	}
	expectPhrases(t, f.Verdict, "Its timeout is 15m")
	host, port := try(os.Hostname())(t), d.addr[strings.LastIndex(d.addr, ":"):]
	path, own := strings.CutPrefix(n.Annotations["finding_url"], "http://"+host+port)
	if _, page := d.get(path); !own || !strings.Contains(page, stuck.ID) {
		t.Errorf("the link is %s", n.Annotations["finding_url"])
	}
	runPrintedCommand(t, c, f.Command)
	runPrintedCommand(t, c, f.Changes[0])
	p.await(t, blocks, "resolved", "topic", topic)
}

func theStormsTriggerIsNamed(t *testing.T, c *lab.Cluster) {
	ctx, topic, group := t.Context(), newTopic(t, c, []int32{1}, []int32{1}), uniqueName("stormy")
	p := startPager(t, "KafkaRebalanceStorm: {window: 60s}")
	d := watch(t, c, p.flags(append(logFlags(c), "--group.filter="+group)...)...)
	try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, ClientID: "steady"}))(t)
	d.waitMembers(1, group)
	for range 2 {
		flapping := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic, ClientID: "flapping"}))(t)
		d.waitMembers(2, group)
		must(t, flapping.Close(ctx))
		d.waitMembers(1, group)
	}
	eventually(t, "the trigger's name", func() error {
		_, body := d.get("/api/v1/findings")
		if !slices.ContainsFunc(parseDiagnosis(t, body, 0).Findings, func(f diagnosed) bool {
			return f.Name == "FrequentRebalances" && slices.Equal(f.Culprits, []culprit{{ClientID: "flapping", Host: "127.0.0.1"}})
		}) {
			return fmt.Errorf("got %s", body)
		}
		return nil
	})
	d.waitPolls(3)
	_, page := d.get("/group?id=" + group)
	page = regexp.MustCompile(`</?a\b[^>]*>`).ReplaceAllString(page, "") // names are links
	for line := range strings.Lines(page) {
		if strings.Contains(line, "made group") {
			t.Log(line)
		}
	}
	expectPhrases(t, page, "Client flapping on 127.0.0.1 made group "+group+" rebalance for ", "Adding new member", "the consumer is being closed")
}
