package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/epochwatch/epochwatch/lab"
)

// write sends random bytes to a partition with acks=all, and gives up at the first error.
func write(t *testing.T, c *lab.Cluster, topic string, partition int32, kiB int) error {
	t.Helper()
	client := try(c.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(), kgo.RecordRetries(0)))(t)
	defer client.Close()
	var records []*kgo.Record
	for left := kiB; left > 0; left -= 64 {
		value := make([]byte, min(left, 64)<<10)
		_, _ = rand.Read(value)
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: value})
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	return client.ProduceSync(ctx, records...).FirstErr()
}

// toolSize adds up a topic's replicas as kafka-log-dirs.sh lists them.
func toolSize(t *testing.T, c *lab.Cluster, topic string) (bytes float64) {
	t.Helper()
	out := try(c.Tool(t.Context(), "log-dirs", "--describe", "--topic-list", topic))(t)
	var listed struct {
		Brokers []struct {
			LogDirs []struct{ Partitions []struct{ Size float64 } }
		}
	}
	must(t, json.NewDecoder(strings.NewReader(out[max(0, strings.Index(out, "{")):])).Decode(&listed))
	for _, b := range listed.Brokers {
		for _, dir := range b.LogDirs {
			for _, p := range dir.Partitions {
				bytes += p.Size
			}
		}
	}
	return bytes
}

// volume returns what the kernel says of the file system under a path.
func volume(t testing.TB, path string) (free, total float64) {
	t.Helper()
	var fs syscall.Statfs_t
	must(t, syscall.Statfs(path, &fs))
	return float64(fs.Bavail) * float64(fs.Bsize), float64(fs.Blocks) * float64(fs.Bsize)
}

// besideAFullDisk keeps the disk of the machine that runs the tests from making findings, unless a test is about disks.
func besideAFullDisk(t testing.TB, args []string) []string {
	t.Helper()
	if free, total := volume(t, t.TempDir()); free < total/5 && !slices.Contains(args, "--collector.disks") {
		return append(slices.Clone(args), "--no-collector.disks")
	}
	return args
}

// awaitFix waits until something is not seen for a reason, and returns its fix.
func awaitFix(t *testing.T, d *daemon, why string) (fix string) {
	t.Helper()
	eventually(t, "a gap with "+why, func() error {
		_, body := d.get("/api/v1/findings")
		for _, gap := range parseDiagnosis(t, body, 0).NotSeen {
			if fix = gap.Fix; strings.Contains(gap.Why, why) {
				return nil
			}
		}
		return errors.New(body)
	})
	return fix
}

// runFix runs the command of Kafka's tools that ends a fix.
func runFix(t *testing.T, c *lab.Cluster, fix string) {
	t.Helper()
	asAdmin := strings.NewReplacer("'", "", "--command-config client.properties", "")
	command := strings.Fields(asAdmin.Replace(fix[max(0, strings.Index(fix, "kafka-")):]))
	if len(command) < 4 || command[1] != "--bootstrap-server" {
		t.Fatalf("no command in %q", fix)
	}
	try(c.Tool(t.Context(), strings.TrimSuffix(strings.TrimPrefix(command[0], "kafka-"), ".sh"), command[3:]...))(t)
}

// expectSilence fails if the daemon has a finding above info.
func expectSilence(t *testing.T, d *daemon) {
	t.Helper()
	_, body := d.get("/api/v1/findings")
	for _, f := range parseDiagnosis(t, body, 0).Findings {
		if f.Severity != "info" {
			t.Fatalf("it is not quiet: %+v", f)
		}
	}
}
