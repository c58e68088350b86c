// Package brokerlog follows broker logs and reports what only they say: why members left, who made a group rebalance, and who wastes fetch sessions.
package brokerlog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// scanInterval is short so that little is lost when a file is truncated or renamed out of sight.
	scanInterval = time.Second
	// drainWait bounds what a hung file system or a huge backlog can cost a poll.
	drainWait = time.Second
	// startWait bounds the wait for the first scan, which finds the files' ends.
	startWait = 5 * time.Second
	// hungAfter is how long a scan may stand still before the files count as unread.
	hungAfter = 30 * time.Second
)

// Departure is one member's removal from a group. A KIP-848 member keeps its id, so it can depart again.
type Departure struct {
	Group, Member string
	Reason        snapshot.Reason
	// LoggedAt is the line's own stamp, or zero. Its time zone may be unknown: compare it only with other lines'.
	LoggedAt time.Time
}

// Batch is what came since the last Drain.
type Batch struct {
	Departures []Departure
	Rebalances []Rebalance
	// LongLines were skipped for their length, and Dropped departures for lack of room.
	LongLines, Dropped int
	// Err says why some source is not being read now.
	Err error
	// Reading is true while at least one source is being read.
	Reading bool
	// Behind is true if lines that were written before the call have yet to be read.
	Behind bool
}

// Follower reads broker logs in the background.
type Follower struct {
	pipe    *Pipe // nil unless followed
	files   *fileSet
	scanNow chan chan struct{}
	stop    context.CancelFunc
	stopped <-chan struct{}

	mu        sync.Mutex
	fromFiles scanResult
	ledger    *ledger
}

// Follow starts reading the files that match globs, from their ends. The glob "-" is stdin. zone is that of stamps which name none.
func Follow(globs []string, stdin *Pipe, maxLineBytes int, zone *time.Location) *Follower {
	past := history{start: time.Now(), zone: zone}
	files := newFileSet(slices.DeleteFunc(slices.Clone(globs), func(glob string) bool { return glob == "-" }), maxLineBytes, past)
	var pipe *Pipe
	if slices.Contains(globs, "-") {
		if pipe = stdin; stdin == nil {
			pipe = &Pipe{err: errors.New("standard input is not available to this command: give --broker.log a file")}
		}
		pipe.start(maxLineBytes, &files.requests, past)
	}
	return newFollower(files, pipe)
}

func newFollower(files *fileSet, pipe *Pipe) *Follower {
	ctx, stop := context.WithCancel(context.Background())
	f := &Follower{pipe: pipe, files: files, scanNow: make(chan chan struct{}), stop: stop, stopped: ctx.Done(), ledger: newLedger()}
	scanned := make(chan struct{})
	go f.run(ctx, scanned)
	select {
	case <-scanned:
	case <-time.After(startWait):
	}
	return f
}

// run scans at once, closes done, and goes on scanning.
func (f *Follower) run(ctx context.Context, done chan struct{}) {
	defer f.files.close()
	ticker := time.NewTicker(scanInterval)
	defer ticker.Stop()
	for {
		found := f.files.scan(ctx, time.Now())
		f.mu.Lock()
		f.fromFiles.reading, f.fromFiles.err = false, nil
		f.fromFiles.merge(found)
		f.mu.Unlock()
		if done != nil {
			close(done)
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			done = nil
		case done = <-f.scanNow:
		}
	}
}

// Drain returns what came since the last call. It first reads every file to its end.
func (f *Follower) Drain() Batch {
	scanned := f.awaitScan()
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.stopped:
		return Batch{} // the pipe now belongs to the next follower
	default:
	}
	all := f.fromFiles
	f.fromFiles = scanResult{reading: all.reading, err: all.err}
	all.behind = !scanned && f.files.backlog.Load()
	if f.files.sinceProgress() > hungAfter {
		all.reading = false
		all.err = fmt.Errorf("the file system of broker logs %q has not answered for over %v: check its mount", f.files.globs, hungAfter)
	}
	if f.pipe != nil {
		all.merge(f.pipe.take(time.Now()))
	}
	departures, rebalances := f.ledger.settle(all.entries)
	return Batch{
		Departures: departures, Rebalances: rebalances,
		LongLines: all.longLines, Dropped: all.dropped, Err: all.err, Reading: all.reading, Behind: all.behind,
	}
}

func (f *Follower) awaitScan() (finished bool) {
	timeout := time.After(drainWait)
	done := make(chan struct{})
	for request := f.scanNow; ; request = nil {
		select {
		case request <- done:
			continue
		case <-done:
			return true
		case <-timeout:
		case <-f.stopped:
		}
		return false
	}
}

// Close stops reading files, and returns at once. Lines on the pipe wait for the next Follower.
func (f *Follower) Close() { f.stop() }
