package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

// sideBySide runs subtests all at once. They mostly wait, so the limit that t.Parallel takes from the cores is too low.
func sideBySide(t *testing.T, subtests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, subtest := range subtests {
		running.Go(func() { t.Run(name, subtest) })
	}
	running.Wait()
}

// in lets a subtest use its parent's daemon, and fail on its own.
func (d *daemon) in(t testing.TB) *daemon {
	borrowed := *d
	borrowed.t = t
	return &borrowed
}

func (d *daemon) waitMembers(count float64, group string) scraped {
	d.t.Helper()
	return d.waitValue(count, "kafka_consumergroup_members", "consumergroup", group)
}

func groupAdmin(t testing.TB, c *lab.Cluster) *kadm.Client {
	t.Helper()
	client := try(c.Client())(t)
	t.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// joinClassicGroup sends a JoinGroup until it is admitted: the first may only learn a member id.
func joinClassicGroup(t *testing.T, coordinator *lab.Node, join *kmsg.JoinGroupRequest) (joined *kmsg.JoinGroupResponse) {
	t.Helper()
	eventually(t, "a place in "+join.Group, func() error {
		joined = try(join.RequestWith(t.Context(), coordinator))(t)
		join.MemberID = joined.MemberID
		return kerr.ErrorForCode(joined.ErrorCode)
	})
	return joined
}

// toolRows reads the fixed-width table that a Kafka tool prints about a group, as cells by heading.
func toolRows(t testing.TB, c *lab.Cluster, tool, group string, args ...string) (rows []map[string]string) {
	t.Helper()
	output := try(c.Tool(t.Context(), tool, append([]string{"--describe", "--group", group}, args...)...))(t)
	var header string
	for line := range strings.Lines(output) {
		line = " " + strings.TrimSpace(line) + " "
		if strings.HasPrefix(line, " GROUP ") {
			header = line
		} else if strings.HasPrefix(line, " "+group+" ") {
			row := map[string]string{}
			for heading := range strings.FieldsSeq(header) {
				column := min(strings.Index(header, " "+heading+" ")+1, len(line))
				row[heading], _, _ = strings.Cut(line[column:], " ")
			}
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		t.Fatalf("kafka-%s printed no table:\n%s", tool, output)
	}
	return rows
}
