//go:build full

package e2e

import (
	"errors"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

const departuresTotal = "kafka_consumergroup_member_departures_total"

// pollsToSettle outlasts the time for which a polled departure waits for its log line.
const pollsToSettle = 11

// departureTally is a group's departures by reason. A reason that is left out must be 0.
type departureTally map[string]float64

func (want departureTally) check(m scraped, group string) (err error) {
	for _, reason := range []string{"session_timeout", "poll_timeout", "rebalance_timeout", "left", "unknown"} {
		err = errors.Join(err, m.is(want[reason], departuresTotal, "consumergroup", group, "reason", reason))
	}
	return err
}

func (d *daemon) waitDepartures(group string, want departureTally) {
	d.t.Helper()
	d.waitUntil("the departures of "+group, func(m scraped) error { return want.check(m, group) })
}

// departureScene is one group, watched by an exporter with the broker's log and by one without.
type departureScene struct {
	t             *testing.T
	c             *lab.Cluster
	logged, blind *daemon
	group, topic  string
	tally         departureTally
}

func (s *departureScene) waitMembers(count float64) {
	s.t.Helper()
	s.logged.waitMembers(count, s.group)
	s.blind.waitMembers(count, s.group)
}

func (s *departureScene) startJava(protocol lab.Protocol, properties map[string]string) *lab.JavaConsumer {
	s.t.Helper()
	options := lab.JavaConsumerOptions{Group: s.group, Topic: s.topic, Protocol: protocol, Properties: properties}
	consumer := try(s.c.StartJavaConsumer(s.t.Context(), options))(s.t)
	s.waitMembers(1)
	return consumer
}

// departs waits for the group's only member to go, and for exactly that one more departure.
func (s *departureScene) departs(reason string) {
	s.t.Helper()
	s.waitMembers(0)
	s.tally[reason]++
	s.logged.waitDepartures(s.group, s.tally)
}

// expectNothingMore checks that no departure is counted again, and that none has a reason without logs.
func (s *departureScene) expectNothingMore() {
	s.t.Helper()
	must(s.t, s.tally.check(s.logged.waitPolls(pollsToSettle), s.group))
	var total float64
	for _, count := range s.tally {
		total += count
	}
	m := s.blind.waitValue(total, departuresTotal, "consumergroup", s.group, "reason", "unknown")
	if series := m.series(departuresTotal, "consumergroup", s.group); len(series) != 1 {
		s.t.Errorf("without logs there are reasons:\n%s", series)
	}
}

func (s *departureScene) closeThenFreeze(protocol lab.Protocol, consumer *lab.JavaConsumer) {
	s.t.Helper()
	must(s.t, consumer.Close(s.t.Context()))
	s.departs("left")
	must(s.t, s.startJava(protocol, nil).Freeze())
	s.departs("session_timeout")
}

func (s *departureScene) overrunCloseAndFreeze(protocol lab.Protocol, overrunReason string) {
	s.t.Helper()
	consumer := s.startJava(protocol, nil)
	must(s.t, consumer.StopPolling())
	s.departs(overrunReason)
	must(s.t, consumer.Resume())
	s.waitMembers(1)
	s.closeThenFreeze(protocol, consumer)
}

// ignoreRebalance has a member go on heartbeating, but never rejoin, while another one joins.
func (s *departureScene) ignoreRebalance() {
	const timeout = 6 * time.Second
	deaf := try(s.c.JoinGroup(s.t.Context(), s.group, s.topic, timeout))(s.t)
	lab.Repeat(s.t.Context(), 4, deaf.Heartbeat)
	s.waitMembers(1)
	newcomer := try(s.c.JoinGroup(s.t.Context(), s.group, s.topic, timeout))(s.t)
	lab.Repeat(s.t.Context(), 4, newcomer.Heartbeat)
	s.tally["rebalance_timeout"]++
	s.logged.waitDepartures(s.group, s.tally)
}

func TestDepartureReasons(t *testing.T) { everyDeparture().run(t, singleNode(t)) }

type departurePlays map[string]func(*departureScene)

func everyDeparture() departurePlays {
	return departurePlays{
		"classic": func(s *departureScene) { s.overrunCloseAndFreeze(lab.Classic, "poll_timeout") },
		// KIP-848 carries no reason for a leave.
		"consumer": func(s *departureScene) { s.overrunCloseAndFreeze(lab.Consumer, "left") },
		"share":    func(s *departureScene) { s.closeThenFreeze(lab.Share, s.startJava(lab.Share, nil)) },
		"streams":  func(s *departureScene) { s.closeThenFreeze(lab.Streams, s.startJava(lab.Streams, nil)) },
		"static consumer": func(s *departureScene) {
			must(s.t, s.startJava(lab.Consumer, map[string]string{"group.instance.id": "pod-0"}).Close(s.t.Context()))
			s.departs("left")
		},
		"rebalance timeout": (*departureScene).ignoreRebalance,
	}
}

func (plays departurePlays) run(t *testing.T, c *lab.Cluster) {
	logged, blind := watch(t, c, logFlags(c)...), watch(t, c)
	subtests := map[string]func(*testing.T){}
	for name, play := range plays {
		subtests[name] = func(t *testing.T) {
			s := &departureScene{t, c, logged.in(t), blind.in(t), uniqueName("group"), newTopic(t, c), departureTally{}}
			play(s)
			s.expectNothingMore()
		}
	}
	sideBySide(t, subtests)
}

func TestDeparturesFromFileAndPipeInBothLayouts(t *testing.T) {
	t.Run("plain", func(t *testing.T) {
		// Its stamps have no zone, and are not in ours.
		testDepartureSources(t, ownCluster(t, lab.Options{Configure: func(n *lab.NodeConfig) error {
			n.JVMArgs = append(n.JVMArgs, "-Duser.timezone=Asia/Kathmandu")
			return nil
		}}), "--broker.log-timezone=Asia/Kathmandu")
	})
	t.Run("json", func(t *testing.T) { testDepartureSources(t, ownCluster(t, lab.Options{LogLayout: lab.JSONLog})) })
}

// Only a replay needs the zone: a live line counts whatever its stamp.
func testDepartureSources(t *testing.T, c *lab.Cluster, zone ...string) {
	const group = `billing [eu] "v2"`
	topic := newTopic(t, c)
	visit := func() { must(t, try(c.JoinGroup(t.Context(), group, topic, time.Minute))(t).Leave(t.Context())) }
	visit() // before the exporters start, so never counted

	daemons := []*daemon{
		watch(t, c, logFlags(c)...),
		watchReplayedLog(t, c, zone...),
		watchReplayedLog(t, c, append(logFlags(c), zone...)...), // every line twice
	}
	visit() // too brief for a poll
	try(c.JoinGroup(t.Context(), group, topic, 3*time.Second))(t)
	want := departureTally{"left": 1, "session_timeout": 1}
	for _, d := range daemons {
		d.waitDepartures(group, want)
	}
	daemons[0].waitPolls(3) // for the slower copy of a line
	for _, d := range daemons {
		must(t, want.check(d.scrape(), group))
	}
}

// watchReplayedLog pipes in the broker's log from its first line, as kubectl logs does.
func watchReplayedLog(t *testing.T, c *lab.Cluster, args ...string) *daemon {
	t.Helper()
	tail := exec.Command("tail", "-n", "+1", "-f", c.Node(1).LogPath())
	lines := try(tail.StdoutPipe())(t)
	t.Cleanup(try(lab.StartProcess(tail, os.DevNull))(t).Kill)
	args = append(args, "--kafka.server="+c.Node(1).Addr, "--broker.log=-")
	d := startDaemonWith(t, func(cmd *exec.Cmd) { cmd.Stdin = lines }, args...)
	d.waitReady()
	return d
}
