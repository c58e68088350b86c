package lab

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const clientID = "epochwatch-lab"

func clientOptions(seeds []string, extra ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(seeds...),
		kgo.ClientID(clientID),
		kgo.DisableClientMetrics(),
		kgo.DisableFetchSessions(), // Tests count the sessions in a broker's cache.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RequestTimeoutOverhead(time.Minute),
		kgo.RetryBackoffFn(func(int) time.Duration { return retryInterval }),
	}, extra...)
}

// Client returns a franz-go client of the cluster, for kadm among others. The caller closes it.
func (c *Cluster) Client(options ...kgo.Opt) (*kgo.Client, error) {
	n, err := c.healthyBroker()
	if err != nil {
		return nil, err
	}
	return kgo.NewClient(clientOptions([]string{n.Addr}, options...)...)
}

// Request sends one request to this very broker, without retries. It makes the node a kmsg.Requestor.
func (n *Node) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	run, err := n.current()
	if err != nil {
		return nil, err
	}
	if err := n.verify(ctx, run); err != nil {
		return nil, fmt.Errorf("node %d: %w", n.ID, err)
	}
	response, err := run.client.SeedBrokers()[0].Request(ctx, request)
	if err != nil {
		return nil, fmt.Errorf("%s to node %d: %w", kmsg.NameForKey(request.Key()), n.ID, err)
	}
	return response, nil
}

// verify makes sure, once in each life of the node, that its port is not answered by a stranger.
func (n *Node) verify(ctx context.Context, run *nodeRun) error {
	n.mu.Lock()
	verified := run.verified
	n.mu.Unlock()
	if verified {
		return nil
	}
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{}
	response, err := request.RequestWith(ctx, run.client.SeedBrokers()[0])
	if err != nil {
		return err
	}
	id, err := n.cluster.ownID(n)
	if err != nil {
		return err
	}
	if response.ClusterID == nil || *response.ClusterID != id {
		return fmt.Errorf("%s does not belong to the lab's cluster %s", n.Addr, id)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	run.verified = true
	return nil
}

// Request sends one request to a broker that the lab has not disturbed.
func (c *Cluster) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	n, err := c.healthyBroker()
	if err != nil {
		return nil, err
	}
	return n.Request(ctx, request)
}

// Metadata is this broker's own view of the brokers and of all topics.
func (n *Node) Metadata(ctx context.Context) (*kmsg.MetadataResponse, error) {
	return kmsg.NewPtrMetadataRequest().RequestWith(ctx, n)
}
