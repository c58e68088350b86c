package lab

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// layOut makes the nodes of the cluster's shape, and wires them to their controllers.
func (c *Cluster) layOut() error {
	for i := range c.options.Brokers {
		if err := c.addNode(int32(1+i), true, c.options.Shape == Single); err != nil {
			return err
		}
	}
	for i := range map[Shape]int32{ThreeBrokers: 1, ThreeControllers: 3}[c.options.Shape] {
		if err := c.addNode(firstControllerID+i, false, true); err != nil {
			return err
		}
	}
	wire := c.wireQuorum
	if c.options.Shape == ZooKeeper {
		wire = c.wireZooKeeper
	}
	if err := wire(); err != nil {
		return err
	}
	for _, n := range c.nodes {
		maps.Copy(n.Properties, c.options.Properties)
		if c.options.Configure != nil {
			if err := c.options.Configure(&n.NodeConfig); err != nil {
				return fmt.Errorf("configure node %d: %w", n.ID, err)
			}
		}
	}
	return nil
}

func (c *Cluster) addNode(id int32, isBroker, isController bool) (err error) {
	n := &Node{cluster: c, NodeConfig: NodeConfig{
		ID: id, IsBroker: isBroker, IsController: isController,
		Dir:        filepath.Join(c.Dir, fmt.Sprintf("node-%d", id)),
		Properties: baseProperties(c.options.Brokers),
		listeners:  map[string]string{},
		ports:      c.ports,
	}}
	n.Properties["node.id"] = strconv.Itoa(int(id))
	n.Properties["log.dirs"] = filepath.Join(n.Dir, "data")
	if n.JMXAddr, err = n.FreeAddr(); err != nil {
		return err
	}
	if isBroker {
		if n.Addr, err = n.FreeAddr(); err != nil {
			return err
		}
		n.listen(plainListener, n.Addr, n.Addr)
	}
	c.nodes = append(c.nodes, n)
	return os.Mkdir(n.Dir, 0o700)
}

// wireQuorum puts a proxy before each separate controller. The controller advertises the proxy,
// because from Kafka 3.9 brokers learn the leader's address from the leader itself and would
// go round a proxy that only their own configuration names.
func (c *Cluster) wireQuorum() error {
	var voters []string
	for _, n := range c.Controllers() {
		addr, err := n.FreeAddr()
		if err != nil {
			return err
		}
		advertised := addr
		if !n.IsBroker {
			if advertised, err = c.addProxy(addr, nodeByClientID); err != nil {
				return err
			}
		}
		n.listen(controllerListener, addr, advertised)
		voters = append(voters, fmt.Sprintf("%d@%s", n.ID, advertised))
	}
	for _, n := range c.nodes {
		if n.IsBroker {
			n.appendProperty("process.roles", "broker")
		}
		if n.IsController {
			n.appendProperty("process.roles", "controller")
		}
		n.Properties["controller.listener.names"] = controllerListener
		n.Properties["controller.quorum.voters"] = strings.Join(voters, ",")
	}
	return nil
}

// wireZooKeeper gives each broker its own proxy to ZooKeeper.
func (c *Cluster) wireZooKeeper() (err error) {
	if c.ZooKeeperAddr, err = c.ports.take(); err != nil {
		return err
	}
	c.ZooKeeperAddr += zooKeeperChroot
	for _, n := range c.nodes {
		addr, err := c.addProxy(c.zooKeeperHost(), func([]byte) int32 { return n.ID })
		if err != nil {
			return err
		}
		n.Properties["broker.id"] = n.Properties["node.id"]
		n.Properties["zookeeper.connect"] = addr + zooKeeperChroot
		n.Properties["listener.security.protocol.map"] = "PLAINTEXT:PLAINTEXT"
	}
	return nil
}

const zooKeeperChroot = "/kafka"

func (c *Cluster) zooKeeperHost() string { return strings.TrimSuffix(c.ZooKeeperAddr, zooKeeperChroot) }

func (c *Cluster) addProxy(target string, identify func(firstFrame []byte) int32) (string, error) {
	addr, err := c.ports.take()
	if err != nil {
		return "", err
	}
	p, err := startProxy(addr, target, identify)
	if err != nil {
		return "", err
	}
	c.proxies = append(c.proxies, p)
	return addr, nil
}

func (c *Cluster) startZooKeeper(ctx context.Context) (err error) {
	config := filepath.Join(c.Dir, "zookeeper.properties")
	err = writeProperties(config, map[string]string{
		"dataDir":            filepath.Join(c.Dir, "zookeeper"),
		"clientPortAddress":  loopback,
		"clientPort":         portOf(c.zooKeeperHost()),
		"admin.enableServer": "false",
		"tickTime":           "1000",
		"forceSync":          "no",
	})
	if err != nil {
		return err
	}
	cmd := c.kafka.java(nil, nil, "org.apache.zookeeper.server.ZooKeeperServerMain", config)
	if c.zooKeeper, err = StartProcess(cmd, filepath.Join(c.Dir, "zookeeper.log")); err != nil {
		return err
	}
	return c.zooKeeper.await(ctx, "ZooKeeper", accepts(c.zooKeeperHost()))
}

// format writes the cluster id and the bootstrap metadata into every node's storage.
func (c *Cluster) format(ctx context.Context) error {
	classes, err := c.kafka.compile(ctx, "LabFormat")
	if err != nil {
		return err
	}
	var args []string
	for _, n := range c.nodes {
		if err := n.writeFiles(c.options.LogLayout); err != nil {
			return err
		}
		args = append(args, n.propertiesPath())
	}
	args = append(append(args, "--", "--cluster-id="+c.ID), c.options.FormatArgs...)
	if _, err := runToEnd(ctx, c.kafka.java(nil, []string{classes}, "LabFormat", args...)); err != nil {
		return fmt.Errorf("format the storage: %w", err)
	}
	return nil
}

// accepts checks that something listens on addr.
func accepts(addr string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}

// ownID returns the cluster id. In ZooKeeper mode a broker chose it, and wrote it into its storage.
func (c *Cluster) ownID(n *Node) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ID != "" {
		return c.ID, nil
	}
	path := filepath.Join(n.Properties["log.dirs"], "meta.properties")
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if id, found := strings.CutPrefix(line, "cluster.id="); found {
			c.ID = strings.TrimSpace(id)
			return c.ID, nil
		}
	}
	return "", fmt.Errorf("no cluster id in %s", path)
}
