package stories

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// serve answers one connection, until either side ends it or the broker goes away.
func (k *kafka) serve(id int32, conn net.Conn) {
	defer conn.Close()
	for {
		var size int32
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		frame := make([]byte, size)
		if _, err := io.ReadFull(conn, frame); err != nil || !k.answers(id) {
			return
		}
		request := kmsg.RequestForKey(int16(binary.BigEndian.Uint16(frame)))
		request.SetVersion(int16(binary.BigEndian.Uint16(frame[2:])))
		header, body := slices.Clone(frame[4:8]), frame[10+binary.BigEndian.Uint16(frame[8:]):]
		if request.IsFlexible() {
			header, body = append(header, 0), body[1:] // no tagged fields
		}
		if err := request.ReadFrom(body); err != nil {
			panic(err)
		}
		reply := k.answer(id, request)
		reply.SetVersion(request.GetVersion())
		encoded := reply.AppendTo(header)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)); err != nil {
			return
		}
	}
}

func (k *kafka) answers(id int32) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.cutOff && !k.brokers[id].dead
}

func (k *kafka) answer(id int32, request kmsg.Request) kmsg.Response {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.run()
	switch r := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return apiVersions()
	case *kmsg.MetadataRequest:
		return k.metadata(r)
	case *kmsg.ListOffsetsRequest:
		return k.listOffsets(r)
	case *kmsg.OffsetForLeaderEpochRequest:
		return k.epochEnds(r)
	case *kmsg.ListGroupsRequest:
		return k.listGroups(id)
	case *kmsg.DescribeGroupsRequest:
		return k.describeGroups(r)
	case *kmsg.OffsetFetchRequest:
		return k.offsetFetch(r)
	case *kmsg.DescribeConfigsRequest:
		return k.describeConfigs(r)
	case *kmsg.DescribeLogDirsRequest:
		return k.describeLogDirs(r)
	case *kmsg.ListTransactionsRequest:
		return k.listTransactions(id)
	case *kmsg.DescribeTransactionsRequest:
		return k.describeTransactions()
	case *kmsg.FindCoordinatorRequest:
		return k.findCoordinators(r)
	case *kmsg.DescribeQuorumRequest:
		return k.describeQuorum()
	}
	panic("the fake broker did not offer " + kmsg.NameForKey(request.Key()))
}

func apiVersions() kmsg.Response {
	reply := kmsg.NewPtrApiVersionsResponse()
	for key, version := range map[kmsg.Key]int16{
		kmsg.ApiVersions: 0, kmsg.Metadata: 12, kmsg.ListOffsets: 9, kmsg.OffsetForLeaderEpoch: 4, kmsg.ListGroups: 5, kmsg.DescribeGroups: 5,
		kmsg.OffsetFetch: 9, kmsg.DescribeConfigs: 4, kmsg.DescribeQuorum: 1, kmsg.Fetch: 12, kmsg.Heartbeat: 4, kmsg.FindCoordinator: 4, kmsg.DescribeLogDirs: 3,
		kmsg.ListTransactions: 1, kmsg.DescribeTransactions: 0,
	} {
		reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MaxVersion: version})
	}
	return reply
}

func (k *kafka) metadata(r *kmsg.MetadataRequest) kmsg.Response {
	reply := kmsg.NewPtrMetadataResponse()
	reply.ClusterID = &k.id
	for _, id := range k.alive(slices.Sorted(maps.Keys(k.brokers))) {
		reply.Brokers = append(reply.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: fmt.Sprint("kafka-", id), Port: 9092})
	}
	if r.Topics != nil {
		return reply
	}
	for name, partitions := range k.topics {
		topic := kmsg.MetadataResponseTopic{Topic: &name}
		binary.BigEndian.PutUint32(topic.TopicID[:], crc32.ChecksumIEEE([]byte(name))+k.lives[name])
		for i, p := range partitions {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{
				Partition: int32(i), Leader: p.leader, LeaderEpoch: p.epoch, Replicas: slices.Clone(p.replicas), ISR: k.alive(p.replicas),
			})
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func (k *kafka) listOffsets(r *kmsg.ListOffsetsRequest) kmsg.Response {
	const latest, earliest = -1, -2
	reply := kmsg.NewPtrListOffsetsResponse()
	for _, asked := range r.Topics {
		topic := kmsg.ListOffsetsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			partition := k.topics[asked.Topic][p.Partition]
			answer := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Timestamp: -1, LeaderEpoch: partition.epoch}
			switch p.Timestamp {
			case earliest:
				answer.Offset = partition.start
			case latest:
				if answer.Offset = partition.endAt(time.Now()); r.IsolationLevel == 1 {
					answer.Offset = partition.stableAt(time.Now())
				}
			default:
				answer.Offset, answer.Timestamp = max(partition.start, partition.endAt(time.UnixMilli(p.Timestamp))), p.Timestamp
			}
			topic.Partitions = append(topic.Partitions, answer)
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

// epochEnds says that no election cut the log.
func (k *kafka) epochEnds(r *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	reply := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, asked := range r.Topics {
		topic := kmsg.OffsetForLeaderEpochResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
				Partition: p.Partition, LeaderEpoch: p.LeaderEpoch, EndOffset: k.topics[asked.Topic][p.Partition].endAt(time.Now()),
			})
		}
		reply.Topics = append(reply.Topics, topic)
	}
	return reply
}

func (k *kafka) describeConfigs(r *kmsg.DescribeConfigsRequest) kmsg.Response {
	reply := kmsg.NewPtrDescribeConfigsResponse()
	for _, asked := range r.Resources {
		resource := kmsg.DescribeConfigsResponseResource{ResourceType: asked.ResourceType, ResourceName: asked.ResourceName}
		for name, value := range map[string]any{
			"max.incremental.fetch.session.cache.slots": 1000, "num.replica.fetchers": 1,
			"retention.ms": k.retention.age.Milliseconds(), "retention.bytes": cmp.Or(k.retention.bytes, -1), "cleanup.policy": "delete",
		} {
			if slices.Contains(asked.ConfigNames, name) {
				resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: new(fmt.Sprint(value))})
			}
		}
		if asked.ResourceType == kmsg.ConfigResourceTypeTopic && k.retention.secret {
			resource.ErrorCode, resource.Configs = kerr.TopicAuthorizationFailed.Code, nil
		}
		reply.Resources = append(reply.Resources, resource)
	}
	return reply
}

func (k *kafka) describeLogDirs(r *kmsg.DescribeLogDirsRequest) kmsg.Response {
	var dir kmsg.DescribeLogDirsResponseDir
	for _, asked := range r.Topics {
		topic := kmsg.DescribeLogDirsResponseDirTopic{Topic: asked.Topic}
		for i, p := range k.topics[asked.Topic] {
			topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: int32(i), Size: (p.endAt(time.Now()) - p.start) * recordBytes})
		}
		dir.Topics = append(dir.Topics, topic)
	}
	return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{dir}}
}

func (k *kafka) describeQuorum() kmsg.Response {
	reply := kmsg.NewPtrDescribeQuorumResponse()
	if k.noController {
		reply.ErrorCode = kerr.RequestTimedOut.Code
	}
	reply.Topics = []kmsg.DescribeQuorumResponseTopic{{Partitions: []kmsg.DescribeQuorumResponseTopicPartition{{LeaderID: 100, LeaderEpoch: 1}}}}
	return reply
}

// metricsPage is a broker's MBeans as jmx_exporter shows them.
func (k *kafka) metricsPage(id int32) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		k.mu.Lock()
		defer k.mu.Unlock()
		b := k.brokers[id]
		if b.metricsAway {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintf(w, `process_start_time_seconds %d
kafka_server_fetchsessioncache_numincrementalfetchsessions %d
kafka_server_fetchsessioncache_incrementalfetchsessionevictions_total %.0f
kafka_network_requestmetrics_errors_total{request="Fetch",error="FETCH_SESSION_ID_NOT_FOUND"} %.0f
kafka_network_requestmetrics_errors_total{request="Metadata",error="NONE"} %.0[5]f
kafka_network_requestmetrics_requests_total{request="Metadata",version="12"} %.0[5]f
kafka_network_requestmetrics_requests_total{request="Fetch",version="12"} %.0[5]f
`, b.started.Unix(), b.sessions, b.evictions.read(), b.notFound.read(), time.Since(b.started).Seconds())
	}
}
