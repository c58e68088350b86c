package explain

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
)

const (
	frames    = "\tat org.apache.kafka.clients.consumer.KafkaConsumer.poll(KafkaConsumer.java:874)\n\t... 4 more\n"
	javaTrace = "ERROR " + consumer + "Listener failed\norg.springframework.kafka.KafkaException: Stopped\n" + frames +
		"Caused by: org.apache.kafka.common.errors.FencedInstanceIdException: The broker rejected this static consumer\n" + frames
)

func eachLine(log string, wrap func(string) string) string {
	var out strings.Builder
	for line := range strings.Lines(log) {
		out.WriteString(wrap(line))
	}
	return out.String()
}

func TestACauseInAStackTrace(t *testing.T) {
	fencedShop := []string{"FENCED_INSTANCE_ID (1 line)", "Listener failed", "FencedInstanceIdException", "Names group shop"}
	for name, tc := range map[string]struct {
		log  string
		says []string
	}{
		"Java":    {javaTrace, fencedShop},
		"Compose": {eachLine(javaTrace, func(l string) string { return "app-1  | " + l }), fencedShop},
		"kubectl": {eachLine(javaTrace, func(l string) string { return "[pod/app-0/app] 2026-03-01T10:00:00.251Z " + l }), fencedShop},
		"CRI":     {eachLine(javaTrace, func(l string) string { return "2026-03-01T10:00:00.251Z stdout F " + l }), fencedShop},
		"Docker":  {eachLine(javaTrace, func(l string) string { return `{"log":` + strconv.Quote(l) + "}\n" }), fencedShop},
		"JSON field": {
			`{"message":"Listener failed","stack_trace":` + strconv.Quote(strings.Repeat("Caused by: x.Wrapped\n", 30)+
				"Caused by: x.FencedInstanceIdException\n"+frames+"\tat x.Y.z(Y.java:1)") + `,"groupId":"shop"}`,
			fencedShop,
		},
		"next line": {
			"INFO " + consumer + "Error sending fetch request (sessionId=8, epoch=2) to node 2:\norg.apache.kafka.common.errors.DisconnectException\n",
			[]string{"got no answer (1 line)", "DisconnectException Names broker 2"},
		},
		"follower": {
			"ERROR " + fetcher + "Error for partition orders-1 at offset 5\norg.apache.kafka.common.errors.UnknownLeaderEpochException: newer\n",
			[]string{"UNKNOWN_LEADER_EPOCH on a follower (1 line)", follows + ", partition orders-1"},
		},
		"Python": {
			"ERROR Commit for group shop failed\nTraceback (most recent call last):\n  File \"app.py\", line 9, in run\n    raise Errors.CommitFailedError()\n" +
				"kafka.errors.CommitFailedError: Commit cannot be completed since the group has already\n    rebalanced and assigned the partitions to another member.\n" +
				"    This means that the time between subsequent calls to poll()\n    was longer than the configured max_poll_interval_ms\n",
			[]string{"cause not shown (1 line)", "Names group shop"},
		},
		".NET": {
			"fail: Shop.Worker[0]\n      Commit failed\n      System.AggregateException: One error\n" +
				"       ---> Confluent.Kafka.KafkaException: Broker: Unknown member\n         at Confluent.Kafka.Consumer.Commit()\n",
			[]string{"no longer in its group (1 line)"},
		},
		"output of grep": {strings.Repeat("x.UnknownMemberIdException: gone\n", 3), []string{"(3 lines)"}},
		"indented paste": {strings.Repeat("    Heartbeat poll expired\n", 3), []string{"(3 lines)"}},
	} {
		t.Run(name, func(t *testing.T) {
			out := explain(t, Options{Line: tc.log})
			expect(t, out, tc.says...)
			if strings.Contains(out, "NOT RECOGNISED") || strings.Count(out, " Why ") != 1 {
				t.Errorf("is not one block:\n%s", out)
			}
		})
	}
}

func TestAMessageBorrowsNoGroupFromTheOneBefore(t *testing.T) {
	out := explain(t, Options{Line: "2026-03-01T10:00:00Z ERROR " + consumer + "Failed\n2026-03-01T10:00:01Z  WARN Heartbeat poll expired"})
	expect(t, out, "Poll timeout (1 line)", "Errors 1x")
	if strings.Contains(out, "group shop") {
		t.Errorf("names a group:\n%s", out)
	}
}

func TestListsUnknownErrorsAndWarningsApartFromNoise(t *testing.T) {
	var log strings.Builder
	log.WriteString("ERROR Disk is full\n")
	for i := range 3 {
		fmt.Fprintf(&log, "10:00:0%d ERROR Order %d failed\njava.sql.SQLException: Closed\n%sINFO Retried after ERROR\nWARN Slow \x1b[2J\n", i, i, frames)
	}
	lists := "Errors 3x 10:00:00 ERROR Order 0 failed java.sql.SQLException: Closed 1x ERROR Disk is full " + `Warnings 3x WARN Slow \x1b[2J Other 3 lines`
	expect(t, explain(t, Options{Line: log.String()}), "NOT RECOGNISED 19 lines "+lists)
	expect(t, explain(t, Options{Line: log.String() + evicted}), "FETCH_SESSION_ID_NOT_FOUND", "NOT RECOGNISED 19 of 20 lines", lists)
}

func TestAnUncaughtExceptionIsAnError(t *testing.T) {
	expect(t, explain(t, Options{Line: "Exception in thread \"main\" java.lang.OutOfMemoryError\n" + frames}), "Errors 1x Exception in thread")
}

func TestUnknownErrorsAreBounded(t *testing.T) {
	var log strings.Builder
	for i := range 2 * mostShapes {
		fmt.Fprintf(&log, "ERROR %s\n", strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, strconv.Itoa(i)))
	}
	tally, err := readLog(strings.NewReader(log.String()))
	if err != nil {
		t.Fatal(err)
	}
	if kept := len(tally.unknown.errors.byHash); kept != mostShapes {
		t.Errorf("kept %d", kept)
	}
	expect(t, explain(t, Options{Line: log.String()}), fmt.Sprintf("and %d more", 2*mostShapes-shownShapes))
}

func TestLevels(t *testing.T) {
	for want, lines := range map[level][]string{
		failure: {
			"[2026-03-01 10:00:00,250] ERROR x", "ERROR:kafka.conn:x", "%3|1745333196.160|FAIL|x", `{"message":"INFO","level":"error"}`, `{"level":50}`,
			"t=1 level=error x", "fail: Shop[0]", "[10:00:00 ERR] x", "E0301 10:00:00.1 x", "\x1b[1;31mERROR\x1b[0m x", "10:00\terror\tx", `{"severity": "CRITICAL"}`,
		},
		warning: {"kafka.coordinator - WARNING - x", "%4|1.1|x", "[warn] x", `{"log":"{\"level\":\"warn\"}\n"}`, `{"log":"10:00 WARN x\n"}`, `{"@l":"Warning"}`},
		routine: {"INFO the state is ERROR", `{"error":"ERROR","log.level":"INFO"}`, "%7|1.1|x", "level=info error=none"},
		noLevel: {"no error here", "UNKNOWN_SERVER_ERROR", "GET /error 200", ""},
	} {
		for _, line := range lines {
			if got := levelOf([]byte(line)); got != want {
				t.Errorf("%q has level %d, want %d", line, got, want)
			}
		}
	}
}

func TestALogAsPeopleSaveIt(t *testing.T) {
	clean := "WARN Größe\n" + javaTrace + evicted + "\nHeartbeat failed for group büro because it is rebalancing\n"
	saved := "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")
	var little, big []byte
	for _, unit := range utf16.Encode([]rune(saved)) {
		little, big = append(little, byte(unit), byte(unit>>8)), append(big, byte(unit>>8), byte(unit))
	}
	want := explain(t, Options{Line: clean})
	expect(t, want, `group "büro"`, "1x WARN Größe")
	for name, log := range map[string]string{"UTF-8": saved, "UTF-16LE": string(little), "UTF-16BE": string(big)} {
		if got := explain(t, Options{Stdin: strings.NewReader(log)}); got != want {
			t.Errorf("%s gave\n%s\nwant\n%s", name, got, want)
		}
	}
}
