package poll

import (
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Report is one collector's part in a round.
type Report struct {
	*Round
	index int
}

// Run times a collector and records its health. Running a name again adds to its record.
func (r *Round) Run(name string, collect func(Report)) {
	r.mu.Lock()
	index := slices.IndexFunc(r.sources, func(s snapshot.Source) bool { return s.Name == name })
	if index < 0 {
		index = len(r.sources)
		r.sources = append(r.sources, snapshot.Source{Name: name})
	}
	r.mu.Unlock()

	started := time.Now()
	collect(Report{r, index})

	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources[index].Duration += time.Since(started)
}

// Fail records that the collector could not read something. For a refusal it names the ACL to grant.
func (r Report) Fail(what string, err error) {
	if errors.Is(err, kafka.ErrThrottled) {
		r.throttled.Store(true)
	}
	r.FailWith(slog.LevelWarn, snapshot.Gap{What: what, Why: err.Error(), Fix: fixFor(err)})
}

// Miss records a failure whose cause is logged elsewhere, or is routine, such as a leader that has just moved.
func (r Report) Miss(what, why string) {
	r.FailWith(slog.LevelDebug, snapshot.Gap{What: what, Why: why})
}

// FailWith records a failure. Only the first one for each subject is kept.
func (r Report) FailWith(level slog.Level, gap snapshot.Gap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	source := &r.sources[r.index]
	if !slices.ContainsFunc(source.Problems, func(known snapshot.Gap) bool { return known.What == gap.What }) {
		source.Problems = append(source.Problems, gap)
		r.notes = append(r.notes, Note{gap, level})
	}
}

// Omit records something that went unread, without failing the collector.
func (r Report) Omit(gap snapshot.Gap) {
	r.Note(slog.LevelWarn, gap)
	r.Skip(gap)
}

// Skip is Omit where the cause is told elsewhere, as that of a broker which is down.
func (r Report) Skip(gap snapshot.Gap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources[r.index].Omissions = append(r.sources[r.index].Omissions, gap)
}

// Grant words the ACL to add, with the arguments of kafka-acls.sh.
func Grant(operation, resource, arguments string) string {
	return "grant " + operation + " on " + resource + ": kafka-acls.sh --bootstrap-server BROKER --add --allow-principal User:NAME --operation " + operation + " " + arguments
}

func fixFor(err error) string {
	switch {
	case errors.Is(err, kafka.ClusterAuthorizationFailed):
		return DescribeCluster()
	case errors.Is(err, kafka.GroupAuthorizationFailed):
		return Grant("Describe", "groups", "--group '*'")
	case errors.Is(err, kafka.TopicAuthorizationFailed):
		return DescribeTopics()
	case errors.Is(err, kafka.ErrThrottled):
		return "raise the quota of the client id epochwatch or of its user (kafka-configs.sh --describe --entity-type clients), or raise --poll.interval"
	case errors.Is(err, kafka.ErrNoAnswer):
		return "if it is only slow, raise --poll.timeout"
	}
	return ""
}

// RunTrusted is Run for a collector that needs current metadata. It does nothing for one that is switched off.
func (r *Round) RunTrusted(name config.Collector, collect func(Report)) {
	if on, switchable := r.Config.Collectors[name]; switchable && !on {
		return
	}
	r.Run(string(name), func(report Report) {
		const what = "groups, lag and offsets"
		switch {
		case r.Trusted && len(r.Brokers) > 0:
			collect(report)
		case r.throttled.Load():
			report.Fail(what, kafka.ErrThrottled)
		default:
			report.Miss(what, "no broker with current metadata answers")
		}
	})
}
