// Package poll holds what the collectors of one poll share: the brokers to ask, the time left,
// and the record of what failed and what happened.
package poll

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Round is one poll. Its methods are safe for concurrent use.
type Round struct {
	Config   config.Cluster
	Dialer   *kafka.Dialer
	Stdin    *brokerlog.Pipe
	Readings *Readings
	// TopicSettings is for follow-ups, which run one after another.
	TopicSettings TopicSettings

	// Number counts the polls of this process from 1.
	Number int64
	Start  time.Time
	// Now is the injected clock. Network deadlines use the real one.
	Now func() time.Time
	// Brokers starts with the broker whose metadata is used. It is set once, before the collectors run.
	Brokers []*Broker
	// Versions holds what each known broker spoke when it last answered.
	Versions map[int32]kafka.Versions
	// Trusted is false when no broker gave metadata that can be believed.
	Trusted bool
	// Metadata is this poll's, and Former that of the last one that was trusted.
	Metadata, Former Metadata
	// OffsetsLeaders is the leader's address for each partition of __consumer_offsets, whatever the filters say.
	OffsetsLeaders []string

	// Committers yields the groups that had commits when they were last read.
	Committers iter.Seq2[string, snapshot.GroupType]
	// GroupsListed is true once every coordinator has described its groups, so that one which is missing has been deleted or is moving.
	GroupsListed bool
	// ListsTopics and ListsGroups are true if Kafka showed any, whatever the filters say.
	ListsTopics, ListsGroups bool
	// EndEpochs holds the leader epoch that came with each log end, by Topic.Index and partition.
	// The epoch in the metadata may be one election old.
	EndEpochs [][]int32

	throttled atomic.Bool

	mu      sync.Mutex
	sources []snapshot.Source
	// declined names the sources that Kafka would not serve.
	declined []string
	refused  bool
	notes    []Note
	events   []snapshot.Event
}

// Note is a gap, with the level at which to log it.
type Note struct {
	snapshot.Gap
	Level slog.Level
}

// Broker returns the listed broker with the given id, or nil if it did not answer.
func (r *Round) Broker(id int32) *Broker {
	for _, b := range r.Brokers {
		if b.ID == id && b.Listed {
			return b
		}
	}
	return nil
}

// Note records a gap that is no collector's failure, such as a source that was never given.
func (r *Round) Note(level slog.Level, gap snapshot.Gap) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notes = append(r.notes, Note{gap, level})
}

// Event adds to the timeline, at the poll's time.
func (r *Round) Event(e snapshot.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e.Time = r.Start
	r.events = append(r.events, e)
}

// Results returns what the collectors recorded. A source that was declined has neither worked nor failed, and is left out.
func (r *Round) Results() ([]snapshot.Source, []Note, []snapshot.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sources := slices.DeleteFunc(r.sources, func(s snapshot.Source) bool { return len(s.Problems) == 0 && slices.Contains(r.declined, s.Name) })
	return sources, r.notes, r.events
}

// Share gives one step a part of the time left, so that a broker which hangs cannot starve the later steps.
func Share(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, time.Duration(float64(time.Until(deadline))*part))
}

// Each runs do for all items at once and waits for them.
func Each[T any](items []T, do func(i int, item T)) {
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { do(i, item) })
	}
	running.Wait()
}
