package status

import (
	"cmp"
	"slices"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Topics lists those of some clusters that a search finds, worst first.
func Topics(clusters []Cluster, text string) api.List[api.Topic] {
	var found []*api.Topic
	search := newSearch(text)
	for _, c := range clusters {
		for _, t := range c.topics() {
			if search.findsTopic(t.Name, t.PartitionCount) {
				found = append(found, t)
			}
		}
	}
	if len(clusters) > 1 {
		slices.SortStableFunc(found, worstTopicFirst)
	}
	return api.ListOf(found, func(t *api.Topic) api.Topic { return *t })
}

func (p *Poll) rankTopics() []*api.Topic {
	ranked := make([]*api.Topic, len(p.Snapshot.Topics))
	for i := range ranked {
		ranked[i] = new(p.topicRow(&p.Snapshot.Topics[i]))
	}
	slices.SortStableFunc(ranked, worstTopicFirst)
	return ranked
}

func worstTopicFirst(a, b *api.Topic) int {
	return cmp.Or(cmp.Compare(b.Tone(), a.Tone()), cmp.Compare(b.WorstFinding.Tone(), a.WorstFinding.Tone()))
}

// faultyPartitions is unknown in place of 0 where the metadata would not show any.
func (p *Poll) faultyPartitions(n int) opt.Value[int] {
	return opt.Value[int]{V: n, Known: n > 0 || !p.Snapshot.HidesReplicas()}
}

func (p *Poll) topicRow(t *snapshot.Topic) api.Topic {
	return api.Topic{
		Name: t.Name, Cluster: p.Config.Name, WorstFinding: p.concerns().topics[t.Name].public(), PartitionCount: len(t.Partitions), SizeBytes: t.Size,
		Offline: p.faultyPartitions(t.Offline()), UnderReplicated: p.faultyPartitions(t.UnderReplicated()), UnderMinISR: t.UnderMinISR, Reassigning: t.Reassigning,
	}
}

// Topic returns one topic in full. Of one that is missing, it still has what is related.
func (c Cluster) Topic(name string) (api.TopicDetail, *Missing) {
	filter := incident.Filter{Topic: opt.Of(name)}
	detail := api.TopicDetail{Related: c.related(filter, EventFilter{Filter: filter}.picks), Age: Age(c)}
	t := c.Snapshot.Topic(name)
	if t == nil {
		return detail, c.whyNoTopic(name)
	}
	if detail.Topic, detail.MinISR = c.topicRow(t), t.MinISR; t.ID != (snapshot.TopicID{}) {
		detail.TopicID = t.ID.String()
	}
	numbers, replicas := make([]int32, len(t.Partitions)), t.ReplicaLists()
	for i := range numbers {
		numbers[i] = int32(i)
	}
	slices.SortStableFunc(numbers, func(a, b int32) int { return cmp.Compare(c.stateOf(t, b).Tone(), c.stateOf(t, a).Tone()) })
	detail.Partitions = api.ListOf(numbers, func(number int32) api.Partition { return c.partition(t, number, replicas[number]) })
	detail.Readers = api.ListOf(pickGroups([]Cluster{c}, GroupFilter{Topic: filter.Topic}), func(g *rankedGroup) api.Reader {
		reader := api.Reader{Group: g.row()}
		if progress := g.Topic(name); progress != nil {
			reader.TopicLag, reader.TopicLagSeconds = progress.Lag, progress.MaxLagSeconds
		}
		return reader
	})
	return detail, nil
}

func (c Cluster) whyNoTopic(name string) *Missing {
	switch {
	case !c.Config.Topics.Allows(name):
		return absent("topic", name, "--topic.filter or --topic.exclude leaves it out.")
	case !c.Snapshot.TopicsRead():
		return unread("topic", name, cmp.Or(c.Blind(), "no broker gives current metadata"))
	}
	return absent("topic", name, "It may have been deleted, or an ACL may hide it.")
}

func (p *Poll) stateOf(t *snapshot.Topic, number int32) api.PartitionState {
	switch short := t.ShortOf(number); {
	case t.Partitions[number].Leader == snapshot.None:
		return api.Offline
	case short == nil && p.Snapshot.HidesReplicas():
		return api.ReplicasHidden
	case short == nil:
		return api.InSync
	case short.UnderMinISR:
		return api.RefusesWrites
	case short.UnderReplicated():
		return api.UnderReplicated
	}
	return api.Reassigning
}

func (p *Poll) partition(t *snapshot.Topic, number int32, replicas []int32) api.Partition {
	read, short := &t.Partitions[number], cmp.Or(t.ShortOf(number), &snapshot.Short{})
	row := api.Partition{Partition: number, State: p.stateOf(t, number), Leader: known(read.Leader), LeaderEpoch: known(read.Epoch), Start: known(read.Oldest), End: known(read.End)}
	row.Replicas = api.ListOf(replicas, func(id int32) api.Replica {
		// Kafka may leave the last leader in the set of an offline partition.
		inSync := row.State != api.Offline && !slices.Contains(short.Missing, id)
		return api.Replica{Broker: id, InSync: opt.Value[bool]{V: inSync, Known: row.State != api.ReplicasHidden}, Adding: slices.Contains(short.Adding, id)}
	}).All()
	if int(number) < len(t.Sizes) {
		row.SizeBytes = known(t.Sizes[number])
	}
	return row
}
