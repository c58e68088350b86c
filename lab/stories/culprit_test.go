package stories

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/requestlog/requestlogtest"
)

// notice returns the latest alert of a name that the daemon has sent.
func (s *story) notice(name string) (latest *notice) {
	s.Helper()
	for _, n := range s.builtIn.notices {
		if n.name() == name {
			latest = n
		}
	}
	if latest == nil {
		s.Fatalf("%s was not sent", name)
	}
	return latest
}

func (s *story) annotated(annotations map[string]string, name, phrase string) {
	s.Helper()
	if !strings.Contains(annotations[name], phrase) {
		s.Errorf("%q is not in the %s of %q", phrase, name, annotations)
	}
}

func TestAnOpenTransaction(t *testing.T) {
	const blocks, page = "KafkaTransactionBlocksConsumers", "critical KafkaTransactionBlocksConsumers orders"
	opens := fault(func(k *kafka, on bool) {
		if k.topics["orders"][1].open = nil; on {
			k.topics["orders"][1].open = &transaction{"billing-7", time.Now()}
		}
	})
	tell(t, "pages with its id, once, through a failover", func(s *story) {
		s.watchHealthy()
		if s.kafka.searches > 0 {
			s.Error("transactions were listed although none was open")
		}
		s.happen(opens.begin)
		s.pass(12 * minute)
		s.during(3*minute, coordinatorsLoad)
		s.pass(5 * minute)
		s.finding(blocks, "transactional id billing-7 has kept a transaction open for 20m", "timeout is 1h", "Waiting: shop", "abort --topic orders --partition 1 --start-offset")
		if culprit := s.notice(page).first["culprit"]; culprit != "transactional id billing-7" || s.kafka.searches != 3 {
			s.Errorf("the page names %q, after %d searches of three brokers", culprit, s.kafka.searches)
		}
		s.happen(opens.end)
		s.pass(3 * minute)
		s.expect(sent{page, 10 * minute, 21 * minute}, sent{lagTicket, 15 * minute, 20 * minute})
	})
	tell(t, "pages without the ACL, and accuses no busy one", func(s *story) {
		s.watchHealthy()
		s.happen(func(k *kafka) { k.hidesTransactions = true }, opens.begin)
		s.pass(12 * minute)
		s.finding(blocks, "Culprits:[]", "describe-producers")
		if report := string(s.daemon.get("/api/v1/findings")); !strings.Contains(report, "grant Describe on transactional ids") {
			s.Errorf("not_seen lacks the ACL: %s", report)
		}
		s.expect(sent{page, 10*minute + 2*tick, never}) // the age counts from when the hold was first seen
	})
	tell(t, "is quiet while nobody waits", func(s *story) {
		s.happen(func(k *kafka) { delete(k.groups, "shop") })
		s.watchHealthy()
		s.happen(opens.begin)
		s.passQuietly(12 * minute)
		if age, _ := s.value("kafka_topic_oldest_open_transaction_seconds", "topic", "orders"); age != 720 {
			s.Errorf("it is %v s old", age)
		}
	})
}

func TestTheRequestLogNamesTheCulprit(t *testing.T) {
	const spike = "KafkaFetchSessionErrorSpike"
	crowd := fault(func(k *kafka, on bool) {
		b := k.brokers[1]
		b.evictions.set(0)
		if b.sessions = 3; on {
			b.sessions = 1000
			b.evictions.set(3)
		}
		sessionErrors(3)(k, on)
	})
	// capture pages for a crowded cache, and then logs a minute.
	capture := func(s *story, write func(*requestlogtest.Log)) {
		path := filepath.Join(s.TempDir(), "kafka-request.log")
		check(s.T, os.WriteFile(path, nil, 0o600))
		s.daemon.configure(fmt.Sprintf("broker_logs: [%q]", path))
		s.watchHealthy()
		s.happen(crowd.begin, readAt(99, 99))
		s.pass(4 * minute)
		s.finding(spike, "leak_or_small_cache", "Culprits:[]", "kafka.request.logger=DEBUG sleep 60", "kafka.request.logger=WARN")
		s.annotated(s.notice(spikePage).first, "action", "Before any restart, capture")
		var log requestlogtest.Log
		write(&log)
		check(s.T, os.WriteFile(path, []byte(log.Text(requestlogtest.Fetch.Plain)), 0o600))
		s.pass(2 * tick)
	}
	tell(t, "for as long as the alert lasts, and no longer", func(s *story) {
		capture(s, func(l *requestlogtest.Log) {
			l.Crowd()
			l.Leak(func(i int) requestlogtest.Client { return requestlogtest.Client{ID: fmt.Sprint("api-", i)} })
		})
		const culprit = "api-* on 10.0.0.7 (User:ANONYMOUS, apache-kafka-java 4.4.0)"
		s.annotated(s.notice(spikePage).annotations, "culprit", culprit)
		s.pass(12 * minute)
		s.finding(spike, "session_leak", "Culprits:["+culprit+"]", "no fault of their own: consumer-shop-*")
		link := s.prometheus.notices[len(s.prometheus.notices)-1].annotations["finding_url"]
		if page := string(s.daemon.get(strings.TrimPrefix(link, "http://localhost:9308"))); !strings.Contains(page, culprit) {
			s.Errorf("%s leads to %s", link, page)
		}
		s.happen(crowd.end)
		s.pass(12 * minute)
		s.happen(crowd.begin)
		s.pass(3 * minute)
		s.finding(spike, "leak_or_small_cache", "Culprits:[]")
	})
	tell(t, "or nobody, and the slots to set", func(s *story) {
		capture(s, func(l *requestlogtest.Log) {
			l.Lasts = 20 * time.Second
			for range 24 {
				l.Crowd()
			}
		})
		s.finding(spike, "cache_too_small", "Culprits:[]", "1224 readers", "slots=1840")
	})
}

func TestEveryPageOfManyHasItsVerdict(t *testing.T) {
	tell(t, "although only 20 findings are shown", func(s *story) {
		s.haveTeams(`{name: web, groups: g, rules: {KafkaConsumerGroupStalled: {for: 0s}}}`)
		for i := range 25 {
			s.happen(addGroup(fmt.Sprint("g", i)))
		}
		s.watchHealthy()
		s.happen(func(k *kafka) {
			for name, g := range k.groups {
				g.stalled = name != "shop"
			}
		})
		s.pass(2*minute + 2*tick)
		for i := range 25 {
			s.annotated(s.notice(fmt.Sprintf("critical %s g%d orders web", stalled, i)).annotations, "action", fmt.Sprintf("restart the client: g%d-1", i))
		}
	})
}
