package alerts

import (
	"fmt"
	"regexp"
	"runtime"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// BenchmarkEvaluate measures all rules after one poll, with an hour of history, and the heap that they hold.
func BenchmarkEvaluate(b *testing.B) {
	for _, size := range []struct {
		groups, oneSickIn int
	}{{1000, 100}, {10_000, 100}, {1000, 1}} {
		b.Run(fmt.Sprintf("groups=%d/sick=%d", size.groups, size.groups/size.oneSickIn), func(b *testing.B) {
			cluster := largeCluster(size.groups)
			before := liveHeap()
			e := NewEvaluator(must(Rules(config.DefaultAlerting())), series.New(collectors.Catalogue()), config.Cluster{Name: "prod"}, nil, quiet())
			for range 240 {
				advance(cluster, size.oneSickIn)
				e.history.Append(cluster)
			}
			for b.Loop() {
				advance(cluster, size.oneSickIn)
				e.Evaluate(b.Context(), cluster)
			}
			b.ReportMetric((liveHeap()-before)/(1<<20), "live-MiB")
			b.ReportMetric(float64(len(e.active())), "alerts")
		})
	}
}

// BenchmarkEvaluateIdleGroups has a note on every group, as a cluster with many batch jobs does.
func BenchmarkEvaluateIdleGroups(b *testing.B) {
	cluster := largeCluster(1000)
	for _, group := range cluster.Groups {
		for i := range group.Topics {
			t := &group.Topics[i]
			t.Standstill, t.StandingSeconds = snapshot.Unassigned, 200
			t.Commits = []snapshot.Commit{{Progress: snapshot.Abandoned, Standstill: snapshot.Unassigned}}
		}
	}
	e := NewEvaluator(must(Rules(config.DefaultAlerting())), series.New(collectors.Catalogue()), config.Cluster{Name: "prod"}, nil, quiet())
	for b.Loop() {
		cluster.Time = cluster.Time.Add(15 * time.Second)
		e.Evaluate(b.Context(), cluster)
	}
}

// BenchmarkEvaluateTeams shares 1,000 groups, of which 10 are sick, among teams.
func BenchmarkEvaluateTeams(b *testing.B) {
	for _, teams := range []int{0, 10, 50} {
		b.Run(fmt.Sprint("teams=", teams), func(b *testing.B) {
			cfg, cluster := config.DefaultAlerting(), largeCluster(1000)
			for i := range teams {
				cfg.Teams = append(cfg.Teams, config.Team{Name: fmt.Sprint(i), Groups: &config.Pattern{Regexp: regexp.MustCompile(fmt.Sprintf("^group-00%02d", i))}})
			}
			e := NewEvaluator(must(Rules(cfg)), series.New(collectors.Catalogue()), config.Cluster{Name: "prod"}, nil, quiet())
			for b.Loop() {
				advance(cluster, 100)
				e.Evaluate(b.Context(), cluster)
			}
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the engine's pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// largeCluster has as many topics as groups, and each group reads five topics. Every optional source is on.
func largeCluster(groups int) *snapshot.Cluster {
	c := &snapshot.Cluster{Up: true, Time: at(0), DepartureReasons: true, Topics: make([]snapshot.Topic, groups)}
	for id := range int32(3) {
		c.Brokers = append(c.Brokers, snapshot.Broker{
			ID: id, Up: true, MetricsUp: opt.Of(true), CountsSessionErrors: true,
			Requests: map[string]bool{"Fetch": true, "Heartbeat": true, "ConsumerGroupHeartbeat": true, "OffsetCommit": true},
			MBeans: &mbeans.Node{
				Requests: map[string]float64{}, AllErrors: true, Rebalances: map[string]float64{},
			},
		})
	}
	zero := opt.Of[int64](0)
	for i := range groups {
		c.Topics[i] = snapshot.Topic{
			Name: fmt.Sprintf("topic-%05d", i), Partitions: make([]snapshot.Partition, 10), EpochChanges: zero, Recreations: zero, Truncations: zero,
		}
		group := snapshot.Group{ID: fmt.Sprintf("group-%05d", i), Type: snapshot.Consumer, Epoch: opt.Of[int32](1), Status: snapshot.OK}
		for j := range 5 {
			group.Topics = append(group.Topics, snapshot.GroupTopic{
				Topic: &c.Topics[(i+j)%groups], MaxLagSeconds: opt.Of(3.0), UnreadDeleted: zero, Stalled: opt.Of(0),
			})
		}
		c.Groups = append(c.Groups, group)
	}
	return c
}

// advance moves to the next poll. A sick group rebalances at every poll and lags on each of its topics.
func advance(c *snapshot.Cluster, oneSickIn int) {
	c.Time = c.Time.Add(15 * time.Second)
	for i := range c.Brokers {
		c.Brokers[i].MBeans.Requests["Heartbeat"] += 5000
		c.Brokers[i].MBeans.Rebalances["classic"]++
	}
	for i := 0; i < len(c.Groups); i += oneSickIn {
		group := &c.Groups[i]
		group.Rebalances++
		group.Status = snapshot.FallingBehind
		for j := range group.Topics {
			group.Topics[j].MaxLagSeconds = opt.Of(900.0)
		}
	}
}
