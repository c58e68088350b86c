package lag

import (
	"github.com/epochwatch/epochwatch/collectors/internal/emit"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func metrics() []metric.Family {
	perTopic := []string{"consumergroup", "topic"}
	perPartition := []string{"consumergroup", "topic", "partition"}
	return []metric.Family{{
		Desc: metric.Desc{
			Name: "kafka_consumergroup_status", Kind: metric.Gauge, Labels: []string{"consumergroup", "status"},
			Help: "1 for the group's current status: ok, falling_behind, stalled, stopped or rewound.",
		},
		Emit: emit.EachGroup(func(e *metric.Emitter, g *snapshot.Group) {
			if g.Status != "" {
				e.Add(1, g.ID, string(g.Status))
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_stalled_partitions", Kind: metric.Gauge, Labels: perTopic,
			Help: "Partitions that somebody should be reading, with or without members, whose commit has stood still behind readable records. Absent while a commit is unproven.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.Stalled, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_standing_seconds", Kind: metric.Gauge, Labels: []string{"consumergroup", "reason"},
			Help: "Longest time for which one of the group's commits has stood behind records without counting as stalled: unproven, unassigned, never_seen or open_transaction. Only where one has.",
		},
		Emit: emit.EachGroup(emitStanding),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_max_lag_seconds", Kind: metric.Gauge, Labels: perTopic,
			Help: "Age of the oldest unread record. The first unread offset is ignored, as it may be a transaction marker.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.MaxLagSeconds, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_unread_deleted_offsets", Kind: metric.Gauge, Labels: perTopic,
			Help: "Offsets between the group's commits and the start of the log: deleted before the group read them.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.UnreadDeleted, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_lag_excused", Kind: metric.Gauge, Labels: []string{"consumergroup", "topic", "reason"},
			Help: "1 where lag is no fault. The reason is rhythm for a job that is not overdue, and retired for a topic that its group has left, or an ended console consumer.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			if t.Excuse != snapshot.NoExcuse {
				e.Add(1, group, t.Topic.Name, t.Excuse.String())
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_uncommitted_partitions", Kind: metric.Gauge, Labels: perTopic,
			Help: "Assigned partitions that hold records and have no commit. Only where above 0.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			if t.Uncommitted > 0 {
				e.Add(float64(t.Uncommitted), group, t.Topic.Name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_offsets_beyond_end", Kind: metric.Gauge, Labels: perTopic,
			Help: "Offsets by which the group's commits lie past the ends of their logs. Only where above 0.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			if t.BeyondEnd > 0 {
				e.Add(float64(t.BeyondEnd), group, t.Topic.Name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_catch_up_seconds", Kind: metric.Gauge, Labels: perTopic,
			Help: "Time until the group has worked off its lag, at its present pace. Only while it gains.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			if t.Backlog != nil {
				metric.AddKnown(e, t.Backlog.CatchUpSeconds, group, t.Topic.Name)
			}
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_retention_margin_seconds", Kind: metric.Gauge, Labels: perTopic,
			Help: "Time until retention may delete records that the group has not read, at its present pace. Only while it is behind, and would be overtaken.",
		},
		Emit: emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.RetentionMargin, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_lag_sum", Kind: metric.Gauge, Labels: perTopic,
			Help: "Lag in offsets over the partitions that have a commit. Absent when one of them could not be read.",
		},
		Emit: eachShown(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.Lag, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_current_offset_sum", Kind: metric.Gauge, Labels: perTopic,
			Help: "Sum of the group's commits on the topic, with -1 for each partition that has none.",
		},
		Emit: eachShown(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			metric.AddKnown(e, t.OffsetSum, group, t.Topic.Name)
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_lag", Kind: metric.Gauge, Labels: perPartition, PerPartition: true,
			Help: "High watermark less the commit, or -1 without a commit.",
		},
		Emit: eachCommit(func(c *snapshot.Commit) opt.Value[int64] {
			if c.Offset == snapshot.None {
				return opt.Of[int64](-1)
			}
			return c.Lag
		}),
	}, {
		Desc: metric.Desc{
			Name: "kafka_consumergroup_current_offset", Kind: metric.Gauge, Labels: perPartition, PerPartition: true,
			Help: "The committed offset, or -1 without a commit.",
		},
		Emit: eachCommit(func(c *snapshot.Commit) opt.Value[int64] { return opt.Of(c.Offset) }),
	}}
}

func emitStanding(e *metric.Emitter, g *snapshot.Group) {
	var longest [snapshot.OpenTransaction + 1]float64
	for i := range g.Topics {
		t := &g.Topics[i]
		longest[t.Standstill] = max(longest[t.Standstill], t.StandingSeconds)
	}
	for reason := snapshot.Unproven; reason <= snapshot.OpenTransaction; reason++ {
		if longest[reason] > 0 {
			e.Add(longest[reason], g.ID, reason.String())
		}
	}
}

// eachShown visits the topics of a group that kafka_exporter would show.
func eachShown(visit func(e *metric.Emitter, group string, t *snapshot.GroupTopic)) emit.Func {
	return emit.EachGroupTopic(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
		if !t.Withheld {
			visit(e, group, t)
		}
	})
}

func eachCommit(value func(*snapshot.Commit) opt.Value[int64]) emit.Func {
	return func(c *snapshot.Cluster, e *metric.Emitter) {
		var values []opt.Value[int64]
		eachShown(func(e *metric.Emitter, group string, t *snapshot.GroupTopic) {
			values = values[:0]
			for p := range t.Commits {
				v := value(&t.Commits[p])
				v.Known = v.Known && !t.Commits[p].Hidden
				values = append(values, v)
			}
			e.AddPartitions(values, group, t.Topic.Name)
		})(c, e)
	}
}
