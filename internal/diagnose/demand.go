package diagnose

import (
	"fmt"
	"math"
	"strings"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

const (
	slotsSetting = "max.incremental.fetch.session.cache.slots"
	// cacheShards is the number of equal parts into which Kafka 3.8 and later split the slots.
	cacheShards = 8
	// headroom allows for deploys, during which old and new consumers both hold a slot.
	headroom = 1.5
)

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

// demand is how many sessions a broker is asked to hold, as far as groups show.
type demand struct {
	consumers, followers int
	peers, fetchers      int
	// consumersAfterLoss is the consumers that it would serve with one other broker down.
	consumersAfterLoss int
	groups             []string
	// complete is false when groups are filtered or could not all be read.
	complete bool
}

func (d demand) sessions() int { return d.consumers + d.followers }

func (d demand) slotsNeeded() int {
	return int(math.Ceil(float64(d.consumersAfterLoss+d.followers)*headroom/cacheShards)) * cacheShards
}

func (d demand) String() string {
	text := fmt.Sprintf("Known demand is %s: %s reading this broker", words.Count(d.sessions(), "session"), words.Count(d.consumers, "group member"))
	if d.followers > 0 {
		text += fmt.Sprintf(" + %s x %d num.replica.fetchers", words.Count(d.peers, "other broker"), d.fetchers)
	}
	if !d.complete {
		return text + ". Some groups are filtered or unreadable, so it is a lower bound."
	}
	return text + ". Readers outside groups are not counted."
}

// sum shows how slotsNeeded came about.
func (d demand) sum() string {
	consumers := words.Count(d.consumersAfterLoss, "consumer")
	if d.consumersAfterLoss > d.consumers {
		consumers += " with one broker down"
	}
	return fmt.Sprintf("%d slots = (%s + %s) x %v, rounded up to a multiple of %d.",
		d.slotsNeeded(), consumers, words.Count(d.followers, "follower"), headroom, cacheShards)
}

func (e *exam) demandOn(b *snapshot.Broker) demand {
	if e.demand == nil {
		e.demand = countDemand(e.c)
	}
	groups := e.c.Source(string(config.Groups))
	d := demand{fetchers: 1, complete: !e.groupsFiltered && groups != nil && len(groups.Problems) == 0 && e.c.Dropped[snapshot.GroupsLimit] == 0}
	if fetchers, known := b.ReplicaFetchers.Get(); known {
		d.fetchers = int(fetchers)
	}
	for i := range e.c.Brokers {
		if other := &e.c.Brokers[i]; other.Listed && other.ID != b.ID {
			d.peers++
		}
	}
	d.followers = d.peers * d.fetchers
	if r := e.demand.byBroker[b.ID]; r != nil {
		d.consumers, d.groups = r.members, r.groups
	}
	d.consumersAfterLoss = d.consumers
	if d.peers > 0 {
		d.consumersAfterLoss = min(e.demand.total, d.consumers+(d.consumers+d.peers-1)/d.peers)
	}
	return d
}

func countDemand(c *snapshot.Cluster) *demandCount {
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
		t := c.Topic(assignment.Topic)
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

// sessionless recognises the default client ids of libraries that keep no fetch session.
func sessionless(clientID string) bool {
	return clientID == "rdkafka" || clientID == "sarama" || strings.HasSuffix(clientID, "(github.com/segmentio/kafka-go)")
}
