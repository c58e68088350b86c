package groups

import (
	"context"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject counts with the churn, in the groups that Read has listed.
func (c *Churn) Subject() poll.Subject {
	sources, timeouts := &followers{}, &sessionTimeouts{}
	return poll.Subject{
		Metrics: slices.Concat(heartbeatMetrics(), metrics()), Compare: forgetSwitchedOff, Save: c.save, Restore: c.restore,
		Recall: func(round *poll.Round) { round.Committers = c.committers },
		Close: func() {
			sources.closeLog()
			sources.closeTopic()
		},
		FollowUp: func(ctx context.Context, round *poll.Round, cluster *snapshot.Cluster) {
			if sources.follow(round); !round.Config.Collectors[config.Groups] {
				return
			}
			listing := groupList{Groups: cluster.Groups, Complete: round.GroupsListed}
			c.follow(round, listing, sources.drain(round, cluster), round.Config.Groups.Allows)
			round.RunTrusted(config.Groups, func(report poll.Report) { timeouts.Read(ctx, report, cluster.Groups) })

			// A group that is remembered and not listed may be on its way to another coordinator.
			missing := len(c.groups) > len(cluster.Groups)
			unread := round.Config.Collectors[config.Lag] && slices.ContainsFunc(cluster.Groups, func(g snapshot.Group) bool { return g.Topics == nil })
			cluster.GroupsComplete = opt.Of(listing.Complete && !missing && !unread)
		},
	}
}

func forgetSwitchedOff(round *poll.Round, c *snapshot.Cluster) {
	for i := range c.Brokers {
		if b := &c.Brokers[i]; b.MBeans != nil && !round.Config.Collectors[config.Heartbeats] {
			groupErrorMeters().Forget(b)
			b.MBeans.Rebalances = nil
		}
	}
}
