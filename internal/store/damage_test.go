package store

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	bolt "go.etcd.io/bbolt"
)

const soundPages = 120

// soundFile has enough records for a tree of several levels, and has been written to once more since the last of them.
func soundFile(t *testing.T) []byte {
	dir := t.TempDir()
	s := open(t, settings(dir))
	all := page(0, 9000)
	for n := 1; n < soundPages; n++ {
		for name, incidents := range page(n, n%3*100).Incidents {
			all.Incidents[name] = incidents
		}
	}
	save(t, s, prod, all)
	save(t, s, prod, page(0, 9000))
	s.Close()
	content, err := os.ReadFile(filepath.Join(dir, FileName))
	must(t, err)
	return bytes.Clone(content[:len(bytes.TrimRight(content, "\x00"))/pageSize*pageSize+pageSize])
}

// openDamaged reports whether the file was set aside. If not, it must still hold everything.
func openDamaged(t *testing.T, content []byte) (setAside bool) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, FileName), content, 0o600))
	s := open(t, settings(dir))
	defer s.Close()
	aside, err := filepath.Glob(filepath.Join(dir, FileName+".damaged-*"))
	if must(t, err); len(aside) == 0 {
		if pages := len(load(t, s, prod).Incidents); pages != soundPages || s.Status().Gap != nil {
			t.Fatalf("it has %d pages of %d, and the gap %+v", pages, soundPages, s.Status().Gap)
		}
		return false
	}
	expectGap(t, s, "set aside as "+aside[0])
	if kept, err := os.ReadFile(aside[0]); err != nil || !bytes.Equal(kept, content) {
		t.Fatalf("the damaged file was changed: %v", err)
	}
	save(t, s, prod, page(1, 1))
	return true
}

func TestDamageIsFoundOrHarmless(t *testing.T) {
	sound, random, found := soundFile(t), rand.New(rand.NewPCG(14, 1)), 0
	for range 300 {
		content, at := slices.Clone(sound), random.IntN(len(sound))
		switch random.IntN(4) {
		case 0:
			content = content[:at]
		case 1: // a page's header, or its first elements
			content[at/pageSize*pageSize+random.IntN(48)] ^= 1 << random.IntN(8)
		case 2:
			copy(content[at/pageSize*pageSize:][:pageSize], sound[random.IntN(len(sound)/pageSize)*pageSize:])
		default:
			for i := range content[at:min(at+random.IntN(2*pageSize), len(content))] {
				content[at+i] = byte(random.Uint32())
			}
		}
		if openDamaged(t, content) {
			found++
		}
	}
	if found < 100 {
		t.Errorf("only %d of the damages mattered", found)
	}
}

func TestFilesThatBboltWouldChokeOn(t *testing.T) {
	loop := soundFile(t)
	for at := 0; at < len(loop); at += pageSize {
		if page := loop[at:]; binary.NativeEndian.Uint64(page) == uint64(at/pageSize) && binary.NativeEndian.Uint16(page[8:]) == 1 {
			copy(page[24:32], page[:8]) // a branch becomes its own first child
		}
	}
	foreign := filepath.Join(t.TempDir(), "foreign.db")
	db, err := bolt.Open(foreign, 0o600, nil)
	must(t, err)
	must(t, db.Close())
	empty, err := os.ReadFile(foreign)
	must(t, err)
	for name, content := range map[string][]byte{"a changed letter": bytes.ReplaceAll(soundFile(t), []byte("xxxx"), []byte("xxxy")), "a loop": loop, "no bytes": {}, "text": []byte("not a database\n"), "no records": empty} {
		if !openDamaged(t, content) {
			t.Errorf("a file with %s passed", name)
		}
	}
}

func TestAFileThatIsNotOursToChangeIsLeftAlone(t *testing.T) {
	for says, prepare := range map[string]func(*testing.T, *bolt.DB){
		"another process has locked it": func(*testing.T, *bolt.DB) {},
		"a newer release wrote it, in format 2": func(t *testing.T, db *bolt.DB) {
			must(t, db.Update(func(tx *bolt.Tx) error {
				return put(tx, []byte(formatRecord), seal(formatRecord, []byte{0, 0, 0, Version + 1}))
			}))
			must(t, db.Close())
		},
	} {
		t.Run(says, func(t *testing.T) {
			dir := t.TempDir()
			path := filepath.Join(dir, FileName)
			must(t, os.WriteFile(path, soundFile(t), 0o600))
			db, err := bolt.Open(path, 0o600, nil)
			must(t, err)
			defer db.Close()
			prepare(t, db)
			before, err := os.ReadFile(path)
			must(t, err)
			s := open(t, settings(dir))
			expectGap(t, s, says)
			s.Close()
			entries, _ := os.ReadDir(dir)
			if after, err := os.ReadFile(path); err != nil || !bytes.Equal(before, after) || len(entries) != 1 || s.Status().Session != 0 {
				t.Errorf("it was touched: %v, %v", err, entries)
			}
		})
	}
}
