package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
)

// Cluster is a running Kafka cluster that this program started and owns.
type Cluster struct {
	// ID is Kafka's cluster id.
	ID string
	// Dir holds all data and logs, and is removed by Close.
	Dir string
	// ZooKeeperAddr is host:port/chroot in the ZooKeeper shape, and otherwise empty.
	ZooKeeperAddr string

	options   Options
	kafka     distribution
	ports     portSet
	nodes     []*Node
	proxies   []*proxy
	zooKeeper *Process

	mu       sync.Mutex
	cleanups []func()
}

// Start installs Kafka if need be, starts a cluster, and waits until all its brokers serve.
// ctx bounds only the start; the cluster runs until Close or the end of this program.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	kafka, err := install(ctx, options.Progress, options.Version)
	if err != nil {
		return nil, err
	}
	return start(ctx, kafka, options)
}

func start(ctx context.Context, kafka distribution, options Options) (*Cluster, error) {
	options, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	dir, remove, err := TempDir()
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, options: options, kafka: kafka, ports: portSet{}}
	c.onClose(remove)
	if err := c.boot(ctx); err != nil {
		c.Close()
		return nil, fmt.Errorf("start Kafka %s (%s): %w", options.Version, options.Shape, err)
	}
	return c, nil
}

// TempDir makes a folder that goes when remove is called or, failing that, when this program dies.
func TempDir() (dir string, remove func(), err error) {
	if dir, err = os.MkdirTemp("", "epochwatch-lab-"); err != nil {
		return "", nil, err
	}
	// The pause lets the other watchdogs kill whatever still writes there.
	dismiss, err := afterOurDeath(`sleep 2; rm -rf -- "$1"`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, func() {
		dismiss()
		_ = os.RemoveAll(dir)
	}, nil
}

func (c *Cluster) boot(ctx context.Context) error {
	if err := c.layOut(); err != nil {
		return err
	}
	prepare := c.startZooKeeper // There the first broker makes up the cluster id.
	if c.options.Shape != ZooKeeper {
		c.ID = rand.Text()[:21] + "A" // 16 bytes in unpadded base64, whose last four bits are 0.
		prepare = c.format
	}
	if err := prepare(ctx); err != nil {
		return err
	}
	for _, n := range c.nodes {
		if err := n.launch(); err != nil {
			return err
		}
	}
	// Controllers come last in the list, and no broker gets ready without them.
	for _, n := range slices.Backward(c.nodes) {
		if err := n.awaitReady(ctx); err != nil {
			return err
		}
	}
	return c.AwaitHealthy(ctx)
}

// Close kills every process of the cluster, its Java clients too, and removes its files.
func (c *Cluster) Close() {
	for _, n := range c.nodes {
		n.Kill()
	}
	if c.zooKeeper != nil {
		c.zooKeeper.Kill()
	}
	for _, p := range c.proxies {
		p.close()
	}
	c.mu.Lock()
	cleanups := c.cleanups
	c.cleanups = nil
	c.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

func (c *Cluster) onClose(cleanup func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cleanups = append(c.cleanups, cleanup)
}

// Version is the cluster's Kafka release.
func (c *Cluster) Version() string { return c.options.Version }

// Node returns the node with that id, or nil.
func (c *Cluster) Node(id int32) *Node {
	if found := c.where(func(n *Node) bool { return n.ID == id }); len(found) > 0 {
		return found[0]
	}
	return nil
}

// Nodes returns all nodes, by id.
func (c *Cluster) Nodes() []*Node { return slices.Clone(c.nodes) }

// Brokers returns the brokers, by id, running or not.
func (c *Cluster) Brokers() []*Node { return c.where(func(n *Node) bool { return n.IsBroker }) }

// Controllers returns the members of the KRaft quorum, by id.
func (c *Cluster) Controllers() []*Node { return c.where(func(n *Node) bool { return n.IsController }) }

func (c *Cluster) where(keep func(*Node) bool) []*Node {
	return slices.DeleteFunc(c.Nodes(), func(n *Node) bool { return !keep(n) })
}

// Addrs returns the plaintext address of every broker.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, n := range c.Brokers() {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// healthyBroker returns a broker that the lab has not stopped, frozen or cut off.
func (c *Cluster) healthyBroker() (*Node, error) {
	healthy := c.where(func(n *Node) bool { return n.IsBroker && n.State() == Running })
	if len(healthy) == 0 {
		return nil, errors.New("every broker is stopped, frozen or cut off")
	}
	return healthy[0], nil
}

// Restore undoes every stop, freeze and cut, and waits until the cluster is healthy.
func (c *Cluster) Restore(ctx context.Context) error {
	for _, n := range c.nodes {
		n.Heal()
		restore := n.Thaw
		if n.State() == Stopped {
			restore = n.launch
		}
		if err := restore(); err != nil {
			return err
		}
	}
	return c.AwaitHealthy(ctx)
}

// AwaitHealthy waits until every broker sees all the others, and every partition led and in sync.
func (c *Cluster) AwaitHealthy(ctx context.Context) error {
	return waitFor(ctx, "a healthy cluster", func(ctx context.Context) error {
		for _, n := range c.Brokers() {
			view, err := n.Metadata(ctx)
			if err != nil {
				return err
			}
			if len(view.Brokers) != c.options.Brokers {
				return fmt.Errorf("broker %d sees %d of %d brokers", n.ID, len(view.Brokers), c.options.Brokers)
			}
			for _, topic := range view.Topics {
				for _, p := range topic.Partitions {
					if p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
						return fmt.Errorf("broker %d sees %s-%d with leader %d and ISR %v", n.ID, *topic.Topic, p.Partition, p.Leader, p.ISR)
					}
				}
			}
		}
		return nil
	})
}
