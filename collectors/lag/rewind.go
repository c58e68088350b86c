package lag

import (
	"fmt"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

type place struct {
	topic     snapshot.TopicID
	name      string
	partition int
}

// rewind is a commit that went back, until it has caught up with where it was.
type rewind struct{ from, at int64 }

func (a *assessment) followRewinds(round *poll.Round) {
	topic := a.progress.Topic
	var (
		partitions []int32
		distance   int64
	)
	for p := range a.progress.Commits {
		commit, before := &a.progress.Commits[p], a.before(p)
		if before == nil || commit.Offset == snapshot.None || commit.Offset >= before.Offset && len(a.rewinds) == 0 {
			continue
		}
		at := place{topic.ID, topic.Name, p}
		if commit.Offset < before.Offset {
			if a.rewinds == nil {
				a.rewinds = map[place]rewind{}
			}
			a.rewinds[at] = rewind{from: before.Offset, at: a.now}
			partitions, distance = append(partitions, int32(p)), distance+before.Offset-commit.Offset
		} else if commit.Offset >= a.rewinds[at].from {
			delete(a.rewinds, at)
		}
	}
	if len(partitions) > 0 {
		round.Event(snapshot.Event{
			Kind: snapshot.Rewind, Group: a.group.ID, Topic: topic.Name, Partitions: partitions, Count: distance,
			Evidence: fmt.Sprintf("Group %s moved its commits back by %s on %s of %s.",
				a.group.ID, words.Count(distance, "offset"), words.Count(len(partitions), "partition"), topic.Name),
		})
	}
}
