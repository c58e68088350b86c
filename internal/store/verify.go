package store

import (
	"encoding/binary"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"
)

var errNewer = errors.New("a newer release wrote it")

// verify reads the whole file, and fills in its index.
func (f *file) verify() error {
	info, err := f.handle.Stat()
	if err != nil {
		return err
	}
	return f.guarded(func() error {
		return f.db.View(func(tx *bolt.Tx) error {
			if tx.Size() > info.Size() {
				return errors.New("it is cut short")
			}
			names, err := f.bucketNames(tx)
			if err != nil {
				return err
			}
			return f.verifyRecords(tx, names)
		})
	})
}

func (f *file) verifyRecords(tx *bolt.Tx, names []string) error {
	format, err := get(tx, formatRecord)
	if err != nil {
		return err
	}
	if version := binary.BigEndian.Uint32(format); version > Version {
		return fmt.Errorf("%w, in format %d, and this one reads up to %d", errNewer, version, Version)
	}
	f.index = index{}
	for _, name := range names {
		sealed, err := get(tx, name)
		if err != nil {
			return err
		}
		f.index[name] = entryOf(sealed)
	}
	if delete(f.index, formatRecord); f.index.sum() != binary.BigEndian.Uint32(format[4:]) {
		return errors.New("its records are not those that were last written")
	}
	return nil
}

func (f *file) bucketNames(tx *bolt.Tx) (names []string, err error) {
	visited := map[uint64]bool{}
	if err := f.walk(uint64(tx.Cursor().Bucket().Root()), visited); err != nil {
		return nil, err
	}
	err = tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
		if len(name) > bolt.MaxKeySize {
			return errors.New("a record's name is garbled")
		}
		if names = append(names, string(name)); bucket.Root() == 0 {
			return nil // it lies within its parent's page
		}
		return f.walk(uint64(bucket.Root()), visited)
	})
	return names, err
}

// walk refuses a tree with a loop, down which bbolt would go until the memory ends. Its own check cannot be used: that faults in another goroutine.
func (f *file) walk(page uint64, visited map[uint64]bool) error {
	// A page begins with its id, flags and count. Each element of a branch ends in the id of a child.
	const headerSize, flagsAt, countAt, elementSize, childAt, leafFlags = 16, 8, 10, 16, 8, 2
	if visited[page] {
		return errors.New("its pages form a loop")
	}
	visited[page] = true
	start, header := int64(page)*int64(f.db.Info().PageSize), make([]byte, headerSize)
	_, err := f.handle.ReadAt(header, start)
	if err == nil && binary.NativeEndian.Uint16(header[flagsAt:]) == leafFlags {
		return nil
	}
	elements := make([]byte, elementSize*max(1, int(binary.NativeEndian.Uint16(header[countAt:]))))
	if _, beyond := f.handle.ReadAt(elements, start+headerSize); err != nil || beyond != nil {
		return errors.New("it names a page that cannot be read")
	}
	for ; len(elements) > 0 && err == nil; elements = elements[elementSize:] {
		err = f.walk(binary.NativeEndian.Uint64(elements[childAt:]), visited)
	}
	return err
}
