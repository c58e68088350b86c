package statuspage

import (
	"net/http"
	"net/http/httptest"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/status/statustest"
)

// BenchmarkView measures each view of 10,000 groups that are all stalled, paging and ticketed. cpu-ms counts the garbage collector too.
// The first view after a poll also does that poll's shared work. The poll's own rules are measured for comparison.
func BenchmarkView(b *testing.B) {
	ids := statustest.Numbered(10_000)
	s, stall := statustest.New("", ids...), statustest.Stall(ids...)
	s.Pass(16*time.Minute, stall)
	site := behindPrefix(s.Clusters)
	view := func(path string) func() {
		return func() {
			reply := httptest.NewRecorder()
			if site.ServeHTTP(reply, httptest.NewRequestWithContext(b.Context(), http.MethodGet, prefix+path, nil)); reply.Code != http.StatusOK {
				b.Fatalf("%s: %d", path, reply.Code)
			}
		}
	}
	measure := func(name string, before, work func()) {
		b.Run(name, func(b *testing.B) {
			var used time.Duration
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				before()
				b.StartTimer()
				began := cpuTime(b)
				work()
				used += cpuTime(b) - began
			}
			b.ReportMetric(used.Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
	poll := func() { s.Poll(stall) }
	measure("poll", func() {}, poll)
	measure("first status", func() { poll(); runtime.GC() }, view("/"))
	measure("first group", func() { poll(); runtime.GC() }, view("/group?id=group-09999"))
	measure("first topic", func() { poll(); runtime.GC() }, view("/topic?name=orders"))
	measure("first incidents", func() { poll(); runtime.GC() }, view("/incidents"))
	for _, page := range [][2]string{
		{"status", "/"}, {"search", "/?q=10.0.0.9"}, {"group", "/group?id=group-09999"}, {"topic", "/topic?name=orders"}, {"broker", "/broker?id=1"},
		{"findings", "/finding?alert=KafkaConsumerGroupStalled&findings=900"}, {"incidents", "/incidents"}, {"wave", "/incidents?wave=" + s.Clusters()[0].Book[0].Wave},
		{"groups API", "/api/v1/groups?limit=500"}, {"findings API", "/api/v1/findings"},
	} {
		view(page[1])()
		measure(page[0], func() {}, view(page[1]))
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
