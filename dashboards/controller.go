package dashboards

import "github.com/grafana/grafana-foundation-sdk/go/units"

func controller(s scope, b boards) {
	elected := tile{
		title: "Controller", help: "Whether the cluster has an active controller. Without one, no partition can get a new leader.",
		value: s.rule("KafkaControllerMissing").count(s.gauge("kafka_controller_elected")), seen: s.reachable(), states: []string{"elected", "missing"},
	}
	flapping, epoch := s.rule("KafkaControllerFlapping"), s.gauge("kafka_controller_epoch")
	b.overview.add(wrong, elected.leadingTo(epochsUID))
	b.epochs.add(wrong, elected, tile{
		title: "Controller changes", help: "Elections in the rule's window. One for each controller restart is normal.",
		unit: units.Short, value: flapping.most(flapping.value()), seen: s.collected("controller"),
	})
	b.epochs.add(since, timeline{
		title: "Active controller", help: "The node id of the controller. A change is normal when that node restarts; many changes, or a gap, are not.",
		plot: plot{"controller", s.gauge("kafka_controller_id")},
	})
	b.epochs.add(why,
		graph{
			title: "Controller epoch", unit: units.Number,
			help:  "The value means nothing; the slope does. A staircase is repeated elections, failed ones included.",
			plots: []plot{{"epoch", epoch}},
		},
		graph{
			title: "Controller epochs behind", unit: units.Short,
			help:  "Epochs by which each node trails the quorum. A node that stays above 0 has lost touch with the controller.",
			plots: []plot{{"node {{broker}}", epoch.with("clamp_min(%s - on ("+clusterLabels+") group_right () %s, 0)", s.gauge("kafka_broker_controller_epoch")).needing("--broker.metrics, KRaft")}},
		},
		graph{
			title: "Quorum voter lag", unit: units.Short,
			help:  "Metadata offsets by which each voter trails the leader. A climb is a voter that is down or cut off; a majority of them means no controller.",
			plots: []plot{{"node {{broker}}", s.gauge("kafka_quorum_voter_lag_offsets")}},
		},
		graph{
			title: "Unclean elections", unit: perMinute,
			help:  "A replica that was out of sync became leader. Any is bad, and is the usual cause of a truncated log.",
			plots: []plot{{"unclean elections", s.perMinute("kafka_unclean_elections_total")}},
		},
	)
}
