package diagnose

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const brief = 20 * time.Second

// healthy is one broker, one topic and one group, at the end of a sample.
func healthy() *snapshot.Cluster {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	c := &snapshot.Cluster{
		Time: now, Since: now.Add(-brief), Polls: 11, Up: true, Sources: []snapshot.Source{{Name: string(config.Lag)}},
		Brokers: []snapshot.Broker{{ID: 1, Up: true, Listed: true}},
		Topics:  []snapshot.Topic{{Name: "orders", Partitions: []snapshot.Partition{{Leader: 1, Replicas: 2, InSync: 2}}}},
	}
	c.Groups = []snapshot.Group{{ID: "shop", Topics: []snapshot.GroupTopic{{Topic: &c.Topics[0], Commits: make([]snapshot.Commit, 1)}}}}
	return c
}

func cutUnder(c *snapshot.Cluster, group string) {
	c.Topics[0].Cuts = []snapshot.Cut{{Time: c.Time, Topic: "orders", Epoch: 1, At: 10, Lost: 15, Readers: []snapshot.Reader{{Group: group, Commit: 20}}}}
}

func target(t *testing.T, poll func(context.Context) *snapshot.Cluster) Target {
	t.Helper()
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		t.Fatal(err)
	}
	return Target{Cluster: config.DefaultCluster(), Rules: rules, Poll: poll}
}

func run(t *testing.T, asJSON bool, clusters ...*snapshot.Cluster) (string, int) {
	t.Helper()
	var targets []Target
	for _, c := range clusters {
		targets = append(targets, target(t, func(context.Context) *snapshot.Cluster { return c }))
	}
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), targets, Options{JSON: asJSON, Stdout: &stdout, Stderr: &stderr})
	if stderr.Len() > 0 {
		t.Errorf("wrote to a standard error that is no terminal: %q", stderr.String())
	}
	return stdout.String(), code
}

func TestExitCodes(t *testing.T) {
	well, noted, warning, begun, critical, down := healthy(), healthy(), healthy(), healthy(), healthy(), healthy()
	noted.Groups[0].Status = snapshot.Rewound
	warning.Topics[0].Short = []snapshot.Short{{Missing: []int32{2}}}
	begun.Topics[0].Partitions[0].Leader = snapshot.None
	critical.Topics[0].Partitions[0].Leader, critical.Since = snapshot.None, critical.Time
	down.Up = false
	type clusters = []*snapshot.Cluster
	for i, tc := range []struct {
		scenes clusters
		want   int
	}{
		{clusters{well}, 0}, {clusters{noted}, 0}, {clusters{noted, warning}, 1}, {clusters{begun}, 1}, {clusters{warning, critical}, 2}, {clusters{critical, down}, 3},
	} {
		if out, code := run(t, false, tc.scenes...); code != tc.want {
			t.Errorf("case %d: exit %d, want %d\n%s", i, code, tc.want, out)
		}
	}
	var stderr bytes.Buffer
	if code := Run(t.Context(), nil, Options{Duration: -1, Stderr: &stderr}); code != 3 || !strings.Contains(stderr.String(), "--duration") {
		t.Errorf("a negative duration gave %d, %q", code, stderr.String())
	}
}

func TestSamplePacesItsPolls(t *testing.T) {
	for _, tc := range []struct {
		name            string
		up              bool
		pollTakes, stop time.Duration
		polls           int64
		takes           time.Duration
	}{
		{"quick polls", true, 0, time.Hour, 11, brief},
		{"slow polls", true, 15 * time.Second, time.Hour, 3, 45 * time.Second},
		{"unreachable", false, time.Second, time.Hour, 1, time.Second},
		{"interrupted between polls", true, 0, 5 * time.Second, 3, 5 * time.Second},
		{"a poll cut short is dropped", true, 3 * time.Second, 5 * time.Second, 1, 6 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), tc.stop)
			defer cancel()
			start, polls := time.Now(), int64(0)
			c, _ := target(t, func(context.Context) *snapshot.Cluster {
				time.Sleep(tc.pollTakes)
				polls++
				return &snapshot.Cluster{Up: tc.up, Polls: polls, Time: time.Now(), Since: start}
			}).Sample(ctx, brief)
			if took := time.Since(start); c.Polls != tc.polls || took != tc.takes {
				t.Errorf("%s: %d polls in %s, want %d in %s", tc.name, c.Polls, took, tc.polls, tc.takes)
			}
		})
	}
}

func TestJSONShape(t *testing.T) {
	watched := healthy()
	watched.Since = watched.Time.Add(-time.Hour)
	if out, _ := run(t, true, watched); strings.Join(strings.Fields(out), "") != `{"findings":[],"not_seen":[]}` {
		t.Errorf("a healthy cluster gave %s", out)
	}
	s := healthy()
	s.Name = "prod"
	cutUnder(s, "shop")
	out, _ := run(t, true, s)
	var report map[string][]map[string]json.RawMessage
	if err := json.Unmarshal([]byte(out), &report); err != nil || strings.Contains(out, "null") {
		t.Fatalf("%v in %s", err, out)
	}
	for list, want := range map[string]string{
		"findings": "action affected avoid cause cluster command confidence confirm culprits evidence id name runbook severity since state summary value verdict",
		"not_seen": "cluster fix what why",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(report[list][0])), " "); got != want {
			t.Errorf("%s has the fields %s, want %s", list, got, want)
		}
	}
}

func TestShortSampleAdmitsWhatItCannotProve(t *testing.T) {
	out, _ := run(t, false, healthy())
	for _, want := range []string{"No problem found", "2 things not seen", "Stalled groups", "only 20s", "--duration=2m30s"} {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), want) {
			t.Errorf("missing %q in\n%s", want, out)
		}
	}
}

func hostileIDs() []string {
	return []string{
		"<script>alert(1)</script>", `it's "quoted"`, "a/b c", "two\nlines", "\x1b[2J\x1b]0;title\a", "\xff\xfe", "\u009b31m", "\u202eevil",
		"$(echo run) `echo run`; echo run", "tab\t'$HOME'!\\n", "", "~", "*", "größe", "\x017",
	}
}

func TestChosenIDsStayText(t *testing.T) {
	for _, id := range hostileIDs() {
		s := healthy()
		g := &s.Groups[0]
		g.ID, g.State = id, id
		g.Members = []snapshot.Member{{ID: id, ClientID: id, Host: id, Assigned: []snapshot.Assignment{{Topic: "orders", Partitions: []int32{0}}}}}
		g.Topics[0].Stalled, g.Topics[0].Commits[0] = opt.Of(1), snapshot.Commit{Progress: snapshot.Frozen, StuckSince: s.Since.UnixMilli()}
		cutUnder(s, id)
		s.Sources[0].Problems = []snapshot.Gap{{What: id, Why: id, Fix: id + "."}}
		s.Gaps = s.Sources[0].Problems
		for _, asJSON := range []bool{false, true} {
			out, _ := run(t, asJSON, s)
			if !words.Printable(strings.ReplaceAll(out, "\n", "")) || strings.Contains(out, "\nlines") {
				t.Errorf("%q reached the terminal:\n%q", id, out)
			}
		}
		out, _ := run(t, true, s)
		var report api.Report
		if err := json.Unmarshal([]byte(out), &report); err != nil {
			t.Fatal(err)
		}
		for _, f := range report.Findings[:2] { // the cut and the stall
			if want := string([]rune(id)); !slices.Equal(f.Affected.Groups, []string{want}) || !strings.Contains(f.Command, " --group "+words.ShellQuote(id)) {
				t.Errorf("%q became %q in %s", id, f.Affected.Groups, f.Command)
			}
		}
	}
}
