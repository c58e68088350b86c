package topology

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// settle applies the believed view (nil if there is none), and reports who did not answer.
func (t *Tracker) settle(report poll.Report, believed *view) {
	if believed != nil {
		t.followUnlisted(report, believed)
	}
	for _, n := range t.sortedNodes() {
		up := n.greeting != nil
		if believed != nil {
			n.Listed = slices.ContainsFunc(believed.node.greeting.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == n.ID })
			n.cutOff = !n.Listed
		}
		n.cutOff, n.reached = n.cutOff && up, n.reached || up
		if up || n.Listed && believed != nil {
			n.lastKnown = report.Start
		}
		switch {
		case up && n.down:
			n.down = false
			report.Event(snapshot.Event{Kind: snapshot.BrokerBack, Broker: n.ID, Evidence: fmt.Sprintf("Broker %d answers again.", n.ID)})
		case up:
		case believed != nil && n.removed(believed, report.Start):
			n.Close()
			delete(t.nodes, n.ID)
		default:
			n.reportDown(report)
		}
	}
}

// removed reports whether a broker that does not answer was drained and taken out of the cluster.
func (n *node) removed(believed *view, now time.Time) bool {
	return !n.Listed && !believed.missingReplicas[n.ID] && (believed.partitions > 0 || now.Sub(n.lastKnown) > forgetAfter)
}

// unlistedProblem is all that is known of a broker that was gone before we could learn its address.
const unlistedProblem = "the cluster does not list it, but replica lists name it"

// followUnlisted keeps the brokers that only replica lists name.
func (t *Tracker) followUnlisted(report poll.Report, believed *view) {
	maps.DeleteFunc(t.unlisted, func(id int32, _ bool) bool { return !believed.missingReplicas[id] })
	for _, id := range slices.Sorted(maps.Keys(believed.missingReplicas)) {
		if t.nodes[id] != nil {
			continue
		}
		report.Omit(snapshot.Gap{What: fmt.Sprintf("broker %d", id), Why: unlistedProblem})
		if !t.unlisted[id] {
			t.unlisted[id] = true
			report.Event(snapshot.Event{Kind: snapshot.BrokerDown, Broker: id, Evidence: fmt.Sprintf("Broker %d is away: %s.", id, unlistedProblem)})
		}
	}
}

func (n *node) reportDown(report poll.Report) {
	gap := snapshot.Gap{What: fmt.Sprintf("broker %d", n.ID), Why: n.problem()}
	if !n.reached {
		gap.Fix = "make that address reachable from here, or correct the broker's advertised.listeners"
	}
	if n.Listed {
		report.FailWith(slog.LevelWarn, gap)
	} else {
		report.Omit(gap)
	}
	if !n.down {
		n.down = true
		report.Event(snapshot.Event{Kind: snapshot.BrokerDown, Broker: n.ID, Evidence: fmt.Sprintf("Broker %d does not answer: %s.", n.ID, gap.Why)})
	}
}

func (n *node) problem() string {
	if !n.reached {
		return fmt.Sprintf("it advertises %s, which cannot be reached: %v", n.Conn.Address(), n.err)
	}
	return fmt.Sprintf("%s: %v", n.Conn.Address(), n.err)
}
