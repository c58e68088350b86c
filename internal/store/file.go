package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"runtime/debug"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// Version is the format that this release writes, and the newest that it reads.
const Version = 1

// Each record is a bucket with one key, so that writing a small one never rewrites a large neighbour.
// Its value ends in a CRC of its name and content, since bbolt checks only its own first two pages.
// The record formatRecord holds the version, and the sum of the other records' CRCs.
const formatRecord, valueKey = "format", "value"

// records holds sealed values by name. In a change, nil deletes.
type records map[string][]byte

// index describes the records of a file.
type index map[string]entry

type entry struct {
	size int
	crc  uint32
}

// file is the bbolt file. Only the store's goroutine uses it.
type file struct {
	db       *bolt.DB
	handle   *os.File
	index    index
	writable bool
	// broken is set by a panic of bbolt, which may hold its locks for ever after one.
	broken error
}

// seal may use the room behind content.
func seal(name string, content []byte) []byte {
	return binary.BigEndian.AppendUint32(content, checksum(name, content))
}

func checksum(name string, content []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(name)), crc32.IEEETable, content)
}

func contentOf(sealed []byte) []byte { return sealed[:len(sealed)-crc32.Size] }

func entryOf(sealed []byte) entry {
	return entry{len(sealed), binary.BigEndian.Uint32(sealed[len(sealed)-crc32.Size:])}
}

func (x index) sum() (sum uint32) {
	for _, e := range x {
		sum += e.crc
	}
	return sum
}

// with returns the index as it is after a change.
func (x index) with(change records) index {
	next := make(index, len(x))
	maps.Copy(next, x)
	for name, sealed := range change {
		if delete(next, name); sealed != nil {
			next[name] = entryOf(sealed)
		}
	}
	return next
}

// guarded turns into an error the panic, or the fault in its mapped memory, with which bbolt meets a damaged file.
func (f *file) guarded(work func() error) (err error) {
	if f.broken != nil {
		return f.broken
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			f.broken = fmt.Errorf("bbolt cannot follow its pages: %v", cause)
			err = f.broken
		}
	}()
	return work()
}

func openFile(path string, options bolt.Options) (*file, error) {
	f := &file{writable: !options.ReadOnly}
	options.Timeout, options.NoStatistics = lockWait, true
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		f.handle, err = os.OpenFile(name, flag, mode)
		return f.handle, err
	}
	err := f.guarded(func() (err error) {
		f.db, err = bolt.Open(path, 0o600, &options)
		return err
	})
	if err != nil {
		f.close()
		return nil, err
	}
	return f, nil
}

func (f *file) close() {
	switch {
	case f == nil:
	case f.broken != nil:
		// The mapped memory stays, and would keep the lock.
		_ = syscall.Flock(int(f.handle.Fd()), syscall.LOCK_UN)
		_ = f.handle.Close()
	case f.db != nil:
		_ = f.db.Close()
	}
}

// read passes the sealed values of the wanted records, which are valid until use returns.
func (f *file) read(wanted func(name string) bool, use func(records) error) error {
	return f.guarded(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			found := records{}
			for name := range f.index {
				if !wanted(name) {
					continue
				}
				var err error
				if found[name], err = get(tx, name); err != nil {
					return err
				}
			}
			return use(found)
		})
	})
}

func get(tx *bolt.Tx, name string) ([]byte, error) {
	bucket := tx.Bucket([]byte(name))
	if bucket == nil {
		return nil, errors.New("a record is missing")
	}
	sealed := bucket.Get([]byte(valueKey))
	if len(sealed) < crc32.Size || int64(len(sealed)) > tx.Size() || checksum(name, contentOf(sealed)) != entryOf(sealed).crc {
		return nil, errors.New("a record does not match its checksum")
	}
	return sealed, nil
}

// write applies a change whole, or not at all.
func (f *file) write(change records) error {
	next := f.index.with(change)
	change[formatRecord] = seal(formatRecord, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, Version), next.sum()))
	err := f.guarded(func() error {
		return f.db.Update(func(tx *bolt.Tx) error {
			for name, sealed := range change {
				if err := put(tx, []byte(name), sealed); err != nil {
					return err
				}
			}
			return nil
		})
	})
	if err == nil {
		f.index = next
	}
	return err
}

func put(tx *bolt.Tx, name, sealed []byte) error {
	bucket, err := tx.CreateBucketIfNotExists(name)
	switch {
	case err != nil:
		return err
	case sealed == nil:
		return tx.DeleteBucket(name)
	}
	return bucket.Put([]byte(valueKey), sealed)
}

// isAt reports whether the path still leads to this file.
func (f *file) isAt(path string) bool {
	ours, err := f.handle.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(ours, named)
}
