package collectors

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func TestKafkaExportersFamiliesOnOldAndNewBrokers(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"2.4": kversion.V2_4_0(), "2.8": kversion.V2_8_0(), "4.0": kversion.V4_0_0()} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, kfake.SeedTopics(3, "orders", "other"), kfake.MaxVersions(versions))
			f.produce("orders", 0, 10)
			f.produce("orders", 1, 7)
			f.commit("billing", "orders", 4, 7)
			scrape(t, f.poller()()).expect(t, series{
				"kafka_up{}": 1, "kafka_brokers{}": 3, "kafka_topic_partitions{orders}": 3,
				"kafka_topic_partition_current_offset{orders,0}": 10, "kafka_topic_partition_oldest_offset{orders,0}": 0,
				"kafka_consumergroup_lag{billing,orders,0}": 6, "kafka_consumergroup_lag{billing,orders,1}": 0,
				"kafka_consumergroup_lag{billing,orders,2}": -1, "kafka_consumergroup_current_offset{billing,orders,2}": -1,
				"kafka_consumergroup_lag_sum{billing,orders}": 6, "kafka_consumergroup_current_offset_sum{billing,orders}": 10,
				"kafka_consumergroup_members{billing}": 0, "kafka_consumergroup_member_departures_total{billing,unknown}": 0,
				"epochwatch_collector_success{lag}": 1,
			}, "billing,other", "session_timeout", "kafka_fetch_session_errors_total", "broker-metrics")
		})
	}
}

func TestRequestsGrowWithBrokersOnly(t *testing.T) {
	f := newFake(t)
	for i := range 200 {
		topic := fmt.Sprint("t", i%20)
		if i < 20 {
			f.must(f.CreateTopic(topic, 5, nil))
		}
		f.commit(fmt.Sprint("g", i), topic, 0, 0, 0)
	}
	f.produce("t0", 0, 10)
	requests, poll := f.countRequests(), f.poller()
	poll()
	requests()
	for range 5 {
		if c := poll(); len(c.Groups) != 200 {
			t.Fatalf("got %d groups", len(c.Groups))
		}
		total, counts := 0, requests()
		for _, n := range counts {
			total += n
		}
		if total > 12*3 || counts[kmsg.Fetch]+counts[kmsg.FindCoordinator] > 0 {
			t.Errorf("%d requests: %v", total, counts)
		}
	}
}

func TestASilentBrokerCostsOnlyItsOwnShare(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(2, "orders"))
	healthy := f.CoordinatorFor("billing")
	silent := (healthy + 1) % 3
	f.must(f.MoveTopicPartition("orders", 0, healthy))
	f.must(f.MoveTopicPartition("orders", 1, silent))
	f.commit("billing", "orders", 0, 0)
	f.produce("orders", 0, 1)
	f.cfg.PollTimeout = config.Duration(3 * time.Second)
	poll := f.poller()
	poll()

	f.listeners[silent].silent.Store(true)
	f.produce("orders", 0, 4)
	poll()
	scrape(t, poll()).expect(t, series{
		"kafka_up{}": 1, fmt.Sprintf("kafka_broker_up{%d}", silent): 0, fmt.Sprintf("kafka_broker_up{%d}", healthy): 1,
		"kafka_consumergroup_lag{billing,orders,0}": 5, "epochwatch_collector_success{offsets}": 0, "epochwatch_collector_success{groups}": 0,
	}, "kafka_consumergroup_lag{billing,orders,1}", "kafka_consumergroup_lag_sum", "kafka_consumergroup_status")

	f.listeners[silent].silent.Store(false)
	f.listeners[silent].dropConnections()
	scrape(t, poll()).expect(t, series{"kafka_consumergroup_lag_sum{billing,orders}": 5, "epochwatch_collector_success{groups}": 1})
	if f.logLines("level=WARN") != 1 || f.logLines("Recovered") != 1 {
		t.Errorf("want one warning and one recovery:\n%s", &f.log)
	}
}

func closedAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestBootstrapFailsOver(t *testing.T) {
	f := newFake(t)
	f.listeners[0].silent.Store(true)
	f.cfg.Servers, f.cfg.PollTimeout = append([]string{closedAddress(t)}, f.cfg.Servers[:2]...), config.Duration(3*time.Second)
	scrape(t, f.poller()()).expect(t, series{"kafka_brokers{}": 3, "kafka_broker_up{0}": 0, "kafka_broker_up{2}": 1})
}

func TestNothingIsGreenWhileKafkaIsDown(t *testing.T) {
	f := newFake(t)
	f.cfg.Servers = []string{closedAddress(t)}
	poll := f.poller()
	poll()
	for key, value := range scrape(t, poll()) {
		if strings.HasPrefix(key, "kafka_") && key != "kafka_up{}" || value != 0 && (key == "kafka_up{}" || strings.Contains(key, "success")) {
			t.Errorf("%s is %v", key, value)
		}
	}
	if f.logLines("connection refused") != 1 {
		t.Errorf("want the cause once:\n%s", &f.log)
	}
}

func TestAnUnreachableAdvertisedAddressIsNamed(t *testing.T) {
	f := newFake(t)
	advertised, err := net.ResolveTCPAddr("tcp", closedAddress(t))
	f.must(err)
	f.ControlKey(int16(kmsg.Metadata), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		return &kmsg.MetadataResponse{Version: req.GetVersion(), Brokers: []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "127.0.0.1", Port: int32(advertised.Port)}}}, nil, true
	})
	scrape(t, f.poller()()).expect(t, series{"kafka_broker_up{7}": 0, "epochwatch_collector_success{groups}": 0})
	if f.logLines("advertises "+advertised.String()) != 1 || f.logLines("advertised.listeners") != 1 {
		t.Errorf("log:\n%s", &f.log)
	}
}

func TestAGroupThatEveryBrokerLists(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(1, "orders"))
	f.commit("billing", "orders", 0)
	f.ControlKey(int16(kmsg.ListGroups), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		return &kmsg.ListGroupsResponse{Version: req.GetVersion(), Groups: []kmsg.ListGroupsResponseGroup{{Group: "billing"}}}, nil, true
	})
	poll := f.poller()
	for range 5 {
		f.RehashCoordinators()
		if c := poll(); len(c.Groups) != 1 || c.Groups[0].Coordinator != f.CoordinatorFor("billing") {
			t.Fatalf("got %+v, want coordinator %d", c.Groups, f.CoordinatorFor("billing"))
		}
	}
}

func TestGroupIDsThatAreNotUTF8StayApart(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(1, "orders"))
	for i, id := range []string{"a\xff", "a\xfe", "a\uFFFD"} {
		f.commit(id, "orders", int64(i))
	}
	scrape(t, f.poller()()).expect(t, series{
		"kafka_consumergroup_current_offset{a\uFFFDff,orders,0}": 0,
		"kafka_consumergroup_current_offset{a\uFFFDfe,orders,0}": 1,
		"kafka_consumergroup_current_offset{a\uFFFD,orders,0}":   2,
	})
}

func TestFiltersLimitsAndSwitches(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(1, "orders", "secret"))
	for _, group := range []string{"a", "b", "c", "tmp-1"} {
		f.commit(group, "orders", 0)
		f.commit(group, "secret", 0)
	}
	f.cfg.Topics.Exclude, f.cfg.Groups.Exclude = &config.Pattern{Regexp: regexp.MustCompile("^sec")}, &config.Pattern{Regexp: regexp.MustCompile("^tmp")}
	f.cfg.Limits.Groups, f.cfg.Collectors[config.Epochs] = 2, false
	scrape(t, f.poller()()).expect(t, series{"epochwatch_limit_dropped{groups}": 1, "kafka_consumergroup_lag{b,orders,0}": 0},
		"secret", "tmp-1", "{c,", "kafka_topic_truncations_total", "kafka_topic_leader_epoch_changes_total", "mismatches", "{epochs}")
	if f.logLines("limits.groups") != 1 {
		t.Errorf("log:\n%s", &f.log)
	}
}

func TestAReplyOverTheLimitIsReported(t *testing.T) {
	f := newFake(t, kfake.SeedTopics(500, "wide"))
	f.cfg.Limits.ReplyBytes = 4096
	scrape(t, f.poller()()).expect(t, series{"kafka_up{}": 1, "epochwatch_collector_success{metadata}": 0}, "wide")
	if f.logLines("limits.reply_bytes") == 0 {
		t.Errorf("log:\n%s", &f.log)
	}
}

func TestNoControllerNeedsEveryBrokerToFindNone(t *testing.T) {
	for name, test := range map[string]struct {
		codes  [3]kafka.Error
		want   series
		absent []string
	}{
		"one broker reaches it": {
			[3]kafka.Error{kafka.RequestTimedOut, kafka.RequestTimedOut, 0},
			series{"kafka_controller_elected{}": 1, "kafka_controller_id{}": 101, "kafka_controller_epoch{}": 9, "kafka_quorum_voter_lag_offsets{102}": 5},
			[]string{"kafka_quorum_voter_lag_offsets{103}"},
		},
		"none does": {
			[3]kafka.Error{kafka.RequestTimedOut, kafka.NotLeaderOrFollower, kafka.RequestTimedOut},
			series{"kafka_controller_elected{}": 0}, []string{"kafka_controller_id", "kafka_controller_epoch"},
		},
		"we may not ask": {
			[3]kafka.Error{kafka.ClusterAuthorizationFailed, kafka.ClusterAuthorizationFailed, kafka.ClusterAuthorizationFailed},
			nil, []string{"kafka_controller_", "epochwatch_collector_success{controller}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t)
			f.ControlKey(int16(kmsg.ApiVersions), func(req kmsg.Request) (kmsg.Response, error, bool) {
				f.KeepControl()
				return &kmsg.ApiVersionsResponse{Version: req.GetVersion(), ApiKeys: []kmsg.ApiVersionsResponseApiKey{
					{ApiKey: int16(kmsg.Metadata), MaxVersion: 12}, {ApiKey: int16(kmsg.DescribeQuorum)},
				}}, nil, true
			})
			f.ControlKey(int16(kmsg.DescribeQuorum), func(kmsg.Request) (kmsg.Response, error, bool) {
				f.KeepControl()
				return &kmsg.DescribeQuorumResponse{ErrorCode: int16(test.codes[f.CurrentNode()]), Topics: []kmsg.DescribeQuorumResponseTopic{{
					Partitions: []kmsg.DescribeQuorumResponseTopicPartition{{LeaderID: 101, LeaderEpoch: 9, CurrentVoters: []kmsg.DescribeQuorumResponseTopicPartitionReplicaState{
						{ReplicaID: 101, LogEndOffset: 50}, {ReplicaID: 102, LogEndOffset: 45}, {ReplicaID: 103, LogEndOffset: -1},
					}}},
				}}}, nil, true
			})
			scrape(t, f.poller()()).expect(t, test.want, test.absent...)
		})
	}
}

func TestTheProbeTellsThrottledFromRefused(t *testing.T) {
	f := newFake(t)
	f.ControlKey(int16(kmsg.Fetch), func(req kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		return &kmsg.FetchResponse{Version: req.GetVersion(), ThrottleMillis: f.CurrentNode()}, nil, true
	})
	f.cfg.Collectors[config.SessionProbe] = true
	scrape(t, f.poller()()).expect(t, series{
		"kafka_fetch_session_probes_total{0,refused}": 1, "kafka_fetch_session_probes_total{0,throttled}": 0,
		"kafka_fetch_session_probes_total{1,refused}": 0, "kafka_fetch_session_probes_total{1,throttled}": 1,
	})
}

func TestAFloodOfOneKindKeepsTheOtherEvents(t *testing.T) {
	var line eventLog
	published := line.extend([]snapshot.Event{{Kind: snapshot.Truncation}, {Kind: snapshot.Rebalance, Count: 1}})
	flood := slices.Repeat([]snapshot.Event{{Kind: snapshot.Rebalance}}, 3*eventsPerKind)
	events := line.extend(append(flood, snapshot.Event{Kind: snapshot.Rebalance, Count: 2}))
	if len(events) != eventsPerKind+1 || events[0].Kind != snapshot.Truncation || events[eventsPerKind].Count != 2 || published[1].Count != 1 {
		t.Errorf("got %d events, from %+v to %+v", len(events), events[0], events[len(events)-1])
	}
}

func TestATokenInAMetricsAddressIsShownNowhere(t *testing.T) {
	f := newFake(t)
	url := "http://" + closedAddress(t) + "/metrics?token=hunter2"
	f.cfg.BrokerMetrics, f.cfg.ConsumerMetrics = []config.MetricsEndpoint{{URL: url}}, []string{url}
	c := f.poller()()
	scrape(t, c).expect(t, series{"kafka_broker_metrics_up{0}": 0, "epochwatch_collector_success{consumer-metrics}": 0}, "hunter2")
	if shown := fmt.Sprint(c.Gaps, f.log.String()); strings.Contains(shown, "hunter2") {
		t.Error(shown)
	}
}
