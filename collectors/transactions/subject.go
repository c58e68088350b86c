// Package transactions finds the partitions that an open transaction holds back, that transaction, and the groups that wait for it.
package transactions

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// sweepPolls is how often the partitions that have grown are looked at. One that is held, or waited on, is looked at in every poll.
const sweepPolls = 4

// tracker remembers each topic by its name.
type tracker struct {
	polls  int
	topics map[string]*topicHolds
	names  naming
}

type topicHolds struct {
	id snapshot.TopicID
	// stable holds, by partition, the last stable offset at the last look. Where the log ends there, no transaction is open.
	stable []int64
	holds  map[int32]*hold
}

type hold struct {
	lastStable  int64
	since       time.Time
	transaction *snapshot.Transaction
	// sought is true once the coordinators have been asked for it.
	sought bool
}

// Subject returns a collector that has seen nothing yet. It must follow the one that judges commits.
func Subject() poll.Subject {
	t := &tracker{}
	return poll.Subject{Metrics: metrics(), Save: t.save, Restore: t.restore, FollowUp: func(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
		round.RunTrusted(config.Transactions, func(report poll.Report) { t.read(ctx, report, c) })
	}}
}

type place struct {
	topic     *snapshot.Topic
	partition int32
}

func (t *tracker) read(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	waiting := waitingGroups(c)
	var (
		mu   sync.Mutex
		held = map[place]*hold{}
	)
	t.questions(report, c, waiting).List(ctx, report, offsets.LastStableOffset, func(topic *snapshot.Topic, p int32, answer offsets.Answer) {
		mu.Lock()
		defer mu.Unlock()
		known := t.topics[topic.Name]
		if known.stable[p] = answer.Offset; answer.Offset == snapshot.None || answer.Offset >= topic.Partitions[p].End {
			delete(known.holds, p)
			return
		}
		if h := known.holds[p]; h == nil || h.lastStable != answer.Offset {
			known.holds[p] = &hold{lastStable: answer.Offset, since: report.Start}
		}
		held[place{topic, p}] = known.holds[p]
	})
	t.names.find(ctx, report, held)
	for at, h := range held {
		since := h.since
		if h.transaction != nil && h.transaction.Start.Before(since) {
			since = h.transaction.Start
		}
		at.topic.Held = append(at.topic.Held, snapshot.Hold{Partition: at.partition, LastStable: h.lastStable, Since: since, Transaction: h.transaction, Waiting: waiting[at]})
	}
	for i := range c.Topics {
		slices.SortFunc(c.Topics[i].Held, func(a, b snapshot.Hold) int {
			return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Partition, b.Partition))
		})
	}
}

func (t *tracker) questions(report poll.Report, c *snapshot.Cluster, waiting map[place][]string) offsets.Batches {
	questions, former, sweep := offsets.Batches{}, t.topics, t.polls%sweepPolls == 0
	t.polls, t.topics = t.polls+1, make(map[string]*topicHolds, len(c.Topics))
	for i := range c.Topics {
		topic := &c.Topics[i]
		known := former[topic.Name]
		if known == nil || known.id != topic.ID {
			known = &topicHolds{id: topic.ID, holds: map[int32]*hold{}}
		}
		t.topics[topic.Name] = known
		known.stable = append(known.stable, make([]int64, max(0, len(topic.Partitions)-len(known.stable)))...)
		for p, partition := range topic.Partitions {
			switch held := known.holds[int32(p)] != nil; {
			case partition.End == snapshot.None && held:
				report.Miss("some open transactions", "their partitions cannot be read")
			case partition.End == snapshot.None:
			case held, sweep && partition.End != known.stable[p], len(waiting) > 0 && waiting[place{topic, int32(p)}] != nil:
				questions.Add(offsets.Question{Topic: topic, Partition: int32(p), About: offsets.Latest})
			}
		}
	}
	return questions
}

// waitingGroups leaves out a group that nobody runs: its commit merely happens to lie there.
func waitingGroups(c *snapshot.Cluster) map[place][]string {
	waiting := map[place][]string{}
	for i := range c.Groups {
		g := &c.Groups[i]
		// Consumers that assign their own partitions are no members, and leave the protocol type empty.
		byHand := g.Type == snapshot.Classic && g.ProtocolType == "" && (g.Rhythm.Kind == snapshot.Steady || g.Rhythm.Kind == snapshot.Slow)
		if !g.HasMembers() && !byHand {
			continue
		}
		for j := range g.Topics {
			gt := &g.Topics[j]
			for p := range gt.Commits {
				if at := (place{gt.Topic, int32(p)}); gt.Commits[p].Progress == snapshot.HeldByTransaction && gt.Excuse != snapshot.Retired {
					waiting[at] = append(waiting[at], g.ID)
				}
			}
		}
	}
	return waiting
}

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_topic_oldest_open_transaction_seconds", Kind: metric.Gauge, Labels: []string{"topic"},
			Help: "Age of the oldest transaction that holds back a partition's last stable offset. Only while one is open. Without Describe on transactional ids, the time for which that was seen.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) {
				if len(t.Held) > 0 {
					e.Add(c.Time.Sub(t.Held[0].Since).Seconds(), t.Name)
				}
			})(c, e)
		},
	}, {
		Desc: metric.Desc{
			Name: "kafka_topic_blocking_transaction_seconds", Kind: metric.Gauge, Labels: []string{"topic"},
			Help: "The same, among the transactions that a running group waits for, and 0 if there is none. Only while a transaction is open, and the groups can be read.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			emit.EachTopic(func(e *metric.Emitter, t *snapshot.Topic) {
				if i := slices.IndexFunc(t.Held, func(h snapshot.Hold) bool { return len(h.Waiting) > 0 }); i >= 0 {
					e.Add(c.Time.Sub(t.Held[i].Since).Seconds(), t.Name)
				} else if len(t.Held) > 0 && c.GroupsComplete.V {
					e.Add(0, t.Name)
				}
			})(c, e)
		},
	}}
}
