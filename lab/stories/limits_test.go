//go:build full

package stories

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func liveHeap() uint64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

// It is not parallel, so that the heap is the daemon's.
func TestOneUseGroupIDsLevelOff(t *testing.T) {
	const perPoll, polls = 100, 750
	synctest.Test(t, func(t *testing.T) {
		k := newKafka("first")
		d := newDaemon(t, k, &alertmanager{})
		d.storage = filepath.Join(t.TempDir(), "state")
		d.start()
		var heap []uint64
		for poll := range polls {
			synctest.Wait()
			k.change(func(k *kafka) {
				for i := range perPoll {
					delete(k.groups, fmt.Sprint("job-", poll-3, "-", i))
					addGroup(fmt.Sprint("job-", poll, "-", i))(k)
				}
			})
			if time.Sleep(tick); (poll+1)%(polls/5) == 0 {
				heap = append(heap, liveHeap()>>10)
			}
		}
		t.Logf("KiB after each 15,000 ids: %v", heap)
		if groups := strings.Count(string(d.get("/metrics")), "\nkafka_consumergroup_lag_sum{"); groups != 3*perPoll+1 {
			t.Errorf("%d groups are served", groups)
		}
		if heap[4] > heap[2]*11/10 {
			t.Errorf("the heap grows: %v KiB", heap)
		}
	})
}
