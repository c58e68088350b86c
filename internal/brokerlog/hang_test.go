package brokerlog

import (
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowFiles has logs on a file system where each stat takes as long as delay says.
func slowFiles(t *testing.T, delay *atomic.Int64, names ...string) (files *fileSet, dir string) {
	dir = t.TempDir()
	for _, name := range names {
		appendTo(t, filepath.Join(dir, name), expiry("old"+name))
	}
	files = newFileSet([]string{filepath.Join(dir, "*")}, 200, history{time.Now(), time.UTC})
	files.stat = func(path string) (fs.FileInfo, error) {
		for began := time.Now(); time.Since(began) < time.Duration(delay.Load()) && t.Context().Err() == nil; {
			time.Sleep(time.Second)
		}
		return os.Stat(path)
	}
	t.Cleanup(func() { time.Sleep(2 * time.Second) }) // for the last stat to end
	return files, dir
}

func TestHungFileSystemIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		delay.Store(int64(time.Hour))
		files, dir := slowFiles(t, &delay, "server.log")
		began := time.Now()
		f := newFollower(files, nil)
		defer f.Close()
		if waited := time.Since(began); waited > 10*time.Second {
			t.Errorf("the start took %v", waited)
		}
		for _, hang := range []string{"first", "later"} {
			delay.Store(int64(time.Hour))
			time.Sleep(40 * time.Second)
			if batch := f.Drain(); batch.Reading || batch.Err == nil {
				t.Errorf("while a %s scan hangs: %+v", hang, batch)
			}
			delay.Store(0)
			time.Sleep(3 * time.Second)
			appendTo(t, filepath.Join(dir, "server.log"), expiry(hang))
			if batch := expect(t, f, hang); !batch.Reading || batch.Err != nil {
				t.Errorf("after a %s scan hung: %+v", hang, batch)
			}
		}
	})
}

func TestSlowScanIsNotAHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var delay atomic.Int64
		files, _ := slowFiles(t, &delay, "a", "b", "c", "d")
		f := newFollower(files, nil)
		defer f.Close()
		delay.Store(int64(20 * time.Second))
		time.Sleep(70 * time.Second)
		if batch := f.Drain(); !batch.Reading || batch.Err != nil {
			t.Errorf("%+v", batch)
		}
	})
}
