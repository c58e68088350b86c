package stories

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
)

func TestAnIncidentTellsItsStory(t *testing.T) {
	tell(t, "long after the stall was fixed", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.during(minute, partitionIsOffline) // too long before
		s.pass(15 * minute)
		s.happen(func(k *kafka) { k.addPartition("orders") })
		s.pass(4 * minute)
		s.zero = time.Now()
		s.happen(stall)
		s.pass(20 * minute)
		s.happen(unstall)
		s.pass(5 * minute)
		s.daemon.stop()
		time.Sleep(2 * time.Hour)
		s.daemon.start()
		s.pass(tick)

		i := s.incident(stalled)
		for _, at := range [][2]time.Duration{{s.at(i.Start), 2 * minute}, {s.at(i.Fired), 10 * minute}, {s.at(i.End), 21 * minute}} {
			if at[0] < at[1] || at[0] > at[1]+slack {
				s.Errorf("one of its times is %s, want %s", at[0], at[1])
			}
		}
		if i.WorstValue != 4 || i.FindingAtEnd.Cause != api.StuckClient || len(i.Events) != 1 || i.Events[0].Kind != "partitions_added" || len(i.Values) < 18*4 {
			s.Errorf("got %+v", i)
		}
		if cited := fmt.Sprint(i.FindingAtWorst.Evidence); !strings.Contains(cited, "What changed, seen 3m45s before this began: Topic orders went from 3 to 4 partitions.") {
			s.Errorf("the evidence is %s", cited)
		}
		lag := s.incident("KafkaConsumerLagHigh")
		if len(i.Explains) != 1 || lag.CausedBy != i.ID || lag.WorstValue < 19*60 || lag.Values[0].Value > 330 || !strings.Contains(lag.FindingAtWorst.Summary, "is 20m") {
			s.Errorf("the stall explains %+v, and the lag is %+v", i.Explains, lag)
		}
		s.pageSays("./incidents?id=" + i.ID)
		for am, want := range map[*alertmanager]string{s.builtIn: "id=" + i.ID, s.prometheus: "alert=" + stalled + "&cluster=&group=shop&topic=orders"} {
			n := am.notices[slices.IndexFunc(am.notices, func(n *notice) bool { return n.name() == stallPage })]
			if link := n.first["incident_url"]; link != "http://localhost:9308/incidents?"+want || !bytes.Contains(s.daemon.get(link), []byte(i.ID)) {
				s.Errorf("the page links to %s", link)
			}
		}
	})
	tell(t, "a dead broker has its symptoms under it", func(s *story) {
		s.watchHealthy()
		s.happen(kill(3))
		s.pass(17 * minute)
		if rows := s.incidents(""); len(rows) != 1 || rows[0].Name != "KafkaBrokerDown" || len(rows[0].Explains) < 2 {
			s.Errorf("got %+v", rows)
		}
		if rows := s.incidents("topic=orders"); len(rows) != 1 || rows[0].Name != "KafkaUnderReplicated" || rows[0].CausedBy == "" {
			s.Errorf("the topic has %+v", rows)
		}
	})
	tell(t, "but an outage does not explain a stall that came first", func(s *story) {
		s.watchHealthy()
		s.happen(stall)
		s.pass(11 * minute)
		s.during(3*minute, noBrokerAnswers)
		if rows := s.incidents(""); len(rows) != 2 {
			s.Errorf("got %+v", rows)
		}
	})
	tell(t, "many at once are one row, and one line in the log", func(s *story) {
		var log bytes.Buffer
		s.daemon.log = slog.New(slog.NewTextHandler(&log, nil))
		for n := range 119 {
			s.happen(addGroup(fmt.Sprint("shop-", n)))
		}
		s.daemon.start()
		s.pass(minute)
		s.happen(func(k *kafka) {
			for _, g := range k.groups {
				g.stalled = true
			}
		})
		s.pass(11 * minute)
		rows := s.incidents("")
		if len(rows) != 1 || rows[0].Count != 120 {
			s.Fatalf("got %+v", rows)
		}
		for _, row := range s.incidents("limit=500&wave=" + rows[0].Wave) {
			if page := string(s.daemon.get("/incidents?id=" + row.ID)); !strings.Contains(page, "The client is stuck") {
				s.Fatalf("%s has no verdict", row.Summary)
			}
		}
		if s.daemon.stop(); strings.Count(log.String(), stalled) != 1 || !strings.Contains(log.String(), "count=120") {
			s.Errorf("the log says:\n%s", &log)
		}
	})
}

func TestAnExplanationCitesWhatChanged(t *testing.T) {
	tell(t, "retention was lowered", func(s *story) {
		s.watchHealthy()
		s.happen(crash)
		s.pass(6 * minute)
		s.happen(func(k *kafka) { k.retention.age = minute })
		s.pass(6 * minute)
		s.finding("KafkaConsumerBehindRetention", "What changed", "retention.ms from 604800000 to 60000")
	})
	tell(t, "a broker restarted, but not long before or after", func(s *story) {
		s.watchHealthy()
		s.happen(restart(3))
		s.pass(20 * minute)
		s.happen(restart(2))
		s.pass(2 * minute)
		s.happen(stall)
		s.pass(3 * minute)
		s.happen(restart(1))
		s.pass(minute)
		if cited := fmt.Sprint(s.finding(stalled, "Node 2 started again").Evidence); strings.Count(cited, "What changed") != 1 {
			s.Errorf("the evidence is %s", cited)
		}
	})
}

func TestAFailingStore(t *testing.T) {
	tell(t, "is a ticket where its path was given, and is used once it works", func(s *story) {
		s.daemon.storage = filepath.Join(s.TempDir(), "state")
		check(s.T, os.WriteFile(s.daemon.storage, nil, 0o600))
		s.daemon.start()
		s.pass(minute)
		s.happen(stall)
		s.pass(11 * minute)
		s.finding("KafkaMonitoringIncomplete", "The store has failed", "not a directory")
		id := s.incident(stalled).ID
		check(s.T, os.Remove(s.daemon.storage))
		s.pass(2 * minute)
		s.away(minute)
		s.pass(tick)
		s.expect(sent{stallPage, 11 * minute, never}, sent{"warning KafkaMonitoringIncomplete storage", 10 * minute, 13 * minute})
		if s.incident(stalled).ID != id {
			s.Error("the incident from before the store worked is lost")
		}
	})
	tell(t, "gives the page and the incident of the process that had locked it", func(s *story) {
		s.remember()
		s.watchHealthy()
		s.happen(stall)
		s.pass(11 * minute)
		former, id := s.daemon, s.incident(stalled).ID
		s.daemon = newDaemon(s.T, s.kafka, s.builtIn)
		s.daemon.storage = former.storage
		s.daemon.start()
		time.Sleep(2 * tick)
		if !bytes.Contains(s.daemon.get("/metrics"), []byte("epochwatch_storage_up 0")) {
			s.Error("it is not reported")
		}
		former.stop()
		time.Sleep(minute)
		s.pass(3 * minute)
		s.happen(unstall)
		s.pass(2 * minute)
		if s.incident(stalled).ID != id || s.incident(stalled).Interrupted {
			s.Errorf("got %+v", s.incident(stalled))
		}
		s.expectBuiltIn(sent{stallPage, 10 * minute, 16*minute + 30*time.Second})
	})
}
