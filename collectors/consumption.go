package collectors

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/groups"
	"github.com/epochwatch/epochwatch/collectors/internal/lag"
	"github.com/epochwatch/epochwatch/collectors/internal/offsets"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/internal/topology"
	"github.com/epochwatch/epochwatch/collectors/internal/truncation"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// consumptionCollector runs the steps whose order matters: offsets, groups, commits, lag and truncation.
type consumptionCollector struct {
	cfg    config.Cluster
	dialer *kafka.Dialer
	stdin  *brokerlog.Pipe

	brokerLog    *brokerlog.Follower    // nil without --broker.log
	offsetsTopic *offsetstopic.Follower // nil unless switched on
	churn        groups.Churn
	timeouts     groups.Timeouts
	lag          *lag.Tracker
	truncation   truncation.Tracker
}

func newConsumptionCollector(cfg config.Cluster, dialer *kafka.Dialer, stdin *brokerlog.Pipe) *consumptionCollector {
	return &consumptionCollector{cfg: cfg, dialer: dialer, stdin: stdin, lag: lag.New(cfg.StallAfter, cfg.ShowAllOffsets)}
}

func (k *consumptionCollector) start() {
	if !k.cfg.Collectors[config.Groups] {
		return
	}
	if len(k.cfg.BrokerLogs) > 0 {
		k.brokerLog = brokerlog.Follow(k.cfg.BrokerLogs, k.stdin, k.cfg.Limits.LogLineBytes)
	}
	if k.cfg.Collectors[config.OffsetsTopic] {
		k.offsetsTopic = offsetstopic.Follow(k.dialer)
	}
}

func (k *consumptionCollector) close() {
	if k.brokerLog != nil {
		k.brokerLog.Close()
	}
	if k.offsetsTopic != nil {
		k.offsetsTopic.Close()
	}
}

// read takes log starts before commits, and commits before log ends. All three only grow,
// so a busy group never seems to be ahead of the log or behind its start.
func (k *consumptionCollector) read(ctx context.Context, round *poll.Round, c *snapshot.Cluster, found topology.Result) {
	usable := found.Trusted && len(round.Brokers) > 0
	step := func(name config.Collector, collect func(poll.Report)) {
		if on, switchable := k.cfg.Collectors[name]; switchable && !on {
			return
		}
		round.Run(string(name), func(report poll.Report) {
			if usable {
				collect(report)
			} else {
				report.Miss("groups, lag and offsets", "no broker with current metadata answers")
			}
		})
	}
	if usable {
		k.truncation.Begin(c.Topics)
	}
	step(offsetsSource, func(report poll.Report) {
		offsets.All(c.Topics, offsets.Earliest).List(ctx, report, offsets.HighWatermark, func(t *snapshot.Topic, p int32, a offsets.Answer) {
			t.Partitions[p].Oldest = a.Offset
		})
	})
	var listing groups.Listing
	step(config.Groups, func(report poll.Report) {
		listing = groups.Read(ctx, report, c, k.cfg.Groups, k.cfg.Limits.Groups)
		c.Groups, c.Dropped[snapshot.GroupsLimit] = listing.Groups, int64(listing.Dropped)
		if slices.Contains(found.OffsetsLeaders, "") {
			listing.Complete = false
			report.Miss("groups without a coordinator", "a partition of "+offsetstopic.Topic+" has no leader")
		}
	})
	if k.cfg.Collectors[config.Groups] {
		k.followChurn(round, c, listing, found)
	}
	step(config.Lag, func(report poll.Report) { groups.ReadCommits(ctx, report, c) })
	step(offsetsSource, func(report poll.Report) {
		offsets.All(c.Topics, offsets.Latest).List(ctx, report, offsets.HighWatermark, func(t *snapshot.Topic, p int32, a offsets.Answer) {
			t.Partitions[p].End = a.Offset
			k.truncation.Observe(t, p, a.Offset, a.Epoch)
		})
	})
	step(config.Epochs, func(report poll.Report) { k.truncation.Check(ctx, report, c, k.lag) })
	step(config.Lag, func(report poll.Report) { k.lag.Measure(ctx, report, c) })
	step(config.Groups, func(report poll.Report) { k.timeouts.Read(ctx, report, c.Groups) })
	k.lag.Forget(k.churn.Knows)
	if k.cfg.Collectors[config.Groups] {
		unread := k.cfg.Collectors[config.Lag] && slices.ContainsFunc(c.Groups, func(g snapshot.Group) bool { return g.Topics == nil })
		c.GroupsComplete = opt.Of(listing.Complete && !k.churn.Missing(listing) && !unread)
	}
}

func (k *consumptionCollector) followChurn(round *poll.Round, c *snapshot.Cluster, listing groups.Listing, found topology.Result) {
	var evidence groups.Evidence
	if k.brokerLog == nil {
		round.Note(slog.LevelDebug, snapshot.Gap{What: "why members leave their groups", Why: "only the coordinator's log says", Fix: "set --broker.log"})
	} else {
		round.Run(brokerLogSource, func(report poll.Report) { k.drainLog(report, c, &evidence) })
	}
	if k.offsetsTopic != nil {
		round.Run(string(config.OffsetsTopic), func(report poll.Report) { k.drainOffsetsTopic(report, c, found, &evidence) })
	}
	k.churn.Follow(round, listing, evidence, k.cfg.Groups.Allows)
}

func (k *consumptionCollector) drainLog(report poll.Report, c *snapshot.Cluster, evidence *groups.Evidence) {
	batch := k.brokerLog.Drain()
	evidence.Departures, evidence.ReadingLogs, c.DepartureReasons = batch.Departures, batch.Reading, batch.Reading
	c.Dropped[snapshot.LogLineLimit] = int64(batch.LongLines + batch.Dropped)
	if batch.Err != nil {
		report.Fail("broker logs", batch.Err)
	}
	if batch.LongLines > 0 {
		report.Note(slog.LevelWarn, snapshot.Gap{
			What: "some broker log lines", Why: fmt.Sprintf("they are longer than %d bytes", k.cfg.Limits.LogLineBytes),
			Fix: "raise --limit.log-line-bytes (limits.log_line_bytes in the config file)",
		})
	}
	if batch.Dropped > 0 {
		report.Note(slog.LevelWarn, snapshot.Gap{What: "some logged departures", Why: "more came between two polls than are kept", Fix: "shorten --poll.interval"})
	}
}

func (k *consumptionCollector) drainOffsetsTopic(report poll.Report, c *snapshot.Cluster, found topology.Result, evidence *groups.Evidence) {
	const subject = "the offsets topic"
	grant := poll.Grant("Read", offsetstopic.Topic, "--topic "+offsetstopic.Topic)
	// A group proves that the topic exists. Kafka leaves it out of the metadata when we may not describe it.
	hidden := len(found.OffsetsLeaders) == 0 && len(c.Groups) > 0
	if found.Trusted && !hidden {
		k.offsetsTopic.SetLeaders(found.OffsetsLeaders)
	}
	batch := k.offsetsTopic.Drain()
	switch {
	case hidden:
		report.FailWith(slog.LevelWarn, snapshot.Gap{What: subject, Why: "the brokers do not show it", Fix: grant})
	case kafka.Refused(batch.Err):
		report.FailWith(slog.LevelWarn, snapshot.Gap{What: subject, Why: batch.Err.Error(), Fix: grant})
	case batch.Err != nil:
		report.Fail(subject, batch.Err)
	case !found.Trusted:
		report.Miss(subject, "no broker with current metadata answers")
	default:
		evidence.FollowingOffsets, c.SkippedRecords = true, opt.Of(batch.Skipped)
	}
	evidence.Generations = batch.Generations
}
