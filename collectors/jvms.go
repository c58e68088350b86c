package collectors

import (
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/nodes"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/auth"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Values of the collector label that have no flag.
const (
	brokerMetricsSource   = "broker-metrics"
	consumerMetricsSource = "consumer-metrics"
)

// jvms reads the MBeans of the nodes and the consumers, from which several subjects take their metrics.
type jvms struct {
	endpoints *nodes.Endpoints
	clients   nodes.Clients
}

func newJVMs(cfg config.Cluster, o Options) (j jvms, err error) {
	options := mbeans.Options{Username: cfg.MetricsAuth.Username, Password: cfg.MetricsAuth.Password.Read, MaxBytes: int(cfg.Limits.ReplyBytes), Dial: o.Dial}
	if options.TLS, err = auth.TLS(cfg.MetricsAuth.TLS); err != nil {
		return j, err
	}
	if j.endpoints, err = nodes.NewEndpoints(cfg.BrokerMetrics, options); err != nil {
		return j, err
	}
	j.clients, err = nodes.NewClients(cfg.ConsumerMetrics, options)
	return j, err
}

func (j jvms) close() {
	var closing sync.WaitGroup
	closing.Go(j.endpoints.Close)
	closing.Go(j.clients.Close)
	closing.Wait()
}

func (j jvms) readNodes(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	if !j.endpoints.Configured() {
		round.Note(slog.LevelInfo, snapshot.Gap{
			What: "fetch sessions, heartbeats and the brokers' error counts", Why: "only the brokers' MBeans have them",
			Fix: "set --broker.metrics=jmx://{host}:9999, or to a jmx_exporter address such as http://{host}:9404/metrics",
		})
		return
	}
	round.Run(brokerMetricsSource, func(report poll.Report) {
		if len(c.Brokers) == 0 {
			report.Miss("MBeans", "no broker is known yet")
		}
		j.endpoints.Read(ctx, report, c.Brokers, round.Versions)
	})
}

func (j jvms) readConsumers(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	if len(j.clients) > 0 && round.Config.Collectors[config.Heartbeats] {
		round.Run(consumerMetricsSource, func(report poll.Report) { c.Clients = j.clients.Read(ctx, report) })
	}
}

// noteMeters says which meters each node has.
func noteMeters(c *snapshot.Cluster, versions map[int32]kafka.Versions) {
	for i := range c.Brokers {
		if b := &c.Brokers[i]; b.MBeans != nil {
			b.Requests = watchedRequests(versions[b.ID], b.ControllerOnly || c.Controller.Votes(b.ID))
			b.CountsSessionErrors = countsSessionErrors(versions[b.ID], b.MBeans.Version)
		}
	}
}

// watchedRequests names the requests with watched meters that a node serves.
func watchedRequests(versions kafka.Versions, isController bool) map[string]bool {
	served := map[string]bool{}
	for name, key := range map[string]kmsg.Key{
		"Fetch": kmsg.Fetch, "ListOffsets": kmsg.ListOffsets, "OffsetForLeaderEpoch": kmsg.OffsetForLeaderEpoch, "ShareFetch": kmsg.ShareFetch,
		"Heartbeat": kmsg.Heartbeat, "ConsumerGroupHeartbeat": kmsg.ConsumerGroupHeartbeat,
		"ShareGroupHeartbeat": kmsg.ShareGroupHeartbeat, "StreamsGroupHeartbeat": kmsg.StreamsGroupHeartbeat,
		"JoinGroup": kmsg.JoinGroup, "SyncGroup": kmsg.SyncGroup, "LeaveGroup": kmsg.LeaveGroup,
		"OffsetCommit": kmsg.OffsetCommit, "TxnOffsetCommit": kmsg.TxnOffsetCommit, "OffsetFetch": kmsg.OffsetFetch,
		"LeaderAndIsr": kmsg.LeaderAndISR, "UpdateMetadata": kmsg.UpdateMetadata, "StopReplica": kmsg.StopReplica,
		"ControlledShutdown": kmsg.ControlledShutdown, "AlterPartition": kmsg.AlterPartition, "AllocateProducerIds": kmsg.AllocateProducerIDs,
	} {
		served[name] = versions.Has(key, 0)
	}
	if isController { // these are on a listener that we never ask
		for _, name := range []string{"Fetch", "BrokerHeartbeat", "AlterPartition", "AllocateProducerIds"} {
			served[name] = true
		}
	}
	return served
}

// countsSessionErrors is true from Kafka 2.8, which is also the first release with Metadata v10.
func countsSessionErrors(versions kafka.Versions, release string) bool {
	if versions != nil {
		return versions.Has(kmsg.Metadata, 10)
	}
	var major, minor int
	_, err := fmt.Sscanf(release, "%d.%d", &major, &minor)
	return err == nil && (major > 2 || major == 2 && minor >= 8)
}
