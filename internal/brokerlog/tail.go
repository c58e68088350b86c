package brokerlog

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

const (
	// headSize is enough for several stamps, so that two logs never begin alike.
	headSize = 1024
	// idleAfter frees the descriptors of rotated files, of which Kafka keeps one an hour for ever.
	idleAfter = time.Hour
)

// tail is our place in one file. It follows the file through renames.
type tail struct {
	path     string
	listed   fs.FileInfo // when a glob last matched it
	lastSeen time.Time
	file     *os.File // nil while idle or unreadable

	// As of the last reading:
	head     []byte
	size     int64
	modified time.Time
	offset   int64
	stream   stream
}

// bookmark is a place in a content, which is known by its first bytes.
type bookmark struct {
	head   []byte
	offset int64
}

func (t *tail) bookmark() bookmark { return bookmark{t.head, t.offset - int64(len(t.stream.partial))} }

// changed opens the file and describes it, if it has changed since the last reading. Otherwise it returns nil.
func (t *tail) changed() (fs.FileInfo, error) {
	same := func(info fs.FileInfo) bool { return info.Size() == t.size && info.ModTime().Equal(t.modified) }
	if t.file == nil {
		if same(t.listed) {
			return nil, nil
		}
		file, err := os.Open(t.path)
		if err != nil {
			return nil, err
		}
		t.file = file
	}
	info, err := t.file.Stat()
	if err != nil || !os.SameFile(info, t.listed) { // rotated since it was listed: the next scan will see
		t.close()
		return nil, err
	}
	if same(info) {
		return nil, nil
	}
	return info, nil
}

func (t *tail) readHead() ([]byte, error) {
	return io.ReadAll(io.NewSectionReader(t.file, 0, headSize))
}

// compressed spots gzip, zstd, zip, xz and bzip2 archives, which only hold lines that were read before rotation.
func (t *tail) compressed() bool {
	for _, magic := range []string{"\x1f\x8b", "\x28\xb5\x2f\xfd", "PK\x03\x04", "\xfd7zXZ", "BZh"} {
		if bytes.HasPrefix(t.head, []byte(magic)) {
			return true
		}
	}
	return false
}

// readToEnd stops at the size last seen, so that a busy file cannot starve the others.
func (t *tail) readToEnd(ctx context.Context, buffer []byte, now time.Time, noteProgress func()) error {
	for t.offset < t.size && ctx.Err() == nil {
		n, err := t.file.ReadAt(buffer[:min(int64(len(buffer)), t.size-t.offset)], t.offset)
		noteProgress()
		t.offset += int64(n)
		t.stream.write(buffer[:n], now)
		if errors.Is(err, io.EOF) {
			return nil // truncated just now
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (t *tail) closeIfIdle(now time.Time) {
	if now.Sub(t.modified) > idleAfter {
		t.close()
	}
}

func (t *tail) close() {
	if t.file != nil {
		_ = t.file.Close() // nothing was written
		t.file = nil
	}
}
