package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	brief = 20 * time.Second // what diagnose watches
	long  = 45 * time.Minute // what a daemon has watched
	step  = 2 * time.Second
)

// scene is a healthy cluster of three brokers, for a test to break.
type scene struct {
	*snapshot.Cluster
	cluster  config.Cluster
	alerting config.Alerting
}

func newScene(watched time.Duration) *scene {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	c := &snapshot.Cluster{
		Time: now, Since: now.Add(-watched), Polls: int64(watched/step) + 1, Up: true,
		Controller: snapshot.Controller{Mode: snapshot.KRaft, Elected: opt.Of(true), ID: opt.Of[int32](1), Epoch: opt.Of[int32](4)},
		Sources:    []snapshot.Source{{Name: string(config.Groups)}, {Name: string(config.Lag)}},
		Topics:     []snapshot.Topic{{Name: "orders", ID: snapshot.TopicID{1}, IDSince: now.Add(-watched)}},
	}
	zero := opt.Of(0.0)
	for id := int32(1); id <= 3; id++ {
		b := snapshot.Broker{
			ID: id, Address: fmt.Sprintf("kafka-%d:9092", id), Up: true, Listed: true, MetricsUp: opt.Of(true), CountsSessionErrors: true,
			SessionSlots: opt.Of[int64](1000), ReplicaFetchers: opt.Of[int64](1), StalePartitions: opt.Of(0),
			MBeans: &mbeans.Node{
				StartTime: opt.Of(now.Add(-72 * time.Hour)), Sessions: opt.Of(10.0), Evictions: zero, RaftEpoch: opt.Of(4.0),
				Errors: map[mbeans.RequestError]float64{},
			},
		}
		for at := c.Since; !at.After(now); at = at.Add(step) {
			b.History = append(b.History, snapshot.Reading{
				Time: at, Evictions: zero, SessionNotFound: zero, InvalidEpoch: zero, Heartbeats: zero,
				UnknownMember: zero, HeartbeatErrors: zero, Rebalances: zero, EpochErrors: zero,
			})
		}
		c.Brokers = append(c.Brokers, b)
		c.Topics[0].Partitions = append(c.Topics[0].Partitions, snapshot.Partition{Leader: id, Epoch: 2, Replicas: 3, InSync: 3, End: 500})
	}
	return &scene{c, config.DefaultCluster(), config.DefaultAlerting()}
}

func (s *scene) ago(d time.Duration) time.Time { return s.Time.Add(-d) }

type field func(*snapshot.Reading) *opt.Value[float64]

func notFound(r *snapshot.Reading) *opt.Value[float64]         { return &r.SessionNotFound }
func invalidEpoch(r *snapshot.Reading) *opt.Value[float64]     { return &r.InvalidEpoch }
func evictions(r *snapshot.Reading) *opt.Value[float64]        { return &r.Evictions }
func beats(r *snapshot.Reading) *opt.Value[float64]            { return &r.Heartbeats }
func failedBeats(r *snapshot.Reading) *opt.Value[float64]      { return &r.HeartbeatErrors }
func unknownMember(r *snapshot.Reading) *opt.Value[float64]    { return &r.UnknownMember }
func wrongEpochs(r *snapshot.Reading) *opt.Value[float64]      { return &r.EpochErrors }
func brokerRebalances(r *snapshot.Reading) *opt.Value[float64] { return &r.Rebalances }

// count makes a counter of broker 1 grow at a rate between two moments, given as times before now.
func (s *scene) count(f field, perSecond float64, from, until time.Duration) {
	b := s.Broker(1)
	for i := range b.History {
		age := s.Time.Sub(b.History[i].Time)
		f(&b.History[i]).V += perSecond * max(0, from-max(age, until)).Seconds()
	}
	latest := b.History[len(b.History)-1]
	b.MBeans.Evictions = latest.Evictions
	b.MBeans.Errors[mbeans.RequestError{Request: "Fetch", Error: notFoundError}] = latest.SessionNotFound.V
	b.MBeans.Errors[mbeans.RequestError{Request: "Fetch", Error: invalidEpochError}] = latest.InvalidEpoch.V
}

func (s *scene) always(f field, perSecond float64) { s.count(f, perSecond, time.Hour, 0) }

func (s *scene) fillCache() { s.Broker(1).MBeans.Sessions = opt.Of(1000.0) }

func (s *scene) probe(refusedOfTen int64) {
	probes := &snapshot.Probes{}
	for _, r := range s.Broker(1).History {
		probes.Refused, probes.Granted = probes.Refused+refusedOfTen, probes.Granted+10-refusedOfTen
		probes.History = append(probes.History, snapshot.ProbeReading{Time: r.Time, Granted: probes.Granted, Refused: probes.Refused})
	}
	s.Broker(1).Probes = probes
}

// group adds a caught-up group with a member on each host, all assigned partition 0, which broker 1 leads.
func (s *scene) group(id string, coordinator int32, hosts ...string) *snapshot.Group {
	g := snapshot.Group{
		ID: id, Type: snapshot.Classic, State: "Stable", Coordinator: coordinator, Status: snapshot.OK, StatusSince: s.Since,
		Topics: []snapshot.GroupTopic{{Topic: &s.Topics[0], Lag: opt.Of[int64](0), Commits: []snapshot.Commit{{Offset: 500}, {Offset: 500}, {Offset: 500}}}},
	}
	for i, host := range hosts {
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
	if progress == snapshot.Frozen {
		g.Status = snapshot.Stalled
	}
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

func (s *scene) settings(t testing.TB) Settings {
	t.Helper()
	settings, err := NewSettings(s.cluster, s.alerting)
	if err != nil {
		t.Fatal(err)
	}
	return settings
}

func (s *scene) examine(t testing.TB) api.Report {
	t.Helper()
	return Examine(s.Cluster, s.settings(t))
}

// verdictCase expects exactly the findings in want, each as "severity name cause", and says in their text.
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
			s := newScene(tc.watched)
			tc.arrange(s)
			var got []string
			text := ""
			for _, f := range s.examine(t).Findings {
				got = append(got, fmt.Sprint(f.Severity, " ", f.Name, " ", f.Cause))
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
