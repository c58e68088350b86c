package groups

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_consumergroup_info", Kind: metric.Gauge, Labels: []string{"consumergroup", "type", "coordinator", "assignor"},
			Help: "Always 1. The type is classic, consumer, share or streams.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) {
			e.Add(1, g.ID, string(g.Type), emit.ID(g.Coordinator), g.Assignor)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_state", Kind: metric.Gauge, Labels: []string{"consumergroup", "state"},
			Help: "1 for the group's current state, as Kafka spells it.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) { e.Add(1, g.ID, g.State) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_members", Kind: metric.Gauge, Labels: []string{"consumergroup"},
			Help: "Members of the group, whatever its type.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) { metric.AddKnown(e, g.MemberCount(), g.ID) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_epoch", Kind: metric.Gauge, Labels: []string{"consumergroup"},
			Needs: "classic groups: `--collector.offsets-topic`",
			Help:  "The group epoch, or a classic group's generation.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) { metric.AddKnown(e, g.Epoch, g.ID) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_rebalances_total", Kind: metric.Counter, Labels: []string{"consumergroup"},
			Help: "Rebalances. Exact where kafka_consumergroup_epoch is known; otherwise a lower bound of at most one per poll.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) { e.Add(float64(g.Rebalances), g.ID) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_session_timeout_seconds", Kind: metric.Gauge, Labels: []string{"consumergroup"},
			Needs: "classic groups: `--collector.offsets-topic`; others: DescribeConfigs on the group",
			Help:  "Silence after which a member is expelled. For a classic group, the shortest among its members.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) {
			if timeout, known := g.SessionTimeout.Get(); known {
				e.Add(timeout.Seconds(), g.ID)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_member_departures_total", Kind: metric.Counter, Labels: []string{"consumergroup", "reason"},
			Needs: "`--broker.log` for any reason but `unknown`",
			Help:  "Members that left the group, by reason: session_timeout, poll_timeout, rebalance_timeout, left or unknown.",
		},
		Emit: emitDepartures,
	}, {
		Desc: metric.Desc{
			Name: "epochwatch_groups_complete", Kind: metric.Gauge,
			Help: "1 if the last poll accounted for every group and read its commits, so that a group without series has been deleted.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			if complete, known := c.GroupsComplete.Get(); known {
				e.Add(metric.Bool(complete))
			}
		},
	}}
}

func emitDepartures(c *snapshot.Cluster, e *metric.Emitter) {
	for i := range c.Groups {
		g := &c.Groups[i]
		e.Add(float64(g.Departures.Unknown), g.ID, string(snapshot.UnknownReason))
		if c.DepartureReasons {
			e.Add(float64(g.Departures.SessionTimeout), g.ID, string(snapshot.SessionTimeout))
			e.Add(float64(g.Departures.PollTimeout), g.ID, string(snapshot.PollTimeout))
			e.Add(float64(g.Departures.RebalanceTimeout), g.ID, string(snapshot.RebalanceTimeout))
			e.Add(float64(g.Departures.Left), g.ID, string(snapshot.Left))
		}
	}
}
