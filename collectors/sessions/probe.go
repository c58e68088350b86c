package sessions

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Session epochs with a meaning of their own.
const openSession, closeSession = 0, -1

// prober asks each broker for a fetch session and gives it back.
//
// The session has no partitions and a consumer's replica id, so it needs no ACL and can evict
// only a session that has been idle for over two minutes.
type prober map[int32]*probed

type probed struct {
	counts snapshot.Probes
	// unclosed is a session whose closing failed. Sessions never expire, so it is closed before another is opened.
	unclosed int32
}

// ask sets Probes on the brokers that answer.
func (p prober) ask(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	maps.DeleteFunc(p, func(id int32, _ *probed) bool { return c.Broker(id) == nil })
	for _, b := range report.Brokers {
		if p[b.ID] == nil {
			p[b.ID] = &probed{}
		}
	}
	poll.Each(report.Brokers, func(_ int, b *poll.Broker) {
		state := p[b.ID]
		if err := state.probe(ctx, b.Conn); err != nil {
			report.Fail(fmt.Sprintf("the session probe on broker %d", b.ID), err)
			return
		}
		counts := state.counts
		c.Broker(b.ID).Probes = &counts
	})
}

func (p *probed) probe(ctx context.Context, conn *kafka.Conn) error {
	if err := p.release(ctx, conn); err != nil {
		return err
	}
	reply, err := emptyFetch(ctx, conn, 0, openSession)
	switch {
	case err != nil:
		return err
	case reply.SessionID != 0:
		p.counts.Granted++
		p.unclosed = reply.SessionID
	case reply.ThrottleMillis > 0:
		p.counts.Throttled++
	default:
		p.counts.Refused++
	}
	// Shutting down between the two requests must not leave the session behind.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	return p.release(closing, conn)
}

func (p *probed) release(ctx context.Context, conn *kafka.Conn) error {
	if p.unclosed == 0 {
		return nil
	}
	_, err := emptyFetch(ctx, conn, p.unclosed, closeSession)
	if err == nil {
		p.unclosed = 0
	}
	return err
}

func emptyFetch(ctx context.Context, conn *kafka.Conn, session, epoch int32) (*kmsg.FetchResponse, error) {
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.SessionID, req.SessionEpoch = -1, session, epoch
	reply, err := kafka.Do[*kmsg.FetchResponse](ctx, conn, req)
	if err != nil {
		return nil, err
	}
	return reply, kafka.ErrorFor(reply.ErrorCode)
}
