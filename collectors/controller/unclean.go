package controller

import (
	"fmt"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// uncleanElections makes one counter of the nodes' own. Every KRaft controller counts each election,
// and starts again at a restart, so neither their sum nor their maximum would do.
type uncleanElections struct {
	total opt.Value[float64]
	last  map[int32]saved.NodeCount
}

func (u *uncleanElections) compare(round *poll.Round, c *snapshot.Cluster) {
	read := map[int32]saved.NodeCount{}
	var highest, rise float64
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
			rise = max(rise, now.Count-before.Count)
		}
	}
	if len(read) == 0 {
		return
	}
	u.last = read // the others count what an unread node misses
	switch {
	case !u.total.Known:
		u.total = opt.Of(highest)
	case rise > 0:
		u.total.V += rise
		round.Event(snapshot.Event{
			Kind: snapshot.UncleanElection, Count: int64(rise),
			Evidence: fmt.Sprintf("The controller counted %s.", words.Count(int64(rise), "unclean leader election")),
		})
	}
	c.Controller.UncleanElections = u.total
}
