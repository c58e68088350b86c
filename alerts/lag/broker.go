package lag

import (
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// slowLeader needs the lag to grow on the partitions of one slow broker, which get no more records than before.
func (l *lagging) slowLeader(f *api.Finding) bool {
	partitions := l.progress.Topic.Partitions
	for i := range l.e.Brokers {
		id := l.e.Brokers[i].ID
		fact := l.e.Slowness(id)
		if fact == "" {
			continue
		}
		var is, was snapshot.Rate
		for p, rate := range l.Losing.Partitions {
			if p >= len(partitions) || partitions[p].Leader != id {
				continue
			}
			if is = is.Add(rate); p < len(l.Before.Partitions) {
				was = was.Add(l.Before.Partitions[p])
			}
		}
		if surged := !l.Since.IsZero() && is.In > 1.25*was.In && is.Out >= 0.9*was.In; !surged && is.Loss() >= most*l.growth {
			rule.BlameSlowBroker(f, id, fact, "leads the partitions on which the lag grows")
			return true
		}
	}
	return false
}

// slowCoordinator explains a slowdown on all partitions alike. Any other slow broker that the group reads from is only mentioned.
func (l *lagging) slowCoordinator(f *api.Finding) {
	if fact := l.e.Slowness(l.group.Coordinator, "OffsetCommit"); fact != "" && f.Cause != api.ProducerSurge {
		rule.BlameSlowBroker(f, l.group.Coordinator, fact, "coordinates the group, so every commit waits for it")
		return
	}
	for _, p := range l.progress.Topic.Partitions {
		if fact := l.e.Slowness(p.Leader); fact != "" {
			f.Evidence = append(f.Evidence, fact)
			return
		}
	}
}
