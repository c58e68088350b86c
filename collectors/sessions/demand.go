package sessions

import (
	"slices"
	"strings"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// CountDemand works out how many sessions each broker is asked to hold. read is true if every coordinator gave its groups.
func CountDemand(c *snapshot.Cluster, cfg config.Cluster, read bool) {
	count := countReaders(c)
	for i := range c.Brokers {
		b := &c.Brokers[i]
		d := snapshot.Demand{
			Fetchers: int(max(b.ReplicaFetchers.V, 1)), Counted: read && b.Up,
			Complete: read && !narrows(cfg.Groups) && !narrows(cfg.Topics) && c.Dropped[snapshot.GroupsLimit] == 0,
		}
		for j := range c.Brokers {
			if j != i && c.Brokers[j].Listed {
				d.Peers++
			}
		}
		d.Followers = d.Peers * d.Fetchers
		if r := count.byBroker[b.ID]; r != nil {
			d.Consumers, d.Groups = r.members, r.groups
		}
		d.ConsumersAfterLoss = d.Consumers
		if d.Peers > 0 {
			d.ConsumersAfterLoss = min(count.total, d.Consumers+(d.Consumers+d.Peers-1)/d.Peers)
		}
		b.Demand = d
	}
}

// narrows sees through kafka_exporter's defaults, which are expressions that let every name pass.
func narrows(f config.Filter) bool {
	return f.Include != nil && !slices.Contains([]string{"", ".*"}, f.Include.String()) || f.Exclude != nil && f.Exclude.String() != "^$"
}

// demandCount counts the group members that want a fetch session.
type demandCount struct {
	total    int
	byBroker map[int32]*readers
}

// readers are the members that are assigned a partition which one broker leads.
type readers struct {
	members int
	groups  []string
	// lastMember keeps a member with several partitions here from counting twice.
	lastMember *snapshot.Member
}

func countReaders(c *snapshot.Cluster) *demandCount {
	count := &demandCount{byBroker: map[int32]*readers{}}
	for i := range c.Groups {
		g := &c.Groups[i]
		if g.Type == snapshot.Share { // share sessions have a cache of their own
			continue
		}
		for j := range g.Members {
			if m := &g.Members[j]; len(m.Assigned) > 0 && !sessionless(m.ClientID) {
				count.add(c, g, m)
			}
		}
	}
	return count
}

func (count *demandCount) add(c *snapshot.Cluster, g *snapshot.Group, m *snapshot.Member) {
	count.total++
	for _, assignment := range m.Assigned {
		t := assignedTopic(c, g, assignment.Topic)
		for _, p := range assignment.Partitions {
			if t == nil || p < 0 || int(p) >= len(t.Partitions) {
				continue
			}
			r := count.byBroker[t.Partitions[p].Leader]
			if r == nil {
				r = &readers{}
				count.byBroker[t.Partitions[p].Leader] = r
			}
			if r.lastMember == m {
				continue
			}
			r.members, r.lastMember = r.members+1, m
			if len(r.groups) == 0 || r.groups[len(r.groups)-1] != g.ID {
				r.groups = append(r.groups, g.ID)
			}
		}
	}
}

// assignedTopic looks among the group's few topics before the cluster's many.
func assignedTopic(c *snapshot.Cluster, g *snapshot.Group, name string) *snapshot.Topic {
	if own := g.Topic(name); own != nil {
		return own.Topic
	}
	return c.Topic(name)
}

// sessionless recognises the default client ids of libraries that keep no fetch session.
func sessionless(clientID string) bool {
	return clientID == "rdkafka" || clientID == "sarama" || strings.HasSuffix(clientID, "(github.com/segmentio/kafka-go)")
}
