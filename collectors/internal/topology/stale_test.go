package topology

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

func topicAt(id byte, epochs ...int32) []snapshot.Topic {
	topic := snapshot.Topic{Name: "t", ID: snapshot.TopicID{id}}
	for _, epoch := range epochs {
		topic.Partitions = append(topic.Partitions, snapshot.Partition{Epoch: epoch})
	}
	return []snapshot.Topic{topic}
}

type cluster struct {
	Tracker
	now time.Time
}

// poll gives broker i the i-th view; nil stands for a broker that is down. It returns the believed view.
func (c *cluster) poll(topics ...[]snapshot.Topic) (best *view) {
	if c.nodes == nil {
		c.nodes, c.now = map[int32]*node{}, time.Unix(1, 0)
	}
	c.now = c.now.Add(15 * time.Second)
	var views []*view
	for i, seen := range topics {
		id := int32(i)
		if c.nodes[id] == nil {
			c.nodes[id] = &node{Broker: poll.Broker{ID: id, Listed: true}}
		}
		if c.nodes[id].greeting = nil; seen != nil {
			c.nodes[id].greeting = &kmsg.MetadataResponse{}
			views = append(views, &view{node: c.nodes[id], topics: seen})
		}
	}
	(&poll.Round{Start: c.now}).Run("metadata", func(report poll.Report) { best = c.believe(report, views) })
	if best != nil {
		c.believed = best.topics
	}
	return best
}

func (c *cluster) stale(id int32) int { return c.nodes[id].stalePartitions.V }

func TestAStaleBrokerIsNamedAndNeverBelieved(t *testing.T) {
	var c cluster
	c.poll(topicAt(1, 0, 0, 0), topicAt(1, 0, 0, 0))
	if best := c.poll(topicAt(1, 0, 0, 0), topicAt(1, 1, 1, 0)); best.node.ID != 1 || c.stale(0) != 0 {
		t.Errorf("at first sight: believed broker %d, %d stale", best.node.ID, c.stale(0))
	}
	if c.poll(topicAt(1, 0, 0, 0), topicAt(1, 1, 1, 0)); c.stale(0) != 2 || c.stale(1) != 0 {
		t.Errorf("at the second: %d and %d stale", c.stale(0), c.stale(1))
	}
	if best := c.poll(topicAt(1, 0, 0, 0), nil); best != nil || c.stale(0) != 2 {
		t.Errorf("as the only one left: believed %+v, %d stale", best, c.stale(0))
	}
	if c.poll(topicAt(1, 1, 1, 0), topicAt(1, 1, 1, 0)); c.stale(0) != 0 {
		t.Errorf("healed: %d stale", c.stale(0))
	}
}

func TestWhatIsNoMismatch(t *testing.T) {
	for name, views := range map[string]func(poll int32) (a, b []snapshot.Topic){
		"always one election behind": func(n int32) (a, b []snapshot.Topic) { return topicAt(1, n), topicAt(1, n+1) },
		"another topic id":           func(int32) (a, b []snapshot.Topic) { return topicAt(1, 0), topicAt(2, 7) },
		"an unknown epoch":           func(int32) (a, b []snapshot.Topic) { return topicAt(1, snapshot.None), topicAt(1, 7) },
		"all restored from a backup": func(n int32) (a, b []snapshot.Topic) { return topicAt(1, 9-n), topicAt(1, 9-n) },
	} {
		t.Run(name, func(t *testing.T) {
			var c cluster
			for n := range int32(5) {
				if best := c.poll(views(n)); best == nil || c.stale(0)+c.stale(1) != 0 {
					t.Fatalf("poll %d: believed %+v; %d and %d stale", n, best, c.stale(0), c.stale(1))
				}
			}
		})
	}
}

func TestViewsThatEachTrailAreMerged(t *testing.T) {
	var c cluster
	if got := c.poll(topicAt(1, 3, 0), topicAt(1, 0, 4)).topics[0].Partitions; got[0].Epoch != 3 || got[1].Epoch != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestOnALargeClusterBrokersTakeTurns(t *testing.T) {
	tracker := Tracker{compareEpochs: true, believed: topicAt(1, 0), clusterPartitions: 100_000}
	up := make([]*node, 10)
	for i := range up {
		up[i] = &node{}
	}
	suspect := up[7]
	suspect.suspectSince = time.Unix(1, 0)
	asked := map[*node]int{}
	for range 8 {
		picked := tracker.pick(up)
		if len(picked) != 3 {
			t.Fatalf("asked %d brokers, want the source, the suspect and one more", len(picked))
		}
		for _, n := range picked {
			asked[n]++
		}
	}
	if len(asked) != len(up) || asked[suspect] != 8 {
		t.Errorf("asked %d of %d brokers, and the suspect %d times", len(asked), len(up), asked[suspect])
	}
}

func TestLineage(t *testing.T) {
	for name, test := range map[string]struct {
		polls                [][]snapshot.Topic
		changes, recreations int64
	}{
		"elections":                {[][]snapshot.Topic{topicAt(1, 4, 4), topicAt(1, 6, 5)}, 3, 0},
		"unknown is no rewind":     {[][]snapshot.Topic{topicAt(1, 4), topicAt(1, snapshot.None), topicAt(1, 4)}, 0, 0},
		"a lagging source":         {[][]snapshot.Topic{topicAt(1, 4), topicAt(1, 5), topicAt(1, 4), topicAt(1, 5)}, 1, 0},
		"an added partition":       {[][]snapshot.Topic{topicAt(1, 4), topicAt(1, 4, 2)}, 0, 0},
		"re-created between polls": {[][]snapshot.Topic{topicAt(1, 4), topicAt(2, 0), topicAt(2, 1)}, 1, 1},
		"re-created across polls":  {[][]snapshot.Topic{topicAt(1, 4), nil, nil, topicAt(2, 0)}, 0, 1},
		"the old id seen again":    {[][]snapshot.Topic{topicAt(1, 4), topicAt(2, 0), topicAt(1, 4), topicAt(2, 0)}, 0, 1},
		"ids arrive by upgrade":    {[][]snapshot.Topic{topicAt(0, 4), topicAt(1, 4)}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			all := topicHistories{}
			for i, topics := range test.polls {
				all.follow(&poll.Round{Start: time.Unix(int64(i), 0)}, topics, true)
			}
			if got := test.polls[len(test.polls)-1][0]; got.EpochChanges.V != test.changes || got.Recreations.V != test.recreations {
				t.Errorf("got %d changes and %d re-creations", got.EpochChanges.V, got.Recreations.V)
			}
			if all.follow(&poll.Round{Start: time.Unix(0, 0).Add(2 * rememberDeletedFor)}, nil, true); len(all) != 0 {
				t.Error("a deleted topic is remembered for ever")
			}
		})
	}
}

func TestRandomControllerIDsAreToldFromAnElection(t *testing.T) {
	var ids controllerIDs
	for minute, step := range []struct {
		second int32
		random bool
	}{{1, false}, {2, false}, {1, false}, {3, true}, {1, true}} {
		ids.check(time.Unix(int64(60*minute), 0), []*view{{node: &node{greeting: &kmsg.MetadataResponse{ControllerID: 1}}, controller: step.second}})
		if ids.random != step.random {
			t.Errorf("minute %d: random is %t", minute, ids.random)
		}
	}
}
