package topology

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Tracker follows one cluster's brokers and topics from poll to poll.
type Tracker struct {
	dialer        *kafka.Dialer
	servers       []string
	filter        config.Filter
	compareEpochs bool

	seeds []*node
	nodes map[int32]*node
	// unlisted holds the brokers without a known address.
	unlisted  map[int32]bool
	clusterID string
	former    formerBrokers
	// believed is the last metadata that was published, and rotation the place in the turn of second opinions.
	believed []snapshot.Topic
	rotation int
	sampler  sampler
	// last is the same for the collectors, with the topics that are left out. After a restore it has only the epochs.
	last poll.Metadata
	// clusterPartitions counts filtered topics too, since every view carries them.
	clusterPartitions int
	topics            topicHistories
	controllerIDs     controllerIDs
}

// New returns a tracker that has not dialled yet.
func New(dialer *kafka.Dialer, cfg config.Cluster) *Tracker {
	t := &Tracker{servers: cfg.Servers, nodes: map[int32]*node{}, unlisted: map[int32]bool{}, topics: topicHistories{}}
	t.Reconfigure(dialer, cfg)
	return t
}

// Reconfigure applies new settings. The brokers are dialled again, and found again if the bootstrap servers changed.
func (t *Tracker) Reconfigure(dialer *kafka.Dialer, cfg config.Cluster) {
	t.Close()
	if !slices.Equal(t.servers, cfg.Servers) {
		clear(t.nodes)
	}
	t.sampler = sampler{}
	t.dialer, t.servers, t.filter, t.compareEpochs = dialer, cfg.Servers, cfg.Topics, cfg.Collectors[config.Epochs]
	for _, n := range t.nodes {
		n.Connect(dialer, n.Conn.Address())
	}
}

// Close ends every connection.
func (t *Tracker) Close() {
	t.closeSeeds()
	for _, n := range t.nodes {
		n.Close()
	}
}

// Poll fills in the snapshot's brokers and topics, and the round's brokers. It returns what each known broker spoke when it last answered.
func (t *Tracker) Poll(ctx context.Context, report poll.Report, c *snapshot.Cluster) map[int32]kafka.Versions {
	versions := map[int32]kafka.Versions{}
	up := t.discover(ctx, report.Start)
	c.Up = len(up) > 0

	var (
		source *node
		views  []*view
	)
	if !c.Up {
		report.FailWith(slog.LevelWarn, snapshot.Gap{
			What: snapshot.WholeCluster, Why: t.seedErrors().Error(), Fix: "check that Kafka runs, and --kafka.server and the TLS and SASL settings",
		})
	} else {
		views = t.readViews(ctx, report, up)
	}
	t.controllerIDs.check(report.Start, views)
	best := t.believe(report, views)
	if best != nil {
		source, report.Trusted, report.ListsTopics = best.node, true, best.partitions > 0
		t.clusterID = *cmp.Or(source.greeting.ClusterID, &t.clusterID)
		if t.compareEpochs && t.viewsPerPoll() < len(t.nodes) {
			t.sampler.follow(t.believed, best.topics)
		}
		c.Topics, t.believed = best.topics, best.topics
		report.Former, report.Metadata = t.last, poll.Metadata{Watched: best.topics, Unwatched: best.unwatched}
		t.last = report.Metadata
		t.topics.follow(report.Round, c.Topics, t.compareEpochs)
		report.OffsetsLeaders = t.addresses(best.offsetsLeaders)
	}
	c.ID = t.clusterID
	t.settle(report, best)

	for _, n := range t.sortedNodes() {
		c.Brokers = append(c.Brokers, t.describe(n, report.Trusted))
		versions[n.ID] = n.Versions
		if n == source {
			report.Brokers = slices.Insert(report.Brokers, 0, &n.Broker)
		} else if n.greeting != nil {
			report.Brokers = append(report.Brokers, &n.Broker)
		}
	}
	for id := range t.unlisted {
		c.Brokers = append(c.Brokers, snapshot.Broker{ID: id, Problem: unlistedProblem})
	}
	slices.SortFunc(c.Brokers, func(a, b snapshot.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return versions
}

func (t *Tracker) describe(n *node, trusted bool) snapshot.Broker {
	b := snapshot.Broker{ID: n.ID, Address: n.Conn.Address(), Up: n.greeting != nil, Listed: n.Listed && trusted}
	if !b.Up {
		b.Problem = n.problem()
		n.staleness = staleness{}
		return b
	}
	if t.compareEpochs && n.Versions.Has(kmsg.Metadata, 7) {
		b.StalePartitions, b.StaleSince = n.stalePartitions, n.staleSince
	}
	if ModeOf(n.Versions) == snapshot.ZooKeeper && !t.controllerIDs.random {
		b.ControllerID = opt.Of(n.greeting.ControllerID)
	}
	return b
}

// ModeOf tells the mode from the requests that a broker has. It is empty for a service that hides both kinds.
func ModeOf(versions kafka.Versions) snapshot.Mode {
	switch {
	case versions.Has(kmsg.UpdateMetadata, 0):
		return snapshot.ZooKeeper
	case versions.Has(kmsg.DescribeQuorum, 0):
		return snapshot.KRaft
	}
	return ""
}

func (t *Tracker) addresses(ids []int32) []string {
	addresses := make([]string, len(ids))
	for i, id := range ids {
		if n := t.nodes[id]; n != nil {
			addresses[i] = n.Conn.Address()
		}
	}
	return addresses
}
