package groups

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/offsetstopic"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/requestlog"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// brokerLogSource is a value of the collector label that has no flag.
const brokerLogSource = "broker-log"

// followers holds the two sources that are followed in the background, rather than polled. Each is nil unless asked for.
type followers struct {
	cfg          config.Cluster
	brokerLog    *brokerlog.Follower
	offsetsTopic *offsetstopic.Follower
	captures     captures
}

// follow brings the followers in line with the settings. One whose settings are unchanged keeps its place.
func (f *followers) follow(round *poll.Round) {
	cfg, former := &round.Config, &f.cfg
	logs, topic := cfg.Collectors[config.Groups] && len(cfg.BrokerLogs) > 0, cfg.Collectors[config.Groups] && cfg.Collectors[config.OffsetsTopic]
	if !logs || !slices.Equal(cfg.BrokerLogs, former.BrokerLogs) || cfg.Limits.LogLineBytes != former.Limits.LogLineBytes || cfg.BrokerLogTimezone != former.BrokerLogTimezone {
		f.closeLog()
	}
	if !topic || !cfg.ConnectsAs(*former) {
		f.closeTopic()
	}
	if logs && f.brokerLog == nil {
		f.brokerLog = brokerlog.Follow(cfg.BrokerLogs, round.Stdin, int(cfg.Limits.LogLineBytes), cfg.BrokerLogTimezone.Location())
	}
	if topic && f.offsetsTopic == nil {
		f.offsetsTopic = offsetstopic.Follow(round.Dialer)
	}
	f.cfg = *cfg
}

func (f *followers) closeLog() {
	if f.brokerLog != nil {
		f.brokerLog.Close()
	}
	f.brokerLog = nil
}

func (f *followers) closeTopic() {
	if f.offsetsTopic != nil {
		f.offsetsTopic.Close()
	}
	f.offsetsTopic = nil
}

// drain returns what came since the last poll.
func (f *followers) drain(round *poll.Round, c *snapshot.Cluster) (evidence followed) {
	if f.brokerLog == nil {
		round.Note(slog.LevelDebug, snapshot.Gap{What: "why members leave their groups", Why: "only the coordinator's log says", Fix: "set --broker.log"})
	} else {
		round.Run(brokerLogSource, func(report poll.Report) { f.drainLog(report, c, &evidence) })
	}
	if f.offsetsTopic != nil {
		round.Run(string(config.OffsetsTopic), func(report poll.Report) { f.drainOffsetsTopic(report, c, &evidence) })
	}
	return evidence
}

func (f *followers) drainLog(report poll.Report, c *snapshot.Cluster, evidence *followed) {
	batch := f.brokerLog.Drain()
	evidence.Departures, evidence.ReadingLogs, c.DepartureReasons = batch.Departures, batch.Reading, batch.Reading
	evidence.Rebalances = batch.Rebalances
	f.brokerLog.Requests(func(tally *requestlog.Tally) { f.captures.update(report.Round, tally) })
	c.Captures = f.captures
	c.Dropped[snapshot.LogLineLimit] = int64(batch.LongLines + batch.Dropped)
	if batch.Err != nil {
		report.Fail("broker logs", batch.Err)
	}
	if batch.LongLines > 0 {
		report.Omit(snapshot.Gap{
			What: "some broker log lines", Why: fmt.Sprintf("they are longer than %d bytes", report.Config.Limits.LogLineBytes),
			Fix: "raise --limit.log-line-bytes (limits.log_line_bytes in the config file)",
		})
	}
	if batch.Behind {
		report.Omit(snapshot.Gap{
			What: "the latest broker log lines", Why: "the follower is behind, as they come faster than it can read",
			Fix: "switch off DEBUG and request logging, or pass on only the lines with GroupCoordinator",
		})
	}
	if batch.Dropped > 0 {
		report.Omit(snapshot.Gap{What: "some logged departures", Why: "more came between two polls than are kept", Fix: "shorten --poll.interval"})
	}
}

func (f *followers) drainOffsetsTopic(report poll.Report, c *snapshot.Cluster, evidence *followed) {
	const subject = "the offsets topic"
	grant := poll.Grant("Read", offsetstopic.Topic, "--topic "+offsetstopic.Topic)
	// A group proves that the topic exists. Kafka leaves it out of the metadata when we may not describe it.
	hidden := len(report.OffsetsLeaders) == 0 && len(c.Groups) > 0
	if report.Trusted && !hidden {
		f.offsetsTopic.SetLeaders(report.OffsetsLeaders)
	}
	batch := f.offsetsTopic.Drain()
	switch {
	case hidden:
		report.FailWith(slog.LevelWarn, snapshot.Gap{What: subject, Why: "the brokers do not show it", Fix: grant})
	case kafka.Refused(batch.Err):
		report.FailWith(slog.LevelWarn, snapshot.Gap{What: subject, Why: batch.Err.Error(), Fix: grant})
	case batch.Err != nil:
		report.Fail(subject, batch.Err)
	case !report.Trusted:
		report.Miss(subject, "no broker with current metadata answers")
	default:
		evidence.FollowingOffsets, c.SkippedRecords = true, opt.Of(batch.Skipped)
	}
	evidence.Generations = batch.Generations
}
