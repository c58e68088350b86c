// Package replicas exports the brokers, topics and partitions, follows reassignments, and finds the partitions that refuse writes.
package replicas

import (
	"log/slog"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// source is a value of the collector label that has no flag.
const source = "replicas"

// Subject returns a collector that has seen nothing yet. It follows the others that read topic settings, and so asks only for the rest.
func Subject() poll.Subject {
	moves, least := &reassignments{}, &minimums{}
	return poll.Subject{Metrics: metrics(), Ask: moves.ask, FollowUp: least.read, Compare: func(round *poll.Round, c *snapshot.Cluster) {
		switch {
		case !round.Trusted:
		case c.HidesReplicas():
			round.Note(slog.LevelInfo, snapshot.Gap{
				What: "offline, under-replicated and under-min-ISR partitions", Why: "Redpanda's metadata gives every replica as in sync, and a former leader where there is none",
				Fix: "alert on Redpanda's own metrics for these, or switch on --collector.canary",
			})
		default:
			judgeMinISR(round, c)
		}
	}}
}

// unseen keeps the source from passing for complete, from a step that runs outside it.
func unseen(round *poll.Round, what string, err error, grant string) {
	round.Run(source, func(report poll.Report) { report.Unseen(what, err, grant) })
}
