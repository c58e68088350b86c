package stories

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const volumeBytes = 20 << 20 // small, so that the topics' growth matters to it

// disk is a broker's one log directory.
type disk struct {
	// used is the share of the volume in use, by the hours since it was set. It is 0.4 unless given.
	used       func(hours float64) float64
	since      time.Time
	dirOffline bool
}

func (k *kafka) describeLogDirs(id int32, r *kmsg.DescribeLogDirsRequest) kmsg.Response {
	if code := k.code(kmsg.DescribeLogDirs); code != 0 {
		return &kmsg.DescribeLogDirsResponse{ErrorCode: code}
	}
	d, used := k.brokers[id].disk, 0.4
	if d.dirOffline {
		return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{{Dir: "/data", ErrorCode: kerr.KafkaStorageError.Code}}}
	} else if d.used != nil {
		used = d.used(time.Since(d.since).Hours())
	}
	dir := kmsg.DescribeLogDirsResponseDir{Dir: "/data", TotalBytes: volumeBytes, UsableBytes: int64((1 - used) * volumeBytes)}
	for name, partitions := range k.topics {
		if r.Topics != nil && !slices.ContainsFunc(r.Topics, func(t kmsg.DescribeLogDirsRequestTopic) bool { return t.Topic == name }) {
			continue
		}
		topic := kmsg.DescribeLogDirsResponseDirTopic{Topic: name}
		for i, p := range partitions {
			if slices.Contains(p.replicas, id) {
				topic.Partitions = append(topic.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{Partition: int32(i), Size: (p.endAt(time.Now()) - p.start) * recordBytes})
			}
		}
		dir.Topics = append(dir.Topics, topic)
	}
	return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{dir}}
}

// fill sets the future of broker 2's disk.
func fill(used func(hours float64) float64) func(*kafka) {
	return func(k *kafka) { k.brokers[2].disk = disk{used: used, since: time.Now()} }
}

func level(share float64) func(*kafka) { return fill(func(float64) float64 { return share }) }

func TestDisks(t *testing.T) {
	const ticket, page = "warning KafkaDiskFilling 2", "critical KafkaDiskNearlyFull 2"
	tell(t, "will fill within six hours", func(s *story) {
		s.watchHealthy()
		s.happen(produce(20, 20, 20), fill(func(h float64) float64 { return 0.4 + 0.12*h }))
		s.pass(45 * minute)
		s.finding("KafkaDiskFilling", "is 49% full, and will be full in about 4h15m", "Topic orders grows fastest", "orders (5.86 KiB a second")
		// The pace is taken from the slower half of half an hour, which says six hours after 26 minutes.
		s.expect(sent{ticket, 36*minute + tick, never})
	})
	tell(t, "will fill within the hour, across a restart", func(s *story) {
		s.daemon.storage = s.TempDir()
		s.watchHealthy()
		s.happen(fill(func(h float64) float64 { return 0.4 + 0.72*h }))
		for range 3 { // heavy writes make it drop out of sync now and then
			s.pass(4 * minute)
			s.during(2*tick, func(k *kafka, on bool) { k.topics["orders"][0].adding = map[bool][]int32{true: {2}}[on] })
			s.pass(2 * tick)
		}
		s.daemon.stop()
		s.daemon.start()
		s.pass(5 * minute)
		s.finding("KafkaDiskNearlyFull", "will be full in about 30m")
		s.happen(level(0.3))
		s.pass(2 * minute)
		s.expect(sent{page, 9*minute + 2*tick, 20 * minute}, sent{ticket, 14*minute + 2*tick, 20 * minute})
	})
	tell(t, "85% and then 95% full", func(s *story) {
		s.happen(level(0.86))
		s.daemon.start()
		s.pass(15 * minute)
		s.finding("KafkaDiskFilling", "is 86% full", "not growing")
		s.happen(level(0.96))
		s.pass(10 * minute)
		s.happen(level(0.5))
		s.pass(2 * minute)
		s.expect(sent{ticket, 10 * minute, 25 * minute}, sent{page, 20 * minute, 25 * minute})
	})
	tell(t, "rises and falls with retention", func(s *story) {
		s.happen(fill(func(h float64) float64 { return 0.5 + 0.05*math.Mod(h*12, 1) }))
		s.daemon.start()
		s.pass(15 * minute) // the first rise may be pending, as nothing tells it from a real one
		s.passQuietly(45 * minute)
		s.expect()
	})
	tell(t, "a log directory is offline", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) { k.brokers[2].dirOffline = true })
		s.pass(5 * minute)
		s.finding("KafkaLogDirOffline", "/data of broker 2")
		s.happen(restart(2))
		s.pass(2 * minute)
		s.expect(sent{"critical KafkaLogDirOffline 2", minute, 5 * minute})
	})
}
