package bench

import (
	"net/netip"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// layout is the brokers and topics that kfake has made.
type layout struct {
	nodes        []kmsg.MetadataResponseBroker
	topicIDs     [][16]byte
	topicNumbers map[string]int
}

func layoutOf(s shape, fake *kfake.Cluster) layout {
	l := layout{topicNumbers: map[string]int{}}
	for id, addr := range fake.ListenAddrs() {
		at := netip.MustParseAddrPort(addr)
		l.nodes = append(l.nodes, kmsg.MetadataResponseBroker{NodeID: int32(id), Host: at.Addr().String(), Port: int32(at.Port())})
	}
	for i, name := range s.topicNames() {
		l.topicIDs, l.topicNumbers[name] = append(l.topicIDs, fake.TopicInfo(name).TopicID), i
	}
	return l
}

// outage stalls every group, and takes the leader from every other partition.
type outage struct {
	since time.Time
	epoch int32
}

// elect begins the outage, or goes on with it, by an election on every partition.
func (s *script) elect() {
	next := outage{time.Now(), s.epoch() + 1}
	if o := s.outage.Load(); o != nil {
		next.since = o.since
	}
	s.outage.Store(&next)
}

func (s *script) epoch() int32 {
	if o := s.outage.Load(); o != nil {
		return o.epoch
	}
	return 0
}

// replicas deals the partitions out to the brokers in turn.
func (s *script) replicas(topic int, partition int32) []int32 {
	replicas := make([]int32, replicationFactor)
	for i := range replicas {
		replicas[i] = int32((topic*partitionsPerTopic + int(partition) + i) % s.brokers)
	}
	return replicas
}

func (s *script) metadata(request *kmsg.MetadataRequest) kmsg.Response {
	reply := kmsg.NewPtrMetadataResponse()
	reply.Version, reply.Brokers, reply.ClusterID, reply.ControllerID = request.Version, s.nodes, new("bench"), 0
	if request.Topics == nil {
		for _, name := range s.topicNames() {
			reply.Topics = append(reply.Topics, s.describeTopic(name))
		}
	}
	for _, asked := range request.Topics {
		reply.Topics = append(reply.Topics, s.describeTopic(*asked.Topic))
	}
	return reply
}

func (s *script) describeTopic(name string) kmsg.MetadataResponseTopic {
	number, exists := s.topicNumbers[name]
	if !exists {
		return kmsg.MetadataResponseTopic{Topic: &name, ErrorCode: kerr.UnknownTopicOrPartition.Code}
	}
	topic, epoch := kmsg.MetadataResponseTopic{Topic: &name, TopicID: s.topicIDs[number]}, s.epoch()
	for n := range int32(partitionsPerTopic) {
		replicas := s.replicas(number, n)
		p := kmsg.MetadataResponseTopicPartition{Partition: n, Leader: replicas[epoch%replicationFactor], LeaderEpoch: epoch, Replicas: replicas, ISR: replicas}
		if epoch > 0 && n%2 == 1 {
			p.ErrorCode, p.Leader, p.ISR = kerr.LeaderNotAvailable.Code, -1, nil
		}
		topic.Partitions = append(topic.Partitions, p)
	}
	return topic
}

// epochEnds says that no election has cut a log.
func (s *script) epochEnds(request *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	reply := &kmsg.OffsetForLeaderEpochResponse{Version: request.Version}
	for _, asked := range request.Topics {
		topic := kmsg.OffsetForLeaderEpochResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
				Partition: p.Partition, LeaderEpoch: p.LeaderEpoch, EndOffset: s.endAt(s.written(), p.Partition),
			})
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

// describeLogDirs has a broker's replicas on a volume that is half full.
func (s *script) describeLogDirs(request *kmsg.DescribeLogDirsRequest, node int32) kmsg.Response {
	dir := kmsg.DescribeLogDirsResponseDir{Dir: "/data", TotalBytes: 2 << 40, UsableBytes: 1 << 40}
	for i := 0; i < s.topics && request.Topics == nil; i++ {
		topic := kmsg.DescribeLogDirsResponseDirTopic{Topic: topicName(i)}
		for p := range int32(partitionsPerTopic) {
			if slices.Contains(s.replicas(i, p), node) {
				topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: p, Size: s.endAt(s.written(), p)})
			}
		}
		if topic.Partitions != nil {
			dir.Topics = append(dir.Topics, topic)
		}
	}
	return &kmsg.DescribeLogDirsResponse{Version: request.Version, Dirs: []kmsg.DescribeLogDirsResponseDir{dir}}
}
