package collectors

import (
	"context"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/groups"
	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// offsetsSource is a value of the collector label that has no flag.
const offsetsSource = "offsets"

// readCore takes log starts before commits, and commits before log ends. All three only grow,
// so a busy group never seems to be ahead of the log or behind its start.
func readCore(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	round.RunTrusted(offsetsSource, func(report poll.Report) {
		offsets.All(c.Topics, offsets.Earliest).List(ctx, report, offsets.HighWatermark, func(t *snapshot.Topic, p int32, a offsets.Answer) {
			t.Partitions[p].Oldest = a.Offset
		})
	})
	round.RunTrusted(config.Groups, func(report poll.Report) { groups.Read(ctx, report, c) })
	round.RunTrusted(config.Lag, func(report poll.Report) { groups.ReadCommits(ctx, report, c) })
	round.RunTrusted(offsetsSource, func(report poll.Report) {
		round.EndEpochs = make([][]int32, len(c.Topics))
		for i := range c.Topics {
			round.EndEpochs[i] = slices.Repeat([]int32{snapshot.None}, len(c.Topics[i].Partitions))
		}
		offsets.All(c.Topics, offsets.Latest).List(ctx, report, offsets.HighWatermark, func(t *snapshot.Topic, p int32, a offsets.Answer) {
			t.Partitions[p].End, round.EndEpochs[t.Index][p] = a.Offset, a.Epoch
		})
	})
}
