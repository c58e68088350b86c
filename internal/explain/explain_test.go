package explain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	consumer = "[Consumer clientId=app-1, groupId=shop] "
	member   = "app-1-0b9f6c1e-7a52-4d1c-9e0a-3f2b1c4d5e6f"
	idA, idB = "AQAAAAAAAAAAAAAAAAAAAA", "AgAAAAAAAAAAAAAAAAAAAA"
	evicted  = consumer + "Node 2 was unable to process the fetch request with (sessionId=81, epoch=7): FETCH_SESSION_ID_NOT_FOUND."
	fenced   = consumer + "Error in fetch for partition orders-0: FencedLeaderEpochException"
	expired  = "[GroupCoordinator 1]: Member " + member + " in group shop has failed, removing it from the group"
	behind   = "[ReplicaFetcher replicaId=3, leaderId=2, fetcherId=0] Partition orders-0 has an older epoch (7) than the current leader."
	zombie   = "[Broker id=2] Ignoring LeaderAndIsr request from controller 1 with correlation id 9 since its controller epoch 4 is old. " +
		"Latest known controller epoch is 5"
)

func reset(from, to string) string {
	return consumer + "Resetting the last seen epoch of partition orders-0 to 0 since the associated topicId changed from " + from + " to " + to
}

// explain returns the output with its wrapping undone.
func explain(t *testing.T, o Options) string {
	t.Helper()
	var out bytes.Buffer
	o.Stdout = &out
	if err := Run(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func expect(t *testing.T, out string, phrases ...string) {
	t.Helper()
	rest := out
	for _, phrase := range phrases {
		_, after, found := strings.Cut(rest, phrase)
		if !found {
			t.Errorf("missing %q, or out of order, in\n%s", phrase, out)
			return
		}
		rest = after
	}
}

func TestGroupsRepeatsWorstFirst(t *testing.T) {
	log := strings.Repeat(evicted+"\r\nnoise\n\n", 30) + strings.Replace(evicted, "Node 2", "Node 1", 1) + "\n" + expired
	expect(t, explain(t, Options{Stdin: strings.NewReader(log)}),
		"NEEDS ATTENTION Session timeout (1 line)", "HARMLESS IF BRIEF FETCH_SESSION_ID_NOT_FOUND (31 lines)",
		"broker 2 (30 lines); broker 1 (1 line)", "NOT RECOGNISED 30 of 62 lines", "NOT CHECKED")
}

func TestAlternatingTopicIDs(t *testing.T) {
	out := explain(t, Options{Line: reset(idA, idB) + "\n" + reset(idB, idA)})
	expect(t, out, "topic ids that alternate (2 lines)", "two clusters")
	if strings.Contains(out, "after the topic id changed") {
		t.Errorf("also called a re-creation:\n%s", out)
	}
}

func TestWhatIsKeptOfALogIsBounded(t *testing.T) {
	var log strings.Builder
	for i := range 3 * mostSubjects {
		fmt.Fprintf(&log, "[Consumer groupId=g%d] Broker: Unknown member\n", i)
	}
	log.WriteString(evicted + strings.Repeat("x", 5*longestLine) + expired + "\n" + evicted)
	tally, err := readLog(strings.NewReader(log.String()))
	if err != nil {
		t.Fatal(err)
	}
	many, long := tally.of(trouble{kind: expelled}), tally.of(trouble{kind: sessionNotFound})
	if many.count != 3*mostSubjects || len(many.subjects) != mostSubjects {
		t.Errorf("%d lines kept as %d subjects", many.count, len(many.subjects))
	}
	if long.count != 2 || len(long.line) > 2*longestSample || tally.lines != many.count+2 {
		t.Errorf("a long line gave %d matches in %d lines, and a sample of %d bytes", long.count, tally.lines, len(long.line))
	}
}

func TestBadInput(t *testing.T) {
	for want, stdin := range map[string]io.Reader{
		"nothing to explain": strings.NewReader(" \n\n"),
		"disk on fire":       iotest.ErrReader(errors.New("disk on fire")),
	} {
		if err := Run(t.Context(), Options{Stdin: stdin, Stdout: io.Discard}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInterruptedLogIsExplainedSoFar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, log := io.Pipe()
		defer log.Close()
		go fmt.Fprintln(log, evicted)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		var out bytes.Buffer
		if err := Run(ctx, Options{Stdin: stdin, Stdout: &out}); err != nil {
			t.Fatal(err)
		}
		expect(t, out.String(), "FETCH_SESSION_ID_NOT_FOUND (1 line)")
	})
}

func TestInterruptedLogIsStillChecked(t *testing.T) {
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		t.Fatal(err)
	}
	for want, poll := range map[string]func(context.Context) *snapshot.Cluster{
		"Broker 2 is up": func(context.Context) *snapshot.Cluster {
			return &snapshot.Cluster{Up: true, Brokers: []snapshot.Broker{{ID: 2, Up: true}}}
		},
		"no poll finished": func(ctx context.Context) *snapshot.Cluster { <-ctx.Done(); return &snapshot.Cluster{} },
	} {
		synctest.Test(t, func(t *testing.T) {
			stdin, log := io.Pipe()
			defer log.Close()
			go fmt.Fprintln(log, evicted)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			var out bytes.Buffer
			if err := Run(ctx, Options{Stdin: stdin, Stdout: &out, Target: diagnose.Target{Cluster: config.DefaultCluster(), Rules: rules, Poll: poll}}); err != nil {
				t.Fatal(err)
			}
			expect(t, strings.Join(strings.Fields(out.String()), " "), want)
			if strings.Contains(out.String(), "--kafka.server") {
				t.Errorf("asks for a cluster that was given:\n%s", &out)
			}
		})
	}
}

func TestChecksAgainstACluster(t *testing.T) {
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		t.Fatal(err)
	}
	same := func(*snapshot.Cluster) {}
	for _, tc := range []struct {
		line    string
		arrange func(*snapshot.Cluster)
		says    []string
	}{
		{evicted, same, []string{"Broker 2 is up", "--broker.metrics"}},
		{strings.Replace(evicted, "Node 2", "Node 9", 1), same, []string{"no broker 9"}},
		{evicted, func(c *snapshot.Cluster) { c.Up = false }, []string{"NOT CHECKED", "no broker answered"}},
		{reset("null", idB), same, []string{"not been re-created since"}},
		{reset(idA, idB), same, []string{"the line's new id", "old offsets, beyond the end of orders: shop."}},
		{reset(idB, idA), same, []string{"the line's old id"}},
		{reset("null", idA), same, []string{"re-created since"}},
		{reset("null", idA), func(c *snapshot.Cluster) { c.Topics = nil }, []string{"Topic orders is not visible"}},
		{fenced, same, []string{"led by broker 2 at leader epoch 7", "No stale leader epoch", "restart the client"}},
		{fenced, func(c *snapshot.Cluster) { c.Brokers[0].StalePartitions = opt.Of(4) }, []string{"CRITICAL KafkaLeaderEpochMismatch", "restart that broker"}},
		{strings.Replace(fenced, "orders-0", "orders-5", 1), same, []string{"no partition 5"}},
		{expired, same, []string{"Group shop is Empty with 0 members, on coordinator 2"}},
		{expired, func(c *snapshot.Cluster) { c.Groups = nil }, []string{"Group shop is not visible"}},
		{"Fencing broker 2 at epoch 40 because its session has timed out.", same, []string{"Broker 2 is up."}},
		{"Broker had a stale broker epoch (40), retrying.", same, []string{"names no broker"}},
		{"Error sending fetch request (sessionId=8, epoch=2) to node 9:", same, []string{"no broker 9"}},
		{"Fetch offset 90 is out of range for partition orders-0, resetting offset", same, []string{"ends at offset 5"}},
		{`{"error":"OFFSET_OUT_OF_RANGE","topic":"orders"}`, same, []string{"names no partition of orders"}},
		{behind, same, []string{"led by broker 2", "1 broker compared."}},
		{zombie, same, []string{"runs KRaft"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			c := &snapshot.Cluster{
				Up: true, Controller: snapshot.Controller{Mode: snapshot.KRaft},
				Brokers: []snapshot.Broker{{ID: 2, Up: true, Listed: true, StalePartitions: opt.Of(0)}},
				Topics:  []snapshot.Topic{{Name: "orders", ID: snapshot.TopicID{2}, Partitions: []snapshot.Partition{{Leader: 2, Epoch: 7, End: 5}}}},
			}
			c.Groups = []snapshot.Group{{
				ID: "shop", State: "Empty", Coordinator: 2,
				Topics: []snapshot.GroupTopic{{Topic: &c.Topics[0], Commits: []snapshot.Commit{{Offset: 90}}}},
			}}
			tc.arrange(c)
			c.Since = time.Now()
			poll := func(context.Context) *snapshot.Cluster {
				c.Time, c.Polls = time.Now(), c.Polls+1
				return new(*c)
			}
			out := explain(t, Options{Line: tc.line, Target: diagnose.Target{Cluster: config.DefaultCluster(), Rules: rules, Poll: poll}})
			expect(t, out, tc.says...)
			if tc.line == behind && strings.Contains(out, "restart the client") {
				t.Errorf("blames a client for a follower's line:\n%s", out)
			}
		})
	}
}

func FuzzRun(f *testing.F) {
	for _, k := range knownLines() {
		f.Add(k.line)
		f.Add(strings.ReplaceAll(k.line, "shop", "\x1b[2J\xff\u009b"))
	}
	f.Fuzz(func(t *testing.T, log string) {
		var out bytes.Buffer
		err := Run(t.Context(), Options{Stdin: strings.NewReader(log), Stdout: &out})
		if (err == nil) != (out.Len() > 0) {
			t.Errorf("error %v with %d bytes of output", err, out.Len())
		}
		if !utf8.Valid(out.Bytes()) || strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
			t.Errorf("unprintable output: %q", out.String())
		}
	})
}
