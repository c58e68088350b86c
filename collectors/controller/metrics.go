package controller

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_controller_elected", Kind: metric.Gauge, Needs: emit.NeedsDescribeCluster,
			Help: "1 if there is an active controller, 0 if no reachable broker finds one. Absent when we may not ask.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			if elected, known := c.Controller.Elected.Get(); known {
				e.Add(metric.Bool(elected))
			}
		},
	}, {
		Desc: metric.Desc{Name: "kafka_controller_id", Kind: metric.Gauge, Needs: emit.NeedsDescribeCluster, Help: "Node id of the active controller."},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.Controller.ID) },
	}, {
		Desc: metric.Desc{
			Name: "kafka_controller_epoch", Kind: metric.Gauge, Needs: emit.NeedsDescribeCluster + "; `--zookeeper.server` in ZooKeeper mode",
			Help: "The controller epoch. In KRaft a failed election uses up an epoch too.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.Controller.Epoch) },
	}, {
		Desc: metric.Desc{
			Name: "kafka_controller_changes_total", Kind: metric.Counter, Needs: emit.NeedsDescribeCluster,
			Help: "Polls that found a newly elected controller. Several elections between two polls count once.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.Controller.Changes) },
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_controller_epoch", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsBrokerMetrics + ", KRaft",
			Help: "The controller epoch as this node knows it.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) {
			if b.MBeans != nil {
				metric.AddKnown(e, b.MBeans.RaftEpoch, id)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_broker_controller_id", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: "ZooKeeper mode",
			Help: "The controller that this broker names.",
		},
		Emit: emit.EachBroker(func(e *metric.Emitter, b *snapshot.Broker, id string) { metric.AddKnown(e, b.ControllerID, id) }),
	}, {
		Desc: metric.Desc{
			Name: "kafka_quorum_voter_lag_offsets", Kind: metric.Gauge, Labels: []string{"broker"}, Needs: emit.NeedsDescribeCluster + ", KRaft",
			Help: "Metadata log offsets by which a voter trails the quorum's leader.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			for _, voter := range c.Controller.Voters {
				metric.AddKnown(e, voter.Lag, emit.ID(voter.ID))
			}
		},
	}, {
		Desc: metric.Desc{
			Name: "kafka_unclean_elections_total", Kind: metric.Counter, Needs: emit.NeedsBrokerMetrics + " on a controller; KRaft from 3.9",
			Help: "Unclean leader elections, as the controller counts them.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) { metric.AddKnown(e, c.Controller.UncleanElections) },
	}, {
		Desc: metric.Desc{
			Name: "kafka_unclean_election_verdicts_total", Kind: metric.Counter, Labels: []string{"reason"}, Needs: emit.NeedsBrokerMetrics + " on a controller; KRaft from 3.9",
			Help: "Those counted while epochwatch watched, by reason: out_of_sync, only_replica, or doubtful on a release that counts some clean ones too. One that a reassignment explains is left out.",
		},
		Emit: func(c *snapshot.Cluster, e *metric.Emitter) {
			if c.Controller.UncleanElections.Known {
				e.Add(c.Controller.Unclean.OutOfSync, "out_of_sync")
				e.Add(c.Controller.Unclean.Sole, "only_replica")
				e.Add(c.Controller.Unclean.Doubtful, "doubtful")
			}
		},
	}}
}
