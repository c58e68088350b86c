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
	zombie   = "[Broker id=2] Ignoring LeaderAndIsr request from controller 1 with correlation id 9 since its controller epoch 4 is old. " +
		"Latest known controller epoch is 5"
)

func reset(from, to string) string {
	return consumer + "Resetting the last seen epoch of partition orders-0 to 0 since the associated topicId changed from " + from + " to " + to
}

type known struct {
	line  string
	kind  kind
	names string
}

// knownLines follow the format strings of Kafka 3.9 and 4.4, and of librdkafka.
func knownLines() []known {
	const rdkafka = "%4|1745333196.160|FETCH|rdkafka#consumer-1| [thrd:main]: "
	return []known{
		{evicted, sessionNotFound, "broker 2"},
		{consumer + "Node 3 returned a FETCH_SESSION_ID_NOT_FOUND error; the fetch session 81 was likely evicted from the broker's fetch session cache.", sessionNotFound, "broker 3"},
		{"[ReplicaFetcher replicaId=1, leaderId=3, fetcherId=0] Node 3 was unable to process the fetch request with (sessionId=8, epoch=2): INVALID_FETCH_SESSION_EPOCH.", invalidSessionEpoch, "broker 3"},
		{"Session error for 81: no such session ID found.", sessionNotFound, ""},
		{"Session error for 81: expected epoch 4, but got 9 instead.", invalidSessionEpoch, ""},
		{"Incremental fetch session 81 expected epoch 4, but got 5. Possible duplicate request.", invalidSessionEpoch, ""},
		{rdkafka + "Fetch failed: Broker: The fetch session epoch is invalid", invalidSessionEpoch, ""},
		{reset("null", idA), topicIDFromNull, "topic orders, id null to " + idA},
		{reset(idA, idB), topicIDChanged, "topic orders, id " + idA + " to " + idB},
		{rdkafka + "Topic orders changed id from AAAAAAAAAAAAAAAAAAAAAA to " + idA, topicIDFromNull, "topic orders, id null to " + idA},
		{rdkafka + "Topic orders changed id from " + idA + " to PlnrjMKIRhmewOOZ0/ZY+g", topicIDChanged, "topic orders, id " + idA + " to PlnrjMKIRhmewOOZ0_ZY-g"},
		{"Resetting the last seen epoch of partition my-topic-2-10", topicIDCutOff, "topic my-topic-2"},
		{fenced, fencedLeaderEpoch, "group shop, partition orders-0"},
		{consumer + "Attempt to fetch offsets for partition orders-1 failed due to FENCED_LEADER_EPOCH, retrying.", fencedLeaderEpoch, "group shop, partition orders-1"},
		{"[ReplicaFetcher replicaId=1, leaderId=3, fetcherId=0] Partition orders-4 has an older epoch (6) than the current leader.", fencedLeaderEpoch, "broker 3, partition orders-4"},
		{rdkafka + "orders [3]: Fetch backoff for 500ms: Broker: Leader epoch is older than broker epoch", fencedLeaderEpoch, "partition orders-3"},
		{rdkafka + "k:9092/3: orders [0]: Fetch failed at offset 60 (leader epoch 2): FENCED_LEADER_EPOCH", fencedLeaderEpoch, "partition orders-0"},
		{rdkafka + "Broker: Leader epoch is newer than broker epoch", unknownLeaderEpoch, ""},
		{consumer + "Received unknown leader epoch error in fetch for partition orders-0.", unknownLeaderEpoch, "group shop, partition orders-0"},
		{"Got metadata for an older epoch 0 (current is 7) for partition orders-0, not updating", olderMetadata, "partition orders-0"},
		{zombie, staleController, "broker 2"},
		{"org.apache.kafka.common.errors.ControllerMovedException: Controller moved to another broker", staleController, ""},
		{expired, sessionTimeout, "broker 1, group shop"},
		{"[GroupId shop] Member Zm9v fenced from the group because the member session expired.", sessionTimeout, "group shop"},
		{"Preparing to rebalance group shop in state Stable with old generation 3 (reason: removing member " + member + " on heartbeat expiration).", sessionTimeout, "group shop"},
		{consumer + "Group coordinator k:9092 (id: 2147483646 rack: null) is unavailable or invalid due to cause: session timed out without receiving a heartbeat response.", sessionTimeout, "group shop"},
		{rdkafka + "Consumer group session timed out (in join-state steady) after 45018 ms without a successful response from the group coordinator (broker 2, last error was Success)", sessionTimeout, "broker 2"},
		{consumer + "consumer poll timeout has expired. This means the time between subsequent calls to poll() was longer than the configured max.poll.interval.ms", pollTimeout, "group shop"},
		{rdkafka + "Application maximum poll interval (300000ms) exceeded by 348ms (adjust max.poll.interval.ms for long-running message processing): leaving group", pollTimeout, ""},
		{"[Group shop] Member " + member + " has left group through explicit `LeaveGroup` request; client reason: consumer poll timeout has expired.", pollTimeout, "group shop"},
		{"[Group shop] Member " + member + " has left group through explicit `LeaveGroup` request; client reason: the consumer is being closed", memberLeft, "group shop"},
		{"Group shop removed dynamic members who haven't joined: [" + member + "]", rebalanceTimeout, "group shop"},
		{consumer + "Attempt to heartbeat with Generation{generationId=3} and group instance id Optional.empty failed due to UNKNOWN_MEMBER_ID, resetting generation", expelled, "group shop"},
		{rdkafka + "ConsumerGroupHeartbeat failed due to: Broker: Unknown member: will rejoin the group", expelled, ""},
		{rdkafka + `Group "shop": current assignment of 1 partition(s) lost: member fenced - rejoining: revoking incremental assignment`, expelled, "group shop"},
		{consumer + "ConsumerGroupHeartbeat failed for member Zm9v because epoch 4 is fenced.", fencedMemberEpoch, "group shop"},
		{consumer + "Truncation detected for partition orders-0 at offset FetchPosition{offset=20}, resetting offset", truncated, "group shop, partition orders-0"},
	}
}

func TestRecognisesEveryWordingBehindAnyPrefix(t *testing.T) {
	r := newRecogniser()
	for _, want := range knownLines() {
		for _, line := range []string{
			want.line,
			"[2026-03-01 10:00:00,250] INFO " + want.line + " (org.apache.kafka.Logger)",
			"2026-03-01T10:00:00.250Z  INFO 1 --- [ntainer#0-0-C-1] o.a.kafka.clients.Logger : " + want.line,
			`{"@timestamp":"2026-03-01T10:00:00.250Z","level":"INFO","message":` + strconv.Quote(want.line) + `}`,
		} {
			if k, s, ok := r.recognise(line); !ok || k != want.kind || s.String() != want.names {
				t.Errorf("%s\nis %q naming %q (%v), want %q naming %q", line, k.meaning().title, s, ok, want.kind.meaning().title, want.names)
			}
		}
	}
}

func TestNearMissesAreNotRecognised(t *testing.T) {
	for _, line := range []string{
		"Setting the last seen epoch of partition orders-0 to 3 since the last known epoch was undefined.",
		"Node 1 sent a full fetch response that created a new incremental fetch session 81",
		"Share session error for 81: expected epoch 4, but got 9 instead",
		"\tsession.timeout.ms = 45000",
		"Client session timed out, have not heard from server in 18000ms", // ZooKeeper's
		"User alice changed id from 7 to 8",
		"Producer attempted to produce with an old epoch.",
	} {
		if out := explain(t, Options{Line: line}); !strings.HasPrefix(out, "NOT RECOGNISED") || !strings.Contains(out, "not recognised") {
			t.Errorf("%s\ngave %s", line, out)
		}
	}
}

func TestEveryKindHasAMeaning(t *testing.T) {
	for k := range kinds {
		if m := k.meaning(); m.title == "" || m.why == "" || m.action == "" {
			t.Errorf("kind %d: %+v", k, m)
		}
	}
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
	tally := &tally{recogniser: newRecogniser()}
	if err := tally.read(strings.NewReader(log.String())); err != nil {
		t.Fatal(err)
	}
	many, long := tally.byKind[expelled], tally.byKind[sessionNotFound]
	if many.count != 3*mostSubjects || len(many.subjects) != mostSubjects {
		t.Errorf("%d lines kept as %d subjects", many.count, len(many.subjects))
	}
	if long.count != 2 || len(long.sample) > 2*longestSample || tally.lines != many.count+2 {
		t.Errorf("a long line gave %d matches in %d lines, and a sample of %d bytes", long.count, tally.lines, len(long.sample))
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
			expect(t, explain(t, Options{Line: tc.line, Target: diagnose.Target{Cluster: config.DefaultCluster(), Rules: rules, Poll: poll}}), tc.says...)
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
