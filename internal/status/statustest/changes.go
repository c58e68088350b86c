package statustest

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Stall has stopped the commits of some groups at the first poll.
func Stall(ids ...string) Change {
	return func(c *snapshot.Cluster) {
		for _, id := range ids {
			g := c.Group(id)
			t, lag := &g.Topics[0], c.Topics[0].Partitions[0].End-4980
			for p := range t.Commits {
				t.Commits[p] = snapshot.Commit{Offset: 4980, Lag: opt.Of(lag), Epoch: 4, Progress: snapshot.Frozen, StuckSince: c.Since.UnixMilli(), Watched: true}
			}
			t.Lag, t.Stalled, t.MaxLagSeconds = opt.Of(3*lag), opt.Of(3), opt.Of(c.Time.Sub(c.Since).Seconds())
			g.Status = snapshot.Stalled
		}
	}
}

// Trail has a group advance, so far behind.
func Trail(id string, behind time.Duration) Change {
	return func(c *snapshot.Cluster) { c.Group(id).Topics[0].MaxLagSeconds = opt.Of(behind.Seconds()) }
}

// Kill has a broker gone, so that its partition has another leader, and every partition lacks a replica.
func Kill(id int32) Change {
	return func(c *snapshot.Cluster) {
		b, orders := c.Broker(id), &c.Topics[0]
		*b = snapshot.Broker{ID: id, Address: b.Address, Problem: "connection refused", MetricsUp: opt.Of(false)}
		orders.Partitions[id-1].Leader = id%3 + 1
		for p := range int32(3) {
			orders.Partitions[p].InSync--
			orders.Short = append(orders.Short, snapshot.Short{Partition: p, Missing: []int32{id}})
		}
		c.Source("broker-metrics").Omissions = []snapshot.Gap{{What: "MBeans of a node", Why: "connection refused"}}
	}
}

// NoAnswer is a poll that reaches no broker.
func NoAnswer(c *snapshot.Cluster) {
	for i, b := range c.Brokers {
		c.Brokers[i] = snapshot.Broker{ID: b.ID, Address: b.Address, Problem: "connection refused", MetricsUp: opt.Of(false)}
	}
	c.Up, c.Topics, c.Groups, c.GroupsComplete, c.Controller = false, nil, nil, opt.Of(false), snapshot.Controller{}
	c.Gaps = []snapshot.Gap{{What: "MBeans of node 1", Why: "connection refused"}, {What: "the cluster", Why: "connection refused"}}
	for i := range c.Sources {
		c.Sources[i].Problems = c.Gaps
	}
}

// Happen adds events at the poll's time.
func Happen(events ...snapshot.Event) Change {
	return func(c *snapshot.Cluster) {
		for _, event := range events {
			event.Time = c.Time
			c.Events = append(slices.Clip(c.Events), event)
		}
	}
}

// Depart is the event of a member that went.
func Depart(group, client string, reason snapshot.Reason) snapshot.Event {
	return snapshot.Event{
		Kind: snapshot.Departure, Group: group, Broker: 1, Reason: reason, Member: snapshot.Member{ID: client + "-uuid", ClientID: client, Host: "10.0.0.9"},
		Evidence: "Client " + client + " is no longer in group " + group + ".",
	}
}
