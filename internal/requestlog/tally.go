package requestlog

import (
	"slices"
	"time"
)

const (
	day = 24 * time.Hour
	// leastSilence is how long a session must go unused to count as abandoned. A connection that spans less is brief.
	leastSilence = 10 * time.Second
	// fewFetches is the most that a session may have served to count as wasted, unless it was used for less than leastSilence.
	fewFetches = 20
	// captureGap is a jump of the clock that ends one capture and begins another.
	captureGap = time.Minute

	// These bound the memory that a log of any size can take.
	mostListeners, mostConnections, mostSessions, mostApplications = 256, 30_000, 60_000, 5_000
)

// Tally counts what the clients in a request log did with their fetch sessions. The zero Tally is empty. It is not safe for concurrent use.
type Tally struct {
	lines     [lineKinds]int
	listeners map[string]*listener // by address
	// The sizes of all listeners' maps.
	connections, sessions, applications int
}

// listener is one address of one broker. Times are on its own clock, which starts at 0 and leaves out the gaps between captures.
type listener struct {
	name       string
	now, stamp time.Duration
	// settled is the demand at the end of the busiest capture but the last.
	settled      Demand
	connections  map[string]*connection
	sessions     map[int64]*session
	applications map[appKey]*application
}

type connection struct {
	application         *application
	clientID            string
	first, last, waited time.Duration
	follower            bool
	// refused is true while its last request for a session has been turned down.
	refused bool
	Counts
}

type session struct {
	owner       *connection
	first, last time.Duration
	uses        int
	// carried marks one that was granted before the log began.
	carried bool
}

// Add takes one line, in any layout, and says what it was.
func (t *Tally) Add(line []byte) Line {
	var f fetch
	kind := parse(line, &f)
	if kind == FetchLine && !t.count(&f) {
		kind = OtherLine
	}
	t.lines[kind]++
	return kind
}

// Skip counts a line that was too long to read.
func (t *Tally) Skip() { t.lines[CutLine]++ }

func (t *Tally) count(f *fetch) bool {
	local, remote := cutAddress(f.connection)
	l := t.listeners[string(local)]
	if l == nil {
		if len(t.listeners) == mostListeners || len(f.connection) > 200 {
			return false
		}
		l = t.newListener(string(local), f)
	}
	if f.stamp.Known {
		t.advance(l, f.stamp.V)
	}
	c := l.connections[string(remote)]
	if c == nil {
		c = t.newConnection(l, f, remote)
	} else if !f.stamp.Known {
		c.waited += f.took // a connection carries one fetch at a time, so at least this much time has passed
		l.now = max(l.now, c.first+c.waited)
	}
	c.application.patience = max(c.application.patience, l.now-c.last, f.maxWait)
	c.last, c.follower = l.now, c.follower || f.follower
	t.countSession(l, c, f)
	if t.connections > mostConnections || t.sessions > mostSessions {
		t.makeRoom()
	}
	return true
}

func (t *Tally) newListener(address string, f *fetch) *listener {
	if t.listeners == nil {
		t.listeners = map[string]*listener{}
	}
	t.listeners[address] = &listener{
		name: f.text(f.listener), stamp: f.stamp.V,
		connections: map[string]*connection{}, sessions: map[int64]*session{}, applications: map[appKey]*application{},
	}
	return t.listeners[address]
}

func (t *Tally) advance(l *listener, stamp time.Duration) {
	step := (stamp-l.stamp+day+day/2)%day - day/2
	switch {
	case step.Abs() > captureGap:
		if demand := l.demand(); demand.Sessions() > l.settled.Sessions() {
			l.settled = demand
		}
		t.forget(l, l.now+1, l.now+1, false)
	case step <= 0:
		return // threads log a little out of order
	default:
		l.now += step
	}
	l.stamp = stamp
}

func (t *Tally) newConnection(l *listener, f *fetch, remote []byte) *connection {
	address, _ := cutAddress(remote)
	c := &connection{clientID: f.text(f.clientID), first: l.now, last: l.now}
	key := appKey{Origin{hostOf(string(address)), f.text(f.principal), f.text(f.library) + " " + f.text(f.version)}, idPattern(c.clientID)}
	for i, coarser := range []appKey{key.pooled(), {Origin: key.Origin}, {}} {
		if l.applications[key] == nil && t.applications >= mostApplications+i*mostApplications/2 {
			key = coarser
		}
	}
	if l.applications[key] == nil {
		l.applications[key] = &application{}
		t.applications++
	}
	c.application, l.connections[string(remote)] = l.applications[key], c
	t.connections++
	return c
}

func (t *Tally) countSession(l *listener, c *connection, f *fetch) {
	c.Fetches++
	switch {
	case f.code == sessionNotFound:
		c.Evicted++
		t.end(l, f.session)
	case f.code == invalidEpoch:
		c.InvalidEpochs++
		if s := l.sessions[f.session]; s != nil {
			s.carried = true // whatever becomes of it, its client did not walk away
		}
	case f.code != 0:
	case f.epoch > 0 && f.granted != 0:
		c.Reused++
		s := l.sessions[f.session]
		if s == nil {
			s = t.begin(l, c, f.session)
			s.carried = true
		}
		s.last, s.uses = l.now, s.uses+1
	case f.epoch > 0 && f.throttled:
	case f.session != 0: // also by opening another, or by leaving it without partitions
		c.Closed++
		t.end(l, f.session)
	}
	if f.epoch != 0 || f.code != 0 {
		return
	}
	c.Asked++
	if c.refused = f.granted == 0 && !f.throttled; c.refused {
		c.Refused++
	} else if f.granted != 0 {
		c.Granted++
		t.begin(l, c, f.granted)
	}
}

func (t *Tally) begin(l *listener, c *connection, id int64) *session {
	t.end(l, id)
	l.sessions[id] = &session{owner: c, first: l.now, last: l.now}
	t.sessions++
	return l.sessions[id]
}

func (t *Tally) end(l *listener, id int64) {
	if l.sessions[id] != nil {
		delete(l.sessions, id)
		t.sessions--
	}
}

// silent reports whether a client has gone quiet, by the measure of the slowest in its application.
func (l *listener) silent(c *connection, since time.Duration) bool {
	return l.now-since >= max(leastSilence, 2*c.application.patience)
}

// settle counts a session as abandoned or as used. One that is young, and has served little, is neither yet.
func (s *session) settle(into *share, silent bool) {
	switch little := s.uses <= fewFetches || s.last-s.first < leastSilence; {
	case !s.carried && little && silent:
		into.Abandoned++
	case s.carried || s.last-s.first >= leastSilence:
		into.kept++
	}
}

// makeRoom forgets the older half. No cache is so large that a session outlives that many newer ones unused.
func (t *Tally) makeRoom() {
	for _, l := range t.listeners {
		t.forget(l, median(l.connections, func(c *connection) time.Duration { return c.last }, t.connections > mostConnections),
			median(l.sessions, func(s *session) time.Duration { return s.last }, t.sessions > mostSessions), true)
	}
}

// median returns a time before which at least half of the values lie, or 0 if they are to stay.
func median[K comparable, V any](all map[K]V, timeOf func(V) time.Duration, wanted bool) time.Duration {
	if !wanted || len(all) == 0 {
		return 0
	}
	times := make([]time.Duration, 0, len(all))
	for _, v := range all {
		times = append(times, timeOf(v))
	}
	slices.Sort(times)
	return times[len(times)/2] + 1
}

// forget folds into their applications the connections and sessions that were last used before the given times.
func (t *Tally) forget(l *listener, connectionsBefore, sessionsBefore time.Duration, crowded bool) {
	for key, c := range l.connections {
		if c.last < connectionsBefore {
			c.application.shares[c.conduct()].add(c.share())
			delete(l.connections, key)
			t.connections--
		}
	}
	for id, s := range l.sessions {
		if s.last < sessionsBefore {
			s.settle(&s.owner.application.shares[s.owner.conduct()], crowded || l.silent(s.owner, s.last))
			t.end(l, id)
		}
	}
}

// demand counts the sessions in use, and the clients that keep asking for one in vain.
func (l *listener) demand() (d Demand) {
	count := func(c *connection, n *int) {
		if *n++; c.follower {
			d.Followers++
		}
	}
	for _, s := range l.sessions {
		if !l.silent(s.owner, s.last) && (s.uses > 0 || s.owner.conduct() != brief) {
			count(s.owner, &d.InUse)
		}
	}
	for _, c := range l.connections {
		if c.refused && c.conduct() != brief && !l.silent(c, c.last) {
			count(c, &d.Waiting)
		}
	}
	return d
}
