package store

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/saved"
)

// FileName is the store's name within its folder.
const FileName = "epochwatch.db"

// lockWait lets a former process finish its exit.
const lockWait = time.Second

// pagesAtOnce bounds the bytes of incidents in one transaction, which holds them in memory twice. If a kill comes
// between two, the alerts are already stored: they begin the incidents that are missing, and end those that are over.
const pagesAtOnce = 4 << 20

var errLocked = errors.New("another process has locked it")

// folder is the store on disk. Only the store's goroutine uses it.
type folder struct {
	config.Storage
	lock *os.File
	// file may be open for reading alone.
	file  *file
	heads map[string]saved.Head // by prefix
	// shed is true once the cap has cost a record.
	shed bool
}

func (d *folder) path() string { return filepath.Join(d.Path, FileName) }

// open checks the file and writes it afresh. That gives its free room back, and means that bbolt never writes by a freelist which may be damaged.
// damage is not empty if the file had to be set aside.
func (d *folder) open() (damage string, err error) {
	d.close()
	if d.Path == "" {
		return "", errors.New("there is no home folder to keep it in")
	}
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return "", err
	}
	if err := d.lockFolder(); err != nil {
		return "", err
	}
	var failedCall syscall.Errno
	switch err := d.read(); {
	case err == nil, errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, bolterrors.ErrTimeout):
		return "", errLocked
	case errors.Is(err, bolterrors.ErrVersionMismatch):
		return "", errNewer
	case errors.Is(err, errNewer), errors.As(err, &failedCall):
		return "", err
	default:
		aside := d.path() + ".damaged-" + time.Now().UTC().Format("20060102T150405.000Z")
		if failed := os.Rename(d.path(), aside); failed != nil {
			return "", fmt.Errorf("it is damaged (%w), and cannot be set aside: %w", err, failed)
		}
		damage = fmt.Sprintf("the store was damaged (%v), and is set aside as %s", err, aside)
	}
	return damage, d.rewrite()
}

// lockFolder covers the moments in which the file is replaced. Where a folder cannot be locked, as on NFS, bbolt's lock on the file must do.
func (d *folder) lockFolder() (err error) {
	if d.lock, err = os.Open(d.Path); err != nil {
		return err
	}
	for deadline := time.Now().Add(lockWait); errors.Is(syscall.Flock(int(d.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); time.Sleep(lockWait / 20) {
		if time.Now().After(deadline) {
			return errLocked
		}
	}
	return nil
}

func (d *folder) read() error {
	if info, err := os.Stat(d.path()); err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return errors.New("it is empty")
	}
	f, err := openFile(d.path(), bolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	if err = f.verify(); err == nil {
		err = f.read(isHead, func(found records) (err error) {
			d.heads, err = decodeHeads(found)
			return err
		})
	}
	if err != nil {
		f.close()
		return err
	}
	d.file = f
	return nil
}

func (d *folder) rewrite() error {
	temporary := d.path() + ".new"
	_ = os.Remove(temporary) // what cannot be removed cannot be written either
	fresh, err := openFile(temporary, bolt.Options{MaxSize: int(d.MaxSize)})
	if err == nil && d.file == nil {
		err = fresh.write(records{})
	} else if err == nil {
		err = d.file.read(func(string) bool { return true }, func(all records) error { return fresh.write(d.fit(nil, all)) })
	}
	if err == nil {
		err = os.Rename(temporary, d.path())
	}
	if err != nil {
		fresh.close()
		_ = os.Remove(temporary)
		return err
	}
	_ = d.lock.Sync() // keeps the new name through a power cut, where the file system can
	d.file.close()
	d.file = fresh
	return nil
}

// write stores some clusters' parts.
func (d *folder) write(writes []*Write) error {
	if !d.file.isAt(d.path()) {
		return errors.New("it has been deleted or replaced")
	}
	change := records{}
	for _, w := range writes {
		if w.Replaces != nil {
			delete(d.heads, prefixOf(*w.Replaces))
		}
		d.heads[prefixOf(w.Head.Identity)] = *w.Head
		if err := encodeParts(w.Cluster, change); err != nil {
			return err
		}
	}
	size := 0
	for _, w := range writes {
		for _, page := range slices.Sorted(maps.Keys(w.Incidents)) {
			if size >= pagesAtOnce {
				if err := d.file.write(d.fit(d.file.index, change)); err != nil {
					return err
				}
				change, size = records{}, 0
			}
			added, err := encodePage(w.Cluster, page, change)
			if err != nil {
				return err
			}
			size += added
		}
	}
	return d.file.write(d.fit(d.file.index, change))
}

func (d *folder) close() {
	d.file.close()
	if d.lock != nil {
		_ = d.lock.Close()
	}
	d.lock, d.file, d.heads = nil, nil, map[string]saved.Head{}
}
