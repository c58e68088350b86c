package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"
)

const evictedSessionLine = "[Consumer clientId=app, groupId=shop] Node 1 was unable to process the fetch request with " +
	"(sessionId=81, epoch=7): FETCH_SESSION_ID_NOT_FOUND."

func explainOutput(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	r := runCommand(t, stdin, append([]string{"explain"}, args...)...)
	if r.code != 0 {
		t.Fatalf("exit %d:\n%s%s", r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

func TestExplainWithoutACluster(t *testing.T) {
	expectPhrases(t, explainOutput(t, "", evictedSessionLine), "HARMLESS IF BRIEF FETCH_SESSION_ID_NOT_FOUND (1 line)", "Add --kafka.server")
	expectPhrases(t, explainOutput(t, strings.Repeat(evictedSessionLine+"\nnoise\n", 500)), "(500 lines)", "500 of 1000 lines")
	expectPhrases(t, explainOutput(t, "\ufeffERROR Disk is full\r\nINFO Started\r\n"+evictedSessionLine), "1x ERROR Disk is full", "2 of 3 lines")
	expectPhrases(t, explainOutput(t, "", "The moon is full"), "not recognised")
	expectPhrases(t, explainOutput(t, "", "--kafka.server="+freeAddr(t), evictedSessionLine), "HARMLESS IF BRIEF", "no broker answered")
	if r := runCommand(t, "", "explain"); r.code == 0 || !strings.Contains(r.stderr, "nothing to explain") {
		t.Errorf("no input gave exit %d and %q", r.code, r.stderr)
	}
}

func TestExplainChecksTheCluster(t *testing.T) {
	c, ctx := singleNode(t), t.Context()
	topic, group := newTopic(t, c), uniqueName("expired")
	topicID := func() string {
		described := try(c.Tool(ctx, "topics", "--describe", "--topic", topic))(t)
		return regexp.MustCompile(`TopicId: (\S+)`).FindStringSubmatch(described)[1]
	}
	reset := func(from, to string) string {
		return fmt.Sprintf("Resetting the last seen epoch of partition %s-0 to 0 since the associated topicId changed from %s to %s\n", topic, from, to)
	}
	oldID := topicID()
	must(t, c.RecreateTopic(ctx, topic))
	newID := topicID()
	must(t, c.Commit(ctx, group, topic, 0, 90, -1))

	// The coordinator's own words for a real expiry.
	member := try(c.JoinGroup(ctx, group, topic, time.Second))(t)
	var log string
	eventually(t, "the expiry in the broker's log", func() error {
		log = ""
		for line := range strings.Lines(string(try(os.ReadFile(c.Node(1).LogPath()))(t))) {
			if strings.Contains(line, group) {
				log += line
			}
		}
		if !strings.Contains(log, member.ID+" on heartbeat expiration") {
			return fmt.Errorf("not in\n%s", log)
		}
		return nil
	})

	log += reset(oldID, newID) + reset("null", oldID) + evictedSessionLine
	expectPhrases(t, explainOutput(t, log, append(jmxFlags(c), kafkaServerFlag(c))...),
		"NEEDS ATTENTION Session timeout", "Group "+group+" is Empty with 0 members, on coordinator 1",
		"Topic "+topic+" has id "+newID+", the line's new id", "hold old offsets, beyond the end of "+topic+": "+group,
		"which is not in the line: it has been re-created since",
		"Broker 1 is up. The cache holds", "sessions in 200 slots")
}
