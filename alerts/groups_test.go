package alerts

import (
	"fmt"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const hostA, hostB = "/10.0.0.1", "/10.0.0.2"

func TestStalls(t *testing.T) {
	const stalled, stillFor = "critical KafkaConsumerGroupStalled ", 12 * time.Minute
	frozen := func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.Frozen, stillFor) }
	election := func(s *scene, ago time.Duration, partition int32) {
		s.happened(ago, 1, snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders", Partitions: []int32{partition}, Count: 1})
	}
	runVerdicts(t, []verdictCase{
		{"nothing came before", long, frozen, stalled + "stuck_client", []string{"restart the client: app on " + hostA, "orders-0 offset 100 (400 behind)"}},
		{"after an election", long, func(s *scene) { frozen(s); election(s, stillFor+10*time.Second, 0) }, stalled + "after_election", []string{"Restart the client"}},
		{"an election long before", long, func(s *scene) { frozen(s); election(s, 30*time.Minute, 0) }, stalled + "stuck_client", nil},
		{"an election long after", long, func(s *scene) { frozen(s); election(s, time.Minute, 0) }, stalled + "stuck_client", nil},
		{"another partition's election", long, func(s *scene) { frozen(s); election(s, stillFor, 1) }, stalled + "stuck_client", nil},
		{"a stale broker", long, func(s *scene) {
			frozen(s)
			election(s, stillFor, 0)
			s.Broker(2).StalePartitions, s.Broker(2).StaleSince = opt.Of(3), s.ago(stillFor)
		}, "critical KafkaLeaderEpochMismatch stale_broker; " + stalled + "stale_broker", []string{"restart that broker"}},
		{"a broker that went stale later", long, func(s *scene) {
			frozen(s)
			s.Broker(2).StalePartitions, s.Broker(2).StaleSince = opt.Of(3), s.ago(3*time.Minute)
		}, "critical KafkaLeaderEpochMismatch stale_broker; " + stalled + "stuck_client", nil},
		{"a rebalance that never ends", long, func(s *scene) { frozen(s); s.Groups[0].State = "PreparingRebalance" }, stalled + "rebalancing", nil},
		{"partitions assigned by hand", long, func(s *scene) { s.still(s.group("shop", 1), snapshot.Frozen, stillFor) }, stalled + "stuck_client", nil},
		{
			"the alert still waits", long, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.Frozen, 3*time.Minute) },
			"critical? KafkaConsumerGroupStalled stuck_client", []string{"another 7m"},
		},
		{
			"an open transaction", long, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.HeldByTransaction, stillFor) },
			"info CommitsStandingStill open_transaction", []string{"describe-producers --topic orders --partition 0"},
		},
		{"a short transaction", long, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.HeldByTransaction, brief) }, "", nil},
		{"no members", long, func(s *scene) { s.still(s.group("shop", 1), snapshot.Abandoned, stillFor) }, "info CommitsStandingStill no_members", nil},
		{
			"a short sample proves nothing", brief, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.Waiting, brief) },
			"info CommitsStandingStill stuck_client", []string{"Not proven", "--duration=2m30s"},
		},
		{"a pause between commits", brief, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.Waiting, 12*time.Second) }, "", nil},
		{"behind a marker on an idle log", long, func(s *scene) { s.still(s.group("shop", 1, hostA), snapshot.Waiting, long) }, "", nil},
	})
}

func TestLag(t *testing.T) {
	runVerdicts(t, []verdictCase{
		{"high", long, func(s *scene) { s.group("shop", 1, hostA).Topics[0].MaxLagSeconds = opt.Of(301.0) }, "warning KafkaConsumerLagHigh undetermined", []string{"5m1s behind"}},
		{"at the threshold", long, func(s *scene) { s.group("shop", 1, hostA).Topics[0].MaxLagSeconds = opt.Of(300.0) }, "", nil},
		{"high behind a transaction", long, func(s *scene) {
			g := s.group("shop", 1, hostA)
			s.still(g, snapshot.HeldByTransaction, 10*time.Minute)
			g.Topics[0].MaxLagSeconds = opt.Of(600.0)
		}, "warning KafkaConsumerLagHigh open_transaction", nil},
		{"behind retention", brief, func(s *scene) { s.group("shop", 1, hostA).Topics[0].UnreadDeleted = opt.Of[int64](7) }, "warning? KafkaConsumerBehindRetention retention_overrun", []string{"7 offsets"}},
		{"rewound", long, func(s *scene) { s.group("shop", 1, hostA).Status = snapshot.Rewound }, "info CommitsRewound commit_rewound", nil},
	})
}

func TestDepartures(t *testing.T) {
	const timeouts, note = "warning KafkaConsumerSessionTimeouts ", "info MemberDepartures "
	join := func(s *scene, times int) {
		s.happened(10*time.Second, times, snapshot.Event{Kind: snapshot.Join, Group: "shop"})
	}
	shop := func(arrange func(*scene)) func(*scene) {
		return func(s *scene) {
			s.group("shop", 1, hostB, hostB, hostB)
			arrange(s)
		}
	}
	twoGroups := func(s *scene) {
		s.group("mail", 1)
		s.depart(1, "mail", hostB, snapshot.SessionTimeout)
		s.depart(3, "shop", hostA, snapshot.SessionTimeout)
	}
	runVerdicts(t, []verdictCase{
		{"one host", brief, shop(func(s *scene) { s.depart(3, "shop", hostA, snapshot.SessionTimeout) }), timeouts + "one_host", []string{"Look at " + hostA}},
		{"at the threshold", brief, shop(func(s *scene) { s.depart(2, "shop", hostA, snapshot.SessionTimeout) }), note + "one_host", nil},
		{"one timeout is no pattern", brief, shop(func(s *scene) { s.depart(1, "shop", hostA, snapshot.SessionTimeout) }), note + "undetermined", nil},
		{"the only host", brief, shop(func(s *scene) { s.depart(3, "shop", hostB, snapshot.SessionTimeout) }), timeouts + "undetermined", nil},
		{"one host on two coordinators", brief, shop(func(s *scene) {
			s.group("mail", 2)
			s.depart(1, "mail", hostB, snapshot.SessionTimeout)
			s.depart(3, "shop", hostB, snapshot.SessionTimeout)
		}), timeouts + "one_host; " + note + "one_host", nil},
		{"one host on two coordinators that were away", brief, shop(func(s *scene) {
			s.group("mail", 2)
			s.happened(12*time.Second, 1, snapshot.Event{Kind: snapshot.BrokerDown, Broker: 2})
			s.depart(1, "mail", hostB, snapshot.SessionTimeout)
			s.depart(3, "shop", hostB, snapshot.SessionTimeout)
		}), timeouts + "undetermined; " + note + "undetermined", nil},
		{"one coordinator", brief, shop(func(s *scene) { twoGroups(s); s.group("calm", 2, hostA) }), timeouts + "one_coordinator; " + note + "one_coordinator", []string{"Look at broker 1"}},
		{"the only coordinator", brief, shop(twoGroups), timeouts + "undetermined; " + note + "undetermined", nil},
		{"a slow coordinator", brief, shop(func(s *scene) {
			s.depart(3, "shop", hostB, snapshot.SessionTimeout)
			for i, seconds := range []float64{0.9, 0.01, 0.02} {
				s.Brokers[i].Load.Requests = []snapshot.RequestLoad{{Name: "Heartbeat", P99: opt.Of(seconds)}}
			}
		}), timeouts + "slow_broker", []string{"Heartbeat requests take 900 ms on broker 1, and 20 ms on its peers"}},
		{"slow processing", brief, shop(func(s *scene) { s.depart(3, "shop", hostA, snapshot.PollTimeout) }), note + "slow_processing", []string{"max.poll.records"}},
		{"a deploy", brief, shop(func(s *scene) { s.depart(3, "shop", hostA, snapshot.Left); join(s, 3) }), note + "deploy", nil},
		{"a stuck member that gives no reason", brief, shop(func(s *scene) {
			s.depart(1, "shop", hostA, snapshot.Left)
			s.Events[0].Member.Stuck = true
			join(s, 1)
		}), note + "slow_processing", []string{"had stopped committing"}},
		{"a restart loop", brief, shop(func(s *scene) { s.depart(9, "shop", hostA, snapshot.Left); join(s, 9) }), note + "undetermined", []string{"restart loop"}},
		{"replaced, without logs", brief, shop(func(s *scene) { s.depart(3, "shop", hostB, snapshot.UnknownReason); join(s, 3) }), note + "deploy", []string{"Confidence:low", "lower bound"}},
		{"gone, without logs", brief, shop(func(s *scene) { s.depart(3, "shop", hostB, snapshot.UnknownReason) }), note + "undetermined", []string{"--broker.log"}},
		{"suspected", brief, shop(func(s *scene) {
			s.depart(3, "shop", hostB, snapshot.UnknownReason)
			join(s, 3)
			s.count(unknownMember, 1, 10*time.Second, 6*time.Second)
		}), timeouts + "undetermined; " + note + "undetermined", []string{"suspected", "4 heartbeats", "group shop"}},
		{"a logged timeout overrules a suspicion", brief, shop(func(s *scene) {
			s.always(unknownMember, 1)
			s.depart(1, "shop", hostA, snapshot.SessionTimeout)
		}), note + "undetermined", nil},
		{"another coordinator's log does not", brief, shop(func(s *scene) {
			s.always(unknownMember, 1)
			s.group("mail", 2)
			s.depart(1, "mail", hostA, snapshot.SessionTimeout)
		}), timeouts + "undetermined; " + note + "undetermined", []string{"suspected in groups that broker 1"}},
		{"nor does a timeout before the window", long, shop(func(s *scene) {
			s.always(unknownMember, 1)
			s.happened(11*time.Minute, 1, snapshot.Event{Kind: snapshot.Departure, Group: "shop", Broker: 1, Reason: snapshot.SessionTimeout})
		}), timeouts + "undetermined", []string{"suspected"}},
	})
}

func TestRebalancesAndHeartbeats(t *testing.T) {
	const behind = "info FallingBehind undetermined"
	rebalance := func(s *scene, status snapshot.Status, every time.Duration) {
		s.group("shop", 1, hostA).Status = status
		for ago := 20 * time.Minute; ago > 0; ago -= every {
			s.happened(ago, 1, snapshot.Event{Kind: snapshot.Rebalance, Group: "shop", Count: 1})
		}
	}
	causedBy := func(counts ...int) func(*scene) {
		return func(s *scene) {
			rebalance(s, snapshot.FallingBehind, 20*time.Second)
			for i, count := range counts {
				s.happened(time.Minute, count, snapshot.Event{
					Kind: snapshot.RebalanceCause, Group: "shop", Count: 1, Member: snapshot.Member{ClientID: fmt.Sprint("app-", i), Host: hostA},
				})
			}
		}
	}
	runVerdicts(t, []verdictCase{
		{"a storm", long, func(s *scene) { rebalance(s, snapshot.FallingBehind, 20*time.Second) }, "critical KafkaRebalanceStorm undetermined", []string{"lower bound"}},
		{"a storm with a culprit", long, causedBy(9, 2), "critical KafkaRebalanceStorm undetermined", []string{"Client app-0 on " + hostA + " caused 9 of the 11", "Culprits:[app-0"}},
		{"a storm that all share", long, causedBy(5, 4), "critical KafkaRebalanceStorm undetermined", []string{"No client stands out", "Culprits:[]"}},
		{"a storm that keeps up", long, func(s *scene) { rebalance(s, snapshot.OK, 20*time.Second) }, "info FrequentRebalances undetermined", nil},
		{"a few rebalances", long, func(s *scene) { rebalance(s, snapshot.FallingBehind, 2*time.Minute) }, behind, nil},
		{"two in a short sample", brief, func(s *scene) {
			s.group("shop", 1, hostA).Status = snapshot.FallingBehind
			s.happened(10*time.Second, 2, snapshot.Event{Kind: snapshot.Rebalance, Group: "shop", Count: 1})
		}, behind, nil},
		{"a storm that only the coordinator counts", long, func(s *scene) {
			s.group("shop", 1, hostA).Status = snapshot.FallingBehind
			s.always(brokerRebalances, 0.5)
		}, "critical KafkaRebalanceStorm undetermined; " + behind, []string{"suspected", "group shop"}},
		{"a busy coordinator", long, func(s *scene) { s.group("shop", 1, hostA); s.always(brokerRebalances, 0.5) }, "", nil},
		{"failing heartbeats", brief, func(s *scene) { s.always(beats, 10); s.always(failedBeats, 1) }, "warning? KafkaHeartbeatErrors undetermined", []string{"10%"}},
		{"a few failing heartbeats", brief, func(s *scene) { s.always(beats, 100); s.always(failedBeats, 1) }, "", nil},
		{"fewer heartbeats", 45 * time.Minute, func(s *scene) { s.always(beats, 2); s.count(beats, 8, time.Hour, 15*time.Minute) }, "warning KafkaHeartbeatRateDropped undetermined", []string{"80%"}},
		{"slightly fewer heartbeats", 45 * time.Minute, func(s *scene) { s.always(beats, 6); s.count(beats, 4, time.Hour, 15*time.Minute) }, "", nil},
	})
}
