package controller

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// errNotFound is a broker's failure to find a controller, as opposed to our failure to ask it.
var errNotFound = errors.New("the broker finds no controller")

func (t *tracker) readQuorum(ctx context.Context, report poll.Report) (c snapshot.Controller) {
	err := t.quorum.Ask(report.Round, func() (err error) {
		c, err = t.findQuorum(ctx, report.Round)
		return err
	})
	if kafka.Declined(err) {
		report.Decline("the controller", err, poll.DescribeCluster())
	} else if err != nil {
		report.Fail("the controller", err)
	}
	return c
}

// findQuorum asks one broker and, only if that fails, all of them: one broker may be cut off while the quorum is well.
func (t *tracker) findQuorum(ctx context.Context, round *poll.Round) (snapshot.Controller, error) {
	if !t.missing {
		first := cmp.Or(round.Broker(t.informant), round.Brokers[0])
		firstCtx, cancel := poll.Share(ctx, 0.25)
		c, err := describeQuorum(firstCtx, first.Quorum)
		cancel()
		if err == nil || kafka.Declined(err) {
			return c, err
		}
	}

	ctx, cancel := poll.Share(ctx, 0.7)
	defer cancel()
	found := make([]snapshot.Controller, len(round.Brokers))
	errs := make([]error, len(round.Brokers))
	poll.Each(round.Brokers, func(i int, b *poll.Broker) {
		if found[i], errs[i] = describeQuorum(ctx, b.Quorum); errs[i] == nil {
			cancel()
		}
	})
	if i := slices.Index(errs, nil); i >= 0 {
		t.informant = round.Brokers[i].ID
		return found[i], nil
	}
	if i := slices.IndexFunc(errs, func(err error) bool { return !errors.Is(err, errNotFound) }); i >= 0 {
		return snapshot.Controller{}, errs[i]
	}
	return snapshot.Controller{Elected: opt.Of(false)}, nil
}

func describeQuorum(ctx context.Context, conn *kafka.Conn) (snapshot.Controller, error) {
	// Connecting first means that silence afterwards is the broker waiting for a controller.
	if _, err := conn.Versions(ctx); err != nil {
		return snapshot.Controller{}, err
	}
	req := kmsg.NewPtrDescribeQuorumRequest()
	req.Topics = []kmsg.DescribeQuorumRequestTopic{{Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}}}}
	reply, err := kafka.Do[*kmsg.DescribeQuorumResponse](ctx, conn, req)
	if err == nil {
		err = quorumError(reply)
	}
	for _, sign := range []error{kafka.ErrNoAnswer, kafka.RequestTimedOut, kafka.NotLeaderOrFollower, kafka.NotController, kafka.LeaderNotAvailable} {
		if errors.Is(err, sign) {
			err = errNotFound
		}
	}
	if err != nil {
		return snapshot.Controller{}, err
	}
	return fromQuorum(&reply.Topics[0].Partitions[0]), nil
}

func quorumError(reply *kmsg.DescribeQuorumResponse) error {
	switch {
	case reply.ErrorCode != 0:
		return kafka.Error(reply.ErrorCode)
	case len(reply.Topics) == 0 || len(reply.Topics[0].Partitions) == 0:
		return errors.New("the reply to DescribeQuorum is empty")
	case reply.Topics[0].Partitions[0].ErrorCode == 0 && reply.Topics[0].Partitions[0].LeaderID < 0:
		return errNotFound
	}
	return kafka.ErrorFor(reply.Topics[0].Partitions[0].ErrorCode)
}

func fromQuorum(q *kmsg.DescribeQuorumResponseTopicPartition) snapshot.Controller {
	c := snapshot.Controller{Elected: opt.Of(true), ID: opt.Of(q.LeaderID), Epoch: opt.Of(q.LeaderEpoch)}
	end := q.HighWatermark
	for _, voter := range q.CurrentVoters {
		end = max(end, voter.LogEndOffset)
	}
	for _, voter := range q.CurrentVoters {
		// A voter that has not fetched from this leader has no known offset.
		c.Voters = append(c.Voters, snapshot.Voter{ID: voter.ReplicaID, Lag: opt.Value[int64]{V: end - voter.LogEndOffset, Known: voter.LogEndOffset >= 0}})
	}
	slices.SortFunc(c.Voters, func(a, b snapshot.Voter) int { return cmp.Compare(a.ID, b.ID) })
	c.Voters = slices.CompactFunc(c.Voters, func(a, b snapshot.Voter) bool { return a.ID == b.ID })
	return c
}
