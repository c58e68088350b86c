package controller

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/topology"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// uncleanElections makes one counter of the nodes' own. Every KRaft controller counts each election,
// and starts again at a restart, so neither their sum nor their maximum would do.
type uncleanElections struct {
	total opt.Value[float64]
	last  map[int32]saved.NodeCount
	sorter
}

func (u *uncleanElections) compare(round *poll.Round, c *snapshot.Cluster) {
	read := map[int32]saved.NodeCount{}
	var highest, rise float64
	miscounts := false
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans != nil && !round.Config.Collectors[config.Controller] {
			var unknown opt.Value[float64]
			b.MBeans.RaftEpoch, b.MBeans.RaftLeader, b.MBeans.UncleanElections = unknown, unknown, unknown
		}
		if b.MBeans == nil || !b.MBeans.UncleanElections.Known {
			continue
		}
		now := saved.NodeCount{Count: b.MBeans.UncleanElections.V, Started: b.MBeans.StartTime}
		read[b.ID], highest = now, max(highest, now.Count)
		// A restarted node counts old elections again as it replays the metadata log.
		if before, known := u.last[b.ID]; known && (!before.Started.Known || !now.Started.V.After(before.Started.V)) {
			rise, miscounts = max(rise, now.Count-before.Count), miscounts || countsMoves(round, b.MBeans.Version)
		}
	}
	u.watch(round)
	if len(read) == 0 {
		return
	}
	u.last = read // the others count what an unread node misses
	if u.total.Known {
		u.total.V += rise
	} else {
		u.total = opt.Of(highest)
	}
	u.sort(round, rise, miscounts)
	c.Controller.UncleanElections, c.Controller.Unclean = u.total, u.Counts
}

// countsMoves is true for KRaft before 4.1, which counts a reassignment that moves the leader as an unclean election (KAFKA-19212).
// release is empty where the node's endpoint does not show it.
func countsMoves(round *poll.Round, release string) bool {
	var versions kafka.Versions
	if len(round.Brokers) > 0 {
		versions = round.Brokers[0].Versions
	}
	var major, minor int
	switch _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); {
	case topology.ModeOf(versions) == snapshot.ZooKeeper:
		return false
	case err == nil && major <= 4: // vendors' numbers are higher
		return major < 4 || minor < 1
	}
	return !versions.Has(kmsg.ListTransactions, 2) // which came with 4.1 too
}
