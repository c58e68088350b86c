package offsets

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
)

// SearchAllowance is how many partitions a leader may be asked about in the next Search. Over a quota, that is none.
func SearchAllowance(round *poll.Round, leader int32) int {
	if broker := round.Broker(leader); broker != nil && !broker.Conn.Throttled() && round.Config.Collectors[config.TimestampLookups] {
		return broker.Searches.Allowance(round)
	}
	return 0
}

// Search finds the first offset at or after each question's timestamp. Questions beyond a leader's allowance are not asked.
// A failure is no collector's: it only slows the searches down.
func (b Batches) Search(ctx context.Context, round *poll.Round, visit Visit) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	poll.Each(round.Brokers, func(_ int, broker *poll.Broker) {
		questions := b[broker.ID][:min(len(b[broker.ID]), SearchAllowance(round, broker.ID))]
		if len(questions) == 0 || ctx.Err() != nil {
			return
		}
		slices.SortFunc(questions, func(a, b Question) int { return cmp.Compare(a.Topic.Index, b.Topic.Index) })
		ctx, cancel := context.WithTimeout(ctx, poll.SearchTimeout)
		defer cancel()
		began := time.Now()
		err := sendFunc(HighWatermark.list).to(ctx, broker, questions, visit)
		broker.Searches.Record(round, len(questions), time.Since(began), err != nil && !routine(err))
	})
}
