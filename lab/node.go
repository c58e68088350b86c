package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// State is what the lab has done to a node.
type State string

// The states of a node.
const (
	Running State = "running"
	Stopped State = "stopped"
	Frozen  State = "frozen"
	CutOff  State = "cut off"
)

// Node is one Kafka process. It keeps its ports and data over restarts.
type Node struct {
	NodeConfig
	cluster *Cluster

	mu          sync.Mutex
	run         *nodeRun
	frozen, cut bool
}

// nodeRun is one life of a node's process.
type nodeRun struct {
	*Process
	client   *kgo.Client
	verified bool // guarded by Node.mu
}

// State tells whether the node runs undisturbed.
func (n *Node) State() State {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.run == nil || !n.run.Running():
		return Stopped
	case n.frozen:
		return Frozen
	case n.cut:
		return CutOff
	}
	return Running
}

// current returns the running process, or an error if there is none.
func (n *Node) current() (*nodeRun, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.run == nil || !n.run.Running() {
		return nil, fmt.Errorf("node %d is not running", n.ID)
	}
	return n.run, nil
}

// PID is the id of the node's JVM, or 0 while it is stopped.
func (n *Node) PID() int {
	run, err := n.current()
	if err != nil {
		return 0
	}
	return run.PID()
}

// JMXURL is the node's JMX address as --broker.metrics takes it.
func (n *Node) JMXURL() string { return "jmx://" + n.JMXAddr }

// Start starts a stopped node and waits until it serves.
func (n *Node) Start(ctx context.Context) error {
	if err := n.launch(); err != nil {
		return err
	}
	return n.awaitReady(ctx)
}

func (n *Node) launch() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.run != nil && n.run.Running() {
		return fmt.Errorf("node %d is already running", n.ID)
	}
	if err := n.writeFiles(n.cluster.options.LogLayout); err != nil {
		return err
	}
	client, err := kgo.NewClient(clientOptions([]string{cmp.Or(n.Addr, n.Listener(controllerListener))})...)
	if err != nil {
		return err
	}
	args := slices.Concat(jmxArgs(n.JMXAddr), []string{"-Dlog4j2.configurationFile=" + n.log4jPath(), "-Dlog4j1.compatibility=true"}, n.JVMArgs)
	cmd := n.cluster.kafka.java(args, n.Classpath, "kafka.Kafka", n.propertiesPath())
	process, err := StartProcess(cmd, filepath.Join(n.Dir, "console.log"))
	if err != nil {
		client.Close()
		return err
	}
	go func() {
		<-process.Done()
		client.Close()
	}()
	n.run, n.frozen = &nodeRun{Process: process, client: client}, false
	return nil
}

func (n *Node) awaitReady(ctx context.Context) error {
	n.mu.Lock()
	run := n.run
	n.mu.Unlock()
	what := fmt.Sprintf("node %d to start", n.ID)
	if !n.IsBroker {
		return run.await(ctx, what, accepts(n.Listener(controllerListener)))
	}
	return run.await(ctx, what, func(ctx context.Context) error {
		view, err := n.Metadata(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(view.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == n.ID }) {
			return errors.New("it does not list itself yet")
		}
		return nil
	})
}

// Stop shuts the node down cleanly, so that a broker hands over its partitions first.
func (n *Node) Stop(ctx context.Context) error {
	run, err := n.current()
	if err != nil {
		return err
	}
	return run.Stop(ctx)
}

// Kill ends the node as a crash would.
func (n *Node) Kill() {
	if run, err := n.current(); err == nil {
		run.Kill()
	}
}

// Restart stops the node cleanly if it runs, and starts it again.
func (n *Node) Restart(ctx context.Context) error {
	if n.State() != Stopped {
		if err := n.Stop(ctx); err != nil {
			return err
		}
	}
	return n.Start(ctx)
}

// Freeze suspends the node: it accepts connections and never answers.
func (n *Node) Freeze() error { return n.setFrozen(true, (*Process).Freeze) }

// Thaw resumes a frozen node.
func (n *Node) Thaw() error { return n.setFrozen(false, (*Process).Thaw) }

func (n *Node) setFrozen(frozen bool, signal func(*Process) error) error {
	run, err := n.current()
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.frozen = frozen
	return signal(run.Process)
}

// Cut parts a broker from the controllers, or from ZooKeeper. Clients still reach it, and it
// keeps serving the metadata that it had. The cluster drops it after about six seconds.
func (n *Node) Cut() error {
	if n.IsController {
		return fmt.Errorf("node %d is a controller: cut a broker of a shape with separate controllers", n.ID)
	}
	n.setCut(true)
	return nil
}

// Heal undoes Cut.
func (n *Node) Heal() { n.setCut(false) }

func (n *Node) setCut(cut bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut = cut
	for _, p := range n.cluster.proxies {
		p.setCut(n.ID, cut)
	}
}
