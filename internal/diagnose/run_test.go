package diagnose

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

func (s *scene) target(t *testing.T) Target {
	t.Helper()
	return Target{s.settings(t), func(context.Context) *snapshot.Cluster { return s.Cluster }}
}

func run(t *testing.T, asJSON bool, scenes ...*scene) (string, int) {
	t.Helper()
	var targets []Target
	for _, s := range scenes {
		targets = append(targets, s.target(t))
	}
	var stdout, stderr bytes.Buffer
	code := Run(t.Context(), targets, Options{JSON: asJSON, Stdout: &stdout, Stderr: &stderr})
	if stderr.Len() > 0 {
		t.Errorf("wrote to a standard error that is no terminal: %q", stderr.String())
	}
	return stdout.String(), code
}

func TestExitCodes(t *testing.T) {
	healthy, noted, warning, critical, down := newScene(brief), newScene(brief), newScene(brief), newScene(brief), newScene(0)
	noted.fillCache()
	warning.Topics[0].Partitions[0].InSync = 1
	critical.offline()
	down.Up = false
	for i, tc := range []struct {
		scenes []*scene
		want   int
	}{
		{[]*scene{healthy}, 0}, {[]*scene{noted}, 0}, {[]*scene{noted, warning}, 1}, {[]*scene{warning, critical}, 2}, {[]*scene{critical, down}, 3},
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
			c := Sample(ctx, func(context.Context) *snapshot.Cluster {
				time.Sleep(tc.pollTakes)
				polls++
				return &snapshot.Cluster{Up: tc.up, Polls: polls}
			}, brief)
			if took := time.Since(start); c.Polls != tc.polls || took != tc.takes {
				t.Errorf("%s: %d polls in %s, want %d in %s", tc.name, c.Polls, took, tc.polls, tc.takes)
			}
		})
	}
}

func TestJSONShape(t *testing.T) {
	if out, _ := run(t, true, newScene(long)); strings.Join(strings.Fields(out), "") != `{"findings":[],"not_seen":[]}` {
		t.Errorf("a healthy cluster gave %s", out)
	}
	s := newScene(brief)
	s.Name = "prod"
	s.cut(snapshot.Reader{Group: "shop", Commit: 20})
	out, _ := run(t, true, s)
	var report map[string][]map[string]json.RawMessage
	if err := json.Unmarshal([]byte(out), &report); err != nil || strings.Contains(out, "null") {
		t.Fatalf("%v in %s", err, out)
	}
	for list, want := range map[string]string{
		"findings": "action affected avoid cause cluster command confidence confirm evidence name runbook severity since summary verdict",
		"not_seen": "cluster fix what why",
	} {
		if got := strings.Join(slices.Sorted(maps.Keys(report[list][0])), " "); got != want {
			t.Errorf("%s has the fields %s, want %s", list, got, want)
		}
	}
}

func TestShortSampleAdmitsWhatItCannotProve(t *testing.T) {
	out, _ := run(t, false, newScene(brief))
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
		s := newScene(long)
		g := s.group(id, 1, id)
		g.Members[0].ClientID, g.State = id, id
		s.still(g, snapshot.Frozen, long)
		s.cut(snapshot.Reader{Group: id, Commit: 20})
		s.depart(3, id, id, snapshot.SessionTimeout)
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
		f := report.Findings[0]
		if want := string([]rune(id)); f.Affected.Groups[0] != want || !strings.Contains(f.Command, " --group "+words.ShellQuote(id)+" ") {
			t.Errorf("%q became %q in %s", id, f.Affected.Groups, f.Command)
		}
	}
}

func manyGroups(n int, stalled bool) *scene {
	s := newScene(long)
	for i := range n {
		g := s.group(fmt.Sprintf("group-%05d", i), 1, hostA, hostB)
		if stalled {
			s.still(g, snapshot.Frozen, long)
			s.depart(1, g.ID, hostA, snapshot.SessionTimeout)
		}
	}
	return s
}

func TestManyFindingsFoldIntoOneThatNamesThemAll(t *testing.T) {
	s := manyGroups(500, true)
	s.Groups[321].Topics[0].Lag.V = 1e6
	findings := slices.DeleteFunc(s.examine(t).Findings, func(f api.Finding) bool { return f.Name != groupStalled })
	named := 0
	for _, f := range findings {
		named += len(f.Affected.Groups)
	}
	if len(findings) != mostAlike || named != 500 || findings[0].Affected.Groups[0] != "group-00321" {
		t.Errorf("%d findings name %d groups, first %v", len(findings), named, findings[0].Affected)
	}
}

func BenchmarkExamine(b *testing.B) {
	for name, stalled := range map[string]bool{"10000 healthy groups": false, "10000 stalled groups": true} {
		b.Run(name, func(b *testing.B) {
			s := manyGroups(10_000, stalled)
			settings := s.settings(b)
			b.ReportAllocs()
			for b.Loop() {
				Examine(s.Cluster, settings)
			}
		})
	}
}
