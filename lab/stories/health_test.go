package stories

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

func TestADeadBrokerIsDownWhileReplicaListsNameIt(t *testing.T) {
	tickets := func(until time.Duration) []sent {
		return []sent{
			{"warning KafkaBrokerDown 3", 5 * minute, until},
			{"warning KafkaUnderReplicated orders", 15 * minute, never}, {"warning KafkaUnderReplicated " + offsetsTopic, 15 * minute, never},
		}
	}
	isDown := func(s *story) {
		s.Helper()
		if up, found := s.value("kafka_broker_up", "broker", "3"); up != 0 || !found {
			s.Errorf("at %s kafka_broker_up is %v (present: %t)", s.at(time.Now()), up, found)
		}
	}
	tell(t, "before epochwatch starts", func(s *story) {
		s.happen(kill(3))
		s.daemon.start()
		s.pass(0)
		isDown(s)
		s.pass(20 * minute)
		s.expect(tickets(never)...)
	})
	tell(t, "for over an hour", func(s *story) {
		s.watchHealthy()
		s.happen(kill(3))
		s.pass(70 * minute)
		isDown(s)
		s.expect(tickets(never)...)
	})
	tell(t, "drained and removed", func(s *story) {
		s.watchHealthy()
		s.happen(drain(3))
		s.pass(minute)
		s.happen(kill(3))
		s.pass(20 * minute)
		if _, found := s.value("kafka_broker_up", "broker", "3"); found || len(s.findings) > 0 {
			s.Errorf("it is still a broker (%t), or has findings: %+v", found, s.findings)
		}
		s.expect()
	})
}

func TestFailedDeliveryIsACriticalFinding(t *testing.T) {
	for says, failure := range map[string]func(*alertmanager){
		"401 Unauthorized":   func(a *alertmanager) { a.refusal = http.StatusUnauthorized },
		"400 Bad Request":    func(a *alertmanager) { a.refusal = http.StatusBadRequest },
		"connection refused": func(a *alertmanager) { a.away = true },
	} {
		tell(t, says, func(s *story) {
			s.watchHealthy()
			s.builtIn.change(failure)
			s.pass(minute + tick) // the watchdog is sent each minute
			f := s.finding("EpochwatchDeliveryFailing", says, "http://alertmanager:9093")
			if f.Severity != api.Critical || f.State != api.Firing || !strings.Contains(string(s.daemon.get("/")), f.Summary) {
				s.Errorf("it is not critical, or not on the status page: %+v", f)
			}
			s.builtIn.change(func(a *alertmanager) { a.refusal, a.away = 0, false })
			if s.pass(minute + tick); len(s.findings) > 0 {
				s.Errorf("after delivery works again: %+v", s.findings)
			}
			s.expect()
		})
	}
}

func TestClustersThatShareAJob(t *testing.T) {
	join := func(s *story, clusterID, keys string) {
		other := newDaemon(s.T, newKafka(clusterID), &alertmanager{})
		other.configure(keys)
		other.start()
		s.others = append(s.others, other)
	}
	tell(t, "unnamed", func(s *story) {
		s.watchHealthy()
		join(s, "second", "")
		s.pass(10 * minute)
		const ticket = "warning EpochwatchClustersUnnamed"
		s.expectFromPrometheus(sent{ticket, 5 * minute, never})
		if !slices.ContainsFunc(s.prometheus.notices, func(n *notice) bool {
			return n.name() == ticket && strings.Contains(n.annotations["description"], "holds 2 Kafka cluster ids") && strings.Contains(n.annotations["description"], "--kafka.cluster")
		}) {
			s.Error("no ticket says what is wrong, and how to name the clusters")
		}
	})
	tell(t, "named", func(s *story) {
		s.daemon.configure("name: first")
		join(s, "second", "name: second")
		s.watchHealthy()
		s.happen(fault(noBrokerAnswers).begin)
		s.pass(10 * minute)
		s.expect(sent{unreachable, 2 * minute, never})
	})
	tell(t, "one is given a name", func(s *story) {
		s.watchHealthy()
		s.reload("name: first")
		s.pass(10 * minute)
		s.expect()
	})
	tell(t, "an unnamed one loses its epochwatch as a named one appears", func(s *story) {
		s.watchHealthy()
		s.daemon.stop()
		join(s, "second", "name: second")
		s.pass(10 * minute)
		s.expectFromPrometheus(sent{"critical EpochwatchDown", 5 * minute, never})
	})
	tell(t, "replicas of one", func(s *story) {
		s.watchHealthy()
		join(s, "first", "")
		s.pass(10 * minute)
		s.expect()
	})
}
