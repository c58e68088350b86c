package explain

import (
	"strconv"
	"strings"
	"testing"
)

func TestRecognisesEveryWordingBehindAnyPrefix(t *testing.T) {
	r := newRecogniser()
	for _, want := range knownLines() {
		inJSON := `{"@timestamp":"2026-03-01T10:00:00.250Z","level":"INFO","message":` + strconv.Quote(want.line) + `}`
		for _, line := range []string{
			want.line,
			"[2026-03-01 10:00:00,250] INFO " + want.line + " (org.apache.kafka.Logger)",
			"2026-03-01T10:00:00.250Z  INFO 1 --- [ntainer#0-0-C-1] o.a.kafka.clients.Logger : " + want.line,
			"\x1b[32mINFO\x1b[0m " + want.line + "\x1b[0m",
			inJSON,
			`{"log":` + strconv.Quote(inJSON+"\n") + `,"stream":"stdout"}`,
		} {
			got, ok := r.recognise([]byte(line), nil)
			if !ok || got.kind != want.kind || got.subject.String() != want.names || got.follower != strings.Contains(want.names, "(follower)") {
				t.Errorf("%s\nis %q naming %q (%v), want %q naming %q", line, got.meaning().title, got.subject, ok, trouble{kind: want.kind}.meaning().title, want.names)
			}
		}
	}
}

func TestAnErrorInAnySpelling(t *testing.T) {
	r := newRecogniser()
	for _, line := range []string{
		"UNKNOWN_MEMBER_ID", "UnknownMemberIdException", "kafka.errors.UnknownMemberIdError", "[25] Unknown Member ID", "[Error 25]", "ErrUnknownMemberID",
		"RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID", "{error,unknown_member_id}", "UnknownMemberIDError", "HeartbeatResponse_v1(error_code=25)", "Kafka error code 25.",
		"\x1b[31mthe coordinator is not aware of this member", `{"m":"failed:\nunknown member id"}`, "errors={UNKNOWN_MEMBER_ID=1}",
		`{"m":"x\nat least one UNKNOWN_MEMBER_ID"}`, "LibrdKafkaError: { code: 25 }",
	} {
		if got, ok := r.recognise([]byte(line), nil); !ok || got.kind != expelled {
			t.Errorf("%q is %q (%v)", line, got.meaning().title, ok)
		}
	}
}

func TestNearMissesAreNotRecognised(t *testing.T) {
	for _, line := range []string{
		"Setting the last seen epoch of partition orders-0 to 3 since the last known epoch was undefined.",
		"Node 1 sent a full fetch response that created a new incremental fetch session 81",
		"Share session error for 81: expected epoch 4, but got 9 instead",
		"\tsession.timeout.ms = 45000",
		"\tmax.poll.interval.ms = 300000",
		"Client session timed out, have not heard from server in 18000ms", // ZooKeeper's
		"User alice changed id from 7 to 8",
		"Topic 12 of the forum changed id from 7 to 8",
		"Producer attempted to produce with an old epoch.",
		"Dynamic member with unknown member id joins group shop in Empty state.",
		"Static member with groupInstanceId=pod-0 and unknown member id joins group shop in Stable state.",
		"Member Zm9v with epoch 4 transitioned from RECONCILING to STABLE.",
		"Successfully joined group with generation Generation{generationId=4}",
		"state=unknown, memberId=7",
		"unknown member identity",
		"Created topic offset-out-of-range",
		`{"rebalanceInProgress":false}`,
		"errors={NONE=4, UNKNOWN_MEMBER_ID=0}",
		"WARN session id not found in cookie",
		"SessionIdNotFoundException: please log in",
		"RangeError: offset out of range",
		"Log truncation is enabled for messages above 4 KB",
		"org.apache.kafka.clients.consumer.RetriableCommitFailedException: Offset commit failed with a retriable exception.",
		"org.apache.iceberg.exceptions.CommitFailedException: Table changed",
		"\tat org.apache.kafka.clients.consumer.internals.Fetcher.handleOffsetOutOfRange(Fetcher.java:1369)",
		`{"stack":"java.lang.IllegalStateException\n\tat o.a.k.Fetcher.handleOffsetOutOfRange(Fetcher.java:1369)"}`,
		"OSError: [Errno 25] Inappropriate ioctl for device",
		"WindowsError: [Error 22] The device does not recognize the command",
		"payment declined, errorCode=25",
		"KafkaException: producer process exited with code 15",
		"KafkaException: SQLException: error code 14 cannot open database",
		"HeartbeatResponseData(throttleTimeMs=0, errorCode=0)",
		"HeartbeatResponseData(errorCode=250)",
		"[Error 3] UnknownTopicOrPartitionError",
	} {
		if out := explain(t, Options{Line: line}); !strings.HasPrefix(out, "NOT RECOGNISED") || !strings.Contains(out, "not recognised") {
			t.Errorf("%s\ngave %s", line, out)
		}
	}
}

// A phrase that is too short for the finder, or that one of a better rank hides, would never be found.
func TestEveryPhraseCanWin(t *testing.T) {
	f := newFinder(wordings())
	for _, w := range wordings() {
		for _, text := range w.phrases {
			for shift := range stride {
				line := []byte("some earlier words: "[shift:] + strings.ReplaceAll(text, with, "; "))
				m, found := best(line, f.find(line))
				if found == (w.kind == lookAlike) || found && m.kind != w.kind && m.kind != departure {
					t.Errorf("%q gave %+v", line, m.phrase)
				}
			}
		}
	}
}

func TestEveryKindHasAMeaning(t *testing.T) {
	for k := range kinds {
		if m := (trouble{kind: k, follower: k == followerTruncated}).meaning(); m.title == "" || m.why == "" || m.action == "" {
			t.Errorf("kind %d: %+v", k, m)
		}
	}
}

func TestSaysOnlyWhatTheLineProves(t *testing.T) {
	for _, tc := range []struct{ line, says, never string }{
		{"Failing OffsetCommit request since the consumer is not part of an active group", "ordinary rebalance", "NEEDS ATTENTION"},
		{"Commit cannot be completed since the group has already rebalanced", "any lost generation", "max.poll.records"},
		{behind, "broker 3 (follower)", "restart the client"},
		{worker + "worker poll timeout has expired.", "raise rebalance.timeout.ms", "max.poll"},
		{"Fetch offset 90 is out of range for partition clicks-4, resetting offset", "were skipped or will be read again", "HARMLESS"},
		{"Resetting offset for partition clicks-4 to position 0.", "CANNOT TELL", "NEEDS ATTENTION"},
	} {
		if out := explain(t, Options{Line: tc.line}); !strings.Contains(out, tc.says) || strings.Contains(out, tc.never) {
			t.Errorf("want %q and no %q in\n%s", tc.says, tc.never, out)
		}
	}
}
