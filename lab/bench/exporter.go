package bench

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

const (
	epochwatchName    = "epochwatch"
	kminionName       = "KMinion"
	kafkaExporterName = "kafka_exporter"
)

// exporter is a program to measure. Each runs on its defaults, but for where it connects and listens.
type exporter struct {
	name, binary string
	lag          lagFamily
	settings     func(brokers []string, listen string) (args, env []string)
}

// lagFamily is counted in a scrape, to show that an exporter is not cheap because it failed.
type lagFamily struct {
	name             string
	commitsPerSeries int
}

func epochwatch(binary string, interval time.Duration, storage string, extra []string) exporter {
	lag := lagFamily{"kafka_consumergroup_lag", 1}
	if slices.Contains(extra, "--no-metrics.partitions") {
		lag = lagFamily{"kafka_consumergroup_lag_sum", partitionsPerTopic}
	}
	return exporter{epochwatchName, binary, lag, func(brokers []string, listen string) (args, env []string) {
		return append([]string{
			"--kafka.server=" + strings.Join(brokers, ","), "--web.listen-address=" + listen,
			"--poll.interval=" + interval.String(), "--poll.timeout=1m", "--storage.path=" + storage,
		}, extra...), nil
	}}
}

func kminion(binary string) exporter {
	lag := lagFamily{"kminion_kafka_consumer_group_topic_partition_lag", 1}
	return exporter{kminionName, binary, lag, func(brokers []string, listen string) (args, env []string) {
		host, port, _ := net.SplitHostPort(listen)
		return nil, []string{"KAFKA_BROKERS=" + strings.Join(brokers, ","), "EXPORTER_HOST=" + host, "EXPORTER_PORT=" + port}
	}}
}

func kafkaExporter(binary string) exporter {
	lag := lagFamily{"kafka_consumergroup_lag", 1}
	return exporter{kafkaExporterName, binary, lag, func(brokers []string, listen string) (args, env []string) {
		for _, broker := range brokers {
			args = append(args, "--kafka.server="+broker)
		}
		return append(args, "--web.listen-address="+listen), nil
	}}
}

// process is a running exporter.
type process struct {
	exporter
	*lab.Process
	cluster       *cluster
	addr, logPath string
}

func start(ctx context.Context, e exporter, c *cluster, dir string) (*process, error) {
	addr, err := lab.FreeAddr()
	if err != nil {
		return nil, err
	}
	binary, err := filepath.Abs(e.binary)
	if err != nil {
		return nil, err
	}
	args, env := e.settings(c.addrs, addr)
	cmd := exec.Command(binary, args...)
	// Nothing is inherited: GOGC would skew the figures, and a stray setting could name another cluster.
	// kafka_exporter links the AWS SDK, which must find neither real credentials nor a metadata service.
	cmd.Env = append([]string{"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"}, env...)
	p := &process{exporter: e, cluster: c, addr: addr, logPath: filepath.Join(dir, e.name+".log")}
	if p.Process, err = lab.StartProcess(cmd, p.logPath); err != nil {
		return nil, err
	}
	if err := await(ctx, "it to listen", 2*time.Minute, func() bool { return !p.Running() || listens(addr) }); err != nil {
		p.Kill()
		return nil, p.explain(err)
	}
	if !p.Running() {
		return nil, p.explain(fmt.Errorf("it ended with status %d", p.ExitCode()))
	}
	return p, nil
}

func listens(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	return err == nil && conn.Close() == nil
}

// explain adds the end of the exporter's log to an error.
func (p *process) explain(err error) error {
	log, _ := os.ReadFile(p.logPath)
	return fmt.Errorf("%s: %w\n%s", p.name, err, log[max(len(log)-1500, 0):])
}
