// Package disks reads the brokers' log directories, and foresees when each will be full.
package disks

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// soon is the polls between two readings of a broker with an offline directory, which logs a warning for each.
// It is also the least between two readings of the sizes, and how long a broker must be behind to pass for one that copies replicas.
const soon = 4

// tracker remembers each broker's directories.
type tracker struct {
	brokers map[int32]*broker
	sizes   topicSizes
}

type broker struct {
	offer poll.Offer
	// dirs is the last reading, made in the poll read. It is nil after a failure.
	dirs   []snapshot.LogDir
	read   int64
	trends map[string]*trend
	// behindFor counts the polls in a row at which it had a replica out of sync.
	behindFor int
	holdings
}

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject {
	t := &tracker{brokers: map[int32]*broker{}}
	return poll.Subject{Metrics: metrics(), Save: t.save, Restore: t.restore, Ask: func(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
		if round.Config.Collectors[config.Disks] {
			round.Run(string(config.Disks), func(report poll.Report) { t.read(ctx, report, c) })
		}
	}}
}

func (t *tracker) broker(id int32) *broker {
	if t.brokers[id] == nil {
		t.brokers[id] = &broker{trends: map[string]*trend{}}
	}
	return t.brokers[id]
}

func (t *tracker) read(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	ctx, cancel := poll.Share(ctx, 0.7)
	defer cancel()
	if len(report.Brokers) == 0 {
		report.Miss("the disks", "no broker answers")
	}
	maps.DeleteFunc(t.brokers, func(id int32, _ *broker) bool { return report.Trusted && c.Broker(id) == nil })
	for id, b := range t.brokers {
		if !slices.ContainsFunc(report.Brokers, func(up *poll.Broker) bool { return up.ID == id }) {
			b.dirs = nil
		}
	}
	for i := range c.Brokers {
		if b := &c.Brokers[i]; c.Up && !b.Up && !b.ControllerOnly {
			report.Skip(snapshot.Gap{What: fmt.Sprintf("the disks of broker %d", b.ID), Why: "it does not answer"})
		}
	}
	for _, up := range report.Brokers {
		t.broker(up.ID)
	}
	behind := outOfSync(report.Metadata)
	poll.Each(report.Brokers, func(_ int, up *poll.Broker) {
		b := t.brokers[up.ID]
		if b.behindFor++; !behind[up.ID] {
			b.behindFor = 0
		}
		switch err := b.offer.Ask(report.Round, func() error { return b.readDirs(ctx, report, up) }); {
		case kafka.Declined(err):
			report.Decline("the disks", err, poll.DescribeCluster())
		case err != nil:
			report.Fail(fmt.Sprintf("the disks of broker %d", up.ID), err)
		default:
			b.readHoldings(ctx, report, up, c)
			c.Broker(up.ID).LogDirs = b.withTopics()
		}
	})
	t.sizes.fill(report.Round, c, t.brokers)
}

func outOfSync(all poll.Metadata) map[int32]bool {
	behind := map[int32]bool{}
	for t := range all.All() {
		for i := range t.Short {
			for _, id := range t.Short[i].Missing {
				behind[id] = true
			}
		}
	}
	return behind
}

func (b *broker) readDirs(ctx context.Context, report poll.Report, up *poll.Broker) error {
	if report.Number-b.read < soon && slices.ContainsFunc(b.dirs, func(d snapshot.LogDir) bool { return !d.Online }) {
		return nil
	}
	b.dirs, b.read = nil, report.Number
	dirs, err := describe(ctx, up, []kmsg.DescribeLogDirsRequestTopic{})
	if err != nil {
		return err
	}
	for _, dir := range dirs {
		d := snapshot.LogDir{Path: dir.Dir, Online: dir.ErrorCode == 0}
		switch failure := kafka.ErrorFor(dir.ErrorCode); {
		case errors.Is(failure, kafka.KafkaStorageError):
		case failure != nil:
			b.dirs = nil
			return fmt.Errorf("%s: %w", dir.Dir, failure)
		case dir.TotalBytes > 0 && dir.UsableBytes >= 0:
			d.Free, d.Total = opt.Of(dir.UsableBytes), opt.Of(dir.TotalBytes)
			if b.trends[d.Path] == nil {
				b.trends[d.Path] = &trend{}
			}
			d.SecondsUntilFull = b.trends[d.Path].observe(report.Start, d.Used(), b.behindFor >= soon)
		default:
			report.Note(slog.LevelInfo, snapshot.Gap{What: "how full the disks are", Why: "the brokers do not say; Apache Kafka does from 3.3"})
		}
		b.dirs = append(b.dirs, d)
	}
	maps.DeleteFunc(b.trends, func(path string, _ *trend) bool {
		return !slices.ContainsFunc(b.dirs, func(d snapshot.LogDir) bool { return d.Path == path })
	})
	return nil
}

// describe asks about the partitions of no topic (empty) or of all (nil). The directories come sorted.
func describe(ctx context.Context, up *poll.Broker, topics []kmsg.DescribeLogDirsRequestTopic) ([]kmsg.DescribeLogDirsResponseDir, error) {
	reply, err := kafka.Do[*kmsg.DescribeLogDirsResponse](ctx, up.LogDirs, &kmsg.DescribeLogDirsRequest{Topics: topics})
	switch {
	case err != nil:
		return nil, err
	case reply.ErrorCode != 0:
		return nil, kafka.Error(reply.ErrorCode)
	case len(reply.Dirs) == 0 && reply.Version < 3: // which has no field for the error
		return nil, kafka.ClusterAuthorizationFailed
	case len(reply.Dirs) == 0:
		return nil, fmt.Errorf("DescribeLogDirs lists no directory: %w", kafka.ErrUnsupported)
	}
	slices.SortFunc(reply.Dirs, func(a, b kmsg.DescribeLogDirsResponseDir) int { return strings.Compare(a.Dir, b.Dir) })
	return slices.CompactFunc(reply.Dirs, func(a, b kmsg.DescribeLogDirsResponseDir) bool { return a.Dir == b.Dir }), nil
}

func (t *tracker) save(s *saved.Cluster) {
	if s.Growth == nil {
		return
	}
	for id, b := range t.brokers {
		for path, past := range b.trends {
			s.Growth.Disks = append(s.Growth.Disks, saved.Disk{Broker: id, Path: path, Peaks: slices.Clone(past.peaks), Highs: slices.Clone(past.highs)})
		}
	}
}

func (t *tracker) restore(s *saved.Cluster, _ time.Time) {
	for _, disk := range s.Growth.Disks {
		t.broker(disk.Broker).trends[disk.Path] = &trend{peaks: disk.Peaks, highs: disk.Highs}
	}
}
