package brokerlog

import (
	"hash/maphash"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// ledger turns entries into departures and rebalances, each once.
type ledger struct {
	seen      recent[entry]
	suspended recent[[2]string]
	story     story
}

func newLedger() *ledger {
	seed := maphash.MakeSeed()
	return &ledger{seen: recent[entry]{seed: seed}, suspended: recent[[2]string]{seed: seed}}
}

func (l *ledger) settle(entries []entry) (departures []Departure, rebalances []Rebalance) {
	for _, e := range entries {
		if l.repeats(e) || e.replayed {
			continue
		}
		if rebalance, complete := l.story.tell(e); complete {
			rebalances = append(rebalances, rebalance)
		}
		if e.event > resumed {
			continue
		}
		id := [2]string{e.group, e.member}
		if e.event == suspended {
			l.suspended.add(id)
			continue
		}
		// The session of a member that said goodbye did expire, but nothing went wrong.
		if l.suspended.remove(id) {
			e.reason = snapshot.Left
		}
		if e.event == removed {
			departures = append(departures, Departure{Group: e.group, Member: e.member, Reason: e.reason, LoggedAt: e.stamps.logged})
		}
	}
	return departures, rebalances
}

// repeats spots a line that comes twice: in server.log and on the console, or from a shipper that reconnects.
func (l *ledger) repeats(e entry) bool {
	if e.stamps.logged.IsZero() {
		return false
	}
	e.stamps, e.replayed = stamps{logged: e.stamps.logged}, false
	repeated := l.seen.remove(e)
	l.seen.add(e)
	return repeated
}

// recent is a set that forgets its oldest keys. It keeps hashes, as clients choose how long an id is.
type recent[K comparable] struct {
	seed       maphash.Seed
	young, old map[uint64]bool
}

func (r *recent[K]) add(key K) {
	if r.young == nil || len(r.young) >= maxEntries {
		r.young, r.old = map[uint64]bool{}, r.young
	}
	r.young[maphash.Comparable(r.seed, key)] = true
}

func (r *recent[K]) remove(key K) (found bool) {
	hash := maphash.Comparable(r.seed, key)
	found = r.young[hash] || r.old[hash]
	delete(r.young, hash)
	delete(r.old, hash)
	return found
}
