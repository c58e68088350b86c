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
	if i := slices.IndexFunc(heads, func(h saved.Head) bool { return h.Name == w.cfg.Name }); i >= 0 && slices.Equal(heads[i].Servers, w.cfg.Servers) {
		cluster = heads[i].Identity
		w.recall(cluster)
	} else {
		w.begin(cluster)
	}
}

func (w *watch) begin(cluster saved.Identity) {
	k := w.keeper
	k.journal, k.head, k.session, k.saves, k.replaces = incident.NewJournal(w.storage.Retention, w.logger), saved.Head{Identity: cluster}, 0, 0, nil
}

// recall goes on from a cluster's stored state, if there is one.
func (w *watch) recall(cluster saved.Identity) {
	w.begin(cluster)
	k, s := w.keeper, saved.Whole()
	session := k.status().Session
	if !k.stores(cluster) || !k.store.Load(cluster, s) {
		return
	}
	away := time.Since(s.Head.Time)
	if away.Abs() > saved.ResumeWithin {
		s.Expire()
	}
	w.poller.Restore(s)
	k.journal.Merge(s.Incidents, s.Head.Time, w.evaluator.Restore(s))
	k.head, k.session = *s.Head, session
	w.logger.Info("Going on from the stored state", "away", words.Span(away), "incidents", len(k.journal.Book()))
}

// identify holds the state to the cluster id of a poll. It reports true if the poll was compared with another state than its own, and must be repeated.
func (w *watch) identify(c *snapshot.Cluster) (again bool) {
	k := w.keeper
	former, found := k.head.Identity, saved.Identity{Name: c.Name, ID: c.ID}
	switch {
	case c.ID == "" || k.confirmed && found == former:
		return false
	case found == former:
	case k.confirmed || former.ID == "" && !k.stores(found):
		// The first answer, or a cluster that was rebuilt under our eyes: its topics have really been created again.
		k.head.Identity, k.replaces, k.session = found, &former, 0
	default:
		if former.ID != "" {
			w.logger.Info("These servers are another cluster", "cluster_id", c.ID, "former_cluster_id", former.ID)
		}
		w.evaluator.Forget()
		release(k.store, k.head)
		w.poller.Forget()
		w.recall(found)
		again = true
	}
	k.confirmed = true
	abandon(k.store, w.sender, func(h saved.Head) bool { return h.Name == found.Name && h.Identity != found && h.Identity != former })
	return again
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
