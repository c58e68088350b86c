package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A new session tries one of the cache's eight shards, in turn. Twice round allows for other clients.
	openAttempts = 16
	maxSessions  = 100_000
)

var errCacheFull = errors.New("the fetch session cache is full")

// Sessions are fetch sessions that the lab holds on one broker. They are not safe for concurrent use.
type Sessions struct {
	node       *Node
	partitions []Partition
	// nextEpoch is keyed by session id.
	nextEpoch map[int32]int32
}

// OpenSessions opens exactly count sessions, each with the topic's partitions that this broker leads.
func (n *Node) OpenSessions(ctx context.Context, topic string, count int) (*Sessions, error) {
	partitions, err := n.Partitions(ctx, topic)
	if err != nil {
		return nil, err
	}
	s := &Sessions{node: n, nextEpoch: map[int32]int32{}}
	for _, p := range partitions {
		if p.Leader == n.ID {
			p.LeaderEpoch = noEpoch
			s.partitions = append(s.partitions, p)
		}
	}
	if len(s.partitions) == 0 {
		return nil, fmt.Errorf("broker %d leads no partition of %s", n.ID, topic)
	}
	if err := s.open(ctx, count); err != nil {
		return nil, errors.Join(err, s.Close(ctx))
	}
	return s, nil
}

// FillSessionCache opens sessions until the broker refuses more.
func (n *Node) FillSessionCache(ctx context.Context, topic string) (*Sessions, error) {
	s, err := n.OpenSessions(ctx, topic, 0)
	if err != nil {
		return nil, err
	}
	if err := s.open(ctx, maxSessions); !errors.Is(err, errCacheFull) {
		return nil, errors.Join(errors.New("the cache did not fill"), err, s.Close(ctx))
	}
	return s, nil
}

// LeakSession opens a session and abandons it, as some old clients do on every fetch. A refusal is no error.
func (n *Node) LeakSession(ctx context.Context, topic string) error {
	if _, err := n.OpenSessions(ctx, topic, 1); !errors.Is(err, errCacheFull) {
		return err
	}
	return nil
}

// EvictSessions evicts exactly count consumer sessions from a full cache, and leaves their slots free.
// It poses as followers, which may displace a consumer of any age; a consumer would wait two minutes.
func (n *Node) EvictSessions(ctx context.Context, count int) error {
	const follower = 999
	request := newFetch(0, openEpoch)
	request.ReplicaID, request.ReplicaState.ID = follower, follower
	intruders := &Sessions{node: n, nextEpoch: map[int32]int32{}}
	return errors.Join(intruders.openWith(ctx, request, count), intruders.Close(ctx))
}

// Len is the number of sessions, some of which the broker may have evicted since they were last used.
func (s *Sessions) Len() int { return len(s.nextEpoch) }

// Use fetches once in every session. As with a Java consumer, one that was evicted
// gets FETCH_SESSION_ID_NOT_FOUND and opens anew. lost is how many did.
func (s *Sessions) Use(ctx context.Context) (lost int, err error) {
	for id, epoch := range s.nextEpoch {
		response, err := newFetch(id, epoch).RequestWith(ctx, s.node)
		switch {
		case err != nil:
			return lost, err
		case response.ErrorCode == 0:
			s.nextEpoch[id]++
		case response.ErrorCode == kerr.FetchSessionIDNotFound.Code:
			delete(s.nextEpoch, id)
			lost++
		default:
			return lost, kerr.ErrorForCode(response.ErrorCode)
		}
	}
	if err := s.open(ctx, lost); !errors.Is(err, errCacheFull) {
		return lost, err
	}
	return lost, nil
}

// Thrash is one round of a cache that is too small: count live sessions are evicted, fail, and come back.
func (s *Sessions) Thrash(ctx context.Context, count int) error {
	if err := s.node.EvictSessions(ctx, count); err != nil {
		return err
	}
	_, err := s.Use(ctx)
	return err
}

// Close closes the sessions, even if ctx has ended: a broker never expires them by itself.
func (s *Sessions) Close(ctx context.Context) error {
	for id := range s.nextEpoch {
		if err := s.node.closeSession(ctx, id); err != nil {
			return err
		}
		delete(s.nextEpoch, id)
	}
	return nil
}

func (s *Sessions) open(ctx context.Context, count int) error {
	return s.openWith(ctx, newFetch(0, openEpoch, s.partitions...), count)
}

func (s *Sessions) openWith(ctx context.Context, request *kmsg.FetchRequest, count int) error {
	for range count {
		id, err := s.node.openSession(ctx, request)
		if err != nil {
			return err
		}
		s.nextEpoch[id] = 1
	}
	return nil
}

func (n *Node) openSession(ctx context.Context, request *kmsg.FetchRequest) (id int32, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	// Giving up on the answer would lose the id, and with it the slot.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
	defer cancel()
	for range openAttempts {
		response, err := request.RequestWith(ctx, n)
		if err != nil {
			return 0, err
		}
		if response.ErrorCode != 0 || response.SessionID != 0 {
			return response.SessionID, kerr.ErrorForCode(response.ErrorCode)
		}
	}
	return 0, fmt.Errorf("broker %d: %w", n.ID, errCacheFull)
}

func (n *Node) closeSession(ctx context.Context, id int32) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), attemptTimeout)
	defer cancel()
	_, err := newFetch(id, closeEpoch).RequestWith(ctx, n)
	return err
}
