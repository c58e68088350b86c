//go:build full

package e2e

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/store"
	"github.com/epochwatch/epochwatch/lab"
)

// Each run finds one new fault and the end of another, so it opens and closes an incident at its first poll.
func TestEveryServedIncidentOutlives200Kills(t *testing.T) {
	c, dir, addr := singleNode(t), t.TempDir(), freeAddr(t)
	topic, prefix := newTopic(t, c), uniqueName("ahead")
	args := []string{
		kafkaServerFlag(c), "--storage.path=" + dir, "--web.listen-address=" + addr, "--poll.interval=1s", "--group.filter=" + prefix, "--topic.filter=" + topic,
		"--config.file=" + tempFile(t, "epochwatch.yml", "alerting: {rules: {"+quickBeyondEnd+"}}"),
	}
	var untilNews time.Duration
	random, served, interrupted := rand.New(rand.NewPCG(14, 200)), map[string]api.State{}, 0
	for round := range 200 {
		must(t, c.Commit(t.Context(), fmt.Sprint(prefix, round), topic, 0, 100, -1))
		must(t, c.Commit(t.Context(), fmt.Sprint(prefix, max(round-3, 0)), topic, 0, 0, -1))
		p := try(lab.StartProcess(exec.Command(binaryPath(t), args...), filepath.Join(t.TempDir(), "log")))(t)
		// A third die as soon as they have served something new, a third on their way there, and a third around their second poll.
		began, atNews := time.Now(), round%3 == 0
		life := []time.Duration{waitLimit, 0, time.Second}[round%3] + time.Duration(random.Float64()*1.2*float64(untilNews))
		kill, known := time.AfterFunc(life, p.Kill), len(served)
		for p.Running() {
			if noteServed(addr, served); atNews && len(served) > known {
				untilNews = time.Since(began)
				p.Kill()
			}
		}
		if kill.Stop(); len(served) == known {
			interrupted++
		}
		expectStored(t, dir, served)
	}
	if t.Logf("%d incidents were served, and %d runs died before they served a new one", len(served), interrupted); len(served) < 100 || interrupted < 10 {
		t.Error("the kills did not fall on both sides of the writes")
	}
}

// noteServed reads the incidents one by one, for as long as the daemon answers.
func noteServed(addr string, served map[string]api.State) {
	list := func(query string) []api.Incident {
		var page api.Incidents
		if reply, err := http.Get("http://" + addr + "/api/v1/incidents?limit=500&" + query); err == nil {
			defer reply.Body.Close()
			_ = json.NewDecoder(reply.Body).Decode(&page) // a reply that is cut short has served nothing
		}
		return page.Incidents
	}
	for _, row := range list("") {
		rows := []api.Incident{row}
		if row.Count > 1 {
			rows = list("wave=" + row.Wave)
		}
		for _, one := range rows {
			served[one.ID] = one.State
		}
	}
}

// expectStored opens a copy, so that the next run meets the file as the kill has left it.
func expectStored(t *testing.T, dir string, served map[string]api.State) {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	s := store.Open(config.Storage{Path: copied, Retention: time.Hour, MaxSize: 64 << 20}, slog.New(slog.DiscardHandler))
	defer s.Close()
	heads, state := s.Heads(), saved.Whole()
	if gap := s.Status().Gap; gap != nil || len(served) > 0 && (len(heads) != 1 || !s.Load(heads[0].Identity, state)) {
		t.Fatalf("the store does not open: %+v, with the clusters %v", gap, heads)
	}
	open := map[string]bool{}
	for _, page := range state.Incidents {
		for _, i := range page {
			open[i.ID] = i.Open()
		}
	}
	for id, was := range served {
		if is, kept := open[id]; !kept || is && was == api.Resolved {
			t.Fatalf("%s was served as %s; the store has it: %t", id, was, kept)
		}
	}
}

func TestWhatHappenedWhileEpochwatchWasDownIsFound(t *testing.T) {
	ctx, c, p := t.Context(), threeBrokers(t), startPager(t)
	cut, reborn := uniqueName("cut"), newTopic(t, c)
	flags := p.flags(append(jmxFlags(c), "--storage.path="+t.TempDir(), "--topic.filter="+cut+"|"+reborn)...)
	d := watch(t, c, flags...)
	// No group has read the topic, so only the stored watermark can show the loss.
	must(t, c.Truncate(ctx, lab.Truncation{Topic: cut, Keep: 20, Lose: 10, Regrow: 50, BeforeLoss: func() {
		d.waitValue(30, "kafka_topic_partition_current_offset", "topic", cut)
		d.waitPolls(1)
		d.Kill()
	}}))
	must(t, c.DeleteTopic(ctx, reborn))
	must(t, c.CreateTopicOn(ctx, reborn, []int32{1}))
	must(t, c.Node(2).Restart(ctx))
	must(t, c.AwaitHealthy(ctx))

	d = watch(t, c, flags...)
	expectDescription(t, p.await(t, "KafkaLogTruncated", "firing", "topic", cut), "at least 10 offset(s)")
	p.await(t, "KafkaTopicRecreated", "firing", "topic", reborn)
	loss := d.awaitIncident("alert=KafkaLogTruncated&topic="+cut, api.Firing)
	expectPhrases(t, fmt.Sprint(loss.Events), "now ends at offset 20, but had reached 30", "Node 2 started again")
	d.Kill()

	d = watch(t, c, flags...)
	m := d.waitPolls(2)
	m.expect(1, "kafka_topic_truncations_total", "topic", cut)
	m.expect(1, "kafka_topic_recreations_total", "topic", reborn)
	m.expect(10, "kafka_topic_truncated_offsets", "topic", cut)
	if again := d.awaitIncident("alert=KafkaLogTruncated&topic="+cut, api.Firing); again.ID != loss.ID {
		t.Errorf("the incident %s has become %s", loss.ID, again.ID)
	}
}

func TestAFindingCitesWhatKafkasToolsChanged(t *testing.T) {
	ctx, c := t.Context(), singleNode(t)
	topic, group := newTopic(t, c), uniqueName("late")
	must(t, c.Commit(ctx, group, topic, 0, 0, -1))
	d := watch(t, c, "--group.filter="+group, "--config.file="+tempFile(t, "epochwatch.yml", "alerting: {rules: {KafkaConsumerBehindRetention: {for: 0s}}}"))
	d.waitPolls(1)
	try(c.Tool(ctx, "topics", "--alter", "--topic", topic, "--partitions", "3"))(t)
	try(c.Tool(ctx, "configs", "--alter", "--entity-type", "topics", "--entity-name", topic, "--add-config", "retention.ms=60000"))(t)
	try(c.Tool(ctx, "configs", "--alter", "--entity-type", "brokers", "--entity-name", "1", "--add-config", "num.replica.fetchers=2"))(t)
	defer func() {
		try(c.Tool(ctx, "configs", "--alter", "--entity-type", "brokers", "--entity-name", "1", "--delete-config", "num.replica.fetchers"))(t)
	}()
	d.waitPolls(4)
	must(t, c.Produce(ctx, topic, 0, 50))
	// Kafka applies retention only every five minutes.
	try(c.Tool(ctx, "delete-records", "--offset-json-file", tempFile(t, "offsets.json", fmt.Sprintf(`{"version":1,"partitions":[{"topic":%q,"partition":0,"offset":40}]}`, topic))))(t)
	loss := d.awaitIncident("group="+group, api.Firing)
	expectPhrases(t, fmt.Sprint(loss.FindingAtWorst.Evidence), "retention.ms from 604800000 to 60000", "went from 1 to 3 partitions")
	expectPhrases(t, fmt.Sprint(loss.Events), "num.replica.fetchers from 1 to 2")
}

func TestAFencedBrokerStaysStaleAcrossAKill(t *testing.T) {
	const mismatch = "KafkaLeaderEpochMismatch"
	ctx, c, p := t.Context(), threeBrokers(t), startPager(t, mismatch+": {for: 1s, keep_firing_for: 0s}")
	topic := newTopic(t, c, []int32{3, 1})
	// Broker 3 is no bootstrap server, so once it is fenced only the store knows its address.
	flags := p.flags("--kafka.server="+c.Node(1).Addr, "--storage.path="+t.TempDir(), "--topic.filter="+topic)
	d := startDaemon(t, flags...)
	d.waitPolls(1)
	must(t, c.Node(3).Cut())
	p.await(t, mismatch, "firing", "broker", "3")
	d.awaitIncident("alert="+mismatch, api.Firing)
	d.Kill()
	d = startDaemon(t, flags...)
	d.waitValue(1, "kafka_broker_leader_epoch_mismatches", "broker", "3")
	must(t, c.Restore(ctx))
	p.await(t, mismatch, "resolved", "broker", "3")
	events := fmt.Sprint(d.awaitIncident("alert="+mismatch, api.Resolved).Events)
	if strings.Count(events, "broker_stale") != 1 || strings.Count(events, "broker_caught_up") != 1 || len(p.heard(mismatch, "firing", "broker", "3")) != 1 {
		t.Errorf("want one page, and each event once: %s", events)
	}
}
