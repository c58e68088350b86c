package brokerlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// rotationGrace is how long a file is still read after it has left its glob, and how long a glob may match nothing.
	rotationGrace = 5 * time.Second
	maxBookmarks  = 64
)

// fileSet follows every file that some globs match, across rotations.
type fileSet struct {
	globs        []string
	lastMatch    []time.Time // by glob
	maxLineBytes int
	requests     capture
	history      history
	scanned      bool
	stat         func(path string) (fs.FileInfo, error) // os.Stat, which tests make hang
	// progressed is when a scan last got a step further, as time since start. Other goroutines may read it.
	progressed atomic.Int64
	// backlog is true while a file has more than one reading left in it.
	backlog atomic.Bool

	tails  []*tail
	byPath map[string]*tail
	// bookmarks are of contents that were truncated or removed, and may come back as a copy.
	bookmarks []bookmark
	buffer    []byte
}

func newFileSet(globs []string, maxLineBytes int, past history) *fileSet {
	return &fileSet{
		globs: globs, lastMatch: make([]time.Time, len(globs)), maxLineBytes: maxLineBytes, history: past,
		buffer: make([]byte, readSize), stat: os.Stat,
	}
}

func (s *fileSet) noteProgress() { s.progressed.Store(int64(time.Since(s.history.start))) }

func (s *fileSet) sinceProgress() time.Duration {
	return time.Since(s.history.start) - time.Duration(s.progressed.Load())
}

// scan reads every file to its end.
func (s *fileSet) scan(ctx context.Context, now time.Time) (found scanResult) {
	defer s.noteProgress()
	found.err = s.discover(now)
	s.scanned = true
	gone := func(t *tail) bool { return now.Sub(t.lastSeen) > rotationGrace }
	var unreadable error
	// Oldest first, so that an original has its bookmark before its copy looks for one.
	for _, t := range s.tails {
		err := s.read(ctx, t, now)
		s.noteProgress()
		found.merge(t.stream.take())
		t.stream.history = nil // only a first reading can hold old lines
		if gone(t) {
			s.remember(t)
			t.close()
			continue
		}
		found.reading = found.reading || err == nil && !t.compressed()
		if unreadable == nil && !errors.Is(err, fs.ErrNotExist) {
			unreadable = err
		}
	}
	s.tails = slices.DeleteFunc(s.tails, gone)
	if errors.Is(unreadable, fs.ErrPermission) {
		unreadable = fmt.Errorf("%w: let epochwatch's user read the broker's logs", unreadable)
	}
	found.err = errors.Join(found.err, unreadable)
	return found
}

// discover ties each matching path to the tail of its file, whatever that file was called before.
func (s *fileSet) discover(now time.Time) (problems error) {
	byPath := make(map[string]*tail, len(s.byPath))
	for i, glob := range s.globs {
		paths, err := filepath.Glob(glob)
		if err != nil {
			problems = errors.Join(problems, fmt.Errorf("broker log %q: %w", glob, err))
			continue
		}
		for _, path := range paths {
			if info, err := s.stat(path); err == nil && info.Mode().IsRegular() {
				t := s.tailOf(path, info)
				t.path, t.listed, t.lastSeen = path, info, now
				byPath[path], s.lastMatch[i] = t, now
			}
			s.noteProgress()
		}
		if now.Sub(s.lastMatch[i]) > rotationGrace {
			problems = errors.Join(problems, explainNoMatch(glob, paths))
		}
	}
	s.byPath = byPath
	return problems
}

func explainNoMatch(glob string, paths []string) error {
	if len(paths) > 0 {
		return fmt.Errorf("broker log %s is not a regular file: name the files of a directory, as in DIR/server.log, "+
			"and redirect a pipe to --broker.log=-", paths[0])
	}
	// Glob hides the errors that it meets.
	if _, err := os.ReadDir(filepath.Dir(glob)); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: let epochwatch's user list the broker's logs", err)
	}
	return fmt.Errorf("no file matches broker log %q: check the path, and that it is mounted where epochwatch runs", glob)
}

func (s *fileSet) tailOf(path string, info fs.FileInfo) *tail {
	isIt := func(t *tail) bool { return t != nil && os.SameFile(t.listed, info) }
	if t := s.byPath[path]; isIt(t) {
		return t
	}
	if i := slices.IndexFunc(s.tails, isIt); i >= 0 {
		return s.tails[i]
	}
	t := &tail{stream: stream{maxLineBytes: s.maxLineBytes, requests: &s.requests}}
	if !s.scanned || info.ModTime().Before(s.history.start.Add(-time.Minute)) { // a file server's clock may be slow
		t.offset, t.size = info.Size(), info.Size()
	}
	// A file that takes another's name comes from a rotation, and all of it is new.
	if s.byPath[path] == nil && !slices.ContainsFunc(s.tails, func(other *tail) bool { return other.path == path }) && t.offset == 0 {
		t.stream.history = &s.history
	}
	s.tails = append(s.tails, t)
	return t
}

func (s *fileSet) read(ctx context.Context, t *tail, now time.Time) error {
	defer t.closeIfIdle(now)
	info, err := t.changed()
	if info == nil {
		return err
	}
	head, err := t.readHead()
	if err != nil {
		return err
	}
	if info.Size() < t.size || !bytes.HasPrefix(head, t.head) {
		s.remember(t)
		t.offset, t.head, t.stream = 0, nil, stream{maxLineBytes: s.maxLineBytes, requests: &s.requests}
	}
	if t.offset == 0 {
		t.offset = s.alreadyRead(head)
	}
	t.head, t.size = head, info.Size()
	if !t.compressed() {
		defer s.backlog.Store(false)
		progress := func() {
			s.noteProgress()
			s.backlog.Store(t.size-t.offset > readSize)
		}
		if err := t.readToEnd(ctx, s.buffer, now, progress); err != nil {
			return err
		}
	}
	t.modified = info.ModTime()
	return nil
}

// alreadyRead is how far we have read a content that begins with head, under any name.
func (s *fileSet) alreadyRead(head []byte) (offset int64) {
	consider := func(b bookmark) {
		if len(b.head) > 0 && bytes.HasPrefix(head, b.head) {
			offset = max(offset, b.offset)
		}
	}
	for _, t := range s.tails {
		consider(t.bookmark())
	}
	for _, b := range s.bookmarks {
		consider(b)
	}
	return offset
}

func (s *fileSet) remember(t *tail) {
	s.bookmarks = append(s.bookmarks, t.bookmark())
	if len(s.bookmarks) > maxBookmarks {
		s.bookmarks = slices.Delete(s.bookmarks, 0, 1)
	}
}

func (s *fileSet) close() {
	for _, t := range s.tails {
		t.close()
	}
}
