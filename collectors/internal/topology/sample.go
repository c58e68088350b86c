package topology

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// A sample is at most sampleBudget partitions over all brokers. One large topic may go up to largestSample; a larger is left to the turn of views.
const sampleBudget, largestSample = partitionBudget / 2, 5 * partitionBudget

// sampler picks the topics that every broker is asked about, in a cluster too large to ask each about all.
// A broker can only trail where an epoch has risen, so a quiet cluster needs no sample.
type sampler struct {
	// unchecked holds the topics whose epochs have risen, the latest first.
	unchecked []risen
}

type risen struct {
	name       string
	partitions int
	// by is how far its epochs rose at most.
	by int32
}

// follow notes what has changed between two polls. Without a former one, any epoch above 0 is a change.
func (s *sampler) follow(former, topics []snapshot.Topic) {
	by := make([]int32, len(topics))
	if former == nil {
		former = topics
		eachPair(topics, former, func(topic *snapshot.Topic, now, _ *snapshot.Partition) {
			by[topic.Index] = max(by[topic.Index], now.Epoch)
		})
	}
	eachPair(topics, former, func(topic *snapshot.Topic, now, before *snapshot.Partition) {
		by[topic.Index] = max(by[topic.Index], now.Epoch-before.Epoch)
	})
	var fresh []risen
	names := map[string]bool{}
	for i := range topics {
		if by[i] > 0 {
			fresh, names[topics[i].Name] = append(fresh, risen{topics[i].Name, len(topics[i].Partitions), by[i]}), true
		}
	}
	slices.SortStableFunc(fresh, func(a, b risen) int { return cmp.Or(cmp.Compare(b.by, a.by), cmp.Compare(a.partitions, b.partitions)) })
	all := append(fresh, slices.DeleteFunc(s.unchecked, func(r risen) bool { return names[r.name] })...) //nolint:gocritic // the fresh go first
	s.unchecked = all[:min(len(all), len(topics))]
}

// next takes this poll's sample.
func (s *sampler) next(brokers int) (sample []kmsg.MetadataRequestTopic) {
	for spent := 0; len(s.unchecked) > 0; s.unchecked = s.unchecked[1:] {
		cost := s.unchecked[0].partitions * brokers
		if cost > largestSample {
			continue
		}
		if spent += cost; spent > sampleBudget && sample != nil {
			break
		}
		sample = append(sample, kmsg.MetadataRequestTopic{Topic: new(s.unchecked[0].name)})
	}
	return sample
}

// trailsInSample reports whether a broker's greeting has an older epoch than the last poll believed.
func (t *Tracker) trailsInSample(n *node) bool {
	return n.greeting != nil && len(n.greeting.Topics) > 0 && trailing(newView(n, n.greeting, config.Filter{}).topics, t.believed) > 0
}
