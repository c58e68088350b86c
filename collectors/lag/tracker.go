// Package lag measures how far each group is behind, in offsets and in seconds, and judges its progress.
package lag

import (
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Tracker remembers how logs grew and how commits moved.
type Tracker struct {
	logs     []*topicLog // by Topic.Index; nil for a topic that never had a commit
	groups   map[string]*groupHistory
	measured int // polls
	// listed is true once a poll has seen every group, so that one which appears later is new.
	listed bool
	// startOffsets keeps the share groups' own offsets while their positions are measured.
	startOffsets map[*snapshot.GroupTopic][]int64
}

type topicLog struct {
	name       string
	id         snapshot.TopicID
	partitions []partitionLog
	retention  retention
	// backloggedAt is the last poll at which some group was behind by half its stall window.
	backloggedAt int64
}

type partitionLog struct {
	growth
	start logStart
	// What this poll needs to know and has learned; each may be None.
	undated    int64 // the lowest unread offset that the marks cannot date
	lastStable int64
	standing   bool // some commit stands still behind the log end
}

// NewTracker returns a tracker that has seen nothing yet.
func NewTracker() *Tracker { return &Tracker{groups: map[string]*groupHistory{}} }

// Subject measures with the tracker, which keeps a group's past for as long as the group exists.
func (t *Tracker) Subject(exists func(group string) bool) poll.Subject {
	return poll.Subject{Metrics: metrics(), Save: t.save, Restore: t.restore, FollowUp: func(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
		if round.Config.ZooKeeperOffsets {
			round.Note(slog.LevelInfo, snapshot.Gap{
				What: "offsets stored in ZooKeeper", Why: "they are not read, whatever --use.consumelag.zookeeper says", Fix: "let those consumers commit to Kafka",
			})
		}
		round.RunTrusted(config.Lag, func(report poll.Report) { t.measure(ctx, report, c) })
		maps.DeleteFunc(t.groups, func(id string, _ *groupHistory) bool { return !exists(id) })
	}}
}

// Previous returns a group's commits on a topic as they were last read, or nil. current is false
// if a measure has run since without them.
func (t *Tracker) Previous(group string, topic *snapshot.Topic) (commits []snapshot.Commit, current bool) {
	if h := t.groups[group]; h != nil {
		if th := h.topic(topic); th != nil {
			return th.commits, h.measured == t.measured
		}
	}
	return nil, false
}

// EachUnread visits the last known commits of the groups whose commits c lacks.
func (t *Tracker) EachUnread(c *snapshot.Cluster, visit func(group string, topic *snapshot.Topic, commits []snapshot.Commit)) {
	for id, h := range t.groups {
		if g := c.Group(id); g != nil && g.Topics != nil {
			continue
		}
		for i := range h.topics {
			if topic := c.Topic(h.topics[i].name); topic != nil && topic.ID == h.topics[i].id {
				visit(id, topic, h.topics[i].commits)
			}
		}
	}
}

// measure fills in the lag and status of every group. Commits and end offsets must have been read, in that order.
func (t *Tracker) measure(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	now := report.Now()
	t.observe(c, now)
	t.readLastStable(ctx, report, c)
	t.lookBack(ctx, report.Round, c, now.UnixMilli())
	t.judge(report.Round, c, now)
	t.estimateRetention(ctx, report, c, now.UnixMilli())
}

func (t *Tracker) judge(round *poll.Round, c *snapshot.Cluster, now time.Time) {
	t.measured++
	for i := range c.Groups {
		if g := &c.Groups[i]; g.Topics != nil { // or its commits could not be read
			t.judgeGroup(round, g, now.UnixMilli())
		}
	}
	t.listed = t.listed || c.GroupsComplete.V
}

// observe records the log ends, and notes what must still be asked.
func (t *Tracker) observe(c *snapshot.Cluster, now time.Time) {
	t.startOffsets = map[*snapshot.GroupTopic][]int64{}
	former := t.logs
	t.logs = make([]*topicLog, len(c.Topics))
	for _, log := range former {
		if log == nil {
			continue
		}
		if topic := c.Topic(log.name); topic != nil && topic.ID == log.id {
			t.logs[topic.Index] = log
		}
	}
	for i := range c.Groups {
		g := &c.Groups[i]
		if g.Topics == nil {
			continue
		}
		if t.groups[g.ID] == nil {
			t.groups[g.ID] = newGroupHistory(g.ID, now.UnixMilli(), !t.listed)
		}
		t.groups[g.ID].joinAssignments(c, g)
		for j := range g.Topics {
			if topic := g.Topics[j].Topic; t.logs[topic.Index] == nil {
				t.logs[topic.Index] = &topicLog{name: topic.Name, id: topic.ID}
			}
		}
	}
	t.eachLog(c, func(topic *snapshot.Topic, p int32, log *partitionLog) {
		log.undated, log.lastStable, log.standing = snapshot.None, snapshot.None, false
		if oldest := topic.Partitions[p].Oldest; oldest != snapshot.None {
			log.start.observe(oldest, now.UnixMilli(), len(log.marks) == 0)
		}
		if end := topic.Partitions[p].End; end != snapshot.None {
			log.observe(end, now.UnixMilli())
		}
	})
	for i := range c.Groups {
		g := &c.Groups[i]
		for j := range g.Topics {
			history := t.groups[g.ID].topics[j]
			if g.Type == snapshot.Share {
				t.startOffsets[&g.Topics[j]] = useSharePositions(&g.Topics[j], history.commits, g.HasMembers())
			}
			t.logs[g.Topics[j].Topic.Index].note(&g.Topics[j], history, now.UnixMilli())
		}
	}
}

func (l *topicLog) note(gt *snapshot.GroupTopic, history *topicHistory, now int64) {
	for p, first := range history.uncommitted {
		if p < len(gt.Commits) && first.grown(&gt.Topic.Partitions[p]) {
			l.partitions[p].standing = true
		}
	}
	previous := history.commits
	for p := range gt.Commits {
		commit, partition, log := &gt.Commits[p], &gt.Topic.Partitions[p], &l.partitions[p]
		unread, behind := firstUnread(commit, partition)
		if !behind {
			continue
		}
		if _, needed := log.nextLookup(unread, now); needed && (log.undated == snapshot.None || unread < log.undated) {
			log.undated = unread
		}
		log.standing = log.standing || p < len(previous) && previous[p].Offset == commit.Offset
	}
}

// firstUnread returns the first offset that surely holds a record which the group has yet to read.
// The offset at the commit does not count: after a transaction it is a marker, which no consumer ever returns.
func firstUnread(commit *snapshot.Commit, partition *snapshot.Partition) (offset int64, behind bool) {
	offset = max(commit.Offset+1, partition.Oldest)
	acknowledged := commit.Lag.Known && commit.Lag.V == 0
	return offset, commit.Offset != snapshot.None && offset < partition.End && !acknowledged
}

func (t *Tracker) eachLog(c *snapshot.Cluster, visit func(*snapshot.Topic, int32, *partitionLog)) {
	for i := range c.Topics {
		topic := &c.Topics[i]
		log := t.logs[topic.Index]
		if log == nil {
			continue
		}
		if missing := len(topic.Partitions) - len(log.partitions); missing > 0 {
			log.partitions = append(log.partitions, make([]partitionLog, missing)...)
		}
		for p := range topic.Partitions {
			visit(topic, int32(p), &log.partitions[p])
		}
	}
}

// readLastStable tells a stall from a wait for an open transaction.
func (t *Tracker) readLastStable(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	questions := offsets.Batches{}
	t.eachLog(c, func(topic *snapshot.Topic, p int32, log *partitionLog) {
		if log.standing {
			questions.Add(offsets.Question{Topic: topic, Partition: p, About: offsets.Latest})
		}
	})
	questions.List(ctx, report, offsets.LastStableOffset, func(topic *snapshot.Topic, p int32, answer offsets.Answer) {
		t.logs[topic.Index].partitions[p].lastStable = answer.Offset
	})
}
