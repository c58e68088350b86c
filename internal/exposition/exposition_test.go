package exposition

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func randomText(r *rand.Rand) string {
	pieces := []string{"a", "orders", `"`, `\`, "\n", "\xff", "\uFFFD", "ff", "é", "{", "}", ",", " ", "#", "\x00"}
	var s strings.Builder
	for range r.IntN(5) {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

func randomValue(r *rand.Rand) float64 {
	edges := []float64{0, math.Copysign(0, -1), 1, -1, 999_999, 1e6, -1e6, 0.1, 1e-7, 1e21, math.MaxInt64, math.NaN(), math.Inf(1), math.Inf(-1)}
	switch r.IntN(3) {
	case 0:
		return edges[r.IntN(len(edges))]
	case 1:
		return float64(r.Int64N(1 << r.IntN(62)))
	}
	return r.NormFloat64() * 1000
}

func randomCluster(r *rand.Rand, topics, groups int) *snapshot.Cluster {
	c := &snapshot.Cluster{Up: true, DepartureReasons: r.IntN(2) == 0, Brokers: []snapshot.Broker{{ID: 1, Up: true, Listed: true, Address: "b:9092"}}}
	c.Brokers[0].Canary, c.Brokers[0].LogDirs = &snapshot.Canary{}, []snapshot.LogDir{{Path: randomText(r)}}
	for range r.IntN(9) {
		c.Brokers[0].Canary.Produce.Observe(r.ExpFloat64())
	}
	for i := range topics {
		topic := snapshot.Topic{Name: fmt.Sprint(randomText(r), "-", i), EpochChanges: opt.Of(r.Int64N(9))}
		for range r.IntN(12) {
			topic.Partitions = append(topic.Partitions, snapshot.Partition{Leader: r.Int32N(3) - 1, End: r.Int64N(1<<r.IntN(62)) - 1, Replicas: 3, InSync: 2})
		}
		c.Topics = append(c.Topics, topic)
	}
	ids := map[string]bool{}
	for range groups {
		g := snapshot.Group{ID: randomText(r), State: randomText(r), Assignor: randomText(r), Status: snapshot.OK}
		for i := range min(topics, 5) {
			gt := snapshot.GroupTopic{Topic: &c.Topics[i], MaxLagSeconds: opt.Of(randomValue(r))}
			for range gt.Topic.Partitions {
				gt.Commits = append(gt.Commits, snapshot.Commit{Offset: r.Int64N(3e6) - 1, Lag: opt.Of(r.Int64N(100) - 5)})
			}
			g.Topics = append(g.Topics, gt)
		}
		if !ids[g.ID] {
			ids[g.ID], c.Groups = true, append(c.Groups, g)
		}
	}
	return c
}

func writeReference(w io.Writer, families []metric.Family, sources []Source) error {
	registry := prometheus.NewRegistry()
	registry.MustRegister(reference{families, sources})
	gathered, err := registry.Gather()
	for _, family := range gathered {
		_, writeErr := expfmt.MetricFamilyToText(w, family)
		err = errors.Join(err, writeErr)
	}
	return err
}

// byFamily sorts families and the series in each, but keeps a series with the header that it was written under.
func byFamily(text string) []string {
	blocks := strings.Split("\n"+strings.TrimSuffix(text, "\n"), "\n# HELP ")
	for i, block := range blocks {
		blocks[i] = strings.Join(slices.Sorted(strings.SplitSeq(block, "\n")), "\n")
	}
	slices.Sort(blocks)
	return blocks
}

func TestStreamedTextEqualsClientGolang(t *testing.T) {
	families := collectors.Catalogue()
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		var sources []Source
		for i, count := 0, 1+r.IntN(3); i < count; i++ {
			source := Source{Snapshot: randomCluster(r, r.IntN(8), r.IntN(30)), Labels: map[string]string{}}
			if count > 1 {
				source.Labels[metric.ClusterLabel] = fmt.Sprint("c", i)
			}
			for _, name := range []string{"a", "env", "zone"}[:r.IntN(4)] {
				source.Labels[name] = metric.LabelValue(randomText(r))
				source.Labels[config.SharedLabels()[r.IntN(len(config.SharedLabels()))]] = "own"
			}
			source.Omitted, _ = Select(families, source.Snapshot, limited(r.IntN(4) > 0, 1+r.IntN(5000)))
			sources = append(sources, source)
		}
		var fast, slow strings.Builder
		if err := errors.Join(writeText(&fast, families, sources), writeReference(&slow, families, sources)); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		got, want := byFamily(fast.String()), byFamily(slow.String())
		if len(got) != len(want) {
			t.Fatalf("seed %d: %d families, want %d", seed, len(got), len(want))
		}
		for i := range want {
			if got[i] != want[i] {
				t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, got[i], want[i])
			}
		}
	}
}

const protobuf = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited"

func handlerOf(sources func() []Source, process prometheus.Gatherer) http.Handler {
	all := func(string) ([]Source, error) { return sources(), nil }
	return Handler(Options{Families: collectors.Catalogue(), Sources: all, Process: process, Logger: slog.New(slog.DiscardHandler), MaxRequests: 2})
}

func scrape(h http.Handler, target string, headers ...string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	h.ServeHTTP(reply, request)
	return reply
}

func TestALargeScrapeIsTextOnly(t *testing.T) {
	sources := []Source{{Snapshot: randomCluster(rand.New(rand.NewPCG(1, 1)), 4000, 0)}}
	h := handlerOf(func() []Source { return sources }, prometheus.NewRegistry())
	if reply := scrape(h, "/metrics", "Accept", protobuf); reply.Code != http.StatusNotAcceptable || !strings.Contains(reply.Body.String(), "add text/plain") {
		t.Errorf("%d %.200s", reply.Code, reply.Body)
	}
}

func TestScrapesPastTheLimitAreRefused(t *testing.T) {
	began, release := make(chan struct{}, 3), make(chan struct{})
	h := handlerOf(func() []Source {
		began <- struct{}{}
		<-release
		return nil
	}, prometheus.NewRegistry())
	var stalled sync.WaitGroup
	for range 2 {
		stalled.Go(func() { scrape(h, "/metrics") })
		<-began
	}
	if reply := scrape(h, "/metrics"); reply.Code != http.StatusServiceUnavailable || !strings.Contains(reply.Body.String(), "--web.max-requests") {
		t.Errorf("the third: %d %s", reply.Code, reply.Body)
	}
	close(release)
	if stalled.Wait(); scrape(h, "/metrics").Code != http.StatusOK {
		t.Error("a later one is refused too")
	}
}

func TestNegotiation(t *testing.T) {
	process := prometheus.NewRegistry()
	process.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: "process_example"}))
	sources := []Source{{Snapshot: &snapshot.Cluster{Up: true}}}
	handler := handlerOf(func() []Source { return sources }, process)
	for _, test := range []struct{ accept, encoding, wantType, wantEncoding string }{
		{"", "", "text/plain", ""},
		{"application/openmetrics-text;version=1.0.0;q=0.6,text/plain;version=0.0.4;q=0.3", "gzip", "text/plain", "gzip"},
		{"*/*", "br, GZIP;q=0.5", "text/plain", "gzip"},
		{"*/*", "gzip; q=0", "text/plain", ""},
		{protobuf + ";q=0.6,application/openmetrics-text;version=1.0.0;q=0.5,text/plain;version=0.0.4;q=0.3,*/*;q=0.2", "gzip", "text/plain", "gzip"},
		{protobuf + ";q=0.5, */*;q=0.4", "", "text/plain", ""},
		{protobuf + ",text/plain;version=0.0.4;q=0", "", "application/vnd.google.protobuf", ""},
		{protobuf, "", "application/vnd.google.protobuf", ""},
		{protobuf, "gzip", "application/vnd.google.protobuf", "gzip"},
	} {
		request := httptest.NewRequest(http.MethodGet, "/metrics", nil)
		request.Header = http.Header{"Accept": {test.accept}, "Accept-Encoding": {test.encoding}}
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		if !strings.HasPrefix(reply.Header().Get("Content-Type"), test.wantType) || reply.Header().Get("Content-Encoding") != test.wantEncoding {
			t.Fatalf("%+v: got %v", test, reply.Header())
		}
		var body io.Reader = reply.Body
		if test.wantEncoding == "gzip" {
			var err error
			if body, err = gzip.NewReader(body); err != nil {
				t.Fatal(err)
			}
		}
		plain, err := io.ReadAll(body)
		if err != nil {
			t.Fatal(err)
		}
		var names []string
		decoder := expfmt.NewDecoder(bytes.NewReader(plain), expfmt.ResponseFormat(reply.Header()))
		for family := new(dto.MetricFamily); decoder.Decode(family) == nil; {
			names = append(names, family.GetName())
		}
		if !slices.Contains(names, "kafka_up") || !slices.Contains(names, "process_example") {
			t.Errorf("%+v: got the families %v", test, names)
		}
	}
}

func TestTheSeriesLimitDropsPartitionsFirstAndHealthNever(t *testing.T) {
	families := collectors.Catalogue()
	c := randomCluster(rand.New(rand.NewPCG(1, 1)), 20, 20)
	_, droppable := Select(families, c, limited(true, 0))
	for _, test := range []struct {
		limit        int
		gone, served string
	}{
		{droppable, "kafka_topic_partition_leader_is_preferred", "kafka_consumergroup_lag"},
		{droppable / 2, "kafka_topic_partition_leader", "kafka_consumergroup_lag_sum"},
		{1, "kafka_consumergroup_status", "kafka_up"},
	} {
		omitted, dropped := Select(families, c, limited(true, test.limit))
		if !omitted[test.gone] || omitted[test.served] || dropped == 0 {
			t.Errorf("limit %d: dropped %d series, in %v", test.limit, dropped, omitted)
		}
	}
	if omitted, dropped := Select(families, c, limited(false, 1e6)); !omitted["kafka_consumergroup_lag"] || omitted["kafka_consumergroup_lag_sum"] || dropped != 0 {
		t.Errorf("topic-level series: dropped %d series, in %v", dropped, omitted)
	}
}

func BenchmarkScrape(b *testing.B) {
	families := collectors.Catalogue()
	sources := []Source{{Snapshot: randomCluster(rand.New(rand.NewPCG(1, 1)), 2000, 2000)}}
	for name, write := range map[string]func(io.Writer, []metric.Family, []Source) error{"streamed": writeText, "client_golang": writeReference} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := write(io.Discard, families, sources); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func limited(partitionSeries bool, series int) config.Cluster {
	return config.Cluster{PartitionSeries: partitionSeries, Limits: config.Limits{Series: config.Count(series)}}
}
