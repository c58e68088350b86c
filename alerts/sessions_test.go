package alerts

import (
	"regexp"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestFetchSessionErrors(t *testing.T) {
	const spike = "KafkaFetchSessionErrorSpike "
	runVerdicts(t, []verdictCase{
		{"healthy", brief, func(s *scene) { s.readers(3) }, "", nil},
		{"a trickle", long, func(s *scene) { s.always(notFound, 0.05) }, "info FetchSessionErrors harmless", nil},
		{"at the threshold", brief, func(s *scene) { s.always(notFound, 1) }, "info FetchSessionErrors harmless", nil},
		{
			"over the threshold for a whole short sample", brief, func(s *scene) { s.always(notFound, 1.5) },
			"critical? " + spike + "client_bug", []string{"1.5 fetches a second", "first poll, 20s ago", "lasted 2m", "evicted nothing"},
		},
		{
			"a short burst is not a spike", brief, func(s *scene) { s.count(notFound, 20, brief, brief-4*time.Second) },
			"info FetchSessionErrors harmless", []string{"80 times"},
		},
		{
			"a large burst", long, func(s *scene) { s.count(notFound, 100, 50*time.Second, 46*time.Second) },
			"warning KafkaFetchSessionErrorBurst client_bug", []string{"400 times in 2m"},
		},
		{
			"a spike that the alert still waits on", long, func(s *scene) { s.count(notFound, 3, 30*time.Second, 0) },
			"critical? " + spike + "client_bug", []string{"may yet pass"},
		},
		{
			"a spike that outlasted the wait", long, func(s *scene) { s.count(notFound, 5, 3*time.Minute, 0) },
			"critical " + spike + "client_bug; warning KafkaFetchSessionErrorBurst client_bug", nil,
		},
		{"a spike that is long over", long, func(s *scene) { s.count(notFound, 5, 20*time.Minute, 10*time.Minute) }, "", nil},
		{"errors before the sample", brief, func(s *scene) { s.count(notFound, 1, time.Hour, time.Minute) }, "info FetchSessionErrors harmless", []string{"not in the 20s watched"}},
		{"a burst after a restart", long, func(s *scene) {
			s.Broker(1).MBeans.StartTime = opt.Of(s.ago(time.Minute))
			s.count(notFound, 100, 50*time.Second, 46*time.Second)
		}, "info FetchSessionErrors broker_restart", nil},
		{"a restart does not excuse errors that go on", brief, func(s *scene) {
			s.Broker(1).MBeans.StartTime = opt.Of(s.ago(time.Minute))
			s.always(notFound, 5)
		}, "critical? " + spike + "client_bug", nil},
		{"a counter that a restart reset", brief, func(s *scene) {
			s.until(brief/2, func(c *snapshot.Cluster) { notFound(c.Broker(1).MBeans, 9000) })
		}, "", nil},
		{"old readings of a broker that is no longer read", brief, func(s *scene) {
			s.always(notFound, 5)
			s.Broker(1).MBeans = nil
		}, "", nil},
		{"hidden evictions", brief, func(s *scene) {
			s.always(notFound, 5)
			s.Broker(1).MBeans.Evictions.Known = false
		}, "critical? " + spike + "undetermined; warning KafkaFetchSessionErrorBurst undetermined", nil},
		{"a spike of topic id errors", brief, func(s *scene) { s.always(errorMeter("Fetch", "FETCH_SESSION_TOPIC_ID_ERROR"), 4) }, "critical? " + spike + "client_bug", []string{"topic ids and topic names"}},
		{"a trickle of invalid epochs", brief, func(s *scene) { s.always(invalidEpoch, 0.5) }, "info FetchSessionErrors harmless", nil},
		{
			"a spike of invalid epochs", brief, func(s *scene) { s.always(invalidEpoch, 4); s.readers(1) },
			"critical? " + spike + "client_bug", []string{"INVALID_FETCH_SESSION_EPOCH", "the cache plays no part", "No group was seen standing still"},
		},
	})
}

func TestCrowdedCache(t *testing.T) {
	const thrashing = "warning? KafkaFetchSessionCacheThrashing "
	leak := func(s *scene) {
		s.fillCache()
		s.always(evictions, 8)
	}
	runVerdicts(t, []verdictCase{
		{"full", brief, func(s *scene) { s.fillCache() }, "info FetchSessionCacheFull harmless", []string{"session-probe"}},
		{"routine evictions", long, func(s *scene) { s.fillCache(); s.always(evictions, 3) }, "info FetchSessionCacheFull harmless", []string{"turnover 0.36"}},
		{"a leak", brief, func(s *scene) { leak(s); s.readers(50) }, thrashing + "session_leak", []string{"more slots will just refill", "demand is 52 sessions"}},
		{"a leak with a few victims", brief, func(s *scene) { leak(s); s.always(notFound, 2) }, "critical? KafkaFetchSessionErrorSpike session_leak; " + thrashing + "session_leak", nil},
		{"demand too near the size to blame a leak", brief, func(s *scene) { leak(s); s.readers(700) }, thrashing + "leak_or_small_cache", []string{"cannot tell", "Before any restart", "--entity-name 1 --add-config kafka.request.logger=DEBUG", "Culprits:[]"}},
		{"filtered groups may hide the demand", brief, func(s *scene) {
			leak(s)
			s.cluster.Groups.Include = &config.Pattern{Regexp: regexp.MustCompile("^shop")}
		}, thrashing + "leak_or_small_cache", []string{"lower bound"}},
		{"live victims that no group accounts for", brief, func(s *scene) {
			s.fillCache()
			s.always(evictions, 0.5)
			s.always(notFound, 0.5)
		}, thrashing + "leak_or_small_cache", nil},
		{"too small", brief, func(s *scene) {
			leak(s)
			s.readers(1400)
			s.Broker(1).ReplicaFetchers = opt.Of[int64](10)
		}, thrashing + "cache_too_small", []string{"cache.slots=2136", "(1400 consumers + 20 followers) x 1.5", "2 other brokers x 10"}},
		{"too small, sized for a broker down", brief, func(s *scene) {
			leak(s)
			for i, g := 0, s.readers(3000); i < 1800; i++ {
				g.Members[i].Assigned[0].Partitions = []int32{1, 2}
			}
		}, thrashing + "cache_too_small", []string{"1800 consumers with one broker down", "=2704"}},
		{"clients without sessions are no demand", brief, func(s *scene) {
			leak(s)
			for i, g := 0, s.readers(1400); i < 1400; i++ {
				g.Members[i].ClientID = "rdkafka"
			}
		}, thrashing + "session_leak", nil},
		{"slots unknown", brief, func(s *scene) { leak(s); s.Broker(1).SessionSlots = opt.Value[int64]{} }, thrashing + "session_leak", []string{"size could not be read"}},
		{"too small and silent", brief, func(s *scene) { s.fillCache(); s.readers(1400) }, "info FetchSessionCacheFull cache_too_small", nil},
		{"refused, without MBeans", brief, func(s *scene) {
			s.probe(10)
			s.readers(1400)
			s.withoutMBeans()
		}, "warning? KafkaFetchSessionsRefused cache_too_small", []string{"refused 100%"}},
		{"refused for no known reader", brief, func(s *scene) { s.probe(10); s.fillCache() }, "warning? KafkaFetchSessionsRefused leak_or_small_cache", nil},
		{"fewer slots than shards", brief, func(s *scene) { s.probe(10); s.Broker(1).SessionSlots = opt.Of[int64](7) }, "warning? KafkaFetchSessionsRefused cache_too_small", []string{"default is 1000"}},
		{"overbooked, by the protocol alone", brief, func(s *scene) { s.readers(999); s.withoutMBeans() }, "info FetchSessionCacheFull cache_too_small", []string{"would confirm it"}},
		{"just fits, by the protocol alone", brief, func(s *scene) { s.readers(998); s.withoutMBeans() }, "", nil},
		{"sometimes refused", brief, func(s *scene) { s.probe(5) }, "", nil},
	})
}
