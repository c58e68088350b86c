//go:build full

package e2e

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/lab"
)

func TestWatchingLeavesNoTrace(t *testing.T) {
	c := ownCluster(t, lab.Options{})
	broker := c.Node(1)
	d := watch(t, c, jmxFlags(c)...)
	d.waitPolls(5)
	threadsBefore := brokerThreads(t, broker)

	m := d.waitPolls(55)
	m.expect(1, "kafka_broker_metrics_up")
	m.expect(0, "kafka_fetch_requests_total") // Not one fetch, so not even a session that was closed again.
	m.expect(0, "kafka_fetch_sessions")
	m.expect(0, "kafka_epoch_errors_total")
	if topics := try(c.Tool(t.Context(), "topics", "--list"))(t); strings.TrimSpace(topics) != "" {
		t.Errorf("the fresh cluster now has topics:\n%s", topics)
	}
	// A leak would be a thread a poll. Pools that grow on demand may add a few.
	if threads := brokerThreads(t, broker); threads > threadsBefore+3 {
		t.Errorf("the broker's threads grew from %d to %d", threadsBefore, threads)
	}
}

func brokerThreads(t *testing.T, n *lab.Node) int {
	t.Helper()
	dump := try(exec.CommandContext(t.Context(), "jcmd", strconv.Itoa(n.PID()), "Thread.print").Output())(t)
	count := strings.Count(string(dump), "java.lang.Thread.State")
	if count == 0 {
		t.Fatalf("no threads in:\n%s", dump)
	}
	return count
}
