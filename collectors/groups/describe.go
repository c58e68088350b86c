package groups

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// describer asks about groups of one type, and passes on each answer with its error code.
type describer func(ctx context.Context, conn *kafka.Conn, ids []string, got func(snapshot.Group, int16)) error

// describerOf returns nil for a type that a later Kafka adds. Asking the classic way would show it as dead.
func describerOf(kind snapshot.GroupType) describer {
	switch kind {
	case snapshot.Classic:
		return describeClassic
	case snapshot.Consumer:
		return describeConsumer
	case snapshot.Share:
		return describeShare
	case snapshot.Streams:
		return describeStreams
	}
	return nil
}

// describe fills in the groups and drops those that could not be described.
func describe(ctx context.Context, report poll.Report, groups []snapshot.Group) []snapshot.Group {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	everyGroup := func(*snapshot.Group) bool { return true }
	eachCoordinator(report, groups, everyGroup, func(broker *poll.Broker, owned []*snapshot.Group) {
		listedAs := make([]string, len(owned))
		for i, g := range owned {
			listedAs[i], g.State = g.State, ""
		}
		inTurn(&broker.NextToDescribe, owned, batchSize, func(batch []*snapshot.Group) (int, error) {
			return 0, describeEachType(ctx, report, broker, batch)
		})
		for i, g := range owned {
			if g.MembersHidden {
				g.State = listedAs[i]
			}
		}
	})
	for i := range groups {
		if g := &groups[i]; g.Unlisted && (g.State == "" || g.State == "Dead") {
			g.State = "Empty"
		}
	}
	if slices.ContainsFunc(groups, func(g snapshot.Group) bool { return g.MembersHidden }) {
		report.Unseen("the members of some groups", errHiddenTopic, poll.DescribeTopics())
	}
	return slices.DeleteFunc(groups, func(g snapshot.Group) bool { return g.State == "" || g.State == "Dead" })
}

var errHiddenTopic = fmt.Errorf("they are assigned a topic that epochwatch may not describe (%w)", kafka.TopicAuthorizationFailed)

// describeEachType reports its own failures. It returns one only when time has run out.
func describeEachType(ctx context.Context, report poll.Report, broker *poll.Broker, batch []*snapshot.Group) error {
	byType := map[snapshot.GroupType][]*snapshot.Group{}
	for _, g := range batch {
		byType[g.Type] = append(byType[g.Type], g)
	}
	for kind, ofType := range byType {
		ask := describerOf(kind)
		if ask == nil {
			report.Omit(snapshot.Gap{What: fmt.Sprintf("groups of type %q", kind), Why: "this version of epochwatch does not know the type"})
			continue
		}
		err := describeBatch(ctx, broker.Conn, ask, ofType)
		if fail(report, subject("groups", broker.ID), err); kafka.OutOfTime(err) {
			return err
		}
	}
	return nil
}

func describeBatch(ctx context.Context, conn *kafka.Conn, ask describer, batch []*snapshot.Group) error {
	ids := idsOf(batch)
	var failure error
	err := ask(ctx, conn, ids, func(described snapshot.Group, code int16) {
		at, asked := slices.BinarySearch(ids, described.ID)
		switch {
		case kafka.Error(code) == kafka.GroupIDNotFound || !asked:
		case kafka.Error(code) == kafka.TopicAuthorizationFailed: // its commits on the other topics can still be read
			batch[at].MembersHidden = true
		case code != 0:
			failure = kafka.Error(code)
		default:
			g := batch[at]
			described.ID, described.Type, described.Coordinator, described.Unlisted = g.ID, g.Type, g.Coordinator, g.Unlisted
			slices.SortFunc(described.Members, func(a, b snapshot.Member) int { return strings.Compare(a.ID, b.ID) })
			*g = described
		}
	})
	return cmp.Or(err, failure)
}

func idsOf(groups []*snapshot.Group) []string {
	ids := make([]string, len(groups))
	for i, g := range groups {
		ids[i] = g.ID
	}
	return ids
}

func describeClassic(ctx context.Context, conn *kafka.Conn, ids []string, got func(snapshot.Group, int16)) error {
	reply, err := kafka.Do[*kmsg.DescribeGroupsResponse](ctx, conn, &kmsg.DescribeGroupsRequest{Groups: ids})
	if err != nil {
		return err
	}
	for _, g := range reply.Groups {
		members := make([]snapshot.Member, len(g.Members))
		for i, m := range g.Members {
			members[i] = snapshot.Member{ID: m.MemberID, InstanceID: text(m.InstanceID), ClientID: m.ClientID, Host: host(m.ClientHost)}
			// Connect and Schema Registry put formats of their own here.
			if g.ProtocolType == "consumer" {
				members[i].Assigned = classicAssignment(m.MemberAssignment)
			}
		}
		got(snapshot.Group{ID: g.Group, State: g.State, ProtocolType: g.ProtocolType, Assignor: g.Protocol, Members: members}, g.ErrorCode)
	}
	return nil
}

// classicAssignment decodes bytes that a client wrote. They are empty during a rebalance, and may be anything.
func classicAssignment(encoded []byte) []snapshot.Assignment {
	var decoded kmsg.ConsumerMemberAssignment
	if decoded.ReadFrom(encoded) != nil {
		return nil
	}
	assigned := make([]snapshot.Assignment, len(decoded.Topics))
	for i, t := range decoded.Topics {
		assigned[i] = snapshot.Assignment{Topic: t.Topic, Partitions: t.Partitions}
	}
	return assigned
}

func describeConsumer(ctx context.Context, conn *kafka.Conn, ids []string, got func(snapshot.Group, int16)) error {
	reply, err := kafka.Do[*kmsg.ConsumerGroupDescribeResponse](ctx, conn, &kmsg.ConsumerGroupDescribeRequest{Groups: ids})
	if err != nil {
		return err
	}
	for _, g := range reply.Groups {
		members := make([]snapshot.Member, len(g.Members))
		for i := range g.Members {
			m := &g.Members[i]
			assigned := consumerAssignment(m.Assignment)
			members[i] = snapshot.Member{
				ID: m.MemberID, InstanceID: text(m.InstanceID), ClientID: m.ClientID, Host: host(m.ClientHost), Epoch: opt.Of(m.MemberEpoch),
				Assigned: assigned, Reconciling: m.MemberEpoch != g.AssignmentEpoch || size(assigned) != size(consumerAssignment(m.TargetAssignment)),
			}
		}
		got(snapshot.Group{
			ID: g.Group, State: g.State, Assignor: g.AssignorName, Members: members, Epoch: opt.Of(g.Epoch), AssignmentEpoch: opt.Of(g.AssignmentEpoch),
		}, g.ErrorCode)
	}
	return nil
}

func consumerAssignment(a kmsg.Assignment) []snapshot.Assignment {
	assigned := make([]snapshot.Assignment, len(a.TopicPartitions))
	for i, t := range a.TopicPartitions {
		assigned[i] = snapshot.Assignment{Topic: t.Topic, Partitions: t.Partitions}
	}
	return assigned
}

func describeShare(ctx context.Context, conn *kafka.Conn, ids []string, got func(snapshot.Group, int16)) error {
	reply, err := kafka.Do[*kmsg.ShareGroupDescribeResponse](ctx, conn, &kmsg.ShareGroupDescribeRequest{GroupIDs: ids})
	if err != nil {
		return err
	}
	for _, g := range reply.Groups {
		members := make([]snapshot.Member, len(g.Members))
		for i, m := range g.Members {
			members[i] = snapshot.Member{ID: m.MemberID, ClientID: m.ClientID, Host: host(m.ClientHost), Epoch: opt.Of(m.MemberEpoch)}
			for _, t := range m.Assignment.TopicPartitions {
				members[i].Assigned = append(members[i].Assigned, snapshot.Assignment{Topic: t.Topic, Partitions: t.Partitions})
			}
		}
		got(snapshot.Group{
			ID: g.GroupID, State: g.GroupState, Assignor: g.Assignor, Members: members, Epoch: opt.Of(g.GroupEpoch), AssignmentEpoch: opt.Of(g.AssignmentEpoch),
		}, g.ErrorCode)
	}
	return nil
}

func describeStreams(ctx context.Context, conn *kafka.Conn, ids []string, got func(snapshot.Group, int16)) error {
	reply, err := kafka.Do[*kmsg.StreamsGroupDescribeResponse](ctx, conn, &kmsg.StreamsGroupDescribeRequest{Groups: ids})
	if err != nil {
		return err
	}
	for i := range reply.Groups {
		g := &reply.Groups[i]
		members := make([]snapshot.Member, len(g.Members))
		for j := range g.Members {
			m := &g.Members[j]
			members[j] = snapshot.Member{
				ID: m.MemberID, InstanceID: text(m.InstanceID), ClientID: m.ClientID, Host: host(m.ClientHost), Epoch: opt.Of(m.MemberEpoch),
				Assigned: streamsAssignment(g.Topology, m.Assignment.ActiveTasks), Reconciling: m.MemberEpoch != g.AssignmentEpoch,
			}
		}
		got(snapshot.Group{
			ID: g.Group, State: g.State, Assignor: text(g.AssignorName), Members: members, Epoch: opt.Of(g.Epoch), AssignmentEpoch: opt.Of(g.AssignmentEpoch),
		}, g.ErrorCode)
	}
	return nil
}

// streamsAssignment turns tasks into partitions: a task reads its partition of each input topic of its subtopology.
func streamsAssignment(topology *kmsg.StreamsGroupDescribeResponseGroupTopology, tasks []kmsg.TaskIDs) []snapshot.Assignment {
	if topology == nil {
		return nil
	}
	var assigned []snapshot.Assignment
	for _, task := range tasks {
		for _, sub := range topology.Subtopologies {
			if sub.SubtopologyID != task.SubtopologyID {
				continue
			}
			for _, topic := range sub.SourceTopics {
				assigned = append(assigned, snapshot.Assignment{Topic: topic, Partitions: task.Partitions})
			}
			for _, topic := range sub.RepartitionSourceTopics {
				assigned = append(assigned, snapshot.Assignment{Topic: topic.Topic, Partitions: task.Partitions})
			}
		}
	}
	return assigned
}

func size(assigned []snapshot.Assignment) int {
	n := 0
	for _, a := range assigned {
		n += len(a.Partitions)
	}
	return n
}

// host drops the slash that Java's InetAddress prints before an address.
func host(printed string) string { return strings.TrimPrefix(printed, "/") }

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
