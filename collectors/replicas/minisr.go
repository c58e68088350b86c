package replicas

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// soon is the polls until a topic's settings are read again while it is short of a replica, or after no answer came.
	soon = 4
	// sampled is how many of the topics that were declined are tried again. Each one is a line in the broker's audit log.
	sampled = 20
)

// minimums reads min.insync.replicas.
type minimums struct{ sampledAt int64 }

func (m *minimums) read(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	if c.HidesReplicas() {
		return
	}
	round.RunTrusted(source, func(report poll.Report) {
		ctx, cancel := poll.Share(ctx, 0.7)
		defer cancel()
		var stale, declined []*snapshot.Topic
		for i := range c.Topics {
			switch t, last := &c.Topics[i], round.TopicSettings.Of(&c.Topics[i]); {
			case kafka.Declined(last.Err):
				declined = append(declined, t)
			case due(last, round.Number, missing(t), missing(round.Former.Same(t))):
				stale = append(stale, t)
			}
		}
		slices.SortStableFunc(stale, func(a, b *snapshot.Topic) int { return cmp.Compare(len(b.Short), len(a.Short)) })
		round.TopicSettings.Read(ctx, round, stale)
		m.retry(ctx, round, declined)
		for i := range c.Topics {
			reading := round.TopicSettings.Of(&c.Topics[i])
			least := reading.Values.Number(poll.MinISR)
			if c.Topics[i].MinISR = (opt.Value[int]{V: int(least.V), Known: least.Known}); !reading.Answered() {
				report.Fail("the topics' settings", reading.Err)
			}
		}
	})
}

// retry rarely tries those that have waited longest, and the rest only if that shows a new ACL.
func (m *minimums) retry(ctx context.Context, round *poll.Round, declined []*snapshot.Topic) {
	if len(declined) == 0 {
		m.sampledAt = round.Number
	}
	if round.Number-m.sampledAt < poll.Rarely {
		return
	}
	settings := round.TopicSettings
	slices.SortStableFunc(declined, func(a, b *snapshot.Topic) int { return cmp.Compare(settings.Of(a).Poll, settings.Of(b).Poll) })
	sample := declined[:min(len(declined), sampled)]
	m.sampledAt = round.Number
	if settings.Read(ctx, round, sample); slices.ContainsFunc(sample, func(t *snapshot.Topic) bool { return settings.Of(t).Err == nil }) {
		settings.Read(ctx, round, declined)
	}
}

func missing(t *snapshot.Topic) (replicas int) {
	for i := 0; t != nil && i < len(t.Short); i++ {
		replicas += len(t.Short[i].Missing)
	}
	return replicas
}

func due(last poll.TopicReading, now int64, missing, missedBefore int) bool {
	age := now - last.Poll
	return last.Poll == 0 || age >= poll.Rarely || missing > missedBefore || age >= soon && (missing > 0 || !last.Answered())
}

// judgeMinISR goes by the topic's setting, and otherwise by what the leaders' MBeans say.
func judgeMinISR(round *poll.Round, c *snapshot.Cluster) {
	metered := slices.ContainsFunc(c.Brokers, func(b snapshot.Broker) bool { return b.MBeans != nil && b.MBeans.UnderMinISR.Known })
	// By leader: the partitions that may be among those which it counts, and those that are.
	candidates, placed := map[int32]int{}, map[int32]int{}
	var failure error
	for i := range c.Topics {
		t := &c.Topics[i]
		count, known := 0, t.MinISR.Known || metered
		c.UnplacedUnderMinISR.Known = c.UnplacedUnderMinISR.Known || metered && !t.MinISR.Known
		for j := range t.Short {
			short := &t.Short[j]
			switch p, leader := t.Partitions[short.Partition], c.Broker(t.Partitions[short.Partition].Leader); {
			case p.Leader == snapshot.None: // offline, which is graver
			case t.MinISR.Known:
				// Kafka asks for no more replicas than a partition has.
				short.UnderMinISR = int(p.InSync) < min(t.MinISR.V, int(p.Replicas))
			case leader == nil || leader.MBeans == nil || !leader.MBeans.UnderMinISR.Known:
				known = false
			case leader.MBeans.UnderMinISRNames[mbeans.TopicPartition{Topic: t.Name, Partition: emit.ID(short.Partition)}]:
				short.UnderMinISR = true
			case leader.MBeans.UnderMinISRNames == nil && leader.MBeans.UnderMinISR.V > 0:
				known = false
				candidates[p.Leader]++
			}
			if short.UnderMinISR {
				count++
				placed[t.Partitions[short.Partition].Leader]++
			}
		}
		if t.UnderMinISR = (opt.Value[int]{V: count, Known: known || count > 0}); !known && failure == nil {
			failure = cmp.Or(round.TopicSettings.Of(t).Err, errors.New("the broker does not give min.insync.replicas"))
		}
	}
	for leader, most := range candidates {
		c.UnplacedUnderMinISR.V += min(most, max(int(c.Broker(leader).MBeans.UnderMinISR.V)-placed[leader], 0))
	}
	if failure != nil {
		unseen(round, "partitions under min.insync.replicas", failure,
			poll.Grant("DescribeConfigs", "topics", "--topic '*'")+"; or give --broker.metrics an endpoint that shows the partitions' UnderMinIsr gauges")
	}
}
