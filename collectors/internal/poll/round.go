// Package poll holds what the collectors of one poll share: the brokers to ask, the time left,
// and the record of what failed and what happened.
package poll

import (
	"context"
	"iter"
	"log/slog"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Broker is a broker that answered at the start of this poll.
type Broker struct {
	ID       int32
	Versions kafka.Versions
	Conn     *kafka.Conn
	// Forwarding is for requests that the broker passes to the controller, which can block a connection for a minute.
	Forwarding *kafka.Conn
	// Listed is false for a broker that the cluster has dropped. Its answers describe the past.
	Listed bool
}

// Round is one poll. Its methods are safe for concurrent use.
type Round struct {
	Config   config.Cluster
	Dialer   *kafka.Dialer
	Stdin    *brokerlog.Pipe
	Readings *Readings

	Start time.Time
	// Now is the injected clock. Network deadlines use the real one.
	Now func() time.Time
	// Brokers starts with the broker whose metadata is used. It is set once, before the collectors run.
	Brokers []*Broker
	// Trusted is false when no broker gave metadata that can be believed.
	Trusted bool
	// OffsetsLeaders is the leader's address for each partition of __consumer_offsets, whatever the filters say.
	OffsetsLeaders []string

	// Committers yields the groups that had commits when they were last read.
	Committers iter.Seq2[string, snapshot.GroupType]
	// GroupsListed is true once every coordinator has described its groups, so that one which is missing has been deleted or is moving.
	GroupsListed bool
	// EndEpochs holds the leader epoch that came with each log end, by Topic.Index and partition.
	// The epoch in the metadata may be one election old.
	EndEpochs [][]int32

	mu      sync.Mutex
	sources []snapshot.Source
	notes   []Note
	events  []snapshot.Event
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

// Results returns what the collectors recorded.
func (r *Round) Results() ([]snapshot.Source, []Note, []snapshot.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sources, r.notes, r.events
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
