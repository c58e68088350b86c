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
	var mutedUntil time.Time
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
		time.Sleep(k.pace(id, request, reply, &mutedUntil))
		reply.SetVersion(request.GetVersion())
		encoded := reply.AppendTo(header)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)); err != nil {
			return
		}
	}
}

// pace returns how long a reply takes, and applies the quota.
func (k *kafka) pace(id int32, request kmsg.Request, reply kmsg.Response, mutedUntil *time.Time) time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Now().Before(*mutedUntil) {
		k.unheeded++
	}
	if k.throttle > 0 && request.Key() == k.throttled.Int16() {
		reply.(kmsg.SetThrottleResponse).SetThrottle(int32(k.throttle.Milliseconds()))
		*mutedUntil = time.Now().Add(k.throttle)
	}
	switch r := request.(type) {
	case *kmsg.OffsetFetchRequest:
		return k.roundTrip
	case *kmsg.ListOffsetsRequest:
		if r.Topics[0].Partitions[0].Timestamp >= 0 {
			asked := search{at: time.Now(), broker: id}
			for _, topic := range r.Topics {
				asked.partitions += len(topic.Partitions)
			}
			k.searched = append(k.searched, asked)
			return time.Duration(asked.partitions) * k.searchTakes
		}
	}
	return 0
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
	k.asked[kmsg.Key(request.Key())]++
	switch r := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return k.apiVersions()
	case *kmsg.MetadataRequest:
		return k.metadataOf(id, r)
	case *kmsg.ListOffsetsRequest:
		return k.listOffsets(r)
	case *kmsg.OffsetForLeaderEpochRequest:
		return k.epochEnds(r)
	case *kmsg.ListGroupsRequest:
		return k.listGroups(id)
	case *kmsg.DescribeGroupsRequest:
		return k.describeGroups(r)
	case *kmsg.ConsumerGroupDescribeRequest:
		return refuseMembers(r)
	case *kmsg.OffsetFetchRequest:
		return k.offsetFetch(r)
	case *kmsg.DescribeConfigsRequest:
		return k.describeConfigs(r)
	case *kmsg.DescribeLogDirsRequest:
		return k.describeLogDirs(id, r)
	case *kmsg.ListPartitionReassignmentsRequest:
		return k.listReassignments()
	case *kmsg.ProduceRequest:
		return k.produce(id, r)
	case *kmsg.FetchRequest:
		return k.fetch(r)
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

func (k *kafka) apiVersions() kmsg.Response {
	reply := kmsg.NewPtrApiVersionsResponse()
	for key, version := range map[kmsg.Key]int16{
		kmsg.ApiVersions: 0, kmsg.Metadata: 12, kmsg.ListOffsets: 9, kmsg.OffsetForLeaderEpoch: 4, kmsg.ListGroups: 5, kmsg.DescribeGroups: 5,
		kmsg.OffsetFetch: 9, kmsg.DescribeConfigs: 4, kmsg.DescribeQuorum: 1, kmsg.Fetch: 12, kmsg.Heartbeat: 4, kmsg.FindCoordinator: 4, kmsg.DescribeLogDirs: 4,
		kmsg.ListTransactions: 1, kmsg.DescribeTransactions: 0, kmsg.ListPartitionReassignments: 0, kmsg.Produce: 11, kmsg.ConsumerGroupDescribe: 1,
	} {
		if k.declined[key] == kerr.UnsupportedVersion {
			continue
		}
		if key == kmsg.OffsetFetch && k.roundTrip > 0 {
			version = 7
		}
		reply.ApiKeys = append(reply.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: int16(key), MaxVersion: version})
	}
	return reply
}

func (k *kafka) metadataOf(id int32, r *kmsg.MetadataRequest) kmsg.Response {
	reply := k.metadata(r)
	frozen := k.brokers[id].frozenView
	for i, topic := range reply.Topics {
		if at := slices.IndexFunc(frozen, func(old kmsg.MetadataResponseTopic) bool { return *old.Topic == *topic.Topic }); at >= 0 {
			reply.Topics[i] = frozen[at]
		}
		k.described += len(topic.Partitions)
	}
	return reply
}

func (k *kafka) metadata(r *kmsg.MetadataRequest) *kmsg.MetadataResponse {
	reply := kmsg.NewPtrMetadataResponse()
	reply.ClusterID = &k.id
	for _, id := range k.alive(slices.Sorted(maps.Keys(k.brokers))) {
		reply.Brokers = append(reply.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: fmt.Sprint("kafka-", id), Port: 9092})
	}
	for _, asked := range r.Topics {
		if r.AllowAutoTopicCreation {
			panic("a request may create " + *asked.Topic)
		} else if k.topics[*asked.Topic] == nil {
			reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: asked.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
	}
	for name, partitions := range k.topics {
		if k.listsNothing || r.Topics != nil && !slices.ContainsFunc(r.Topics, func(t kmsg.MetadataRequestTopic) bool { return *t.Topic == name }) {
			continue
		}
		topic := kmsg.MetadataResponseTopic{Topic: &name}
		binary.BigEndian.PutUint32(topic.TopicID[:], crc32.ChecksumIEEE([]byte(name))+k.lives[name])
		for i, p := range partitions {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{
				Partition: int32(i), Leader: p.leader, LeaderEpoch: p.epoch, Replicas: slices.Clone(p.replicas), ISR: k.inSync(p),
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

// epochEnds says that no election cut the log, unless a story did.
func (k *kafka) epochEnds(r *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	reply := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, asked := range r.Topics {
		topic := kmsg.OffsetForLeaderEpochResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			partition := k.topics[asked.Topic][p.Partition]
			topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
				Partition: p.Partition, LeaderEpoch: p.LeaderEpoch, EndOffset: cmp.Or(partition.epochEnd, partition.endAt(time.Now())),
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
			"min.insync.replicas": cmp.Or(k.minISR[asked.ResourceName], 2),
		} {
			if slices.Contains(asked.ConfigNames, name) {
				resource.Configs = append(resource.Configs, kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: new(fmt.Sprint(value))})
			}
		}
		if asked.ResourceType == kmsg.ConfigResourceTypeTopic && k.retention.secret {
			resource.ErrorCode, resource.Configs = kerr.TopicAuthorizationFailed.Code, nil
		}
		if refusal := k.declined[kmsg.DescribeConfigs]; refusal != nil {
			resource.ErrorCode, resource.Configs = refusal.Code, nil
		}
		reply.Resources = append(reply.Resources, resource)
	}
	return reply
}

// code is the error of a kind of request, or 0.
func (k *kafka) code(key kmsg.Key) int16 { return cmp.Or(k.declined[key], &kerr.Error{}).Code }

func (k *kafka) listReassignments() kmsg.Response {
	reply := &kmsg.ListPartitionReassignmentsResponse{ErrorCode: k.code(kmsg.ListPartitionReassignments)}
	for name, partitions := range k.topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: name}
		for i, p := range partitions {
			if p.adding != nil {
				topic.Partitions = append(topic.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: int32(i), AddingReplicas: p.adding})
			}
		}
		if topic.Partitions != nil && reply.ErrorCode == 0 {
			reply.Topics = append(reply.Topics, topic)
		}
	}
	return reply
}

func (k *kafka) describeQuorum() kmsg.Response {
	reply := kmsg.NewPtrDescribeQuorumResponse()
	if reply.ErrorCode = k.code(kmsg.DescribeQuorum); k.noController {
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
		k.writeHealth(w, id)
	}
}

// writeHealth adds the release, the load, and what the broker knows of elections and replicas.
func (k *kafka) writeHealth(w io.Writer, id int32) {
	b, idle, refusing := k.brokers[id], 0.9, 0
	if b.busy {
		idle = 0.05
	}
	fmt.Fprintf(w, `kafka_server_app_info{version=%q} 1
kafka_controller_controllerstats_uncleanleaderelections_total %d
kafka_server_kafkarequesthandlerpool_requesthandleravgidlepercent_oneminuterate %g
kafka_network_requestmetrics_totaltimems{request=%q,quantile="0.99"} %g
kafka_network_requestmetrics_totaltimems{request="Fetch",quantile="0.99"} 30000
kafka_network_requestmetrics_requests_total{request=%q,version="9"} %.0f
`, k.release, k.unclean, idle, k.timed, 1000*cmp.Or(b.slowSeconds, 0.01), k.timed, cmp.Or(b.perSecond, 10)*time.Since(b.started).Seconds())
	for name, partitions := range k.topics {
		for i, p := range partitions {
			if p.leader != id || !k.underMinISR(name, p) {
				continue
			}
			if refusing++; !k.hidesPartitionMBeans {
				fmt.Fprintf(w, "kafka_cluster_partition_underminisr{topic=%q,partition=\"%d\"} 1\n", name, i)
			}
		}
	}
	fmt.Fprintln(w, "kafka_server_replicamanager_underminisrpartitioncount", refusing)
}
