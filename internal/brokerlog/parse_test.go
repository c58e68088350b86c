package brokerlog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	id1     = "consumer-1-0b6f6c1e-7d0a-4c55-9f3e-1a2b3c4d5e6f"
	id2     = "my app, [eu] in group x-9c1d2e3f-0000-4c55-9f3e-1a2b3c4d5e6f"
	id848   = "q3Zk-1xTQ_6mW0c2yHn9Ag"
	oddName = "orders [eu] (v2)"
)

// messages maps the wording of Kafka 2.4 to 4.4, with G for the group, to "member reason" pairs.
func messages() map[string][]string {
	old := "Member MemberMetadata(memberId=" + id2 + ", groupInstanceId=None, clientId=c, clientHost=/127.0.0.1, " +
		"sessionTimeoutMs=45000, rebalanceTimeoutMs=300000, supportedProtocols=List(range)) has left group <G> " + explicit
	leave := " has left group " + explicit + " request; client reason: "
	rebalance := "Preparing to rebalance group <G> in state Stable with old generation 7 "
	m := map[string][]string{}
	add := func(message string, want ...string) { m[message] = want }

	add("Member "+id1+" in group <G> has failed, removing it from the group", id1+" session_timeout")
	add("Member "+id2+" in group <G> has failed, removing it from the group.", id2+" session_timeout")
	add("[GroupId <G>] Member "+id848+" fenced from the group because the member session expired.", id848+" session_timeout")
	add("[GroupId <G>] Member "+id848+" fenced from the group because its session expired.", id848+" session_timeout")
	add("[GroupId <G>] Streams member "+id848+" fenced from the group because the member session expired..", id848+" session_timeout")

	add("[GroupId <G>] Member "+id848+" fenced from the group because it failed to transition from epoch 4 within 300ms.", id848+" rebalance_timeout")
	add("[GroupId <G>] Member "+id848+" fenced from the group because the classic member failed to join within the rebalance timeout.", id848+" rebalance_timeout")
	add("[GroupId <G>] Member "+id848+" fenced from the group because the member failed to sync within timeout.", id848+" rebalance_timeout")
	add("Group <G> removed dynamic members who haven't joined: ["+id848+", "+id2+"]", id848+" rebalance_timeout", id2+" rebalance_timeout")
	add("Group <G> removed dynamic members who haven't joined: HashSet("+id2+", "+id1+")", id2+" rebalance_timeout", id1+" rebalance_timeout")
	add(rebalance+"(reason: Removing ["+id1+"] on pending sync request expiration).", id1+" rebalance_timeout")
	add(rebalance+"(__consumer_offsets-3) (reason: Removing Set("+id1+") on pending sync request expiration)", id1+" rebalance_timeout")

	add(old+"; client reason: the consumer is being closed", id2+" left")
	add(old+" request", id2+" left")
	add(old+"; client reason: consumer poll timeout has expired.", id2+" poll_timeout")
	add(old+"; client reason: worker poll timeout has expired.", id2+" poll_timeout")
	add("Member[group.instance.id None, member.id "+id1+"] in group <G> has left, removing it from the group", id1+" left")
	add("Member "+id1+" in group <G> has left, removing it from the group", id1+" left")
	add("[Group <G>] Member "+id2+leave+"consumer poll timeout has expired.", id2+" poll_timeout")
	add("[Group <G>] Dynamic Member "+id1+leave+"not provided", id1+" left")
	add("[GroupId <G>] Static member "+id1+" with instance id pod 0"+leave+"removed by an admin", id1+" left")
	add("[GroupId <G>] Member "+id848+" left the consumer group.", id848+" left")
	add("[GroupId <G>] Member "+id848+" left the share group.", id848+" left")
	add("[GroupId <G>][MemberId "+id848+"] Member "+id848+" left the streams group.", id848+" left")
	add("[GroupId <G>] Static Member "+id848+" with instance id pod-0 left the consumer group.", id848+" left")

	// Second reports of a departure, members that never joined, and a client's words.
	add(rebalance + "(reason: removing member " + id1 + " on heartbeat expiration.).")
	add(rebalance + "(__consumer_offsets-3) (reason: Removing member " + id1 + " on LeaveGroup; client reason: consumer poll timeout has expired.)")
	add("Pending member " + id1 + " in group <G> has been removed after session timeout expiration.")
	add("[Group <G>] Pending member " + id1 + leave + "the consumer is being closed")
	add(rebalance + "(reason: Adding new member x; client reason: Member a in group b has failed, removing it from the group)")
	add("Stabilized group Member a in group b has failed, removing it from the group generation 3")
	return m
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// layouts all write the same instant.
func layouts(message string) map[string]string {
	const prefixed = "[GroupCoordinator id=1 topic=__consumer_offsets partition=3] "
	plain := "[2026-03-01 10:00:00,250] INFO " + prefixed + message + " (org.apache.kafka.coordinator.group.GroupMetadataManager)"
	ecs := `{"@timestamp":"2026-03-01T11:00:00.250+01:00","log":{"level":"INFO"},"message":` + quote(prefixed+message) + `}`
	return map[string]string{
		"default":    plain,
		"old, CRLF":  "[2026-03-01 10:00:00,250] INFO [GroupCoordinator 1]: " + message + " (kafka.coordinator.group.GroupCoordinator)\r",
		"Strimzi":    "2026-03-01 10:00:00,250 INFO [group-coordinator-event-processor-0] GroupMetadataManager:8412 - " + prefixed + message,
		"kubectl":    "[pod/kafka-0/kafka] 2026-03-01T10:00:00.251000001Z " + plain,
		"CRI, ECS":   "2026-03-01T10:00:00.251Z stdout F " + ecs,
		"ECS":        ecs,
		"JsonLayout": `{"instant":{"epochSecond":1772359200,"nanoOfSecond":250000000},"message":` + quote(message) + `}`,
		"timeMillis": `{"timeMillis":1772359200250,"message":` + quote(message) + `}`,
		"Docker":     `{"log":` + quote(plain+"\n") + `,"stream":"stdout","time":"2026-03-01T10:00:00.251Z"}`,
		"Docker ECS": `{"log":` + quote(ecs+"\n") + `,"stream":"stdout","time":"2026-03-01T10:00:00.251Z"}`,
	}
}

func TestEveryWordingInEveryLayout(t *testing.T) {
	stamp := time.Date(2026, 3, 1, 10, 0, 0, 250e6, time.UTC)
	for message, want := range messages() {
		for _, group := range []string{"orders", oddName, `{"a":"b\"}`} {
			for layout, line := range layouts(strings.ReplaceAll(message, "<G>", group)) {
				var got []string
				for _, d := range Departures(line) {
					got = append(got, fmt.Sprint(d.Member, " ", d.Reason))
					if d.Group != group || !d.LoggedAt.Equal(stamp) {
						t.Errorf("%s: group %q at %v from %s", layout, d.Group, d.LoggedAt, line)
					}
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: got %q, want %q from %s", layout, got, want, line)
				}
			}
		}
	}
}

func TestStaticMemberDepartsWhenItsPlaceIsGivenUp(t *testing.T) {
	const (
		leaves  = "[GroupId g] Static member A with instance id pod-0 temporarily left the consumer group."
		expires = "[GroupId g] Member A fenced from the group because the member session expired."
		rejoins = "[GroupId g] Static member with instance id pod-0 re-joins the consumer group using the consumer protocol. " +
			"Created a new member %s to replace the existing member A."
	)
	for _, test := range []struct {
		lines []string
		want  string
	}{
		{[]string{leaves}, ""},
		{[]string{leaves, expires}, "A left;"},
		{[]string{leaves, fmt.Sprintf(rejoins, "B")}, "A left;"},
		{[]string{leaves, fmt.Sprintf(rejoins, "A"), expires}, "A session_timeout;"},
	} {
		l, got := newLedger(), ""
		for _, line := range test.lines {
			departures, _ := l.settle(parseLine([]byte(line)))
			for _, d := range departures {
				got += fmt.Sprint(d.Member, " ", d.Reason, ";")
			}
		}
		if got != test.want {
			t.Errorf("got %q, want %q from %q", got, test.want, test.lines)
		}
	}
}

func TestOneLineFromTwoSourcesCountsOnceButAMemberCanDepartTwice(t *testing.T) {
	lines := layouts("[GroupId g] Member " + id848 + " left the consumer group.")
	later := strings.Replace(lines["default"], "10:00:00", "10:00:09", 1)
	l, count := newLedger(), 0
	for _, line := range []string{lines["default"], lines["kubectl"], lines["ECS"], later} {
		departures, _ := l.settle(parseLine([]byte(line)))
		count += len(departures)
	}
	if count != 2 {
		t.Errorf("%d departures, want 2", count)
	}
}

func FuzzStream(f *testing.F) {
	for message := range messages() {
		lines := layouts(message)
		f.Add(lines["kubectl"]+"\n"+lines["Docker ECS"], uint8(len(message)))
	}
	f.Fuzz(func(t *testing.T, text string, chunk uint8) {
		now := time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)
		read := func(size int) scanResult {
			s := stream{maxLineBytes: 2000, history: &history{start: now}}
			for piece := range slices.Chunk([]byte(text+"\n"), size) {
				s.write(piece, now)
			}
			return s.take()
		}
		whole, pieces := read(len(text)+1), read(int(chunk)+1)
		if !slices.Equal(whole.entries, pieces.entries) || whole.longLines != pieces.longLines {
			t.Errorf("read whole: %+v; in pieces: %+v", whole, pieces)
		}
		for _, e := range whole.entries {
			if e.event <= resumed && (e.member == "" || e.reason == "") {
				t.Errorf("incomplete entry %+v", e)
			}
		}
	})
}

// BenchmarkFollow reads a busy broker's log, in which one line in a hundred is a departure or a rebalance, and one more is about a group.
func BenchmarkFollow(b *testing.B) {
	for _, layout := range []string{"default", "Docker"} {
		var log []byte
		for i := range 10_000 {
			message := []string{
				"[LocalLog partition=orders-7, dir=/var/lib/kafka] Rolled new log segment at offset 123456789 in 2 ms.",
				"[ProducerStateManager partition=orders-7] Wrote producer snapshot at offset 123456789 with 3 producer ids in 1 ms.",
				"[Partition orders-7 broker=1] Shrinking ISR from 1,2,3 to 1,2. Leader: (highWatermark: 9, endOffset: 12). Out of sync replicas: (brokerId: 3, endOffset: 9)",
			}[i%3]
			switch i % 200 {
			case 0:
				message = "Member " + id1 + " in group orders has failed, removing it from the group"
			case 100:
				message = "Preparing to rebalance group orders in state Stable with old generation 7 (reason: Adding new member " + id1 + " with group instance id None; client reason: not provided)"
			case 50, 150:
				message = "Assignment received from leader " + id1 + " for group orders for generation 8. The group has 3 members, 0 of which are static."
			}
			log = append(log, layouts(message)[layout]+"\n"...)
		}
		b.Run(layout, func(b *testing.B) {
			s, settled := stream{maxLineBytes: 1 << 20, requests: &capture{}}, newLedger()
			for b.Loop() {
				s.write(log, time.Time{})
				if entries := s.take().entries; len(entries) != 100 {
					b.Fatalf("%d entries", len(entries))
				} else {
					settled.settle(entries)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(log)), "s/GB")
		})
	}
}
