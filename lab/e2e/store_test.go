//go:build full

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/store"
	"github.com/epochwatch/epochwatch/lab"
)

const beyondEnd, quickBeyondEnd = "KafkaCommitBeyondLogEnd", "KafkaCommitBeyondLogEnd: {for: 0s, keep_firing_for: 0s, severity: critical}"

func getJSON[T any](d *daemon, path string) (reply T) {
	d.t.Helper()
	status, body := d.get(path)
	if status != http.StatusOK {
		d.t.Fatalf("%s gives status %d: %s", path, status, body)
	}
	must(d.t, json.Unmarshal([]byte(body), &reply))
	return reply
}

// awaitIncident waits until the list has one row for the query, in the given state.
func (d *daemon) awaitIncident(query string, state api.State) api.IncidentDetail {
	d.t.Helper()
	var rows []api.Incident
	eventually(d.t, "the incident "+query, func() error {
		if rows = getJSON[api.Incidents](d, "/api/v1/incidents?"+query).Incidents; len(rows) != 1 || rows[0].State != state {
			return fmt.Errorf("want one that is %s, got %+v", state, rows)
		}
		return nil
	})
	return getJSON[api.IncidentDetail](d, "/api/v1/incidents?id="+rows[0].ID)
}

func TestAStallIsNotifiedOnceAcrossAKill(t *testing.T) {
	const stalled, secret = "KafkaConsumerGroupStalled", "s3cret-of-the-pager"
	ctx, c, dir := t.Context(), singleNode(t), t.TempDir()
	// Without keep_firing_for, one evaluation that lacks the alert would resolve it.
	p := startPager(t, stalled+": {for: 2s, keep_firing_for: 0s}")
	topic, group := newTopic(t, c), uniqueName("stuck")
	flags := []string{
		"--config.file=" + p.configFile, "--alertmanager.url=" + strings.Replace(p.alertmanager.URL, "//", "//me:"+secret+"@", 1),
		"--storage.path=" + dir, "--group.stall-after=5s", "--poll.timeout=1s", "--group.filter=" + group, "--topic.filter=" + topic,
	}
	d := watch(t, c, flags...)
	producer := c.StartProducer(ctx, topic, 20)
	defer func() { must(t, producer.Stop()) }()
	consumer := try(c.StartJavaConsumer(ctx, lab.JavaConsumerOptions{Group: group, Topic: topic}))(t)
	defer func() { must(t, consumer.Close(ctx)) }()
	d.waitAtLeast(1, "kafka_consumergroup_current_offset_sum", "consumergroup", group)
	must(t, consumer.Stall(0))
	page := p.await(t, stalled, "firing", "consumergroup", group)
	before := d.awaitIncident("group="+group, api.Firing)
	d.waitLog("Alert fires", stalled, before.ID)

	// It stays away until an alert that nothing keeps has expired.
	d.Kill()
	eventually(t, "the watchdog to expire", func() error { return p.expectUnmuted(t, "job=epochwatch", stalled) })
	d = watch(t, c, flags...)
	d.scrape().expect(1, "kafka_consumergroup_stalled_partitions", "consumergroup", group)
	d.waitPolls(3)
	stuckAt := toolRows(t, c, "consumer-groups", group)[0]["CURRENT-OFFSET"]
	if early := p.heard(stalled, "resolved"); len(early) > 0 {
		t.Fatalf("it was resolved while the group stood at %s: %v", stuckAt, early)
	}
	must(t, consumer.Resume())
	end := p.await(t, stalled, "resolved", "consumergroup", group)
	d.waitLog("Alert resolved", before.ID)
	must(t, d.Stop(ctx))

	d = watch(t, c, flags...)
	if rows := getJSON[api.Incidents](d, "/api/v1/incidents").Incidents; len(rows) != 1 {
		t.Errorf("once it is ready it serves %+v", rows)
	}
	d.waitPolls(2)
	after := d.awaitIncident("group="+group, api.Resolved)
	if after.ID != before.ID || after.Start != before.Start || after.Fired.Sub(page.StartsAt).Abs().Milliseconds() > 1 || after.End.Sub(end.EndsAt).Abs().Milliseconds() > 1 || !end.StartsAt.Equal(page.StartsAt) {
		t.Errorf("the incident was %+v\nand is %+v\nbut Alertmanager had it from %s until %s", before.Incident, after.Incident, page.StartsAt, end.EndsAt)
	}
	_, query, _ := strings.Cut(page.Annotations["incident_url"], "/incidents?")
	_, export := d.get("/incidents?format=markdown&" + query)
	expectPhrases(t, export, "# "+stalled, "offset "+stuckAt)
	if firing, resolved := p.heard(stalled, "firing"), p.heard(stalled, "resolved"); len(firing) != 1 || len(resolved) != 1 {
		t.Errorf("the page was sent %d times and resolved %d times, want once each", len(firing), len(resolved))
	}
	if content := try(os.ReadFile(filepath.Join(dir, store.FileName)))(t); bytes.Contains(content, []byte(secret)) || !bytes.Contains(content, []byte(group)) {
		t.Error("the store holds the password, or cannot be searched for one")
	}
}

// badStore spoils a folder that holds a sound store. It may return a command to run epochwatch under.
type badStore func(t *testing.T, dir, file string) (wrapper []string)

func badStores() map[string]badStore {
	return map[string]badStore{
		"permission denied": func(t *testing.T, dir, _ string) []string {
			must(t, os.Chmod(dir, 0o500))
			t.Cleanup(func() { must(t, os.Chmod(dir, 0o700)) })
			if os.Geteuid() == 0 { // root must give up its right to write anywhere
				return []string{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"}
			}
			return nil
		},
		"file too large": func(*testing.T, string, string) []string {
			return []string{"sh", "-c", `ulimit -f 40; exec "$@"`, "sh"}
		},
		"has not answered": func(t *testing.T, _, file string) []string {
			must(t, os.Remove(file))
			must(t, syscall.Mkfifo(file, 0o600)) // opening it never returns
			return nil
		},
		"another process has locked it": func(t *testing.T, _, file string) []string {
			held := try(os.Open(file))(t)
			t.Cleanup(func() { must(t, held.Close()) })
			must(t, syscall.Flock(int(held.Fd()), syscall.LOCK_EX))
			return nil
		},
		"cut short": func(t *testing.T, _, file string) []string {
			must(t, os.Truncate(file, 3*int64(os.Getpagesize())))
			return nil
		},
		"set aside": func(t *testing.T, _, file string) []string {
			content := try(os.ReadFile(file))(t)
			copy(content[2*os.Getpagesize():], bytes.Repeat([]byte("garbled!"), len(content)/8))
			must(t, os.WriteFile(file, content, 0o600))
			return nil
		},
	}
}

func TestABadStoreStopsNoPage(t *testing.T) {
	const incomplete = "KafkaMonitoringIncomplete"
	c, p := singleNode(t), startPager(t, quickBeyondEnd, incomplete+": {for: 0s}")
	topic, group, sound := newTopic(t, c), uniqueName("ahead"), t.TempDir()
	flags := p.flags(kafkaServerFlag(c), "--group.filter="+group, "--topic.filter="+topic)
	first := startDaemon(t, append(flags, "--storage.path="+sound)...)
	first.waitValue(1, "epochwatch_storage_up")
	must(t, first.Stop(t.Context()))
	must(t, c.Commit(t.Context(), group, topic, 0, 100, -1))

	subtests := map[string]func(*testing.T){}
	for says, spoil := range badStores() {
		for _, given := range []bool{true, false} {
			name := fmt.Sprint(says, ", given: ", given)
			subtests[name] = func(t *testing.T) {
				dir, args := t.TempDir(), append(slices.Clone(flags), "--kafka.cluster="+name)
				must(t, os.CopyFS(dir, os.DirFS(sound)))
				wrapper := spoil(t, dir, filepath.Join(dir, store.FileName))
				if given {
					args = append(args, "--storage.path="+dir)
				}
				d := startDaemonWith(t, func(cmd *exec.Cmd) {
					if cmd.Env = append(os.Environ(), "STATE_DIRECTORY="+dir); wrapper != nil {
						cmd.Path, cmd.Args = try(exec.LookPath(wrapper[0]))(t), slices.Concat(wrapper, cmd.Args)
					}
				}, args...)
				p.await(t, beyondEnd, "firing", "kafka_cluster", name)
				d.awaitIncident("alert="+beyondEnd, api.Firing)
				if m := d.waitValue(0, "epochwatch_storage_up"); given {
					expectDescription(t, p.await(t, incomplete, "firing", "kafka_cluster", name), "The store under --storage.path fails")
				} else {
					m.expectAbsent("epochwatch_alerts", "alertname", incomplete)
				}
				expectPhrases(t, fmt.Sprint(getJSON[api.Report](d, "/api/v1/findings").NotSeen), says)
				d.waitLog("store", dir)
				must(t, d.Stop(t.Context()))
			}
		}
	}
	sideBySide(t, subtests)
}

func TestOnlyTheDaemonWritesAStore(t *testing.T) {
	c, home := singleNode(t), t.TempDir()
	t.Setenv("XDG_STATE_HOME", home)
	for _, args := range [][]string{{"diagnose", "--duration=1s"}, {"explain", "FETCH_SESSION_ID_NOT_FOUND"}, {"--config.check"}, {"generate", "rules", "--out=" + t.TempDir()}} {
		if r := runCommand(t, "", append(args, kafkaServerFlag(c))...); r.stdout == "" || len(try(os.ReadDir(home))(t)) > 0 {
			t.Errorf("%s did not run, or wrote a store: %+v", args[0], r)
		}
	}
	watch(t, c, "--storage.path=none").scrape().expectAbsent("epochwatch_storage_up")
}
