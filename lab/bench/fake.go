package bench

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// script answers a kfake cluster's requests about topics, offsets and groups from a formula.
// Real members and producers for a thousand groups would take the CPU that is being measured.
type script struct {
	shape
	started      time.Time
	groupNumbers map[string]int
	coordinated  map[int32][]string
	layout
	// outage is nil while the cluster is healthy.
	outage atomic.Pointer[outage]
}

func startFake(s shape) (*cluster, error) {
	t := &tap{}
	fake, err := kfake.NewCluster(
		kfake.NumBrokers(s.brokers), kfake.ListenFn(t.listen), kfake.SeedTopics(partitionsPerTopic, s.topicNames()...),
		kfake.MaxVersions(kversion.V4_0_0()), // later versions of OffsetFetch name topics by id, which the script does not
	)
	if err != nil {
		return nil, err
	}
	sc := &script{shape: s, started: time.Now(), groupNumbers: map[string]int{}, coordinated: map[int32][]string{}}
	sc.layout = layoutOf(s, fake)
	for i := range s.groups {
		name := groupName(i)
		node := fake.CoordinatorFor(name)
		sc.groupNumbers[name], sc.coordinated[node] = i, append(sc.coordinated[node], name)
	}
	answer(fake, func(r *kmsg.ListGroupsRequest) kmsg.Response { return sc.listGroups(r, fake.CurrentNode()) })
	answer(fake, sc.describeGroups)
	answer(fake, sc.listOffsets)
	answer(fake, sc.offsetFetch)
	answer(fake, sc.metadata)
	answer(fake, sc.epochEnds)
	answer(fake, func(r *kmsg.DescribeLogDirsRequest) kmsg.Response { return sc.describeLogDirs(r, fake.CurrentNode()) })
	return &cluster{shape: s, addrs: fake.ListenAddrs(), tap: t, close: fake.Close, script: sc}, nil
}

func answer[R kmsg.Request](fake *kfake.Cluster, reply func(R) kmsg.Response) {
	var kind R
	fake.ControlKey(kind.Key(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		typed, ok := request.(R)
		if !ok {
			return nil, nil, false
		}
		return reply(typed), nil, true
	})
}

// written is when the last record came: a still cluster stopped as the benchmark began.
func (s *script) written() time.Time {
	if s.live {
		return time.Now()
	}
	return s.started
}

// endAt is a partition's high watermark at a time. It grows by 100 to 1,000 a second.
func (s *script) endAt(at time.Time, partition int32) int64 {
	return max(0, 1_000_000+7919*int64(partition)+at.Sub(s.started).Milliseconds()*int64(partition+1)/10)
}

// offsetAt answers a ListOffsets timestamp.
func (s *script) offsetAt(timestamp int64, partition int32) (offset, stamped int64) {
	const latest, earliest = -1, -2
	switch {
	case timestamp == latest:
		return s.endAt(s.written(), partition), -1
	case timestamp == earliest:
		return 0, -1
	case timestamp >= s.written().UnixMilli():
		return -1, -1
	}
	return s.endAt(time.UnixMilli(timestamp), partition), timestamp
}

// commit trails the end by a different amount for each group.
func (s *script) commit(group int, partition int32) int64 {
	read := s.written()
	if o := s.outage.Load(); o != nil {
		read = o.since
	}
	return s.endAt(read, partition) - 500 - int64(group%1000)
}

func (s *script) state() string {
	if s.live {
		return "Stable"
	}
	return "Empty"
}

func (s *script) listGroups(request *kmsg.ListGroupsRequest, node int32) kmsg.Response {
	reply := kmsg.NewPtrListGroupsResponse()
	reply.Version = request.Version
	for _, name := range s.coordinated[node] {
		reply.Groups = append(reply.Groups, kmsg.ListGroupsResponseGroup{
			Group: name, ProtocolType: "consumer", GroupState: s.state(), GroupType: "classic",
		})
	}
	return reply
}

func (s *script) describeGroups(request *kmsg.DescribeGroupsRequest) kmsg.Response {
	reply := kmsg.NewPtrDescribeGroupsResponse()
	reply.Version = request.Version
	for _, name := range request.Groups {
		group := kmsg.NewDescribeGroupsResponseGroup()
		group.Group, group.State, group.ProtocolType = name, s.state(), "consumer"
		if s.live {
			group.Protocol, group.Members = "range", s.members(s.groupNumbers[name])
		}
		reply.Groups = append(reply.Groups, group)
	}
	return reply
}

// members shares every topic of the group between three consumers.
func (s *script) members(group int) []kmsg.DescribeGroupsResponseGroupMember {
	members := make([]kmsg.DescribeGroupsResponseGroupMember, 3)
	subscription := kmsg.ConsumerMemberMetadata{Topics: s.topicsOf(group)}
	for i := range members {
		var partitions []int32
		for p := i; p < partitionsPerTopic; p += len(members) {
			partitions = append(partitions, int32(p))
		}
		var assignment kmsg.ConsumerMemberAssignment
		for _, topic := range subscription.Topics {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: partitions})
		}
		client := fmt.Sprintf("consumer-%s-%d", groupName(group), i)
		members[i] = kmsg.DescribeGroupsResponseGroupMember{
			MemberID: fmt.Sprintf("%s-00000000-0000-4000-8000-%012d", client, group), ClientID: client, ClientHost: fmt.Sprintf("/192.0.2.%d", group%250),
			ProtocolMetadata: subscription.AppendTo(nil), MemberAssignment: assignment.AppendTo(nil),
		}
	}
	return members
}

func (s *script) listOffsets(request *kmsg.ListOffsetsRequest) kmsg.Response {
	reply := kmsg.NewPtrListOffsetsResponse()
	reply.Version = request.Version
	for _, asked := range request.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			offset, stamped := s.offsetAt(p.Timestamp, p.Partition)
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsResponseTopicPartition{
				Partition: p.Partition, Timestamp: stamped, Offset: offset, LeaderEpoch: s.epoch(), OldStyleOffsets: []int64{offset},
			})
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

// offsetFetch serves both forms of the request: one group, and from version 8 a batch.
func (s *script) offsetFetch(request *kmsg.OffsetFetchRequest) kmsg.Response {
	reply := kmsg.NewPtrOffsetFetchResponse()
	reply.Version = request.Version
	for _, asked := range request.Groups {
		reply.Groups = append(reply.Groups, kmsg.OffsetFetchResponseGroup{Group: asked.Group, Topics: s.offsets(asked.Group, asked.Topics)})
	}
	if request.Version >= 8 {
		return reply
	}
	var asked []kmsg.OffsetFetchRequestGroupTopic
	for _, t := range request.Topics {
		asked = append(asked, kmsg.OffsetFetchRequestGroupTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	for _, t := range s.offsets(request.Group, asked) {
		topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

// offsets gives -1 where the group has no commit, and all its commits when no topic is named, as Kafka does.
func (s *script) offsets(name string, asked []kmsg.OffsetFetchRequestGroupTopic) []kmsg.OffsetFetchResponseGroupTopic {
	group := s.groupNumbers[name]
	own := s.topicsOf(group)
	if asked == nil {
		all := make([]int32, partitionsPerTopic)
		for i := range all {
			all[i] = int32(i)
		}
		for _, topic := range own {
			asked = append(asked, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, Partitions: all})
		}
	}
	topics := make([]kmsg.OffsetFetchResponseGroupTopic, len(asked))
	for i, t := range asked {
		topics[i].Topic = t.Topic
		committed := slices.Contains(own, t.Topic)
		for _, number := range t.Partitions {
			p := kmsg.OffsetFetchResponseGroupTopicPartition{Partition: number, Offset: -1, LeaderEpoch: -1, Metadata: kmsg.StringPtr("")}
			if committed {
				p.Offset, p.LeaderEpoch = s.commit(group, number), 0
			}
			topics[i].Partitions = append(topics[i].Partitions, p)
		}
	}
	return topics
}
