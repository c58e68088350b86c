package brokerlog

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func expiryAt(stamp time.Time, member string) string {
	return fmt.Sprintf("[%s] INFO Member %s in group g has failed, removing it from the group.\n", stamp.Format("2006-01-02 15:04:05,000"), member)
}

// expiry has no stamp, so that only a right position in the file keeps it from counting twice.
func expiry(member string) string {
	return "Member " + member + " in group g has failed, removing it from the group.\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendTo(t *testing.T, path, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	must(t, err)
	_, err = file.WriteString(text)
	must(t, err)
	must(t, file.Close())
}

func follow(t *testing.T, stdin *Pipe, globs ...string) *Follower {
	f := Follow(globs, stdin, 200)
	t.Cleanup(f.Close)
	return f
}

// expect drains until as many members as it wants have come, and compares them.
func expect(t *testing.T, f *Follower, want string) (last Batch) {
	t.Helper()
	var got []string
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(time.Millisecond) {
		last = f.Drain()
		for _, d := range last.Departures {
			got = append(got, d.Member)
		}
		if len(got) >= len(strings.Fields(want)) || time.Now().After(deadline) {
			break
		}
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("departed: %q, want %q", got, want)
	}
	return last
}

func TestFileIsReadFromItsEndInWholeLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.log")
	appendTo(t, path, expiry("old"))
	f := follow(t, nil, path, path+"*")
	appendTo(t, path, expiry("a")+strings.Repeat("x", 3*readSize)+expiry("long")+expiry("b")[:20])
	if batch := expect(t, f, "a"); batch.LongLines != 1 || !batch.Reading || batch.Err != nil {
		t.Errorf("%+v", batch)
	}
	appendTo(t, path, expiry("b")[20:])
	expect(t, f, "b")
}

func TestRotationByRename(t *testing.T) {
	for _, suffix := range []string{"", "*"} {
		path := filepath.Join(t.TempDir(), "server.log")
		appendTo(t, path, expiry("old"))
		f := follow(t, nil, path+suffix)
		appendTo(t, path, expiry("a"))
		expect(t, f, "a")
		must(t, os.Rename(path, path+".1"))
		if batch := expect(t, f, ""); !batch.Reading || batch.Err != nil {
			t.Errorf("in the middle of a rotation: %+v", batch)
		}
		appendTo(t, path+".1", expiry("b"))
		appendTo(t, path, expiry("c"))
		appendTo(t, path+".2.gz", "\x1f\x8b\n"+expiry("stored"))
		expect(t, f, "b c")
		expect(t, f, "")
	}
}

func TestRotationByCopyAndTruncate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.log")
	appendTo(t, path, expiry("old"))
	now := time.Now()
	files := newFileSet([]string{path + "*"}, 200, now)
	defer files.close()
	scan := func(want string) {
		t.Helper()
		got := ""
		for _, e := range files.scan(t.Context(), now).entries {
			got += e.member
		}
		if got != want {
			t.Fatalf("departed: %q, want %q", got, want)
		}
	}
	copyTo := func(name string) {
		content, err := os.ReadFile(path)
		must(t, err)
		appendTo(t, name, string(content))
	}
	scan("")
	appendTo(t, path, expiry("a"))
	scan("a")

	// Between two scans, the file outgrows its old size. Only the copy has b.
	appendTo(t, path, expiry("b"))
	copyTo(path + ".1")
	must(t, os.Truncate(path, 0))
	appendTo(t, path, expiry("c")+expiry("d")+expiry("e"))
	scan("cdeb")

	// A scan at every step.
	appendTo(t, path+".2", "")
	scan("")
	copyTo(path + ".2")
	scan("")
	must(t, os.Truncate(path, 0))
	scan("")
	appendTo(t, path, strings.Repeat("\x00", 500)+expiry("f"))
	scan("f")

	now = now.Add(2 * idleAfter)
	scan("")
	for _, tail := range files.tails {
		if tail.file != nil {
			t.Errorf("idle %s is still open", tail.path)
		}
	}
	appendTo(t, path, expiry("g"))
	scan("g")

	must(t, os.RemoveAll(filepath.Dir(path)))
	now = now.Add(2 * rotationGrace)
	if found := files.scan(t.Context(), now); found.reading || found.err == nil || len(files.tails) > 0 {
		t.Errorf("after removal: %+v, with %d tails", found, len(files.tails))
	}
}

func TestFileThatAppearsLater(t *testing.T) {
	dir := t.TempDir()
	f := follow(t, nil, filepath.Join(dir, "*.log"))
	if batch := f.Drain(); batch.Reading || !strings.Contains(fmt.Sprint(batch.Err), "no file matches") {
		t.Errorf("%+v", batch)
	}
	appendTo(t, filepath.Join(dir, "archive"), expiry("archived"))
	must(t, os.Chtimes(filepath.Join(dir, "archive"), time.Time{}, time.Now().Add(-time.Hour)))
	must(t, os.Rename(filepath.Join(dir, "archive"), filepath.Join(dir, "archive.log")))
	appendTo(t, filepath.Join(dir, "server.log"), expiryAt(time.Now().Add(-time.Hour), "old")+expiryAt(time.Now(), "a"))
	if batch := expect(t, f, "a"); !batch.Reading || batch.Err != nil {
		t.Errorf("%+v", batch)
	}
}

func TestUnusableSourcesSayWhy(t *testing.T) {
	for glob, want := range map[string]string{t.TempDir(): "not a regular file", "[": "syntax error", "-": "not available"} {
		if batch := follow(t, nil, glob).Drain(); batch.Reading || !strings.Contains(fmt.Sprint(batch.Err), want) {
			t.Errorf("%s: %+v, want %q", glob, batch, want)
		}
	}
}

func TestPipeOutlivesAFollower(t *testing.T) {
	r, w := io.Pipe()
	write := func(text string) {
		_, err := io.WriteString(w, text)
		must(t, err)
	}
	pipe := NewPipe(r)
	first := follow(t, pipe, "-")
	write(expiryAt(time.Now().Add(-time.Minute), "old") + expiryAt(time.Now(), "a"))
	if batch := expect(t, first, "a"); !batch.Reading {
		t.Errorf("%+v", batch)
	}
	first.Close()
	write(expiry("b"))
	write(strings.TrimSpace(expiry("c")))
	expect(t, first, "")
	must(t, w.Close())
	if batch := expect(t, follow(t, pipe, "-"), "b c"); batch.Reading || !strings.Contains(fmt.Sprint(batch.Err), "closed") {
		t.Errorf("%+v", batch)
	}
}

func TestReplayIsSkippedInAnyZone(t *testing.T) {
	start := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	for _, zone := range []time.Duration{minZone, -5 * time.Hour, 0, 5*time.Hour + 45*time.Minute, maxZone} {
		for _, skew := range []time.Duration{-20 * time.Second, 0, 20 * time.Second} {
			s := stream{maxLineBytes: 200, history: &history{start: start}}
			broker := start.Add(zone + skew)
			// Some of these would be brand new in another zone.
			for _, age := range []time.Duration{72 * time.Hour, time.Hour, 15 * time.Minute, 14 * time.Minute} {
				s.write([]byte(expiryAt(broker.Add(-age), "old")), start)
			}
			if got := s.take().entries; len(got) > 0 {
				t.Errorf("zone %v, skew %v: counted %v", zone, skew, got)
			}
			s.write([]byte(expiryAt(broker.Add(-time.Hour), "old")+expiryAt(broker.Add(30*time.Second), "new")), start.Add(30*time.Second))
			if got := s.take().entries; len(got) != 1 || got[0].member != "new" {
				t.Errorf("zone %v, skew %v: counted %v, want the new line", zone, skew, got)
			}
		}
	}
}

func TestBacklogIsBounded(t *testing.T) {
	var h scanResult
	h.add(make([]entry, maxEntries-1))
	h.merge(scanResult{entries: make([]entry, 3), dropped: 1})
	if len(h.entries) != maxEntries || h.dropped != 3 {
		t.Errorf("kept %d and dropped %d", len(h.entries), h.dropped)
	}
}
