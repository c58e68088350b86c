package alerts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func (s *scene) cut(readers ...snapshot.Reader) {
	s.Topics[0].Cuts = []snapshot.Cut{{Time: s.ago(4 * time.Second), Topic: "orders", Partition: 2, Epoch: 1, At: 10, Lost: 15, Readers: readers}}
}

func (s *scene) offline() { s.Topics[0].Partitions[0].Leader = snapshot.None }

func TestEpochs(t *testing.T) {
	const truncated = "critical KafkaLogTruncated "
	changes := func(s *scene, times int) {
		for i := range times {
			s.happened(time.Duration(times-i)*time.Minute, 1, snapshot.Event{Kind: snapshot.ControllerChange, Evidence: "Node 2 took over."})
		}
	}
	elections := func(s *scene, steps int64) {
		s.happened(time.Minute, 1, snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders", Count: steps})
	}
	runVerdicts(t, []verdictCase{
		{"truncation", brief, func(s *scene) { s.cut(snapshot.Reader{Group: "shop", Commit: 20}) }, truncated + "log_truncated", []string{
			"orders-2 lost at least 15 offsets", "Offsets 10 to 24", "shop (commit 20)",
			"kafka-consumer-groups.sh --bootstrap-server localhost:9092 --group shop --topic orders:2 --reset-offsets --to-offset 10 --dry-run",
		}},
		{"truncation that nobody read", brief, func(s *scene) { s.cut() }, truncated + "log_truncated", []string{"No group"}},
		{"an unclean election", long, func(s *scene) { s.happened(time.Minute, 1, snapshot.Event{Kind: snapshot.UncleanElection}) }, truncated + "unclean_election", nil},
		{"an unclean election with its cut", long, func(s *scene) {
			s.cut()
			s.happened(time.Minute, 1, snapshot.Event{Kind: snapshot.UncleanElection})
		}, truncated + "log_truncated", nil},
		{"a re-created topic", long, func(s *scene) {
			s.group("current", 1, hostA)
			s.group("old", 1, hostA).Topics[0].Commits[1].Offset = 900
			s.happened(time.Minute, 2, snapshot.Event{Kind: snapshot.TopicRecreated, Topic: "orders"})
		}, "warning KafkaTopicRecreated topic_recreated", []string{"beyond its end: old.", "--to-earliest --dry-run"}},
		{"re-created long ago", long, func(s *scene) {
			s.happened(16*time.Minute, 1, snapshot.Event{Kind: snapshot.TopicRecreated, Topic: "orders"})
		}, "", nil},
		{"a stale broker", brief, func(s *scene) { s.Broker(2).StalePartitions, s.Broker(2).StaleSince = opt.Of(3), s.Since.Add(brief/10) }, "critical? KafkaLeaderEpochMismatch stale_broker", nil},
		{"a broker that has just gone stale", long, func(s *scene) { s.Broker(2).StalePartitions, s.Broker(2).StaleSince = opt.Of(3), s.ago(brief) }, "critical? KafkaLeaderEpochMismatch stale_broker", nil},
		{"epoch errors", brief, func(s *scene) { s.always(wrongEpochs, 50) }, "warning? KafkaEpochErrorsSustained stuck_client", nil},
		{"a burst of epoch errors", brief, func(s *scene) { s.count(wrongEpochs, 50, brief, 14*time.Second) }, "", nil},
		{"churn", long, func(s *scene) { elections(s, 10) }, "warning? KafkaLeaderEpochChurn undetermined", nil},
		{"a roll's elections", long, func(s *scene) { elections(s, 9) }, "", nil},
		{"no controller", brief, func(s *scene) { s.Controller = snapshot.Controller{Elected: opt.Of(false)} }, "critical? KafkaControllerMissing no_controller", nil},
		{"a controller that we may not ask about", brief, func(s *scene) { s.Controller = snapshot.Controller{} }, "", nil},
		{"flapping", long, func(s *scene) { changes(s, 4) }, "critical KafkaControllerFlapping unstable_controller", []string{"4 times"}},
		{"three changes", long, func(s *scene) { changes(s, 3) }, "", nil},
		{"changes that restarts explain", long, func(s *scene) {
			changes(s, 4)
			s.Brokers = append(s.Brokers, snapshot.Broker{ID: 4, ControllerOnly: true, MBeans: s.Broker(1).MBeans})
			for id := range int32(4) {
				s.happened(time.Minute, 1, snapshot.Event{Kind: snapshot.BrokerRestart, Broker: id + 1})
			}
		}, "", nil},
		{"an old controller epoch", brief, func(s *scene) { s.Broker(3).MBeans.RaftEpoch = opt.Of(3.0) }, "warning? KafkaControllerEpochMismatch stale_broker", []string{"Node 3"}},
		{"another controller", brief, func(s *scene) { s.Broker(3).ControllerID = opt.Of[int32](2) }, "warning? KafkaControllerEpochMismatch stale_broker", nil},
	})
}

func TestCluster(t *testing.T) {
	runVerdicts(t, []verdictCase{
		{"unreachable", 0, func(s *scene) {
			s.Up, s.Brokers = false, nil
			s.Sources[0].Problems = []snapshot.Gap{{What: "The cluster", Why: "connection refused"}}
		}, "critical? KafkaUnreachable unreachable", []string{"localhost:9092", "Connection refused"}},
		{"offline", brief, (*scene).offline, "critical? KafkaPartitionsOffline no_leader", nil},
		{"a restart in progress", long, func(s *scene) {
			s.offline()
			s.Topics[0].Short = []snapshot.Short{{Partition: 1, Missing: []int32{1}}}
			s.until(brief, func(c *snapshot.Cluster) { c.Topics[0].Partitions, c.Topics[0].Short, c.Broker(1).Up = nil, nil, true })
			b := s.Broker(1)
			b.Up, b.Listed, b.Problem, b.MBeans = false, false, "connection refused", nil
		}, "critical? KafkaPartitionsOffline no_leader; warning? KafkaBrokerDown broker_down; warning? KafkaUnderReplicated broker_down", nil},
		{"a failing source", brief, func(s *scene) {
			s.Sources[0].Problems = []snapshot.Gap{{What: "Groups", Why: "not authorized", Fix: "Grant Describe"}}
		}, "warning? KafkaMonitoringIncomplete source_failing", []string{"Action:Grant Describe."}},
		{"a source never given", brief, func(s *scene) { s.Gaps = []snapshot.Gap{{What: "MBeans", Why: "not given"}} }, "", nil},
		{"a limit", brief, func(s *scene) { s.Dropped = map[snapshot.Limit]int64{snapshot.GroupsLimit: 4, snapshot.SeriesLimit: 0} }, "warning? KafkaMonitoringIncomplete source_failing", nil},
	})
}

func TestCommandsFitTheGroupType(t *testing.T) {
	for _, tc := range []struct {
		groupType              snapshot.GroupType
		tool, topic, resetting string
	}{
		{snapshot.Consumer, "kafka-consumer-groups.sh", "--topic", "previews"},
		{snapshot.Share, "kafka-share-groups.sh", "--topic", "previews"},
		{snapshot.Streams, "kafka-streams-groups.sh", "--input-topic", "internal topics"},
	} {
		with := func(arrange func(*scene)) func(*scene) {
			return func(s *scene) { s.group("shop", 1, hostA).Type = tc.groupType; arrange(s) }
		}
		tool := tc.tool + " --bootstrap-server localhost:9092 "
		runVerdicts(t, []verdictCase{
			{
				"lag", long, with(func(s *scene) { s.Groups[0].Topics[0].MaxLagSeconds = opt.Of(301.0) }),
				"warning KafkaConsumerLagHigh undetermined", []string{tool + "--describe --group shop"},
			},
			{
				"a departure", long, with(func(s *scene) { s.depart(1, "shop", hostA, snapshot.Left) }),
				"info MemberDepartures deploy", []string{tool + "--describe --group shop --members"},
			},
			{
				"truncation", long, with(func(s *scene) { s.cut(snapshot.Reader{Group: "shop", Commit: 20}) }), "critical KafkaLogTruncated log_truncated",
				[]string{tool + "--group shop " + tc.topic + " orders:2 --reset-offsets --to-offset 10 --dry-run", tc.resetting},
			},
			{"a re-created topic", long, with(func(s *scene) {
				s.Groups[0].Topics[0].Commits[1].Offset = 900
				s.happened(time.Minute, 1, snapshot.Event{Kind: snapshot.TopicRecreated, Topic: "orders"})
			}), "warning KafkaTopicRecreated topic_recreated", []string{tool + "--group shop " + tc.topic + " orders --reset-offsets --to-earliest --dry-run", tc.resetting}},
		})
	}
}

func TestFindingsFollowTheAlertSettings(t *testing.T) {
	const errorSpike, errorBurst, groupStalled = "KafkaFetchSessionErrorSpike", "KafkaFetchSessionErrorBurst", "KafkaConsumerGroupStalled"
	spikeWith := func(o config.RuleOverride) func(*scene) {
		return func(s *scene) {
			s.Name, s.cluster.Name = "prod", "prod"
			s.always(notFound, 3)
			s.alerting.Rules = map[string]config.RuleOverride{errorSpike: o}
		}
	}
	stalls := func(partitions int) func(*scene) {
		return func(s *scene) {
			g := s.group("shop", 1, hostA)
			s.still(g, snapshot.Frozen, long)
			for n := range partitions {
				g.Topics[0].Commits[n] = g.Topics[0].Commits[0]
			}
			s.alerting.Rules = map[string]config.RuleOverride{groupStalled: {Threshold: &config.Threshold{Value: 2}}}
		}
	}
	runVerdicts(t, []verdictCase{
		{"stalls at the threshold", long, stalls(2), "", nil},
		{"stalls over the threshold", long, stalls(3), "critical " + groupStalled + " stuck_client", []string{"3 partitions"}},
		{"this error selected", brief, spikeWith(config.RuleOverride{Selector: `error=~".*NOT_FOUND"`}), "critical? " + errorSpike + " client_bug", nil},
		{"another error selected", brief, spikeWith(config.RuleOverride{Selector: `error=~"INVALID.*"`}), "", nil},
		{"an error left out of every rule", long, func(s *scene) {
			s.always(invalidEpoch, 3)
			s.alerting.Selector = `error!~"INVALID.*"`
		}, "", nil},
		{"threshold", brief, spikeWith(config.RuleOverride{Threshold: &config.Threshold{Value: 5}}), "info FetchSessionErrors harmless", nil},
		{"severity", brief, spikeWith(config.RuleOverride{Severity: "info"}), "info? " + errorSpike + " client_bug", []string{"Cluster:prod"}},
		{"disabled", brief, spikeWith(config.RuleOverride{Disabled: new(true)}), "", nil},
		{"disabled, with another rule tripped", long, spikeWith(config.RuleOverride{Disabled: new(true)}), "warning " + errorBurst + " client_bug", nil},
		{"another broker selected", brief, spikeWith(config.RuleOverride{Selector: `broker="2"`}), "", nil},
		{"another cluster selected", brief, spikeWith(config.RuleOverride{Selector: `kafka_cluster!="prod"`}), "", nil},
		{"a topic left out", brief, func(s *scene) { s.offline(); s.alerting.Selector = `{topic!~"ord.*"}` }, "", nil},
		{"a group left out", long, func(s *scene) {
			s.still(s.group("test-1", 1, hostA), snapshot.Frozen, long)
			s.alerting.Selector = `consumergroup!~"test-.*"`
		}, "", nil},
	})
}

func TestNoGroupIsShownAnotherGroupsReset(t *testing.T) {
	for _, groups := range []int{2, 3 * mostAlike} {
		s := newScene(brief)
		readers := []snapshot.Reader{{Group: "repaired", Commit: 20, Settled: true}}
		for i := range groups {
			readers = append(readers, snapshot.Reader{Group: fmt.Sprint("g", i), Commit: 20})
		}
		s.cut(readers...)
		var named []string
		for _, f := range s.judge().Report.Findings {
			named = append(named, f.Affected.Groups...)
			if own := f.Affected.Groups; len(own) == 1 != strings.Contains(f.Command, "--group "+own[0]+" ") {
				t.Errorf("the finding of %q has the command %q", own, f.Command)
			}
		}
		if len(named) != groups || slices.Contains(named, "repaired") {
			t.Errorf("of %d groups the findings name %q", groups, named)
		}
	}
}
