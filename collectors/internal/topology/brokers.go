// Package topology finds the brokers, decides whose metadata to believe, and follows topics and their epochs.
package topology

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	// forgetAfter is how long a broker that is neither listed nor answering is still asked, where no replica list can be seen.
	forgetAfter = time.Hour
	// seedGrace is how long the other bootstrap servers get once one has answered.
	seedGrace = 250 * time.Millisecond
	// maxWaves bounds the rounds of asking brokers that other brokers have just named.
	maxWaves = 3
	// maxBrokers bounds the connections that a wrong reply can make us open.
	maxBrokers = 2000
)

// node is a broker, or a bootstrap server (id None), across polls.
type node struct {
	poll.Broker
	lastKnown time.Time // last listed or answering
	reached   bool      // ever, at this address
	down      bool      // reported as such, and not back since
	// cutOff marks a node that has kept answering since the cluster dropped it.
	cutOff bool
	staleness

	// This poll's list of brokers and sample of topics, or why there is none.
	greeting *kmsg.MetadataResponse
	err      error
}

func (t *Tracker) newNode(id int32, address string) *node {
	n := &node{Broker: poll.Broker{ID: id}}
	n.Connect(t.dialer, address)
	return n
}

// greet asks for the broker list, which costs the same on any cluster, and for a few topics to check the broker by.
func (n *node) greet(ctx context.Context, sample []kmsg.MetadataRequestTopic) {
	if sample == nil || !n.Versions.Has(kmsg.Metadata, 7) { // the first with epochs, and well after naming a topic stopped creating it
		sample = []kmsg.MetadataRequestTopic{}
	}
	greeting, err := metadata(ctx, n.Conn, sample)
	if errors.Is(err, kafka.ErrThrottled) && n.greeting != nil { // a broker that has told us to wait is not down
		n.greeting.Topics = nil
		return
	}
	n.greeting, n.err = greeting, err
	if n.err == nil && len(n.greeting.Brokers) > maxBrokers {
		n.err = fmt.Errorf("it lists more than %d brokers", maxBrokers)
	}
	if n.err == nil {
		n.Versions, n.err = n.Conn.Versions(ctx)
	}
	if n.err != nil {
		n.greeting = nil
	}
}

// metadata asks for all topics if topics is nil. It never allows one to be created.
func metadata(ctx context.Context, conn *kafka.Conn, topics []kmsg.MetadataRequestTopic) (*kmsg.MetadataResponse, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = topics
	return kafka.Do[*kmsg.MetadataResponse](ctx, conn, req)
}

// discover greets every known broker and each one that they name. It returns those that answered,
// the most widely listed first, or the bootstrap servers that did when no broker can be reached.
func (t *Tracker) discover(ctx context.Context, now time.Time) []*node {
	greetAll(ctx, t.sortedNodes(), t.sampler.next(len(t.nodes)))
	var seeds []*node
	if len(answering(t.sortedNodes())) == 0 {
		seeds = t.greetSeeds(ctx)
	}
	for range maxWaves {
		added := t.learn(append(byVotes(answering(t.sortedNodes())), seeds...), now)
		if len(added) == 0 {
			break
		}
		greetAll(ctx, added, nil)
	}
	greetAll(ctx, t.recallBrokers(answering(t.sortedNodes()), now), nil)
	up := byVotes(answering(t.sortedNodes()))
	if len(up) == 0 {
		return seeds
	}
	t.closeSeeds()
	return up
}

func greetAll(ctx context.Context, nodes []*node, sample []kmsg.MetadataRequestTopic) {
	ctx, cancel := poll.Share(ctx, 0.4)
	defer cancel()
	poll.Each(nodes, func(_ int, n *node) { n.greet(ctx, sample) })
}

func (t *Tracker) greetSeeds(ctx context.Context) []*node {
	if t.seeds == nil {
		for _, address := range t.servers {
			t.seeds = append(t.seeds, t.newNode(snapshot.None, address))
		}
	}
	ctx, cancel := poll.Share(ctx, 0.6)
	defer cancel()
	poll.Each(t.seeds, func(_ int, seed *node) {
		if seed.greet(ctx, nil); seed.err == nil {
			time.AfterFunc(seedGrace, cancel)
		}
	})
	return answering(t.seeds)
}

func (t *Tracker) closeSeeds() {
	for _, seed := range t.seeds {
		seed.Close()
	}
	t.seeds = nil
}

// learn adopts each broker's address from the first informant that lists it, and returns the new nodes.
func (t *Tracker) learn(informants []*node, now time.Time) []*node {
	var added []*node
	settled := map[int32]bool{}
	for _, informant := range informants {
		for _, listed := range informant.greeting.Brokers {
			if settled[listed.NodeID] || listed.NodeID < 0 {
				continue
			}
			settled[listed.NodeID] = true
			address := net.JoinHostPort(listed.Host, strconv.Itoa(int(listed.Port)))
			old := t.nodes[listed.NodeID]
			if old != nil && old.Conn.Address() == address || old == nil && len(t.nodes) >= maxBrokers {
				continue
			}
			n := t.newNode(listed.NodeID, address)
			n.lastKnown, n.err, n.down = now, kafka.ErrNoAnswer, t.unlisted[n.ID]
			delete(t.unlisted, n.ID)
			if old != nil {
				old.Close()
				n.Listed, n.down = old.Listed, old.down
			}
			t.nodes[n.ID] = n
			added = append(added, n)
		}
	}
	return added
}

func (t *Tracker) sortedNodes() []*node {
	return slices.SortedFunc(maps.Values(t.nodes), func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
}

func answering(nodes []*node) []*node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.greeting == nil })
}

// byVotes puts last the brokers that others have dropped: a fenced broker still lists them, but they do not list it.
func byVotes(nodes []*node) []*node {
	votes := map[int32]int{}
	for _, n := range nodes {
		for _, listed := range n.greeting.Brokers {
			votes[listed.NodeID]++
		}
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return cmp.Compare(votes[b.ID], votes[a.ID]) })
	return nodes
}

func (t *Tracker) seedErrors() error {
	causes := make([]string, len(t.seeds))
	for i, seed := range t.seeds {
		causes[i] = fmt.Sprintf("%s: %v", seed.Conn.Address(), seed.err)
	}
	return errors.New("no bootstrap server answers: " + strings.Join(causes, "; "))
}
