// Package epochs exports leader epochs and topic ids, and finds truncated logs.
package epochs

import (
	"context"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/truncation"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject returns a collector that has seen nothing yet. It checks the commits that history holds from the poll before.
func Subject(history truncation.History) poll.Subject {
	var cuts truncation.Tracker
	return poll.Subject{
		Metrics: metrics(),
		Save:    func(s *saved.Cluster) { cuts.Save(s.Latest) },
		Restore: func(s *saved.Cluster, _ time.Time) { cuts.Restore(s.Latest) },
		FollowUp: func(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
			round.RunTrusted(config.Epochs, func(report poll.Report) {
				cuts.Begin(c.Topics)
				for i, epochs := range round.EndEpochs {
					for p, epoch := range epochs {
						cuts.Observe(&c.Topics[i], int32(p), c.Topics[i].Partitions[p].End, epoch)
					}
				}
				cuts.Check(ctx, report, c, history)
			})
		},
		Compare: func(round *poll.Round, c *snapshot.Cluster) {
			cuts.FollowReaders(c)
			for i := range c.Brokers {
				if b := &c.Brokers[i]; b.MBeans != nil && !round.Config.Collectors[config.Epochs] {
					epochErrorMeters().Forget(b)
				}
			}
		},
	}
}
