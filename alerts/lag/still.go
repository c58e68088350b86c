package lag

import (
	"fmt"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// standstill is the partitions on which a group's commits stand still.
type standstill struct {
	// progress and since are those of the commit that has stood for longest.
	progress   snapshot.Progress
	since      time.Time
	partitions []stillPartition
}

type stillPartition struct {
	topic  *snapshot.Topic
	number int32
	commit *snapshot.Commit
}

func (p stillPartition) leader() int32 { return p.topic.Partitions[p.number].Leader }

func (p stillPartition) String() string { return fmt.Sprintf("%s-%d", p.topic.Name, p.number) }

// stillCommits gathers the wanted commits on the fault's topics, or on all if it names none.
func stillCommits(g *snapshot.Group, fault rule.Fault, wanted func(*snapshot.Commit) bool) (s standstill) {
	topics := fault.Topics()
	for i := range g.Topics {
		t := &g.Topics[i]
		if _, named := slices.BinarySearch(topics, t.Topic.Name); !named && fault.Label(rule.Topic) != "" {
			continue
		}
		for p := range t.Commits {
			commit := &t.Commits[p]
			if !wanted(commit) {
				continue
			}
			if since := time.UnixMilli(commit.StuckSince); len(s.partitions) == 0 || since.Before(s.since) {
				s.since, s.progress = since, commit.Progress
			}
			s.partitions = append(s.partitions, stillPartition{t.Topic, int32(p), commit})
		}
	}
	return s
}

func gravestStandstill(g *snapshot.Group, fault rule.Fault) (standstill, snapshot.Standstill) {
	for kind := snapshot.OpenTransaction; kind > snapshot.NoStandstill; kind-- {
		if s := stillCommits(g, fault, func(c *snapshot.Commit) bool { return c.Standstill == kind }); len(s.partitions) > 0 {
			return s, kind
		}
	}
	return standstill{}, snapshot.NoStandstill
}
