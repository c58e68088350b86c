package poll

import (
	"context"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/saved"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject is the metrics of one part of Kafka, and the steps that fill in its fields of the snapshot. Any function may be nil.
//
// A subject outlives a reload: it keeps what it has learnt, and reads its settings from each round.
type Subject struct {
	Metrics []metric.Family
	// Check refuses settings that the subject cannot work with.
	Check func(config.Cluster) error
	// Recall runs first, and tells the core what the subject remembers.
	Recall func(*Round)
	// Ask runs once brokers and topics are known, beside the core and every other Ask.
	Ask Step
	// FollowUp runs once the core has read offsets, groups and commits, after that of earlier subjects.
	FollowUp Step
	// Compare runs last, when the MBeans are in too. It asks nothing.
	Compare func(*Round, *snapshot.Cluster)
	// Save fills in what the subject remembers, in those parts that the state has. It always has Head and Latest.
	// The store writes them later, so they must share nothing that a poll changes.
	Save func(*saved.Cluster)
	// Restore takes a whole state back, before the first poll.
	Restore func(s *saved.Cluster, now time.Time)
	Close   func()
}

// Step may ask the round's brokers. Steps that run side by side must write different fields.
type Step func(context.Context, *Round, *snapshot.Cluster)
