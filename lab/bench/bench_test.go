package bench

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFramerFindsRequestsHoweverTheyAreCut(t *testing.T) {
	var format kmsg.RequestFormatter
	stream := slices.Concat(format.AppendRequest(nil, kmsg.NewPtrMetadataRequest(), 1), format.AppendRequest(nil, kmsg.NewPtrListGroupsRequest(), 2))
	for size := 1; size <= len(stream); size++ {
		var f framer
		var keys []kmsg.Key
		for piece := range slices.Chunk(stream, size) {
			f.scan(piece, func(key kmsg.Key) { keys = append(keys, key) })
		}
		if want := []kmsg.Key{kmsg.Metadata, kmsg.ListGroups}; !slices.Equal(keys, want) {
			t.Errorf("in pieces of %d: found %v, want %v", size, keys, want)
		}
	}
}

// An independent client must see the cluster that the shape promises, and the tap must see that client.
func TestFakeCluster(t *testing.T) {
	c, err := startFake(shape{brokers: 3, topics: 12, groups: 7, live: true})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.addrs...))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	admin := kadm.NewClient(client)
	groups, err := admin.ListGroups(t.Context())
	if err != nil || c.polls() != 1 {
		t.Fatalf("listing groups once: %d polls, error %v", c.polls(), err)
	}
	lags, err := admin.Lag(t.Context(), groups.Groups()...)
	if err != nil {
		t.Fatal(err)
	}
	commits := 0
	for _, group := range lags {
		for _, lag := range group.Lag.Sorted() {
			if lag.Err != nil || lag.Lag < 500 || lag.Member == nil {
				t.Fatalf("%s: %+v, want an assigned partition with lag", group.Group, lag)
			}
			commits++
		}
	}
	if commits != c.commits() {
		t.Errorf("%d commits, want %d", commits, c.commits())
	}
	if seen := c.tap.read(); seen.requests <= seen.groupLists || seen.bytes == 0 {
		t.Errorf("the tap saw %+v, want all requests", seen)
	}
	if err := await(t.Context(), "the traffic to cease", time.Minute, func() bool { _, over := c.tap.burst(); return over }); err != nil {
		t.Error(err)
	}
}

func TestIncompleteScrapeIsAnError(t *testing.T) {
	page := scraped{body: []byte("# HELP lag\nlag{p=\"0\"} 1\nlag_sum{t=\"a\"} 1\nup 1\n")}
	if series, err := page.count("lag", 1); series != 3 || err != nil {
		t.Errorf("got %d series and error %v, want 3", series, err)
	}
	if _, err := page.count("lag", 3); err == nil {
		t.Error("one series of three passed as complete")
	}
}

func TestReportTellsMetFromMissedFromNotRun(t *testing.T) {
	report := results{
		{moving, epochwatchName, cost{cpu: 100 * time.Millisecond, peakRSS: 100 << 20}},
		{moving, kminionName, cost{cpu: time.Second, peakRSS: 150 << 20}},
	}.String()
	for _, want := range []string{
		"| CPU against KMinion, moving | 1/10 | 1/10.0 | met |",
		"| Peak RSS against KMinion, moving | 1/3.5 | 1/1.5 | **missed** |",
		"| CPU against kafka_exporter, 1x | 1/50 | - | not run |",
	} {
		if !strings.Contains(report, want) {
			t.Errorf("no line %q in:\n%s", want, report)
		}
	}
}
