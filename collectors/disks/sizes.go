package disks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// holdings is what one broker held of each watched topic at the last reading. It makes the broker visit every partition, so it is read rarely.
type holdings struct {
	// asked is the poll of the last attempt, and failure its outcome.
	asked   int64
	failure error
	at      time.Time
	byDir   map[string]*dirHoldings
}

type dirHoldings struct {
	used     float64
	topics   map[string]holding
	leading  []snapshot.TopicUse
	measured time.Duration
}

type holding struct {
	id       snapshot.TopicID
	bytes    int64
	replicas []replica
}

type replica struct {
	partition int32
	bytes     int64
}

// holdingsDue comes early for a volume that has lost a hundredth of its space, so that the finding can say to what.
func (b *broker) holdingsDue(now int64) bool {
	grown := func(d snapshot.LogDir) bool {
		before := b.byDir[d.Path]
		return before != nil && d.Total.Known && d.Used()-before.used >= 0.01
	}
	return b.asked == 0 || now-b.asked >= poll.Rarely || now-b.asked >= soon && b.failure == nil && slices.ContainsFunc(b.dirs, grown)
}

func (b *broker) readHoldings(ctx context.Context, report poll.Report, up *poll.Broker, c *snapshot.Cluster) {
	if report.Trusted && b.holdingsDue(report.Number) {
		dirs, err := describe(ctx, up, nil)
		former := b.holdings
		b.holdings = holdings{asked: report.Number, failure: err, at: report.Start, byDir: map[string]*dirHoldings{}}
		for _, dir := range dirs {
			held := &dirHoldings{topics: make(map[string]holding, len(dir.Topics)), used: 1 - float64(dir.UsableBytes)/float64(max(dir.TotalBytes, 1))}
			for _, topic := range dir.Topics {
				if watched := c.Topic(topic.Topic); watched != nil {
					sum := held.topics[watched.Name]
					sum.id, sum.replicas = watched.ID, slices.Grow(sum.replicas, len(topic.Partitions))
					for _, p := range topic.Partitions {
						// A future replica is a second copy, on its way to another directory.
						if sum.bytes += max(p.Size, 0); !p.IsFuture {
							sum.replicas = append(sum.replicas, replica{p.Partition, p.Size})
						}
					}
					held.topics[watched.Name] = sum
				}
			}
			held.rank(former.byDir[dir.Dir], report.Start.Sub(former.at))
			b.byDir[dir.Dir] = held
		}
	}
	if b.failure != nil {
		report.Unseen(fmt.Sprintf("the sizes of topics on broker %d", up.ID), b.failure, poll.DescribeCluster())
	}
}

func (h *dirHoldings) rank(former *dirHoldings, since time.Duration) {
	if former != nil {
		h.measured = since
	}
	all := make([]snapshot.TopicUse, 0, len(h.topics))
	for name, now := range h.topics {
		use := snapshot.TopicUse{Topic: name, Bytes: now.bytes}
		if h.measured > 0 {
			use.BytesPerSecond = float64(max(now.bytes-former.topics[name].bytes, 0)) / since.Seconds()
		}
		all = append(all, use)
	}
	slices.SortFunc(all, func(a, b snapshot.TopicUse) int {
		return cmp.Or(cmp.Compare(b.BytesPerSecond, a.BytesPerSecond), cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Topic, b.Topic))
	})
	h.leading = slices.Clone(all[:min(len(all), words.Shown)])
}

// withTopics returns the directories for a snapshot.
func (b *broker) withTopics() []snapshot.LogDir {
	dirs := slices.Clone(b.dirs)
	for i := range dirs {
		if held := b.byDir[dirs[i].Path]; held != nil {
			dirs[i].Topics, dirs[i].Measured = held.leading, held.measured
		}
	}
	return dirs
}

// topicSizes holds the brokers' holdings added up.
type topicSizes map[string]*topicSize

type topicSize struct {
	id snapshot.TopicID
	// total is known once every replica has been found.
	total      opt.Value[int64]
	missing    int
	partitions []int64
}

func (s *topicSizes) fill(round *poll.Round, c *snapshot.Cluster, brokers map[int32]*broker) {
	for _, b := range brokers {
		if b.asked == round.Number {
			*s = addUp(c, brokers)
			break
		}
	}
	for i := range c.Topics {
		if t, size := &c.Topics[i], (*s)[c.Topics[i].Name]; size != nil && size.id == t.ID {
			t.Size, t.Sizes = size.total, size.partitions
		}
	}
}

func addUp(c *snapshot.Cluster, brokers map[int32]*broker) topicSizes {
	sizes := make(topicSizes, len(c.Topics))
	for i := range c.Topics {
		t := &c.Topics[i]
		size := &topicSize{id: t.ID, partitions: slices.Repeat([]int64{snapshot.None}, len(t.Partitions))}
		for p := range t.Partitions {
			size.missing += int(t.Partitions[p].Replicas)
		}
		sizes[t.Name] = size
	}
	for _, b := range brokers {
		if b.dirs == nil {
			continue // it is away, and its holdings grow old
		}
		for _, dir := range b.byDir {
			for name, held := range dir.topics {
				if size := sizes[name]; size != nil && size.id == held.id {
					size.add(held)
				}
			}
		}
	}
	return sizes
}

func (s *topicSize) add(held holding) {
	s.missing -= len(held.replicas)
	s.total = opt.Value[int64]{V: s.total.V + held.bytes, Known: s.missing <= 0}
	for _, r := range held.replicas {
		if r.partition >= 0 && int(r.partition) < len(s.partitions) {
			s.partitions[r.partition] = max(s.partitions[r.partition], r.bytes)
		}
	}
}
