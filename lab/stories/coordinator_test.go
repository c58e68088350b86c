package stories

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func (g *group) state() string {
	if len(g.members) == 0 {
		return "Empty"
	}
	return "Stable"
}

func (g *group) protocolType() string {
	if g.byHand {
		return ""
	}
	return "consumer"
}

func (g *group) kind() string {
	if g.hasSecretTopic {
		return "consumer"
	}
	return "classic"
}

func refuseMembers(r *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	reply := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, name := range r.Groups {
		reply.Groups = append(reply.Groups, kmsg.ConsumerGroupDescribeResponseGroup{Group: name, ErrorCode: kerr.TopicAuthorizationFailed.Code})
	}
	return reply
}

func (k *kafka) listGroups(id int32) kmsg.Response {
	reply := kmsg.NewPtrListGroupsResponse()
	if k.loading {
		reply.ErrorCode = kerr.CoordinatorLoadInProgress.Code
		return reply
	}
	for name, g := range k.groups {
		if k.coordinator(g) == id && !g.unlisted && !k.listsNothing {
			reply.Groups = append(reply.Groups, kmsg.ListGroupsResponseGroup{Group: name, ProtocolType: g.protocolType(), GroupState: g.state(), GroupType: g.kind()})
		}
	}
	return reply
}

func (k *kafka) findCoordinators(r *kmsg.FindCoordinatorRequest) kmsg.Response {
	reply := kmsg.NewPtrFindCoordinatorResponse()
	for _, name := range r.CoordinatorKeys {
		g := k.groups[name]
		if g == nil {
			g = &group{}
		}
		reply.Coordinators = append(reply.Coordinators, kmsg.FindCoordinatorResponseCoordinator{Key: name, NodeID: k.coordinator(g)})
	}
	return reply
}

func (k *kafka) describeGroups(r *kmsg.DescribeGroupsRequest) kmsg.Response {
	reply := kmsg.NewPtrDescribeGroupsResponse()
	for _, name := range r.Groups {
		g := k.groups[name]
		if g == nil || g.unlisted {
			reply.Groups = append(reply.Groups, kmsg.DescribeGroupsResponseGroup{Group: name, State: "Dead"})
			continue
		}
		described := kmsg.DescribeGroupsResponseGroup{Group: name, State: g.state(), ProtocolType: g.protocolType(), Protocol: "range"}
		for i, id := range g.members {
			topic, partitions := k.assigned(g, id)
			assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: topic, Partitions: partitions}}}
			described.Members = append(described.Members, kmsg.DescribeGroupsResponseGroupMember{
				MemberID: id, ClientID: id, ClientHost: fmt.Sprint("/192.0.2.", i+1), MemberAssignment: assignment.AppendTo(nil),
			})
		}
		reply.Groups = append(reply.Groups, described)
	}
	return reply
}

func (k *kafka) offsetFetch(r *kmsg.OffsetFetchRequest) kmsg.Response {
	reply := kmsg.NewPtrOffsetFetchResponse()
	if g := k.groups[r.Group]; r.Version < 8 && g != nil {
		for _, t := range k.commitsOf(g) {
			topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
			for _, p := range t.Partitions {
				topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
			}
			reply.Topics = append(reply.Topics, topic)
		}
	}
	for _, asked := range r.Groups {
		answer := kmsg.OffsetFetchResponseGroup{Group: asked.Group}
		if g := k.groups[asked.Group]; g != nil {
			answer.Topics = k.commitsOf(g)
		}
		reply.Groups = append(reply.Groups, answer)
	}
	return reply
}

func (k *kafka) commitsOf(g *group) (topics []kmsg.OffsetFetchResponseGroupTopic) {
	for name, partitions := range k.topics {
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: name}
		for i, p := range partitions {
			if offset, committed := g.commits[p]; committed {
				epoch := int32(-1)
				if g.constantEpoch {
					epoch = 0
				}
				topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{Partition: int32(i), Offset: offset, LeaderEpoch: epoch})
			}
		}
		topics = append(topics, topic)
	}
	return topics
}

// listTransactions has broker 1 coordinate them all.
func (k *kafka) listTransactions(id int32) kmsg.Response {
	k.searches++
	reply := kmsg.NewPtrListTransactionsResponse()
	for _, t := range k.describeTransactions().TransactionStates {
		if id == 1 {
			reply.TransactionStates = append(reply.TransactionStates, kmsg.ListTransactionsResponseTransactionState{TransactionalID: t.TransactionalID})
		}
	}
	return reply
}

// describeTransactions has a busy transaction on each partition of orders, besides any that stays open.
func (k *kafka) describeTransactions() *kmsg.DescribeTransactionsResponse {
	reply := kmsg.NewPtrDescribeTransactionsResponse()
	for i, p := range k.topics["orders"] {
		open := []*transaction{{fmt.Sprint("busy-", i), time.Now().Add(-8 * time.Second)}}
		if p.open != nil && !k.hidesTransactions {
			open = append(open, p.open)
		}
		for _, t := range open {
			reply.TransactionStates = append(reply.TransactionStates, kmsg.DescribeTransactionsResponseTransactionState{
				TransactionalID: t.id, State: "Ongoing", StartTimestamp: t.began.UnixMilli(), TimeoutMillis: 3_600_000,
				Topics: []kmsg.DescribeTransactionsResponseTransactionStateTopic{{Topic: "orders", Partitions: []int32{int32(i)}}},
			})
		}
	}
	return reply
}
