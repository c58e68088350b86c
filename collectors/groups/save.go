package groups

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/saved"
)

// save leaves out the members: who came and went while we were away would be dated wrongly, and verdicts go by those dates.
func (c *Churn) save(s *saved.Cluster) {
	s.Latest.Groups = make([]saved.GroupCounts, 0, len(c.groups))
	for id, h := range c.groups {
		s.Latest.Groups = append(s.Latest.Groups, saved.GroupCounts{ID: id, Type: h.last.kind, Committed: h.committed, Rebalances: h.rebalances.reported, Departures: h.departures.counts})
	}
}

func (c *Churn) restore(s *saved.Cluster, now time.Time) {
	c.groups = make(map[string]*history, len(s.Latest.Groups))
	for _, g := range s.Latest.Groups {
		c.groups[g.ID] = &history{
			lastSeen: now, last: described{kind: g.Type}, committed: g.Committed,
			rebalances: rebalances{byEpoch: g.Rebalances, reported: g.Rebalances}, departures: departures{counts: g.Departures},
		}
	}
}
