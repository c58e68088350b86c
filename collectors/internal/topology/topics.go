package topology

import (
	"fmt"
	"time"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// rememberDeletedFor is how long a deleted topic's id is kept, to recognise the name's return as a re-creation.
const rememberDeletedFor = time.Hour

// topicHistory is the history of one topic name.
type topicHistory struct {
	id, formerID snapshot.TopicID
	lastSeen     time.Time
	// epochs holds the highest epoch seen for each partition.
	epochs       []int32
	epochChanges int64
	recreations  int64
	recreatedAt  time.Time
	// partitions is 0 until the topic has been seen under this id.
	partitions int
}

type topicHistories map[string]*topicHistory

// follow compares the topics with earlier polls and fills in their counters.
func (all topicHistories) follow(round *poll.Round, topics []snapshot.Topic, count bool) {
	for i := range topics {
		topic := &topics[i]
		l := all[topic.Name]
		if l == nil {
			l = &topicHistory{id: topic.ID}
			all[topic.Name] = l
		}
		l.lastSeen = round.Start
		l.followID(round, topic)
		l.followPartitions(round, topic)
		if !count {
			continue
		}
		l.followEpochs(round, topic)
		topic.EpochChanges, topic.RecreatedAt = opt.Of(l.epochChanges), l.recreatedAt
		topic.Recreations = opt.Value[int64]{V: l.recreations, Known: topic.ID != snapshot.TopicID{}}
	}
	for name, l := range all {
		if gone := round.Start.Sub(l.lastSeen); gone > rememberDeletedFor {
			delete(all, name)
		} else if gone > 0 {
			l.epochs, l.partitions = nil, 0
		}
	}
}

func (l *topicHistory) followID(round *poll.Round, topic *snapshot.Topic) {
	var none snapshot.TopicID
	if topic.ID == l.id || topic.ID == none {
		return
	}
	// A first id comes with an upgrade, and the former one from a broker that has not heard of the re-creation yet.
	if l.id != none && topic.ID != l.formerID {
		l.recreations, l.recreatedAt = l.recreations+1, round.Start
		round.Event(snapshot.Event{
			Kind: snapshot.TopicRecreated, Topic: topic.Name, OldTopicID: l.id, NewTopicID: topic.ID,
			Evidence: fmt.Sprintf("The id of topic %s changed from %s to %s.", topic.Name, l.id, topic.ID),
		})
	}
	l.formerID, l.id, l.epochs, l.partitions = l.id, topic.ID, nil, 0
}

// followPartitions goes by the highest count, as a broker that has not heard of the new partitions yet gives the old.
func (l *topicHistory) followPartitions(round *poll.Round, topic *snapshot.Topic) {
	count := len(topic.Partitions)
	if l.partitions > 0 && count > l.partitions {
		round.Event(snapshot.Event{
			Kind: snapshot.PartitionsAdded, Topic: topic.Name, Count: int64(count - l.partitions),
			Evidence: fmt.Sprintf("Topic %s went from %d to %d partitions.", topic.Name, l.partitions, count),
		})
	}
	l.partitions = max(l.partitions, count)
}

func (l *topicHistory) followEpochs(round *poll.Round, topic *snapshot.Topic) {
	for len(l.epochs) < len(topic.Partitions) {
		l.epochs = append(l.epochs, snapshot.None)
	}
	var (
		steps   int64
		changed []int32
	)
	for i := range topic.Partitions {
		epoch, highest := topic.Partitions[i].Epoch, l.epochs[i]
		// Without ids, a lower epoch is the only sign of a re-created topic, so counting starts again from it.
		if epoch == snapshot.None || epoch <= highest && topic.ID != (snapshot.TopicID{}) {
			continue
		}
		if highest != snapshot.None && epoch > highest {
			steps += int64(epoch - highest)
			changed = append(changed, int32(i))
		}
		l.epochs[i] = epoch
	}
	if steps > 0 {
		l.epochChanges += steps
		first := &topic.Partitions[changed[0]]
		round.Event(snapshot.Event{
			Kind: snapshot.LeaderElection, Topic: topic.Name, Partitions: changed, Count: steps,
			Evidence: fmt.Sprintf("The leader epoch rose on %s of %s; partition %d is at epoch %d with %s.",
				words.Count(len(changed), "partition"), topic.Name, changed[0], first.Epoch, leaderText(first.Leader)),
		})
	}
}

func leaderText(id int32) string {
	if id == snapshot.None {
		return "no leader"
	}
	return fmt.Sprintf("leader %d", id)
}
