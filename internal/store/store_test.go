package store

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/saved"
)

var prod = saved.Identity{Name: "prod", ID: "id"}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func settings(dir string) config.Storage {
	return config.Storage{Path: dir, Retention: 200 * 365 * 24 * time.Hour, MaxSize: 64 << 20}
}

func open(t *testing.T, settings config.Storage) *Store {
	t.Helper()
	s := Open(settings, slog.New(slog.DiscardHandler))
	s.Heads()
	return s
}

// save waits until the parts are on disk.
func save(t *testing.T, s *Store, cluster saved.Identity, parts saved.Cluster) {
	t.Helper()
	done := make(chan struct{})
	parts.Head = &saved.Head{Identity: cluster, Time: time.Now()}
	s.Save(Write{Cluster: &parts, Session: s.Status().Session, Done: func() { close(done) }})
	select {
	case <-done:
	case <-time.After(time.Minute):
		t.Fatalf("it was not written: %+v", s.Status().Gap)
	}
}

func load(t *testing.T, s *Store, cluster saved.Identity) *saved.Cluster {
	t.Helper()
	c := saved.Whole()
	if !s.Load(cluster, c) {
		t.Fatalf("it cannot be loaded: %+v", s.Status().Gap)
	}
	return c
}

func page(n, size int) saved.Cluster {
	name := fmt.Sprintf("%04d", n)
	return saved.Cluster{Incidents: incident.Pages{name: {{ID: name, Subject: incident.Subject{Description: strings.Repeat("x", size)}}}}}
}

func expectGap(t *testing.T, s *Store, says string) {
	t.Helper()
	if gap := s.Status().Gap; gap == nil || !strings.Contains(gap.Why+" "+gap.Fix, says) {
		t.Fatalf("the gap is %+v, want %q in it", gap, says)
	}
}

func TestWhatIsSavedComesBack(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "folder")
	s := open(t, settings(dir))
	const id = "shop\xff\x00\n"
	save(t, s, prod, saved.Cluster{Progress: &saved.Progress{Groups: []saved.Group{{ID: id}}}})
	save(t, s, prod, saved.Cluster{Incidents: incident.Pages{"1": {{Worst: math.Inf(1)}}, "2": {{}}}})
	save(t, s, prod, saved.Cluster{Incidents: incident.Pages{"2": nil}})
	s.Close()

	s = open(t, settings(dir))
	defer s.Close()
	if c := load(t, s, prod); c.Progress.Groups[0].ID != id || len(c.Incidents) != 1 || !math.IsInf(c.Incidents["1"][0].Worst, 1) {
		t.Errorf("got %+v and %+v", c.Progress, c.Incidents)
	}
	for _, other := range []saved.Identity{{Name: "prod", ID: "other"}, {Name: "prodi", ID: "d"}} {
		if c := load(t, s, other); len(c.Progress.Groups)+len(c.Incidents) > 0 {
			t.Errorf("%v has inherited %+v", other, c)
		}
	}
	entries, err := os.ReadDir(dir)
	must(t, err)
	if info, err := entries[0].Info(); err != nil || len(entries) != 1 || info.Mode() != 0o600 {
		t.Errorf("want one file of mode 0600, got %v: %v", entries, info.Mode())
	}
}

func TestTheCapCostsSeriesFirstAndThenTheOldestIncidents(t *testing.T) {
	small := settings(t.TempDir())
	small.MaxSize = 1 << 20
	s := open(t, small)
	defer s.Close()
	for n := range 100 {
		parts := page(n, 10_000)
		parts.Series, parts.Alerts = &saved.Series{Polls: slices.Repeat([]int64{1 << 40}, 15_000)}, &saved.Alerts{Active: []saved.Rule{{}}}
		save(t, s, prod, parts)
		c := load(t, s, prod)
		info, err := os.Stat(filepath.Join(small.Path, FileName))
		must(t, err)
		kept, lost := len(c.Series.Polls) > 0, n+1-len(c.Incidents)
		if info.Size() > small.MaxSize || kept && lost > 0 || n == 0 && !kept || n == 99 && lost == 0 || c.Incidents[fmt.Sprintf("%04d", lost)] == nil || len(c.Alerts.Active) != 1 {
			t.Fatalf("after %d pages the file has %d bytes, has lost %d, and keeps its series: %t", n+1, info.Size(), lost, kept)
		}
	}
}

func TestAWaveOfIncidentsComesBackWhole(t *testing.T) {
	dir, wave := t.TempDir(), saved.Cluster{Incidents: incident.Pages{}, Alerts: &saved.Alerts{Active: []saved.Rule{{}}}}
	for n := range 25 {
		maps.Copy(wave.Incidents, page(n, pagesAtOnce/10).Incidents)
	}
	s := open(t, settings(dir))
	save(t, s, prod, wave)
	s.Close()

	s = open(t, settings(dir))
	defer s.Close()
	if c := load(t, s, prod); !reflect.DeepEqual(c.Incidents, wave.Incidents) || len(c.Alerts.Active) != 1 {
		t.Errorf("it has %d pages of %d, and the alerts %+v", len(c.Incidents), len(wave.Incidents), c.Alerts)
	}
}

func TestAClusterThatIsNoLongerWatchedExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		week := settings(t.TempDir())
		week.Retention = 7 * 24 * time.Hour
		s := open(t, week)
		defer s.Close()
		save(t, s, prod, page(1, 1))
		for _, want := range []int{1, 0} {
			time.Sleep(4 * 24 * time.Hour)
			if save(t, s, saved.Identity{Name: "other"}, saved.Cluster{}); len(load(t, s, prod).Incidents) != want {
				t.Errorf("want %d pages", want)
			}
		}
	})
}

func TestWritesThatWaitAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, hang := open(t, settings(t.TempDir())), make(chan struct{})
		defer s.Close()
		s.reads <- func() { <-hang }
		for n := range 3 {
			parts := page(n, 1)
			if parts.Head = (&saved.Head{Identity: prod, Time: time.Now()}); n < 2 {
				parts.Series = &saved.Series{Polls: []int64{int64(n)}}
			}
			s.Save(Write{Cluster: &parts, Session: s.Status().Session})
		}
		time.Sleep(patience + time.Second)
		if expectGap(t, s, "has not answered"); s.Status().Keeps || s.Load(prod, saved.Whole()) {
			t.Error("a store that hangs is relied on")
		}
		close(hang)
		synctest.Wait()
		if c := load(t, s, prod); len(c.Incidents) != 3 || !slices.Equal(c.Series.Polls, []int64{1}) || s.Status().Gap != nil {
			t.Errorf("got %v, %v and %+v", c.Incidents, c.Series, s.Status())
		}
	})
}

func TestAFileThatIsSpoiltWhileOpenIsWrittenAgain(t *testing.T) {
	for name, spoil := range map[string]func(string) error{"deleted": os.Remove, "cut short": func(path string) error { return os.Truncate(path, 8192) }} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				dir := t.TempDir()
				s := Open(settings(dir), slog.New(slog.NewTextHandler(&log, nil)))
				defer s.Close()
				s.Heads()
				save(t, s, prod, page(1, 50_000))
				first := s.Status().Session
				must(t, spoil(filepath.Join(dir, FileName)))
				s.Save(Write{Cluster: &saved.Cluster{Head: &saved.Head{Identity: prod}}, Session: first})
				synctest.Wait()
				expectGap(t, s, "cannot be used")
				time.Sleep(retryAfter + time.Second)
				save(t, s, prod, page(2, 1))
				if synctest.Wait(); s.Status().Session == first || !s.Status().Keeps || !strings.Contains(log.String(), "runs from memory") {
					t.Errorf("got %+v after:\n%s", s.Status(), &log)
				}
			})
		})
	}
}
