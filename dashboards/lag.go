package dashboards

import (
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func lag(s scope, b boards) {
	const groupAndTopic = "{{consumergroup}} on {{topic}}"
	read, high := s.collected("lag"), s.rule("KafkaConsumerLagHigh")
	stalled := tile{
		title: "Stalled groups", help: "Groups with a partition whose commit stands still behind readable records. Any is lost progress.",
		unit: units.Short, value: s.rule("KafkaConsumerGroupStalled").count(read, group), seen: proven(s, read),
	}
	counted := high.value().with("(%s unless on ("+clusterLabels+", "+group+", "+topic+") %s)", s.gauge("kafka_consumergroup_lag_excused")).
		orZero(s.gauge("kafka_consumergroup_max_lag_seconds"))
	worst := tile{
		title: "Worst lag", help: "Age of the oldest record that a group has not read. Jobs that are not overdue, and topics that a group has left, do not count.",
		unit: units.Seconds, value: high.worst(counted), seen: read,
	}
	inTime := groupGraph("Lag in time", units.Seconds, "Age of the oldest unread record. Climbing by a second every second means that nothing is being read.",
		plot{groupAndTopic, s.gauge("kafka_consumergroup_max_lag_seconds").top()})
	b.overview.add(wrong, stalled.leadingTo(groupsUID), worst.leadingTo(groupsUID))
	b.overview.add(where, inTime)

	b.groups.add(wrong, stalled, worst, tile{
		title: "Groups near retention", help: "Groups that will lose unread records soon, at their present pace.",
		unit: units.Short, value: s.rule("KafkaConsumerNearRetention").count(read, group), seen: read,
	}, tile{
		title: "Groups behind retention", help: "Groups whose next record has already been deleted. They have lost data.",
		unit: units.Short, value: s.rule("KafkaConsumerBehindRetention").count(read, group), seen: read,
	})
	b.groups.add(where, inTime,
		groupGraph("Lag in offsets", units.Short, "Offsets not yet committed. A large flat lag may be normal for a busy group; a steady climb is not.",
			plot{groupAndTopic, s.gauge("kafka_consumergroup_lag_sum").top().orNone(group, read)}),
		groupGraph("Stalled partitions", units.Short, "Partitions whose commit stands still behind readable records. One of many suggests a poison record; all of them, a stuck application.",
			plot{groupAndTopic, s.gauge("kafka_consumergroup_stalled_partitions").offenders().orNone(group, proven(s, read))}),
		groupGraph("Deleted before being read", units.Short, "Offsets that retention removed ahead of the group. Anything above 0 is data that it will never see.",
			plot{groupAndTopic, s.gauge("kafka_consumergroup_unread_deleted_offsets").offenders().orNone(group, read)}),
		list{
			title: "Retention margin", help: "The shortest first. Time until records that a group has not read may be deleted. A group that keeps ahead is not listed.",
			unit: units.Seconds, valueTitle: "time left", lowestFirst: true,
			query: s.gauge("kafka_consumergroup_retention_margin_seconds").apply(bottomK).orEndless(group, read),
		},
		list{
			title: "Time to catch up", help: "The longest first, at each group's present pace. A group that does not gain is not listed, however far behind it is.",
			unit: units.Seconds, valueTitle: "time needed",
			query: s.gauge("kafka_consumergroup_catch_up_seconds").apply(topK).orNone(group, read),
		},
	)
	// From best to worst: the top N keeps the highest.
	statuses := []state{
		{string(snapshot.OK), green}, {string(snapshot.Stopped), blue}, {string(snapshot.FallingBehind), orange},
		{string(snapshot.Rewound), purple}, {string(snapshot.Stalled), red},
	}
	b.groups.add(since, timeline{
		title: "Group status", help: "The worst groups of the time range. Stalled is bad. Stopped has no members, which is normal for a batch job and an outage for a service. Rewound has moved its commit back.",
		plot:   plot{"{{consumergroup}}", s.states("kafka_consumergroup_status", "status", statuses, group).top()},
		states: statuses, links: focus(groupsUID, groupFilter()),
	})
}

// proven leaves out the clusters with a commit of which nobody can tell yet whether it is stalled.
func proven(s scope, read query) query {
	unknown := s.gauge("kafka_consumergroup_current_offset_sum").with("(%s unless %s)", s.gauge("kafka_consumergroup_stalled_partitions"))
	return read.with("(%s) unless on ("+clusterLabels+") %s", unknown)
}
