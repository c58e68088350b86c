package stories

import (
	"cmp"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const canaryKeys = "collectors: {canary: true}, canary_topic: canary"

func (s *story) haveCanary() {
	s.happen(func(k *kafka) { k.addTopic("canary") })
	s.daemon.configure(canaryKeys)
}

func (k *kafka) produce(id int32, r *kmsg.ProduceRequest) kmsg.Response {
	asked := r.Topics[0].Partitions[0]
	p := k.topics[r.Topics[0].Topic][asked.Partition]
	answer := kmsg.ProduceResponseTopicPartition{ErrorCode: cmp.Or(k.brokers[id].refusal, &kerr.Error{}).Code, BaseOffset: int64(len(p.written))}
	p.written = append(p.written, asked.Records)
	return &kmsg.ProduceResponse{Topics: []kmsg.ProduceResponseTopic{{Partitions: []kmsg.ProduceResponseTopicPartition{answer}}}}
}

func (k *kafka) fetch(r *kmsg.FetchRequest) kmsg.Response {
	if r.SessionEpoch != -1 {
		panic("a fetch asks for a session")
	}
	asked := r.Topics[0].Partitions[0]
	answer := kmsg.FetchResponseTopicPartition{ErrorCode: k.code(kmsg.Fetch), RecordBatches: k.topics[r.Topics[0].Topic][asked.Partition].written[asked.FetchOffset]}
	return &kmsg.FetchResponse{Topics: []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{answer}}}}
}

func TestTheCanary(t *testing.T) {
	const setUp = "warning KafkaMonitoringIncomplete canary"
	refuses := func(k *kafka, on bool) { k.brokers[2].refusal = map[bool]*kerr.Error{true: kerr.KafkaStorageError}[on] }
	tell(t, "is off by default", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) {
			if n := k.asked[kmsg.Produce] + k.asked[kmsg.Fetch]; n > 0 {
				s.Errorf("%d writes and reads", n)
			}
		})
	})
	tell(t, "one broker takes no record", func(s *story) {
		s.haveCanary()
		s.watchHealthy()
		s.during(tick, refuses)
		s.pass(3 * minute)
		s.forget()
		s.during(4*minute, refuses)
		s.finding("KafkaCanaryFailing", "cannot write to canary-1: KAFKA_STORAGE_ERROR", "It passes on brokers 1, 3.")
		s.pass(3 * minute)
		s.expect(sent{"critical KafkaCanaryFailing 2", 2 * minute, 4 * minute})
	})
	tell(t, "a follower is to blame, on a topic that is not watched", func(s *story) {
		s.haveCanary()
		s.daemon.configure(canaryKeys + ", topics: {exclude: canary}")
		s.watchHealthy()
		s.happen(kill(3), func(k *kafka) { k.brokers[2].refusal = kerr.NotEnoughReplicas })
		s.pass(minute)
		s.finding("KafkaCanaryFailing", "This broker is not at fault", "Missing: broker 3.")
	})
	tell(t, "has no topic", func(s *story) {
		s.daemon.configure(canaryKeys)
		s.daemon.start()
		s.pass(11 * minute)
		s.finding("KafkaMonitoringIncomplete", "--create --topic canary --replica-assignment 1:2:3,2:3:1,3:1:2")
		s.expect(sent{setUp, 10 * minute, never})
	})
	tell(t, "may not read", func(s *story) {
		s.haveCanary()
		s.happen(func(k *kafka) { k.declined[kmsg.Fetch] = kerr.TopicAuthorizationFailed })
		s.daemon.start()
		s.pass(11 * minute)
		s.finding("KafkaMonitoringIncomplete", "may not read topic canary", "--operation Write --operation Read --topic canary")
		s.expect(sent{setUp, 10 * minute, never})
	})
}
