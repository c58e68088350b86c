package lag

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// rereadPolls is five minutes by default, Kafka's own interval between two checks of retention.
const rereadPolls = 20

// retention is what deletes a topic's records. A limit that is not set, or not known, is not above 0.
type retention struct {
	millis, bytes int64
	compactOnly   bool
	// capacity is how many offsets fit in bytes, by partition.
	capacity map[int32]int64

	reading
	unreadable, unsized error
}

// reading is when a topic's settings were last asked for, and why.
type reading struct {
	// readPoll counts from 1. trailedAt is the last time at which that was for a group that trails.
	readPoll  int
	need      need
	trailedAt int64
}

// need is how much a topic's settings matter. They are read at once when that rises.
type need uint8

const (
	unread need = iota
	read        // to notice a change
	trailed
	overtaken
)

func needOf(g *snapshot.Group, gt *snapshot.GroupTopic) need {
	switch {
	case gt.Excuse != snapshot.Retired && gt.UnreadDeleted.V > 0:
		return overtaken
	case trails(g, gt):
		return trailed
	}
	return read
}

// due does not repeat a refusal while no group trails, as each lands in the audit log.
func (r *retention) due(now need, polls int) bool {
	return now > r.need || polls-r.readPoll >= rereadPolls && (now > read || now == read && !kafka.Declined(r.unreadable))
}

// readRetention refreshes the settings of the topics that groups read. Failing is no fault of the collector: some services refuse.
func (t *Tracker) readRetention(ctx context.Context, report poll.Report, c *snapshot.Cluster, now int64) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	needs := make([]need, len(c.Topics))
	for i := range c.Groups {
		for j := range c.Groups[i].Topics {
			gt := &c.Groups[i].Topics[j]
			needs[gt.Topic.Index] = max(needs[gt.Topic.Index], needOf(&c.Groups[i], gt))
		}
	}
	var stale []*snapshot.Topic
	for i, need := range needs {
		if need == unread || !t.logs[i].retention.due(need, t.measured) {
			continue
		}
		r := &t.logs[i].retention
		if r.readPoll, r.need, stale = t.measured, need, append(stale, &c.Topics[i]); need > read {
			r.trailedAt = now
		}
	}
	t.readSettings(ctx, report, stale)
	t.readSizes(ctx, report, slices.DeleteFunc(stale, func(topic *snapshot.Topic) bool {
		return needs[topic.Index] == read || t.logs[topic.Index].retention.bytes <= 0
	}))

	var unreadable, unsized error
	for _, log := range t.logs {
		// Lag comes and goes, and a gap is logged each time that it opens.
		if log != nil && now-log.retention.trailedAt < time.Hour.Milliseconds() {
			unreadable, unsized = cmp.Or(unreadable, log.retention.unreadable), cmp.Or(unsized, log.retention.unsized)
		}
	}
	if unreadable != nil {
		report.Unseen("the retention settings of topics on which groups lag", unreadable, poll.Grant("DescribeConfigs", "topics", "--topic '*'"))
	}
	if unsized != nil {
		report.Unseen("how near lagging groups are to retention.bytes", unsized, poll.DescribeCluster())
	}
}

func (t *Tracker) readSettings(ctx context.Context, report poll.Report, topics []*snapshot.Topic) {
	report.TopicSettings.Read(ctx, report.Round, topics)
	for _, topic := range topics {
		log, found := t.logs[topic.Index], report.TopicSettings.Of(topic)
		r, former, settings := &log.retention, log.retention, found.Values
		switch {
		case settings == nil:
			r.unreadable = found.Err
		case strings.TrimSpace(settings[poll.CleanupPolicy]) == "compact":
			*r = retention{compactOnly: true, reading: r.reading}
		default:
			*r = retention{millis: settings.Number(poll.RetentionMillis).V, bytes: settings.Number(poll.RetentionBytes).V, reading: r.reading}
		}
		if former.millis != 0 && (r.millis != former.millis || r.bytes != former.bytes) {
			for p := range log.partitions {
				log.partitions[p].start = logStart{offset: log.partitions[p].start.offset} // it will move differently now
			}
		}
	}
}

// readSizes turns retention.bytes into offsets, by the mean size of what each leader holds.
func (t *Tracker) readSizes(ctx context.Context, report poll.Report, topics []*snapshot.Topic) {
	if len(topics) == 0 {
		return
	}
	req, byName := kmsg.NewPtrDescribeLogDirsRequest(), map[string]*snapshot.Topic{}
	for _, topic := range topics {
		asked := kmsg.DescribeLogDirsRequestTopic{Topic: topic.Name}
		for p := range topic.Partitions {
			asked.Partitions = append(asked.Partitions, int32(p))
		}
		req.Topics, byName[topic.Name], t.logs[topic.Index].retention.capacity = append(req.Topics, asked), topic, map[int32]int64{}
	}
	var mu sync.Mutex
	poll.Each(report.Brokers, func(_ int, broker *poll.Broker) {
		reply, err := kafka.Do[*kmsg.DescribeLogDirsResponse](ctx, broker.Conn, new(*req))
		if err == nil {
			err = kafka.ErrorFor(reply.ErrorCode)
		}
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			for _, topic := range topics {
				t.logs[topic.Index].retention.unsized = err
			}
			return
		}
		for _, dir := range reply.Dirs {
			for _, held := range dir.Topics {
				if topic := byName[held.Topic]; topic != nil {
					t.logs[topic.Index].retention.fit(topic, broker.ID, held.Partitions)
				}
			}
		}
	})
}

func (r *retention) fit(topic *snapshot.Topic, broker int32, replicas []kmsg.DescribeLogDirsResponseDirTopicPartition) {
	for _, replica := range replicas {
		if replica.IsFuture || replica.Size <= 0 || replica.Partition < 0 || int(replica.Partition) >= len(topic.Partitions) {
			continue
		}
		if p := topic.Partitions[replica.Partition]; p.Leader == broker && p.Oldest != snapshot.None {
			r.capacity[replica.Partition] = int64(min(float64(p.End-p.Oldest)*float64(r.bytes)/float64(replica.Size), math.MaxInt64/2))
		}
	}
}
