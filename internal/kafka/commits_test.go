package kafka

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// randomCommits returns a reply for kmsg to encode, and what must be read from it.
func randomCommits(random *rand.Rand, version int16) (reply kmsg.OffsetFetchResponse, want []GroupCommits) {
	var unknown kmsg.Tags
	unknown.Set(7, []byte("later"))
	reply = kmsg.OffsetFetchResponse{Version: version, ThrottleMillis: 250, UnknownTags: unknown}
	for _, id := range []string{"asked", "", "\xff"} {
		group := kmsg.OffsetFetchResponseGroup{Group: id, ErrorCode: int16(random.IntN(40)), UnknownTags: unknown}
		read := GroupCommits{Group: id, ErrorCode: group.ErrorCode, Topics: []TopicCommits{}}
		for _, name := range []string{"orders", "o", "billing"}[random.IntN(3):] {
			topic, single := kmsg.OffsetFetchResponseGroupTopic{Topic: name}, kmsg.OffsetFetchResponseTopic{Topic: name}
			partitions := []PartitionCommit{}
			for range random.IntN(4) {
				p := kmsg.OffsetFetchResponseGroupTopicPartition{
					Partition: random.Int32(), Offset: random.Int64(), LeaderEpoch: random.Int32(), ErrorCode: int16(random.IntN(40)),
					Metadata: []*string{nil, new(""), new("a note")}[random.IntN(3)], UnknownTags: unknown,
				}
				topic.Partitions, single.Partitions = append(topic.Partitions, p), append(single.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
				if version < 5 {
					p.LeaderEpoch = -1
				}
				partitions = append(partitions, PartitionCommit{p.Offset, p.Partition, p.LeaderEpoch, p.ErrorCode})
			}
			group.Topics, reply.Topics, read.Topics = append(group.Topics, topic), append(reply.Topics, single), append(read.Topics, TopicCommits{[]byte(name), partitions})
		}
		if reply.Groups, reply.ErrorCode, want = append(reply.Groups, group), group.ErrorCode, append(want, read); version < 8 {
			break
		}
	}
	return reply, want
}

func TestCommitsAreReadAsKmsgWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	lowest, highest := usable(kmsg.OffsetFetch, 0)
	for version := lowest; version <= highest; version++ {
		request := &CommitsRequest{kmsg.OffsetFetchRequest{Version: version, Group: "asked"}}
		for range 20 {
			reply, want := randomCommits(random, version)
			body, got := reply.AppendTo(nil), request.ResponseKind().(*Commits)
			if err := got.ReadFrom(body); err != nil || !reflect.DeepEqual(got.Groups, want) {
				t.Fatalf("v%d: got %+v, %v; want %+v", version, got.Groups, err, want)
			}
			if millis, _ := got.Throttle(); version >= 3 && millis != 250 {
				t.Fatalf("v%d: the throttle is %d ms", version, millis)
			}
			for length := range body {
				if request.ResponseKind().ReadFrom(body[:length]) == nil {
					t.Fatalf("v%d: %d bytes of %d pass for a reply", version, length, len(body))
				}
			}
		}
	}
}
