package exporter

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/store"
)

// Counters, watermarks and what has just happened are stored at every poll. New stall clocks, and the bulky rest, wait for so many polls.
// An alert that begins is stored with the clocks and series that it rests on.
const clocksEvery, allEvery = 4, 20

// keeper is what a cluster's loop knows about its stored state. A reload hands it on.
type keeper struct {
	// store is nil while it is switched off.
	store   *store.Store
	journal *incident.Journal
	// head is the last that was saved or recalled. confirmed is false until a broker has given the cluster id.
	head      saved.Head
	confirmed bool
	// inherited is true once the alerts of the last run have been taken over, or there were none.
	inherited bool
	replaces  *saved.Identity
	// session is the store's in which the journal was merged, and saves counts the writes since.
	session, saves int
	// alertsAt and eventsAt say what the store has: a mark of the alerts, and the last poll of the whole timeline.
	alertsAt int64
	eventsAt time.Time
	// stored is the incidents that are on disk, and latest those of the last poll.
	stored, latest atomic.Pointer[incident.Book]
}

func (k *keeper) status() store.Status {
	if k.store == nil {
		return store.Status{}
	}
	return k.store.Status()
}

func (k *keeper) heads() []saved.Head {
	if k.store == nil {
		return nil
	}
	return k.store.Heads()
}

func (k *keeper) stores(cluster saved.Identity) bool {
	return slices.ContainsFunc(k.heads(), func(h saved.Head) bool { return h.Identity == cluster })
}

// incidents returns only what is on disk while the store works, so that a kill loses none that anyone has seen.
func (k *keeper) incidents() incident.Book {
	book := k.latest.Load()
	if k.status().Keeps {
		book = k.stored.Load()
	}
	if book == nil {
		return nil
	}
	return *book
}

func (k *keeper) publish(stored bool) {
	book := k.journal.Book()
	if k.latest.Store(&book); stored {
		k.stored.Store(&book)
	}
}

// noteStorage tells a snapshot how the store is doing.
func (w *watch) noteStorage(c *snapshot.Cluster) {
	if w.keeper.store == nil {
		return
	}
	status, source := w.keeper.status(), snapshot.Source{Name: snapshot.StorageSource}
	c.Storage = snapshot.Storage{Up: opt.Of(status.Gap == nil), Lasting: status.Keeps && (w.storage.Lasting || !c.Resumed.IsZero())}
	if status.Gap != nil {
		c.Gaps, source.Problems = append(c.Gaps, *status.Gap), []snapshot.Gap{*status.Gap}
	}
	if w.storage.Given {
		c.Sources = append(c.Sources, source)
	}
}

// save hands the store the parts that are due after a poll, or all of them. It waits for no write.
func (w *watch) save(poll *state, all bool) {
	k, c, status := w.keeper, poll.Snapshot, w.keeper.status()
	if status.Session == 0 || status.Session != k.session && !w.attach(status.Session) {
		k.publish(true)
		return
	}
	k.publish(!status.Keeps)
	k.head = saved.Head{Identity: k.head.Identity, Servers: w.cfg.Servers, Time: c.Time, Since: c.Since, Lapse: poll.Lapse}
	s, urgency := w.partsDue(poll, all)
	w.poller.Save(s)
	s.Incidents = k.journal.Changes(urgency)
	book := k.latest.Load()
	k.store.Save(store.Write{Cluster: s, Session: k.session, Replaces: k.replaces, Done: func() { k.stored.Store(book) }})
	k.saves, k.replaces = k.saves+1, nil
}

// partsDue returns the parts to store, for the poller to fill in, and how urgent a change to an incident must be to go with them.
func (w *watch) partsDue(poll *state, all bool) (*saved.Cluster, incident.Urgency) {
	k, c := w.keeper, poll.Snapshot
	s, urgency := &saved.Cluster{Head: new(k.head), Latest: &saved.Latest{}}, incident.Now
	all = all || k.saves%allEvery == 0
	newEvents := c.NewEvents()
	if all || poll.Began || k.saves%clocksEvery == 0 {
		s.Standing, urgency = &saved.Progress{}, incident.Soon
	}
	// What has been told must not be found again.
	if all || poll.Began || slices.ContainsFunc(newEvents, func(e snapshot.Event) bool { return e.Kind == snapshot.Rewind }) {
		s.Progress, s.Growth, s.Series = &saved.Progress{}, &saved.Growth{}, w.history.Save()
	}
	if all {
		s.Events, k.eventsAt, urgency = &saved.Events{List: c.Events}, c.Time, incident.Later
	}
	if all || len(newEvents) > 0 {
		s.NewEvents = &saved.Events{List: c.EventsAfter(k.eventsAt)}
	}
	if all || slices.ContainsFunc(newEvents, func(e snapshot.Event) bool { return !e.Earliest.IsZero() }) {
		s.Settings = &saved.Settings{}
	}
	if all || poll.Mark != k.alertsAt {
		s.Alerts, k.alertsAt = w.evaluator.Save(), poll.Mark
	}
	return s, urgency
}
