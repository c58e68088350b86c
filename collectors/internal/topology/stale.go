package topology

import (
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// propagationDelay is the least time for which a broker must trail before it is called stale.
const propagationDelay = 1500 * time.Millisecond

// staleness is what the last look at a broker's view found.
type staleness struct {
	// suspectSince is the first of the consecutive looks at which it trailed.
	suspectSince    time.Time
	staleSince      time.Time
	stalePartitions opt.Value[int]
}

// believe judges each view and returns the newest, or nil when only stale brokers answered.
func (t *Tracker) believe(report poll.Report, views []*view) *view {
	if len(views) == 0 {
		return nil
	}
	behindPeers := make([]int, len(views))
	for i, v := range views {
		for _, peer := range views {
			if peer != v {
				behindPeers[i] = max(behindPeers[i], trailing(v.topics, peer.topics))
			}
		}
	}
	best := views[slices.Index(behindPeers, slices.Min(behindPeers))]
	refused := t.outdated(best)
	for i, v := range views {
		if refused {
			behindPeers[i] = trailing(v.topics, t.believed)
		}
		overdue := 0
		if behindPeers[i] > 0 {
			// Only epochs that an earlier poll already saw count: newer ones may still be on their way.
			overdue = min(behindPeers[i], trailing(v.topics, t.believed))
		}
		v.node.judge(report.Round, behindPeers[i] > 0, overdue)
	}
	if refused {
		report.FailWith(slog.LevelWarn, snapshot.Gap{
			What: "topics", Why: fmt.Sprintf("only brokers with stale metadata answer, such as broker %d", best.node.ID),
			Fix: "restore the other brokers, and this one's link to the controller",
		})
		return nil
	}
	if slices.Min(behindPeers) > 0 {
		for _, v := range views {
			eachPair(best.topics, v.topics, func(_ *snapshot.Topic, ours, theirs *snapshot.Partition) {
				if theirs.Epoch > ours.Epoch {
					*ours = *theirs
				}
			})
		}
	}
	return best
}

// outdated reports whether even the best view is known to be old while brokers that may know better are away.
// When every broker answers, their word stands: epochs do go back when a cluster is restored from a backup.
func (t *Tracker) outdated(best *view) bool {
	away := len(answering(t.sortedNodes())) < len(t.nodes)
	if !away {
		return false
	}
	othersAnswer := slices.ContainsFunc(t.sortedNodes(), func(n *node) bool { return n.Listed && n.greeting != nil })
	old := best.node.cutOff && !othersAnswer
	eachPair(best.topics, t.believed, func(topic *snapshot.Topic, ours, theirs *snapshot.Partition) {
		// Without a topic id, a lower epoch may belong to a re-created topic.
		old = old || topic.ID != snapshot.TopicID{} && trails(ours, theirs)
	})
	return old
}

func (n *node) judge(round *poll.Round, behind bool, overdue int) {
	switch {
	case !behind:
		n.suspectSince = time.Time{}
	case n.suspectSince.IsZero():
		n.suspectSince, overdue = round.Start, 0
	case round.Start.Sub(n.suspectSince) < propagationDelay:
		overdue = 0
	}
	wasStale := !n.staleSince.IsZero()
	// A broker that trails at our first look is neither stale nor cleared yet.
	n.stalePartitions = opt.Value[int]{V: overdue, Known: n.stalePartitions.Known || !behind || overdue > 0}
	switch {
	case overdue > 0 && !wasStale:
		n.staleSince = n.suspectSince
		round.Event(snapshot.Event{
			Kind: snapshot.BrokerStale, Broker: n.ID, Count: int64(overdue),
			Evidence: fmt.Sprintf("Broker %d serves an older leader epoch than the others for %s.", n.ID, words.Count(overdue, "partition")),
		})
	case overdue == 0 && wasStale && n.stalePartitions.Known:
		n.staleSince = time.Time{}
		round.Event(snapshot.Event{Kind: snapshot.BrokerCaughtUp, Broker: n.ID, Evidence: fmt.Sprintf("Broker %d agrees with the others on leader epochs again.", n.ID)})
	}
}

// trailing counts the partitions on which one view has an older epoch than another.
func trailing(topics, others []snapshot.Topic) int {
	n := 0
	eachPair(topics, others, func(_ *snapshot.Topic, ours, theirs *snapshot.Partition) {
		if trails(ours, theirs) {
			n++
		}
	})
	return n
}

func trails(ours, theirs *snapshot.Partition) bool {
	return ours.Epoch != snapshot.None && ours.Epoch < theirs.Epoch
}

// eachPair visits the partitions that two sorted topic lists share, within one topic id.
func eachPair(topics, others []snapshot.Topic, visit func(topic *snapshot.Topic, ours, theirs *snapshot.Partition)) {
	j := 0
	for i := range topics {
		topic := &topics[i]
		for j < len(others) && others[j].Name < topic.Name {
			j++
		}
		if j == len(others) {
			return
		}
		if other := &others[j]; other.Name == topic.Name && other.ID == topic.ID {
			for p := range min(len(topic.Partitions), len(other.Partitions)) {
				visit(topic, &topic.Partitions[p], &other.Partitions[p])
			}
		}
	}
}
