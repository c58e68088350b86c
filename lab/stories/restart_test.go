package stories

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

// remember gives the daemon a store, before the start.
func (s *story) remember() { s.daemon.storage = s.TempDir() }

// kill leaves the store as it was, without what the daemon writes on its way out.
func (s *story) kill() {
	synctest.Wait()
	left := s.TempDir()
	check(s.T, os.CopyFS(left, os.DirFS(s.daemon.storage)))
	s.daemon.stop()
	s.daemon.storage = left
}

// away kills the daemon, and starts it again after a time.
func (s *story) away(d time.Duration, meanwhile ...func(*kafka)) {
	s.kill()
	s.happen(meanwhile...)
	if d > 5*minute {
		time.Sleep(d) // only the built-in evaluator is judged after so long
	} else {
		s.pass(d)
	}
	s.daemon.start()
}

// expectBuiltIn leaves Prometheus out, which pages for the absence itself.
func (s *story) expectBuiltIn(want ...sent) {
	s.Helper()
	s.expectFrom("built in", s.builtIn, want)
}

func (s *story) incidents(query string) []api.Incident {
	var list api.Incidents
	check(s.T, json.Unmarshal(s.daemon.get("/api/v1/incidents?"+query), &list))
	return list.Incidents
}

// incident returns the only incident of an alert.
func (s *story) incident(alert string) (detail api.IncidentDetail) {
	s.Helper()
	rows := s.incidents("alert=" + alert)
	if len(rows) != 1 {
		s.Fatalf("at %s the incidents of %s are %+v, want one", s.at(time.Now()), alert, rows)
	}
	check(s.T, json.Unmarshal(s.daemon.get("/api/v1/incidents?id="+rows[0].ID), &detail))
	return detail
}

func TestAFiringAlertOutlivesARestart(t *testing.T) {
	type outage struct {
		begin func(*kafka)
		want  []sent
	}
	stallAndLag := []sent{{stallPage, 10 * minute, never}, {lagTicket, 15 * minute, never}}
	for name, o := range map[string]outage{
		"a stall":           {stall, stallAndLag},
		"a crash":           {crash, stallAndLag},
		"no broker answers": {fault(noBrokerAnswers).begin, []sent{{unreachable, 2 * minute, never}}},
		"session errors":    {sessionErrors(5).begin, []sent{{spikePage, 2 * minute, never}, {burstTicket, tick, never}}},
		"a dead broker": {kill(3), []sent{
			{"warning KafkaBrokerDown 3", 5 * minute, never},
			{"warning KafkaUnderReplicated orders", 15 * minute, never}, {"warning KafkaUnderReplicated " + offsetsTopic, 15 * minute, never},
		}},
	} {
		absences := []time.Duration{tick, 59 * minute}
		if first := o.want[0].name; first == unreachable || strings.Contains(first, "KafkaBrokerDown") {
			absences[1] = 2 * minute // they mute too much to be left open for an hour
		}
		for _, absence := range absences {
			tell(t, fmt.Sprint(name, ", away for ", absence), func(s *story) {
				s.remember()
				s.watchHealthy()
				s.happen(o.begin)
				s.pass(19 * minute)
				findings, incidents := s.findings, s.incidents("")
				s.away(absence)
				s.pass(16 * minute)
				s.expectBuiltIn(o.want...)
				for _, f := range findings {
					if now := s.finding(f.Name); now.Since != f.Since || now.Cause != f.Cause {
						s.Errorf("it was %+v\nand is %+v", f, now)
					}
				}
				if now := s.incidents(""); !slices.EqualFunc(incidents, now, func(a, b api.Incident) bool { return a.ID == b.ID && b.State == api.Firing }) {
					s.Errorf("the incidents were %+v\nand are %+v", incidents, now)
				}
			})
		}
	}
}

func TestARestartKeepsTheClocks(t *testing.T) {
	for name, after := range map[string]time.Duration{"before the stall is proven": 90 * time.Second, "while its alert is pending": 6 * minute} {
		tell(t, name, func(s *story) {
			s.remember()
			s.watchHealthy()
			s.happen(stall)
			s.pass(after)
			s.away(tick)
			s.pass(12*minute - after)
			s.expect(sent{stallPage, 10 * minute, never})
		})
	}
	tell(t, "but the time away does not count as served", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(kill(3))
		s.pass(minute)
		s.away(30*minute, restart(3))
		s.happen(kill(3)) // the next rolling restart
		s.pass(2 * minute)
		s.finding("KafkaBrokerDown", "if it lasts another 2m")
		s.happen(restart(3))
		s.pass(5 * minute)
		s.expectBuiltIn()
	})
	tell(t, "a group that was steady crashes meanwhile", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.away(minute, crash)
		s.pass(12 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, never})
	})
	tell(t, "one application of two in a group has died", func(s *story) {
		s.remember()
		s.happen(addReturns, shop(func(g *group) {
			g.members, g.subscribed = []string{"shop-1", "shop-2"}, map[string]string{"shop-2": "returns"}
		}))
		s.watchHealthy()
		s.happen(shop(func(g *group) { g.members = g.members[1:] }))
		s.pass(11 * minute)
		s.away(minute)
		s.pass(2 * minute)
		s.expect(sent{stallPage, 10 * minute, never})
	})
	tell(t, "an open transaction", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(func(k *kafka) {
			k.hidesTransactions, k.topics["orders"][0].open = true, &transaction{"pay-1", time.Now()}
		})
		s.pass(12 * minute)
		before := s.incident("KafkaTransactionBlocksConsumers")
		s.away(minute)
		s.pass(3 * minute)
		if now := s.incident("KafkaTransactionBlocksConsumers"); now.ID != before.ID || now.State != api.Firing || now.WorstValue < 15*60 {
			s.Errorf("got %+v", now.Incident)
		}
	})
	tell(t, "a group that falls behind keeps its verdict", func(s *story) {
		s.remember()
		s.happen(readAt(40))
		s.watchHealthy()
		s.happen(produce(50, 50, 50))
		s.pass(20 * minute)
		s.away(minute)
		for range 8 {
			s.pass(tick)
			s.finding("KafkaConsumerLagHigh", string(api.ProducerSurge), "firing")
		}
	})
}

func TestWhatEndedMeanwhileIsResolved(t *testing.T) {
	pageFor := func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(stall)
		s.pass(12 * minute)
	}
	for name, end := range map[string]func(*kafka){"the group reads again": unstall, "the group is deleted": func(k *kafka) { delete(k.groups, "shop") }} {
		tell(t, name, func(s *story) {
			pageFor(s)
			s.away(10*minute, end)
			s.pass(5 * minute)
			s.expectBuiltIn(sent{stallPage, 10 * minute, 23 * minute})
			if i := s.incident(stalled); i.State != api.Resolved || i.Interrupted {
				s.Errorf("got %+v", i.Incident)
			}
		})
	}
	tell(t, "its team has changed its labels", func(s *story) {
		pageFor(s)
		s.kill()
		s.haveTeams("{name: shops, groups: shop}")
		s.daemon.start()
		s.pass(2 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, 12 * minute}, sent{stallPage + " shops", 12 * minute, never})
	})
	tell(t, "its cluster has been renamed", func(s *story) {
		pageFor(s)
		s.daemon.configure("name: other")
		s.away(minute)
		s.pass(2 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, 13 * minute})
	})
	tell(t, "Alertmanager was away when it ended", func(s *story) {
		pageFor(s)
		s.builtIn.change(func(a *alertmanager) { a.away = true })
		s.happen(unstall)
		s.pass(2 * minute)
		s.happen(stall) // it is pending again
		s.pass(3 * minute)
		s.kill()
		s.builtIn.change(func(a *alertmanager) { a.away = false })
		s.daemon.start()
		s.pass(2 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, 17 * minute})
	})
	tell(t, "Alertmanager was away for long", func(s *story) {
		pageFor(s)
		s.builtIn.change(func(a *alertmanager) { a.away = true })
		s.happen(unstall)
		s.pass(20 * minute)
		s.builtIn.change(func(a *alertmanager) { a.away = false })
		time.Sleep(tick) // for the next attempt
		s.pass(2 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, 13 * minute})
	})
	tell(t, "but one that mutes every page expires soon, lest the store be lost", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.during(3*minute, noBrokerAnswers)
		s.kill()
		s.remember()
		s.daemon.start()
		s.pass(5 * minute)
		s.expectBuiltIn(sent{unreachable, 2 * minute, 6 * minute})
	})
	tell(t, "after more than an hour, an alert starts again", func(s *story) {
		pageFor(s)
		s.away(70 * minute)
		s.pass(9 * minute)
		s.expectBuiltIn(sent{stallPage, 10 * minute, 76 * minute}, sent{stallPage, 90 * minute, never})
		if rows := s.incidents("alert=" + stalled); len(rows) != 2 || !rows[1].Interrupted || s.at(rows[1].End) != 12*minute {
			s.Errorf("want the first incident to end when it was last watched: %+v", rows)
		}
	})
}

func TestAnotherClusterInheritsNothing(t *testing.T) {
	for name, move := range map[string]func(*story){
		"at the same address": func(s *story) { s.away(minute, func(k *kafka) { k.id = "second" }) },
		"while it runs": func(s *story) {
			s.pass(minute)
			s.happen(func(k *kafka) { k.id = "second" })
		},
		"after a reload": func(s *story) {
			s.pass(minute)
			s.happen(func(k *kafka) { k.id = "second" })
			s.daemon.servers = "kafka-3"
			s.reload("")
		},
	} {
		tell(t, name, func(s *story) {
			s.remember()
			s.watchHealthy()
			s.happen(stall, kill(2))
			s.pass(minute)
			s.happen(restart(2))
			s.pass(11 * minute)
			first := s.incident(stalled)
			move(s)
			s.pass(minute)
			s.expectBuiltIn(sent{stallPage, 10 * minute, 13 * minute})
			s.hasStatus("")
			if changes, _ := s.value("kafka_topic_leader_epoch_changes_total", "topic", "orders"); changes != 0 || len(s.incidents("")) > 0 || strings.Contains(string(s.daemon.get("/")), "Broker 2 answers again") {
				s.Errorf("it has %v epoch changes, an event, or the incidents %+v", changes, s.incidents(""))
			}
			s.away(minute, func(k *kafka) { k.id = "first" })
			if s.pass(minute); s.incident(stalled).ID != first.ID {
				s.Error("the first cluster has lost its incident")
			}
		})
	}
	tell(t, "while other servers of the same one do", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(stall)
		s.pass(12 * minute)
		s.daemon.servers = "kafka-3"
		s.daemon.configure("")
		s.away(minute)
		s.pass(minute)
		s.expect(sent{stallPage, 10 * minute, never})
		s.finding(stalled, "firing")
	})
}

func TestAnOutageAtTheStartIsTheClustersIncident(t *testing.T) {
	tell(t, "at new servers", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.daemon.servers = "kafka-3"
		s.daemon.configure("")
		s.away(0, fault(noBrokerAnswers).begin)
		s.pass(3 * minute)
		s.happen(fault(noBrokerAnswers).end)
		s.pass(minute)
		s.away(tick)
		s.pass(tick)
		s.expect(sent{unreachable, 2 * minute, 3 * minute})
		if i := s.incident("KafkaUnreachable"); i.State != api.Resolved || i.Interrupted {
			s.Errorf("got %+v", i.Incident)
		}
	})
}

func TestWhatHappenedMeanwhileIsFound(t *testing.T) {
	const ticket = "warning KafkaTopicRecreated returns"
	recreate := func(k *kafka) { k.lives["returns"]++ }
	tell(t, "a re-creation", func(s *story) {
		s.remember()
		s.happen(addReturns)
		s.watchHealthy()
		s.away(40*minute, recreate, restart(2))
		s.pass(20 * minute)
		s.expectBuiltIn(sent{ticket, 40 * minute, 55 * minute})
		if events := fmt.Sprint(s.incident("KafkaTopicRecreated").Events); !strings.Contains(events, "topic_recreated") || !strings.Contains(events, "broker_restart") {
			s.Errorf("the incident's events are %s", events)
		}
	})
	tell(t, "and one of a topic that was gone for half an hour", func(s *story) {
		s.happen(addReturns)
		s.watchHealthy()
		s.happen(func(k *kafka) { delete(k.topics, "returns") })
		s.pass(30 * minute)
		s.happen(addReturns, recreate)
		s.pass(20 * minute)
		s.expect(sent{ticket, 30 * minute, 45 * minute})
	})
	tell(t, "a kill neither loses an event nor tells it again", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(stall)
		s.pass(11 * minute)
		s.happen(kill(3))
		s.pass(tick)
		s.happen(shop(func(g *group) { g.commits[s.kafka.topics["orders"][0]] -= 100 }))
		s.pass(tick)
		s.happen(restart(2))
		s.pass(tick)
		s.away(tick)
		s.pass(minute)
		var kinds []string
		for _, event := range s.incident(stalled).Events {
			kinds = append(kinds, event.Kind)
		}
		if fmt.Sprint(kinds) != "[leader_election broker_down rewind broker_restart]" {
			s.Errorf("got %s", kinds)
		}
	})
	tell(t, "no counter steps back, and none counts twice", func(s *story) {
		s.remember()
		s.watchHealthy()
		for round := range 3 {
			s.happen(kill(1), shop(func(g *group) { g.members = []string{fmt.Sprint("shop-", round+2)} }))
			s.pass(tick)
			s.away(tick, restart(1))
			s.pass(tick)
		}
		elections, _ := s.value("kafka_topic_leader_epoch_changes_total", "topic", "orders")
		rebalances, _ := s.value("kafka_consumergroup_rebalances_total")
		departures, _ := s.value("kafka_consumergroup_member_departures_total")
		if elections != 6 || rebalances != 3 || departures != 3 || strings.Count(string(s.daemon.get("/group?id=shop")), "is no longer in group") != 3 {
			s.Errorf("got %v elections, %v rebalances and %v departures, want 6, 3 and 3, each with its event", elections, rebalances, departures)
		}
	})
}

func TestARhythmOutlivesARestart(t *testing.T) {
	tell(t, "a job that commits rarely", func(s *story) {
		s.remember()
		s.happen(shop(func(g *group) { g.commitEvery = 12 * minute }))
		s.daemon.start()
		s.pass(62 * minute)
		s.forget()
		s.away(30 * minute)
		s.passQuietly(40 * minute)
		s.pageSays("commits about every 12m")
	})
	tell(t, "a short job that runs on either side of it is no service", func(s *story) {
		s.remember()
		s.happen(crash)
		s.daemon.start()
		s.pass(5 * minute)
		s.happen(launch)
		s.pass(6 * minute) // long enough for the run to be stored
		s.away(40 * minute)
		s.pass(2 * minute)
		s.happen(crash)
		s.pass(12 * minute)
		s.expectBuiltIn()
	})
}

// The file was left by a kill, 12 minutes into a stall that began after five healthy ones and an outage of three.
func TestAStoreOfVersion1GoesOn(t *testing.T) {
	tell(t, "with its page and its incidents", func(s *story) {
		s.remember()
		check(s.T, os.CopyFS(s.daemon.storage, os.DirFS("../../internal/store/testdata/version-1")))
		time.Sleep(5 * minute)
		s.happen(fault(partitionIsOffline).begin, fault(partitionIsOffline).end)
		time.Sleep(3 * minute)
		s.happen(stall)
		s.zero = time.Now()
		time.Sleep(13 * minute)
		s.daemon.start()
		s.pass(4 * minute)
		s.expectBuiltIn(sent{stallPage, 13 * minute, never}, sent{lagTicket, 16 * minute, never})
		s.pageSays("Steady, as learnt")
		if i := s.incident(stalled); s.at(i.Fired) > 10*minute+slack || i.FindingAtWorst.Cause != api.AfterElection || s.incident("KafkaPartitionsOffline").State != api.Resolved {
			s.Errorf("got %+v", i)
		}
	})
}
