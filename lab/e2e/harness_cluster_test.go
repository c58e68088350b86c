package e2e

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

// sharedSlots is the fetch session cache size of the shared clusters: quick to fill, and not Kafka's default.
const sharedSlots = 200

// singleNode returns the shared one-node cluster. Other tests' topics, groups and counts are on it.
func singleNode(t testing.TB) *lab.Cluster {
	t.Helper()
	return sharedCluster(t, lab.Single)
}

// threeBrokers returns the shared cluster of brokers 1, 2 and 3 and controller 101.
func threeBrokers(t testing.TB) *lab.Cluster {
	t.Helper()
	return sharedCluster(t, lab.ThreeBrokers)
}

// sharedCluster restores the nodes that the test stopped, froze or cut off, when it ends.
func sharedCluster(t testing.TB, shape lab.Shape) *lab.Cluster {
	t.Helper()
	if suite.shared != shape {
		replaceCluster(t, lab.Options{Shape: shape, Properties: map[string]string{
			"max.incremental.fetch.session.cache.slots": strconv.Itoa(sharedSlots),
		}})
		suite.shared = shape
	}
	c := suite.cluster
	t.Cleanup(func() {
		if suite.cluster != c {
			return
		}
		if t.Failed() {
			stopCluster() // Whatever the test left half done must not fail the next one.
		} else if err := c.Restore(context.Background()); err != nil {
			stopCluster()
			t.Errorf("restore the shared cluster: %v", err)
		}
	})
	return c
}

// ownCluster starts a fresh cluster for this test alone.
func ownCluster(t testing.TB, options lab.Options) *lab.Cluster {
	t.Helper()
	replaceCluster(t, options)
	c := suite.cluster
	t.Cleanup(func() {
		if suite.cluster == c {
			stopCluster()
		}
	})
	return c
}

// replaceCluster stops the current cluster first: a small machine has room for only one.
func replaceCluster(t testing.TB, options lab.Options) {
	t.Helper()
	needsLab(t)
	stopCluster()
	options.Progress = os.Stderr
	suite.cluster = try(lab.Start(t.Context(), options))(t)
}

func stopCluster() {
	if suite.cluster != nil {
		suite.cluster.Close()
	}
	suite.cluster, suite.shared = nil, ""
}

// newTopic creates a topic with a unique name and, for each list of replicas, one partition.
// With no list it has one partition on broker 1.
func newTopic(t testing.TB, c *lab.Cluster, replicas ...[]int32) string {
	t.Helper()
	if len(replicas) == 0 {
		replicas = [][]int32{{1}}
	}
	topic := uniqueName("topic")
	must(t, c.CreateTopicOn(t.Context(), topic, replicas...))
	return topic
}

// jmxFlags points epochwatch at the JMX port of every node, controllers too.
func jmxFlags(c *lab.Cluster) []string {
	var flags []string
	for _, n := range c.Nodes() {
		flags = append(flags, fmt.Sprintf("--broker.metrics=%d=%s", n.ID, n.JMXURL()))
	}
	return flags
}

// logFlags points epochwatch at the log of every broker.
func logFlags(c *lab.Cluster) []string {
	var flags []string
	for _, n := range c.Brokers() {
		flags = append(flags, "--broker.log="+n.LogPath())
	}
	return flags
}

// brokerLabel is a node id as a label value.
func brokerLabel(id int32) string { return strconv.Itoa(int(id)) }
