package collectors

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/config"
)

type usage struct{ heapKiB, goroutines, descriptors int }

func measureUsage(t *testing.T) usage {
	t.Helper()
	runtime.GC()
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, err := os.ReadDir("/dev/fd")
	if err != nil {
		t.Fatal(err)
	}
	return usage{int(memory.HeapAlloc >> 10), runtime.NumGoroutine(), len(descriptors)}
}

// answerWithChurn makes broker 0 list 20 groups, all replaced every few polls, whose members change at each one.
// The fake keeps no state for them, so any growth is the poller's.
func answerWithChurn(f *fake) {
	polls, prefix := 0, ""
	f.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		switch req := request.(type) {
		case *kmsg.ListGroupsRequest:
			reply := &kmsg.ListGroupsResponse{Version: req.Version}
			for i := 0; f.CurrentNode() == 0 && i < 20; i++ {
				if i == 0 {
					polls++
					prefix = fmt.Sprint("g", polls/4, "-")
				}
				reply.Groups = append(reply.Groups, kmsg.ListGroupsResponseGroup{Group: fmt.Sprint(prefix, i)})
			}
			return reply, nil, true
		case *kmsg.DescribeGroupsRequest:
			reply := &kmsg.DescribeGroupsResponse{Version: req.Version}
			for _, id := range req.Groups {
				members := []kmsg.DescribeGroupsResponseGroupMember{{MemberID: fmt.Sprint("m", polls)}}
				reply.Groups = append(reply.Groups, kmsg.DescribeGroupsResponseGroup{Group: id, State: "Stable", Members: members})
			}
			return reply, nil, true
		case *kmsg.OffsetFetchRequest:
			reply := &kmsg.OffsetFetchResponse{Version: req.Version}
			for _, g := range req.Groups {
				topic := kmsg.OffsetFetchResponseGroupTopic{Topic: "orders", Partitions: []kmsg.OffsetFetchResponseGroupTopicPartition{{Offset: int64(polls % 2)}}}
				if !strings.HasPrefix(g.Group, prefix) {
					topic.Partitions = nil // it has been deleted
				}
				reply.Groups = append(reply.Groups, kmsg.OffsetFetchResponseGroup{Group: g.Group, Topics: []kmsg.OffsetFetchResponseGroupTopic{topic}})
			}
			return reply, nil, true
		}
		return nil, nil, false
	})
}

func TestSoak(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(8, "orders"))
	f.produce("orders", 0, 10)
	f.client.Close()
	answerWithChurn(f)
	f.cfg.Collectors[config.SessionProbe] = true
	poll := f.poller()
	run := func(polls int) usage {
		for i := range polls {
			if i%10 == 0 {
				f.listeners[i/10%3].dropConnections()
				f.ShufflePartitionLeaders()
			}
			c := poll()
			if len(c.Groups) != 20 || !c.Groups[0].Topics[0].Lag.Known {
				t.Fatalf("poll %d: %d groups; gaps: %v", c.Polls, len(c.Groups), c.Gaps)
			}
			scrape(t, c)
			f.log.Reset()
		}
		return measureUsage(t)
	}
	warm := run(int(2*time.Hour/time.Duration(f.cfg.PollInterval)) + 10) // fills every history
	end := run(1000)
	if end.heapKiB > warm.heapKiB+256 || end.goroutines > warm.goroutines+6 || end.descriptors > warm.descriptors+3 {
		t.Errorf("usage grew from %+v to %+v", warm, end)
	}
}
