package replicas

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/words"
)

// moves holds the brokers that are being added, by topic and partition.
type moves map[string]map[int32][]int32

// reassignments follows the moves of replicas.
type reassignments struct {
	offer poll.Offer
	// last is the last list that was read. It stands in while the controller does not answer.
	last moves
}

// ask costs a healthy cluster nothing: a move lasts only as long as some replica is out of sync.
func (r *reassignments) ask(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	if !round.Trusted || len(round.Brokers) == 0 || c.HidesReplicas() {
		return
	}
	var (
		listed moves
		err    error
	)
	if anyShort(c.Topics) {
		err = r.offer.Ask(round, func() (err error) {
			listed, err = list(ctx, round, c)
			return err
		})
	}
	if err != nil {
		unseen(round, "reassignments, so a replica that is being added may pass for one that has fallen behind", err, poll.DescribeCluster())
		listed = r.last
	}
	for i := range c.Topics {
		t := &c.Topics[i]
		moving, moved := listed[t.Name], r.last[t.Name]
		t.Reassigning = opt.Value[int]{V: len(moving), Known: err == nil || len(t.Short) == 0 && len(moving) == 0}
		for j := range t.Short {
			short := &t.Short[j]
			if short.Adding = moving[short.Partition]; short.Adding == nil {
				// A move that ended between the metadata and the list.
				short.Adding = slices.DeleteFunc(slices.Clone(moved[short.Partition]), func(id int32) bool { return !slices.Contains(short.Missing, id) })
			}
		}
		tell(round, t, round.Former.Same(t), moving, moved)
	}
	r.last = listed
}

// anyShort copies no topic: other steps are writing to them.
func anyShort(topics []snapshot.Topic) bool {
	for i := range topics {
		if len(topics[i].Short) > 0 {
			return true
		}
	}
	return false
}

func tell(round *poll.Round, t, former *snapshot.Topic, moving, moved map[int32][]int32) {
	event := snapshot.Event{Kind: snapshot.Reassignment, Topic: t.Name}
	switch {
	case len(moving) > 0 && len(moved) == 0:
		event.Partitions = slices.Sorted(maps.Keys(moving))
		event.Evidence = fmt.Sprintf("A reassignment is moving %s of %s.", words.Count(len(moving), "partition"), t.Name)
		if adding := words.Distinct(slices.Concat(slices.Collect(maps.Values(moving))...)); len(adding) > 0 {
			event.Evidence += " It adds replicas on broker " + words.Numbers(adding) + "."
		}
	case len(moving) > 0:
	case len(moved) > 0:
		event.Partitions, event.Evidence = slices.Sorted(maps.Keys(moved)), "The reassignment of "+t.Name+" has ended."
	case former != nil:
		for p := range min(len(t.Partitions), len(former.Partitions)) {
			if was := &former.Partitions[p]; was.Replicas > 0 && t.Partitions[p].Placement != was.Placement {
				event.Partitions = append(event.Partitions, int32(p))
			}
		}
		if event.Partitions != nil {
			event.Evidence = fmt.Sprintf("A reassignment changed the replicas of %s of %s.", words.Count(len(event.Partitions), "partition"), t.Name)
		}
	}
	if event.Evidence != "" {
		round.Event(event)
	}
}

func list(ctx context.Context, round *poll.Round, c *snapshot.Cluster) (moves, error) {
	ctx, cancel := poll.Share(ctx, 0.4)
	defer cancel()
	// In KRaft any broker passes it on. In ZooKeeper mode only the controller answers.
	broker := round.Brokers[0]
	if id, named := c.Broker(broker.ID).ControllerID.Get(); named && round.Broker(id) != nil {
		broker = round.Broker(id)
	}
	req := kmsg.NewPtrListPartitionReassignmentsRequest()
	deadline, _ := ctx.Deadline()
	req.TimeoutMillis = int32(time.Until(deadline).Milliseconds())
	reply, err := kafka.Do[*kmsg.ListPartitionReassignmentsResponse](ctx, broker.Reassignments, req)
	if err != nil {
		return nil, err
	}
	listed := moves{}
	for _, topic := range reply.Topics {
		listed[topic.Topic] = map[int32][]int32{}
		for _, p := range topic.Partitions {
			listed[topic.Topic][p.Partition] = p.AddingReplicas
		}
	}
	return listed, kafka.ErrorFor(reply.ErrorCode)
}
