package offsetstopic

import (
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/kafka"
)

// rig is a follower of two fake brokers, on which the offsets topic is an ordinary one that we can write.
type rig struct {
	*testing.T
	cluster  *kfake.Cluster
	client   *kgo.Client
	follower *Follower
	fetches  atomic.Int64
	refusal  atomic.Int32
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, follower: Follow(&kafka.Dialer{MaxReplyBytes: 1 << 24})}
	var err error
	r.cluster, err = kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(1, Topic))
	r.must(err)
	t.Cleanup(r.cluster.Close)
	t.Cleanup(r.follower.Close)
	r.must(r.cluster.MoveTopicPartition(Topic, 0, 0))
	r.client, err = kgo.NewClient(kgo.SeedBrokers(r.cluster.ListenAddrs()...), kgo.MetadataMinAge(10*time.Millisecond))
	r.must(err)
	t.Cleanup(r.client.Close)
	r.cluster.ControlKey(kmsg.Fetch.Int16(), r.inspectFetch)
	return r
}

func (r *rig) inspectFetch(request kmsg.Request) (kmsg.Response, error, bool) { //nolint:revive // kfake's signature
	r.cluster.KeepControl()
	defer r.fetches.Add(1)
	req := request.(*kmsg.FetchRequest)
	if req.SessionID != 0 || req.SessionEpoch != -1 || req.ReplicaID != -1 || req.Topics[0].Partitions[0].CurrentLeaderEpoch != -1 {
		r.Errorf("a fetch that could do harm: %+v", req)
	}
	code := int16(r.refusal.Load())
	if code == 0 {
		return nil, nil, false
	}
	resp := req.ResponseKind().(*kmsg.FetchResponse)
	resp.Topics = []kmsg.FetchResponseTopic{{Topic: Topic, Partitions: []kmsg.FetchResponseTopicPartition{{ErrorCode: code}}}}
	return resp, nil, true
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) store(generation int32) {
	record := groupRecord("g", 3, generation, 6000)
	r.must(r.client.ProduceSync(r.Context(), &kgo.Record{Topic: Topic, Key: record.Key, Value: record.Value}).FirstErr())
}

func (r *rig) until(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatal("never saw ", what)
		}
	}
}

func (r *rig) awaitFetches(n int64) {
	n += r.fetches.Load()
	r.until("a fetch", func() bool { return r.fetches.Load() >= n })
}

func (r *rig) expect(want ...int32) {
	r.Helper()
	var got []int32
	var batch Batch
	r.until("the generations", func() bool {
		batch = r.follower.Drain()
		for _, g := range batch.Generations {
			got = append(got, g.Generation)
		}
		return len(got) >= len(want)
	})
	if !slices.Equal(got, want) || batch.Err != nil {
		r.Fatalf("got %v and error %v, want %v", got, batch.Err, want)
	}
}

func (r *rig) expectError(want error) {
	r.Helper()
	r.until(want.Error(), func() bool { return errors.Is(r.follower.Drain().Err, want) })
}

func TestStartsAtTheEndAndKeepsItsPlaceAcrossLeaders(t *testing.T) {
	r := newRig(t)
	r.store(1)
	r.follower.SetLeaders(r.cluster.ListenAddrs()[:1])
	r.awaitFetches(1)
	r.store(2)
	r.expect(2)

	r.must(r.cluster.MoveTopicPartition(Topic, 0, 1))
	r.expectError(kafka.NotLeaderOrFollower)
	r.store(3)
	r.follower.SetLeaders([]string{""})
	r.expectError(errNoLeader)
	r.store(4)
	r.follower.SetLeaders(r.cluster.ListenAddrs()[1:])
	r.expect(3, 4)
}

func TestNewTopicIsReadFromItsStart(t *testing.T) {
	r := newRig(t)
	r.follower.SetLeaders(nil)
	r.store(1)
	r.follower.SetLeaders(r.cluster.ListenAddrs()[:1])
	r.expect(1)
}

func TestRefusalIsReportedAndTruncationSkipsToTheEnd(t *testing.T) {
	r := newRig(t)
	r.refusal.Store(int32(kafka.TopicAuthorizationFailed))
	r.follower.SetLeaders(r.cluster.ListenAddrs()[:1])
	r.expectError(kafka.TopicAuthorizationFailed)
	r.store(1)
	r.refusal.Store(int32(kafka.OffsetOutOfRange))
	r.awaitFetches(2)
	r.refusal.Store(0)
	r.awaitFetches(1)
	r.store(2)
	r.expect(2)
}
