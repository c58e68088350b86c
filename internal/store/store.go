// Package store keeps the clusters' state in one bbolt file. One goroutine does all the reading and writing,
// so that a disk which fails or hangs stops nothing else.
package store

import (
	"bytes"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/saved"
)

const (
	// patience is the longest wait for the disk. A store that takes longer is reported as failing.
	patience = 5 * time.Second
	// retryAfter is the time between two attempts to open a store that fails.
	retryAfter = time.Minute
	// reportDamageFor is long enough for the ticket to fire, although a new file is in use at once.
	reportDamageFor = 15 * time.Minute
)

// Store is safe for concurrent use.
type Store struct {
	log                *slog.Logger
	folder             folder
	wake, quit, closed chan struct{}
	// opened is closed once the first attempt to open has ended, or has taken too long.
	opened     chan struct{}
	markOpened func()
	reads      chan func()

	mu    sync.Mutex
	queue map[saved.Identity]*Write
	heads []saved.Head
	health
}

// Write is some parts of one cluster, always with its head. None may change afterwards.
type Write struct {
	*saved.Cluster
	// Session is the one that Status gave. In another, earlier writes may have been lost, so the write is dropped.
	Session int
	// Replaces names the identity under which the cluster was stored until now.
	Replaces *saved.Identity
	// Done is called once the write is on disk, unless a later one has overtaken it. It may be nil.
	Done func()
}

// Open returns at once. A store that cannot be used says so in its Status, and keeps trying.
func Open(settings config.Storage, log *slog.Logger) *Store {
	s := &Store{
		log: log.With("path", settings.Path), folder: folder{Storage: settings}, queue: map[saved.Identity]*Write{},
		wake: make(chan struct{}, 1), quit: make(chan struct{}), closed: make(chan struct{}), opened: make(chan struct{}), reads: make(chan func()),
	}
	s.markOpened = sync.OnceFunc(func() { close(s.opened) })
	go s.run()
	return s
}

func (s *Store) run() {
	defer close(s.closed)
	defer s.folder.close()
	s.attempt(s.open)
	s.markOpened()
	retry := time.NewTicker(retryAfter)
	defer retry.Stop()
	for {
		select {
		case read := <-s.reads:
			s.attempt(read)
		case <-s.wake:
			s.attempt(s.flush)
		case <-retry.C:
			if !s.writable() {
				s.attempt(s.open)
			}
		case <-s.quit:
			s.attempt(s.flush)
			return
		}
	}
}

func (s *Store) writable() bool { return s.folder.file != nil && s.folder.file.writable }

func (s *Store) open() {
	damage, err := s.folder.open()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heads = slices.Collect(maps.Values(s.folder.heads))
	clear(s.queue)
	s.noteOpened(damage, err)
}

func (s *Store) flush() {
	s.mu.Lock()
	writes := slices.Collect(maps.Values(s.queue))
	clear(s.queue)
	s.mu.Unlock()
	if len(writes) == 0 || !s.writable() {
		return
	}
	hadShed := s.folder.shed
	err := s.folder.write(writes)
	if s.folder.shed && !hadShed {
		s.log.Warn("The store has reached its cap, and gives up its series first and then its oldest incidents", "fix", "raise --storage.max-size")
	}
	s.folder.file.writable = err == nil
	for _, w := range writes {
		if err == nil && w.Done != nil {
			w.Done()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heads = slices.Collect(maps.Values(s.folder.heads))
	s.noteWritten(err)
}

// Save never waits. Writes that the disk has yet to take are merged, so a slow one costs no growing memory.
func (s *Store) Save(w Write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if w.Session == 0 || w.Session != s.session {
		return
	}
	if earlier := s.queue[w.Head.Identity]; earlier != nil {
		w.absorb(earlier)
	}
	if w.Replaces != nil {
		delete(s.queue, *w.Replaces)
	}
	s.queue[w.Head.Identity] = &w
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Heads lists the stored clusters, the most recently watched first. It waits for the store to open, but not for long.
func (s *Store) Heads() []saved.Head {
	<-s.opened
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(slices.Values(s.heads), func(a, b saved.Head) int { return b.Time.Compare(a.Time) })
}

// Load fills in the parts that into has. It reports false if the store did not answer in time, or could not be read.
func (s *Store) Load(cluster saved.Identity, into *saved.Cluster) bool {
	if s.Status().Slow {
		return false
	}
	answer, prefix := make(chan records, 1), prefixOf(cluster)+"/"
	read := func() {
		defer close(answer)
		if s.folder.file == nil {
			return
		}
		err := s.folder.file.read(func(name string) bool { return strings.HasPrefix(name, prefix) }, func(found records) error {
			for name, sealed := range found {
				found[name] = bytes.Clone(sealed)
			}
			answer <- found
			return nil
		})
		if err != nil {
			s.folder.file.writable = false
			s.mu.Lock()
			defer s.mu.Unlock()
			s.noteWritten(err)
		}
	}
	var found records
	for deadline, reads := time.After(patience), s.reads; found == nil; {
		select {
		case reads <- read:
			reads = nil
		case found = <-answer:
			if found == nil {
				return false
			}
		case <-deadline:
			return false
		}
	}
	if err := decode(found, into); err != nil {
		s.log.Error("Part of the stored state cannot be decoded, and is left out", "cluster", cluster.Name, "err", err)
	}
	return true
}

// Close writes what is waiting, unless the disk hangs.
func (s *Store) Close() {
	close(s.quit)
	if s.Status().Slow {
		return
	}
	select {
	case <-s.closed:
	case <-time.After(patience):
	}
}
