// Package statustest plays made-up polls through the real rules, for the tests of the pages.
package statustest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
)

// Change makes a healthy poll into another.
type Change func(*snapshot.Cluster)

// Scene is a cluster of three brokers, with a topic "orders" of three partitions that each get 10 records a second, and groups that read it.
type Scene struct {
	Config config.Cluster
	groups []string

	history   *series.Store
	evaluator *alerts.Evaluator
	journal   *incident.Journal
	began     time.Time
	polls     int64
	events    []snapshot.Event

	mu     sync.Mutex
	latest status.Cluster
}

// New returns a scene that has not been polled.
func New(name string, groups ...string) *Scene {
	rules, err := alerts.Rules(config.DefaultAlerting())
	if err != nil {
		panic(err)
	}
	quiet := slog.New(slog.DiscardHandler)
	s := &Scene{
		Config: config.DefaultCluster(), groups: slices.Sorted(slices.Values(groups)), began: time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC),
		history: series.New(collectors.Catalogue(), status.Charted()...), journal: incident.NewJournal(24*time.Hour, quiet),
	}
	s.Config.Name = name
	s.evaluator, s.latest.Poll = alerts.NewEvaluator(rules, s.history, s.Config, nil, quiet), status.NoPoll(s.Config, s.history)
	return s
}

// Numbered returns so many group ids.
func Numbered(n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("group-%05d", i)
	}
	return ids
}

// Clusters is what a daemon would give the pages. It is safe to call during a poll.
func (s *Scene) Clusters() []status.Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return []status.Cluster{s.latest}
}

// Pass polls for a time.
func (s *Scene) Pass(d time.Duration, changes ...Change) {
	for range d / time.Duration(s.Config.PollInterval) {
		s.Poll(changes...)
	}
}

// Poll polls once. The events that a change adds stay in later polls.
func (s *Scene) Poll(changes ...Change) {
	c := s.healthy()
	for _, change := range changes {
		change(c)
	}
	s.events = slices.Clip(c.Events)
	outcome := s.evaluator.Evaluate(context.Background(), c)
	s.journal.Observe(c, time.Duration(s.Config.PollInterval), s.evaluator.Firing(outcome, c))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = status.Cluster{Poll: status.NewPoll(s.Config, c, outcome, s.history), Book: s.journal.Book(), Now: c.Time.Add(4 * time.Second)}
}

// Wait lets time go by without a poll.
func (s *Scene) Wait(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.Now = s.latest.Now.Add(d)
}

func (s *Scene) healthy() *snapshot.Cluster {
	watched := time.Duration(s.polls) * time.Duration(s.Config.PollInterval)
	s.polls++
	c := &snapshot.Cluster{
		Name: s.Config.Name, ID: "cluster-id", Time: s.began.Add(watched), Since: s.began, Polls: s.polls, Up: true, Events: s.events, GroupsComplete: opt.Of(true), DepartureReasons: true,
		Controller: snapshot.Controller{Mode: snapshot.KRaft, Elected: opt.Of(true), ID: opt.Of[int32](1), Epoch: opt.Of[int32](7)},
		Sources:    []snapshot.Source{{Name: "metadata"}, {Name: string(config.Groups)}, {Name: string(config.Lag)}, {Name: "broker-metrics"}},
		Topics:     []snapshot.Topic{{Name: "orders", ID: snapshot.TopicID{1}, MinISR: opt.Of(2), UnderMinISR: opt.Of(0), Reassigning: opt.Of(0), Size: opt.Of[int64](18 << 20)}},
	}
	orders, seconds := &c.Topics[0], watched.Seconds()
	for id := int32(1); id <= 3; id++ {
		orders.Partitions = append(orders.Partitions, snapshot.Partition{Leader: id, Epoch: 4, Replicas: 3, InSync: 3, End: 5000 + 10*int64(seconds)})
		orders.Placed, orders.Sizes = append(orders.Placed, id-1, 3, id, id%3+1, (id+1)%3+1), append(orders.Sizes, int64(id)<<20)
		c.Brokers = append(c.Brokers, snapshot.Broker{
			ID: id, Address: fmt.Sprintf("kafka-%d:9092", id), Up: true, Listed: true, MetricsUp: opt.Of(true), CountsSessionErrors: true, SessionSlots: opt.Of[int64](1000),
			Requests: map[string]bool{"Fetch": true, "Heartbeat": true},
			MBeans: &mbeans.Node{
				StartTime: opt.Of(s.began.Add(-72 * time.Hour)), Sessions: opt.Of(250.0), Evictions: opt.Of(0.0),
				Requests: map[string]float64{"Heartbeat": 3 * seconds}, Errors: map[mbeans.RequestError]float64{}, AllErrors: true,
			},
			Load:    snapshot.Load{BytesIn: opt.Of(2048 * seconds), BytesOut: opt.Of(4096 * seconds), Idle: opt.Of(0.9), Requests: []snapshot.RequestLoad{{Name: "Produce", P99: opt.Of(0.012)}}},
			LogDirs: []snapshot.LogDir{{Path: "/data", Online: true, Free: opt.Of[int64](60 << 30), Total: opt.Of[int64](100 << 30), Topics: []snapshot.TopicUse{{Topic: "orders", Bytes: 6 << 20}}}},
		})
	}
	c.Groups = make([]snapshot.Group, len(s.groups))
	for i, id := range s.groups {
		commit := snapshot.Commit{Offset: orders.Partitions[0].End - 20, Lag: opt.Of[int64](20), Epoch: 4, Watched: true}
		c.Groups[i] = snapshot.Group{
			ID: id, Type: snapshot.Classic, State: "Stable", Coordinator: int32(i%3 + 1), Status: snapshot.OK, Rhythm: snapshot.Rhythm{Kind: snapshot.Steady, Window: time.Duration(s.Config.StallAfter)},
			Clock:   snapshot.StatusClock{Since: s.began.UnixMilli(), MayBeOlder: true},
			Members: []snapshot.Member{{ID: "member-1", ClientID: "app", Host: "10.0.0.7", Assigned: []snapshot.Assignment{{Topic: "orders", Partitions: []int32{0, 1, 2}}}}},
			Topics: []snapshot.GroupTopic{{
				Topic: orders, Commits: []snapshot.Commit{commit, commit, commit}, Owners: []int32{0, 0, 0},
				Lag: opt.Of[int64](60), OffsetSum: opt.Of(3 * commit.Offset), MaxLagSeconds: opt.Of(2.0), Stalled: opt.Of(0), UnreadDeleted: opt.Of[int64](0),
			}},
		}
	}
	return c
}
