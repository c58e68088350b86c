package store

import (
	"errors"
	"fmt"
	"syscall"
	"time"

	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// health is how the store is doing. The store's mutex guards it.
type health struct {
	// sessions counts the times that the file was opened for writing. session is that count, or 0 while it is not open.
	sessions, session int
	// failure stands until a write has succeeded.
	failure   error
	slow      bool
	damage    string
	damagedAt time.Time
}

// Status says how the store is doing.
type Status struct {
	// Session is 0 while nothing can be saved. The first write of each must be whole.
	Session int
	// Keeps is true while what is saved reaches the disk in time. Slow is one reason why not.
	Keeps, Slow bool
	// Gap is nil when all is well.
	Gap *snapshot.Gap
}

// Status never waits for the disk.
func (s *Store) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := Status{Session: s.session, Slow: s.slow, Keeps: s.session != 0 && s.failure == nil && !s.slow}
	const what = "Incidents and alert state across a restart"
	switch where := "the store in " + s.folder.Path; {
	case s.slow:
		status.Gap = &snapshot.Gap{What: what, Why: fmt.Sprintf("%s has not answered for over %s", where, patience), Fix: "give --storage.path a folder on a faster disk"}
	case s.failure != nil && s.folder.Path == "":
		status.Gap = &snapshot.Gap{What: what, Why: "the store cannot be used: " + s.failure.Error(), Fix: fixFor(s.failure)}
	case s.failure != nil:
		status.Gap = &snapshot.Gap{What: what, Why: fmt.Sprintf("%s cannot be used: %v", where, s.failure), Fix: fixFor(s.failure)}
	case s.damage != "" && time.Since(s.damagedAt) < reportDamageFor:
		status.Gap = &snapshot.Gap{What: "Earlier incidents and alert state", Why: s.damage, Fix: "check the disk; a new store is in use"}
	}
	return status
}

func fixFor(err error) string {
	switch {
	case errors.Is(err, errLocked):
		return "give each epochwatch its own --storage.path"
	case errors.Is(err, errNewer):
		return "run that release, or give another --storage.path"
	case errors.Is(err, bolterrors.ErrMaxSizeReached):
		return "raise --storage.max-size"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some room on its disk"
	}
	return "give --storage.path a folder that epochwatch can write to, or none"
}

// attempt runs work on the disk, and reports the store as slow for as long as that is overdue.
func (s *Store) attempt(work func()) {
	noted := make(chan struct{})
	overdue := time.AfterFunc(patience, func() {
		defer close(noted)
		s.log.Warn("The store is slow; epochwatch runs from memory until it answers")
		s.setSlow(true)
		s.markOpened()
	})
	if work(); !overdue.Stop() {
		<-noted
		s.log.Info("The store answers again")
		s.setSlow(false)
	}
}

func (s *Store) setSlow(slow bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slow = slow
}

func (s *Store) noteOpened(damage string, err error) {
	if damage != "" {
		s.damage, s.damagedAt = damage, time.Now()
		s.log.Error("The stored state is lost", "why", damage)
	}
	if err != nil {
		s.noteWritten(err)
		return
	}
	s.sessions++
	s.session = s.sessions
}

func (s *Store) noteWritten(err error) {
	switch {
	case err == nil && s.failure != nil:
		s.log.Info("The store works again")
	case err != nil && (s.failure == nil || fixFor(err) != fixFor(s.failure)):
		s.log.Warn("Cannot use the store; epochwatch runs from memory", "err", err, "fix", fixFor(err))
	}
	if s.failure = err; err != nil {
		s.session = 0
	}
}
