package exposition

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestEachGzipScrapeIsThePlainOneInOneMember(t *testing.T) {
	process, scrapes := prometheus.NewRegistry(), prometheus.NewCounter(prometheus.CounterOpts{Name: "scrapes_total"})
	process.MustRegister(scrapes)
	var sources []Source
	h := handlerOf(func() []Source { return sources }, process)
	for poll := range 12 {
		for range 2 {
			scrapes.Inc()
			zipped := scrape(h, "/metrics", "Accept-Encoding", "gzip").Body
			reader, err := gzip.NewReader(zipped)
			if err != nil {
				t.Fatal(err)
			}
			reader.Multistream(false)
			if got, err := io.ReadAll(reader); err != nil || zipped.Len() > 0 || !bytes.Equal(got, scrape(h, "/metrics").Body.Bytes()) {
				t.Fatalf("poll %d: the texts differ, with %d bytes left over and the error %v", poll, zipped.Len(), err)
			}
		}
		c := randomCluster(rand.New(rand.NewPCG(uint64(poll/4), 1)), 300, 50)
		for i := range c.Topics[poll].Partitions {
			c.Topics[poll].Partitions[i].End = int64(poll)
		}
		sources = []Source{{Snapshot: c}}
	}
}

func TestOnlyWhatHasChangedIsDeflatedAgain(t *testing.T) {
	families, p := collectors.Catalogue(), newPacker()
	poll := func(end int64) []Source {
		c := randomCluster(rand.New(rand.NewPCG(1, 1)), 2000, 0)
		c.Topics[0].Partitions = []snapshot.Partition{{End: end}}
		return []Source{{Snapshot: c}}
	}
	sources := poll(9)
	first := p.pack(families, sources)
	if p.pack(families, sources) != first {
		t.Error("the same poll was packed twice")
	}
	second, fresh := p.pack(families, poll(123456)), 0
	for hash, piece := range second.byHash {
		if former := first.byHash[hash]; former == nil || &former[0] != &piece[0] {
			fresh++
		}
	}
	if fresh == 0 || fresh > 3 || len(second.pieces) < 100 {
		t.Errorf("%d of %d pieces are new", fresh, len(second.pieces))
	}
}

func TestValuesAreSpeltAsStrconvDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 100_000 {
		value := float64(r.Int64N(1<<r.IntN(40))-1) * math.Pow10(r.IntN(12))
		if got, want := string(appendValue([]byte("10 "), value)), "10 "+strconv.FormatFloat(value, 'g', -1, 64); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
