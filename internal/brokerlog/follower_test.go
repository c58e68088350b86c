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
	f := Follow(globs, stdin, 200, time.Local)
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
	files := newFileSet([]string{path + "*"}, 200, history{now, time.UTC})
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

// fedPipe returns a pipe that started at start, and the members that have departed since the last call.
func fedPipe(start time.Time, zone *time.Location) (*Pipe, func() string) {
	p, settled := &Pipe{err: io.EOF}, newLedger() // the error keeps it from reading by itself
	p.start(200, nil, history{start, zone})
	return p, func() (members string) {
		departures, _ := settled.settle(p.take(start).entries)
		for _, d := range departures {
			members += d.Member + " "
		}
		return members
	}
}

func TestReplayIsJudgedInTheGivenZone(t *testing.T) {
	start := time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)
	for _, offset := range []time.Duration{-12 * time.Hour, 0, 5*time.Hour + 45*time.Minute, 14 * time.Hour} {
		zone := time.FixedZone("", int(offset.Seconds()))
		p, departed := fedPipe(start, zone)
		// The last of a replay, a whole number of quarter hours old, would be brand new in another zone.
		replay := expiryAt(start.Add(-72*time.Hour).In(zone), "old") + expiryAt(start.Add(-15*time.Minute).In(zone), "old")
		if p.write([]byte(replay), start.Add(1500*time.Millisecond)); departed() != "" {
			t.Errorf("%v: a replayed line counts", offset)
		}
		p.write([]byte(expiryAt(start.Add(time.Second).In(zone), "new")), start.Add(2*time.Second))
		p.write([]byte(replay), start.Add(time.Minute)) // the shipper has reconnected
		if got := departed(); got != "new " {
			t.Errorf("%v: %q departed", offset, got)
		}
	}
}

func TestALiveLineCountsWhateverItsStamp(t *testing.T) {
	start := time.Now()
	lines := expiryAt(start.Add(9*time.Hour), "east") + expiryAt(start.Add(-8*time.Hour), "west") + "2001-01-01T00:00:00Z " + expiry("slow")
	quiet, departed := fedPipe(start, time.Local)
	if quiet.write([]byte(lines), start.Add(3*time.Second)); departed() != "east west slow " {
		t.Error("a line after a pause is dropped")
	}
	busy, departed := fedPipe(start, time.Local)
	for at := time.Duration(0); at <= longestReplay; at += replayPause {
		busy.write([]byte("noise\n"), start.Add(at))
	}
	if busy.write([]byte(lines), start.Add(longestReplay+replayPause)); departed() != "east west slow " {
		t.Error("a line on a pipe that never pauses is dropped")
	}

	path := filepath.Join(t.TempDir(), "server.log")
	appendTo(t, path, "")
	f := follow(t, nil, path)
	for i, rotate := range []func(){func() {}, func() { must(t, os.Rename(path, path+".1")) }, func() { must(t, os.Truncate(path, 0)) }} {
		rotate()
		appendTo(t, path, expiryAt(start.Add(-8*time.Hour), fmt.Sprint("west", i)))
		expect(t, f, fmt.Sprint("west", i))
	}
}

func TestAPipeThatStaysFullIsBehind(t *testing.T) {
	now := time.Now()
	p, _ := fedPipe(now, time.UTC)
	full := []byte(strings.Repeat("noise\n", readSize/6))
	for range 20 {
		now = now.Add(100 * time.Millisecond)
		p.write(full, now)
	}
	if !p.take(now).behind {
		t.Error("it does not say so")
	}
	if p.write(full[:6], now); p.take(now).behind {
		t.Error("it is still behind after a read that emptied it")
	}
}

func TestAFileWithABacklogIsBehind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "server.log")
	appendTo(t, path, "")
	f := follow(t, nil, path)
	// The lock holds the reading up at its first request line, as a backlog of gigabytes would.
	f.files.requests.mu.Lock()
	appendTo(t, path, "Completed request:{\n"+strings.Repeat("noise\n", readSize)+expiry("a"))
	behind := f.Drain().Behind
	f.files.requests.mu.Unlock()
	if batch := expect(t, f, "a"); !behind || batch.Behind {
		t.Errorf("behind: %t during the backlog, and %t after it", behind, batch.Behind)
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
