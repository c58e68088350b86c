package exporter

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/store"
	"github.com/epochwatch/epochwatch/internal/words"
)

// guess recalls the cluster that was last found at these servers. It cannot wait for the cluster id: no broker may answer, and that may be the page.
func (w *watch) guess() {
	heads, cluster := w.keeper.heads(), saved.Identity{Name: w.cfg.Name}
	if i := slices.IndexFunc(heads, func(h saved.Head) bool { return h.Name == w.cfg.Name }); i >= 0 && slices.Equal(words.Distinct(heads[i].Servers), words.Distinct(w.cfg.Servers)) {
		cluster = heads[i].Identity
		w.recall(cluster)
	} else {
		w.begin(cluster)
	}
}

func (w *watch) begin(cluster saved.Identity) {
	k := w.keeper
	k.journal, k.head = incident.NewJournal(w.storage.Retention, w.logger), saved.Head{Identity: cluster}
	k.session, k.replaces, k.inherited = 0, nil, false
}

// recall goes on from a cluster's stored state, if there is one.
func (w *watch) recall(cluster saved.Identity) {
	w.begin(cluster)
	k, s := w.keeper, saved.Whole()
	defer k.publish(true) // the stored incidents need not wait for a poll
	session := k.status().Session
	if !k.stores(cluster) || !k.store.Load(cluster, s) {
		return
	}
	w.inherit(s)
	w.poller.Restore(s)
	w.history.Restore(s.Series)
	k.head, k.session, k.saves = *s.Head, session, 0
}

// inherit takes over the alerts and incidents of the last run.
func (w *watch) inherit(s *saved.Cluster) {
	away := time.Since(s.Head.Time)
	if away.Abs() > saved.ResumeWithin {
		s.Expire()
	}
	w.keeper.journal.Merge(s.Incidents, s.Head.Time, w.evaluator.Restore(s))
	w.keeper.inherited = true
	w.logger.Info("Going on from the stored state", "away", words.Span(away), "incidents", len(w.keeper.journal.Book()))
}

// attach begins to use a store that has been opened since the last poll. What the collectors have learnt since the start overtakes what it holds.
func (w *watch) attach(session int) bool {
	k, s := w.keeper, saved.Whole()
	switch {
	case k.inherited || !k.stores(k.head.Identity):
	case k.store.Load(k.head.Identity, s):
		w.inherit(s)
	default:
		return false
	}
	k.journal.Touch()
	k.session, k.saves, k.inherited = session, 0, true
	return true
}

// identify holds the state to the cluster id of a poll. It reports true if the poll was compared with another state than its own, and must be repeated.
func (w *watch) identify(c *snapshot.Cluster) (again bool) {
	k := w.keeper
	former, found := k.head.Identity, saved.Identity{Name: c.Name, ID: c.ID}
	switch {
	case c.ID == "" || k.confirmed && found == former:
		return false
	case found == former:
	case former.ID == "" && !k.stores(found):
		k.head.Identity, k.replaces, k.session, k.inherited = found, &former, 0, false
	default:
		w.turnTo(found)
		again = true
	}
	k.confirmed = true
	abandon(k.store, w.sender, func(h saved.Head) bool { return h.Name == found.Name && h.Identity != found && h.Identity != former })
	return again
}

// turnTo leaves the present state for that of a cluster. Incidents from before any broker answered turn out to be that cluster's.
func (w *watch) turnTo(cluster saved.Identity) {
	k := w.keeper
	former, journal := k.head, k.journal
	w.evaluator.Forget()
	w.poller.Forget()
	w.history.Restore(&saved.Series{})
	w.recall(cluster)
	if former.ID != "" {
		w.logger.Warn("These servers are another cluster", "cluster_id", cluster.ID, "former_cluster_id", former.ID)
		release(k.store, former)
		return
	}
	k.journal.Absorb(journal)
	k.replaces = &former.Identity
}

// abandon resolves the alerts that stored clusters have left open. Alertmanager would hold them for an hour, and let them mute others.
func abandon(kept *store.Store, sender *alerts.Sender, unwatched func(saved.Head) bool) {
	if kept == nil {
		return
	}
	for _, head := range kept.Heads() {
		if s := (&saved.Cluster{Alerts: &saved.Alerts{}}); unwatched(head) && head.Lapse.After(time.Now()) && kept.Load(head.Identity, s) {
			sender.Resolve(s.Alerts)
			release(kept, head)
		}
	}
}

// release stores that a cluster's alerts have been resolved. Its incidents stay.
func release(kept *store.Store, head saved.Head) {
	if head.Lapse = (time.Time{}); kept != nil && !head.Time.IsZero() {
		kept.Save(store.Write{Cluster: &saved.Cluster{Head: &head, Alerts: &saved.Alerts{}}, Session: kept.Status().Session})
	}
}
