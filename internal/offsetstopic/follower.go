package offsetstopic

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/internal/kafka"
)

const (
	// atEnd is the offset of a partition whose log end we have yet to ask for.
	atEnd = -1
	// maxGenerations bounds what waits for a Drain.
	maxGenerations = 100_000
	// clockSlack allows for a broker's clock being behind ours.
	clockSlack = 5 * time.Minute
)

var errNoLeader = errors.New("no leader")

// Follower reads the offsets topic in the background, on one connection to each leader.
// It opens no fetch session, joins no group and cannot create the topic.
type Follower struct {
	dialer *kafka.Dialer

	mu         sync.Mutex
	closed     bool
	readers    map[string]context.CancelFunc // by address
	partitions []partition
	// absentAt is when the topic was last reported missing.
	absentAt    time.Time
	generations []Generation
	skipped     int64
}

// partition is our place in one partition.
type partition struct {
	id     int32
	leader string
	offset int64
	// notBefore hides the past of a topic that seemed new, but that an ACL had only kept from view.
	notBefore time.Time
	err       error
}

// Follow returns a Follower that waits for SetLeaders.
func Follow(dialer *kafka.Dialer) *Follower {
	return &Follower{dialer: dialer, readers: map[string]context.CancelFunc{}}
}

// SetLeaders gives each partition's leader as host:port, or "" for none. It never blocks.
// An empty list says that the topic does not exist: it is then read from its start when it appears.
func (f *Follower) SetLeaders(addressByPartition []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return
	}
	if len(addressByPartition) == 0 {
		f.absentAt = time.Now()
	}
	f.partitions = f.partitions[:min(len(f.partitions), len(addressByPartition))]
	for i, address := range addressByPartition {
		if i == len(f.partitions) {
			f.partitions = append(f.partitions, f.newPartition(int32(i)))
		}
		if p := &f.partitions[i]; address == "" {
			p.leader, p.err = "", errNoLeader
		} else if address != p.leader {
			p.leader, p.err = address, nil
		}
		if address != "" && f.readers[address] == nil {
			ctx, stop := context.WithCancel(context.Background())
			f.readers[address] = stop
			go f.readFrom(ctx, address)
		}
	}
	for address, stop := range f.readers {
		if !slices.Contains(addressByPartition, address) {
			stop()
			delete(f.readers, address)
		}
	}
}

func (f *Follower) newPartition(id int32) partition {
	if f.absentAt.IsZero() {
		return partition{id: id, offset: atEnd}
	}
	return partition{id: id, notBefore: f.absentAt.Add(-clockSlack)}
}

// Drain returns what came since the last call.
func (f *Follower) Drain() Batch {
	f.mu.Lock()
	defer f.mu.Unlock()
	batch := Batch{Generations: f.generations, Skipped: f.skipped}
	f.generations = nil
	failing := slices.DeleteFunc(slices.Clone(f.partitions), func(p partition) bool { return p.err == nil })
	if len(failing) > 0 {
		batch.Err = fmt.Errorf("%d of %d partitions of %s are not followed: %w", len(failing), len(f.partitions), Topic, failing[0].err)
	}
	return batch
}

// Close ends every connection, and returns at once.
func (f *Follower) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	for _, stop := range f.readers {
		stop()
	}
}

func (f *Follower) ledBy(address string) []partition {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.partitions), func(p partition) bool { return p.leader != address })
}

// advance records a step, unless the partition has moved since from was copied: its new reader covers the same records.
func (f *Follower) advance(from partition, s step) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if int(from.id) >= len(f.partitions) {
		return
	}
	p := &f.partitions[from.id]
	if p.leader != from.leader || p.offset != from.offset {
		return
	}
	p.offset, p.err = s.next, nil
	if s.err != nil {
		p.err = fmt.Errorf("%s: %w", p.leader, s.err)
	}
	f.skipped += s.skipped
	f.generations = append(f.generations, s.generations...)
	if len(f.generations) > maxGenerations { // the newest tell a group's present state
		f.generations = slices.Clone(f.generations[len(f.generations)-maxGenerations/2:])
	}
}
