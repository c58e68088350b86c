package alerts

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/collectors/sessions"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	brief = 20 * time.Second // what diagnose watches
	long  = 20 * time.Minute // what a daemon has watched
)

// scene is the last poll of a healthy cluster of three brokers, for a test to break. The earlier polls follow from its clocks and events.
type scene struct {
	*snapshot.Cluster
	cluster  config.Cluster
	alerting config.Alerting
	// past holds further changes to each poll.
	past []func(c *snapshot.Cluster, age time.Duration)
}

func newScene(watched time.Duration) *scene {
	now, zero := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), opt.Of(0.0)
	c := &snapshot.Cluster{
		Time: now, Since: now.Add(-watched), Up: true, DepartureReasons: true, GroupsComplete: opt.Of(true),
		Controller: snapshot.Controller{Mode: snapshot.KRaft, Elected: opt.Of(true), ID: opt.Of[int32](1), Epoch: opt.Of[int32](4)},
		Sources:    []snapshot.Source{{Name: string(config.Groups)}, {Name: string(config.Lag)}},
		Topics:     []snapshot.Topic{{Name: "orders", ID: snapshot.TopicID{1}}},
	}
	for id := int32(1); id <= 3; id++ {
		c.Brokers = append(c.Brokers, snapshot.Broker{
			ID: id, Address: fmt.Sprintf("kafka-%d:9092", id), Up: true, Listed: true, MetricsUp: opt.Of(true), CountsSessionErrors: true,
			SessionSlots: opt.Of[int64](1000), ReplicaFetchers: opt.Of[int64](1), StalePartitions: opt.Of(0),
			Requests: map[string]bool{"Fetch": true, "Heartbeat": true},
			MBeans:   &mbeans.Node{StartTime: opt.Of(now.Add(-72 * time.Hour)), Sessions: opt.Of(10.0), Evictions: zero},
		})
		c.Topics[0].Partitions = append(c.Topics[0].Partitions, snapshot.Partition{Leader: id, Epoch: 2, Replicas: 3, InSync: 3, End: 500})
	}
	return &scene{Cluster: c, cluster: config.DefaultCluster(), alerting: config.DefaultAlerting()}
}

func (s *scene) ago(d time.Duration) time.Time { return s.Time.Add(-d) }

// meter adds to one of a node's counters.
type meter func(*mbeans.Node, float64)

func errorMeter(request, name string) meter {
	return func(n *mbeans.Node, count float64) {
		n.Errors[mbeans.RequestError{Request: request, Error: name}] += count
	}
}

func notFound(n *mbeans.Node, count float64) {
	errorMeter("Fetch", "FETCH_SESSION_ID_NOT_FOUND")(n, count)
}
func invalidEpoch(n *mbeans.Node, count float64) {
	errorMeter("Fetch", "INVALID_FETCH_SESSION_EPOCH")(n, count)
}
func wrongEpochs(n *mbeans.Node, count float64) { errorMeter("Fetch", "FENCED_LEADER_EPOCH")(n, count) }
func failedBeats(n *mbeans.Node, count float64) { errorMeter("Heartbeat", "NOT_COORDINATOR")(n, count) }
func unknownMember(n *mbeans.Node, count float64) {
	errorMeter("Heartbeat", "UNKNOWN_MEMBER_ID")(n, count)
}
func evictions(n *mbeans.Node, count float64)        { n.Evictions.V += count }
func beats(n *mbeans.Node, count float64)            { n.Requests["Heartbeat"] += count }
func brokerRebalances(n *mbeans.Node, count float64) { n.Rebalances["classic"] += count }

// until changes the polls that are older than an age.
func (s *scene) until(age time.Duration, change func(*snapshot.Cluster)) {
	s.past = append(s.past, func(c *snapshot.Cluster, itsAge time.Duration) {
		if itsAge > age {
			change(c)
		}
	})
}

// count makes a counter of broker 1 grow at a rate between two moments, given as times before now.
func (s *scene) count(add meter, perSecond float64, from, until time.Duration) {
	s.past = append(s.past, func(c *snapshot.Cluster, age time.Duration) {
		if node := c.Broker(1).MBeans; node != nil {
			add(node, perSecond*max(0, from-max(age, until)).Seconds())
		}
	})
}

func (s *scene) always(add meter, perSecond float64) { s.count(add, perSecond, time.Hour, 0) }

func (s *scene) fillCache() { s.Broker(1).MBeans.Sessions = opt.Of(1000.0) }

func (s *scene) withoutMBeans() { s.Broker(1).MBeans, s.Broker(1).MetricsUp = nil, opt.Value[bool]{} }

func (s *scene) probe(refusedOfTen int64) {
	s.past = append(s.past, func(c *snapshot.Cluster, _ time.Duration) {
		c.Broker(1).Probes = &snapshot.Probes{Refused: (100 + c.Polls) * refusedOfTen, Granted: (100 + c.Polls) * (10 - refusedOfTen)}
	})
}

// group adds a caught-up group with a member on each host, all assigned partition 0, which broker 1 leads.
func (s *scene) group(id string, coordinator int32, hosts ...string) *snapshot.Group {
	g := snapshot.Group{
		ID: id, Type: snapshot.Classic, State: "Stable", Coordinator: coordinator, Status: snapshot.OK, Rhythm: snapshot.Rhythm{Window: time.Duration(s.cluster.StallAfter)},
		Topics: []snapshot.GroupTopic{{Topic: &s.Topics[0], Lag: opt.Of[int64](0), OffsetSum: opt.Of[int64](1500), Commits: []snapshot.Commit{{Offset: 500}, {Offset: 500}, {Offset: 500}}}},
	}
	for i, host := range hosts {
		g.Topics[0].Owners = []int32{0, snapshot.None, snapshot.None}
		g.Members = append(g.Members, snapshot.Member{
			ID: fmt.Sprint("member-", i), ClientID: "app", Host: host, Assigned: []snapshot.Assignment{{Topic: "orders", Partitions: []int32{0}}},
		})
	}
	at, _ := slices.BinarySearchFunc(s.Groups, id, func(g snapshot.Group, id string) int { return strings.Compare(g.ID, id) })
	s.Groups = slices.Insert(s.Groups, at, g)
	return &s.Groups[at]
}

func (s *scene) readers(n int) *snapshot.Group {
	return s.group("readers", 1, slices.Repeat([]string{"/10.0.0.1"}, n)...)
}

func (s *scene) still(g *snapshot.Group, progress snapshot.Progress, since time.Duration) {
	g.Topics[0].Commits[0] = snapshot.Commit{Offset: 100, Lag: opt.Of[int64](400), Progress: progress, StuckSince: s.ago(since).UnixMilli()}
	g.Topics[0].Lag = opt.Of[int64](400)
}

func (s *scene) happened(ago time.Duration, times int, event snapshot.Event) {
	for i := range times {
		event.Time = s.ago(ago).Add(time.Duration(i) * time.Second)
		s.Events = append(s.Events, event)
	}
}

func (s *scene) depart(times int, group, host string, reason snapshot.Reason) {
	s.happened(15*time.Second, times, snapshot.Event{
		Kind: snapshot.Departure, Group: group, Broker: s.Group(group).Coordinator, Reason: reason,
		Member: snapshot.Member{ID: "gone", ClientID: "app", Host: host},
	})
}

// poll returns the snapshot of a time.
func (s *scene) poll(at time.Time, number int64) *snapshot.Cluster {
	c := *s.Cluster
	c.Time, c.Polls = at, number
	c.Brokers, c.Topics, c.Groups = slices.Clone(c.Brokers), slices.Clone(c.Topics), slices.Clone(c.Groups)
	c.Events = slices.DeleteFunc(slices.Clone(c.Events), func(e snapshot.Event) bool { return e.Time.After(at) })
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans != nil {
			b.MBeans = new(*b.MBeans)
			b.MBeans.AllErrors = true
			b.MBeans.Errors, b.MBeans.Requests, b.MBeans.Rebalances = map[mbeans.RequestError]float64{}, map[string]float64{"Heartbeat": 0}, map[string]float64{"classic": 0}
		}
		if b.StaleSince.After(at) {
			b.StalePartitions.V = 0
		}
	}
	for i := range c.Topics {
		c.Topics[i].Cuts = slices.DeleteFunc(slices.Clone(c.Topics[i].Cuts), func(cut snapshot.Cut) bool { return cut.Time.After(at) })
	}
	for i := range c.Groups {
		s.judgeCommits(&c.Groups[i], at)
	}
	countEvents(&c)
	for _, change := range s.past {
		change(&c, s.Time.Sub(at))
	}
	sessions.CountDemand(&c, s.cluster, true)
	return &c
}

// judgeCommits does the lag collector's part for commits that a test has stopped.
func (s *scene) judgeCommits(g *snapshot.Group, at time.Time) {
	g.Topics = slices.Clone(g.Topics)
	t := &g.Topics[0]
	t.Commits, t.Stalled = slices.Clone(t.Commits), opt.Of(0)
	for p := range t.Commits {
		commit := &t.Commits[p]
		switch still := at.Sub(time.UnixMilli(commit.StuckSince)); {
		case commit.StuckSince == 0:
			continue
		case still < time.Duration(s.cluster.StallAfter):
			if commit.Progress = snapshot.Waiting; commit.StuckSince <= s.Since.UnixMilli() {
				commit.Standstill = snapshot.Unproven
			}
		case commit.Progress == snapshot.Frozen:
			t.Stalled.V, g.Status = t.Stalled.V+1, snapshot.Stalled
		case commit.Progress == snapshot.Abandoned:
			commit.Standstill = snapshot.Unassigned
		case commit.Progress == snapshot.HeldByTransaction:
			commit.Standstill = snapshot.OpenTransaction
		}
		t.Standstill, t.StandingSeconds = commit.Standstill, at.Sub(time.UnixMilli(commit.StuckSince)).Seconds()
	}
}

// countEvents raises the counters that go with the events.
func countEvents(c *snapshot.Cluster) {
	topic := &c.Topics[0]
	topic.EpochChanges.Known, topic.Recreations.Known, c.Controller.UncleanElections.Known = true, true, true
	for _, e := range c.Events {
		switch g := c.Group(e.Group); e.Kind {
		case snapshot.LeaderElection:
			topic.EpochChanges.V += e.Count
		case snapshot.TopicRecreated:
			topic.Recreations.V++
		case snapshot.UncleanElection:
			c.Controller.UncleanElections.V++
			c.Controller.Unclean.OutOfSync++
		case snapshot.ControllerChange:
			c.Controller.Epoch.V++
		case snapshot.BrokerRestart:
			c.Broker(e.Broker).MBeans.StartTime.V = e.Time
		case snapshot.Rebalance:
			g.Rebalances += e.Count
		case snapshot.Departure:
			*map[snapshot.Reason]*int64{
				snapshot.SessionTimeout: &g.Departures.SessionTimeout, snapshot.PollTimeout: &g.Departures.PollTimeout,
				snapshot.Left: &g.Departures.Left, snapshot.UnknownReason: &g.Departures.Unknown,
			}[e.Reason]++
		}
	}
}

// judge plays the polls as diagnose would for a brief scene, and otherwise as the daemon would.
func (s *scene) judge() (last *Outcome) {
	rules, every := must(Rules(s.alerting)), s.cluster.PollInterval
	evaluator := NewEvaluator(rules, series.New(collectors.Catalogue()), s.cluster, nil, quiet())
	if s.Time.Sub(s.Since) <= brief {
		evaluator, every = NewSampler(rules, s.cluster, brief), config.Duration(brief/10)
	}
	for at, number := s.Since, int64(1); !at.After(s.Time); at, number = at.Add(time.Duration(every)), number+1 {
		last = evaluator.Evaluate(context.Background(), s.poll(at, number))
	}
	return last
}

// verdictCase expects exactly the findings in want, each as "severity name cause" with a "?" after a pending severity, and says in their text.
type verdictCase struct {
	name    string
	watched time.Duration
	arrange func(*scene)
	want    string
	says    []string
}

func runVerdicts(t *testing.T, cases []verdictCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			s := newScene(tc.watched)
			tc.arrange(s)
			var got []string
			text := ""
			for _, f := range s.judge().Report.Findings {
				got = append(got, fmt.Sprint(f.Severity, map[api.State]string{api.Pending: "?"}[f.State], " ", f.Name, " ", f.Cause))
				text += fmt.Sprintf("%+v\n", f)
				if slices.Contains([]string{f.Summary, f.Verdict, f.Action, f.Avoid, f.Confirm, string(f.Confidence)}, "") {
					t.Errorf("incomplete finding: %+v", f)
				}
				if isAlert := strings.HasPrefix(f.Name, "Kafka"); isAlert != strings.HasSuffix(f.Runbook, "/"+f.Name) {
					t.Errorf("%s has runbook %q", f.Name, f.Runbook)
				}
			}
			if strings.Join(got, "; ") != tc.want {
				t.Errorf("got  %s\nwant %s\n%s", strings.Join(got, "; "), tc.want, text)
			}
			for _, phrase := range tc.says {
				if !strings.Contains(text, phrase) {
					t.Errorf("missing %q in\n%s", phrase, text)
				}
			}
		})
	}
}
