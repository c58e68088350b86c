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
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// jvmCollector reads each node's MBeans, settings and session cache, and the consumers' MBeans.
type jvmCollector struct {
	on        map[config.Collector]bool
	endpoints *nodes.Endpoints
	clients   nodes.Clients
	settings  nodes.Settings
	prober    nodes.Prober
	past      nodeHistories
}

func newJVMCollector(cfg config.Cluster) (j *jvmCollector, err error) {
	options := mbeans.Options{Username: cfg.MetricsAuth.Username, Password: cfg.MetricsAuth.Password.Read, MaxBytes: cfg.Limits.ReplyBytes}
	if options.TLS, err = auth.TLS(cfg.MetricsAuth.TLS); err != nil {
		return nil, err
	}
	j = &jvmCollector{on: cfg.Collectors, prober: nodes.Prober{}}
	if j.endpoints, err = nodes.NewEndpoints(cfg.BrokerMetrics, options); err != nil {
		return nil, err
	}
	j.clients, err = nodes.NewClients(cfg.ConsumerMetrics, options)
	return j, err
}

func (j *jvmCollector) close() {
	var closing sync.WaitGroup
	closing.Go(j.endpoints.Close)
	closing.Go(j.clients.Close)
	closing.Wait()
}

func (j *jvmCollector) read(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
	var running sync.WaitGroup
	run := func(name string, wanted bool, collect func(poll.Report)) {
		if wanted {
			running.Go(func() { round.Run(name, collect) })
		}
	}
	withBrokers := func(collect func(context.Context, poll.Report, *snapshot.Cluster)) func(poll.Report) {
		return func(report poll.Report) {
			if len(round.Brokers) == 0 {
				report.Miss("the fetch-session cache", "no broker answers")
			}
			collect(ctx, report, c)
		}
	}
	run(brokerMetricsSource, j.endpoints.Configured(), func(report poll.Report) {
		if len(c.Brokers) == 0 {
			report.Miss("MBeans", "no broker is known yet")
		}
		j.endpoints.Read(ctx, report, c.Brokers)
	})
	run(consumerMetricsSource, len(j.clients) > 0 && j.on[config.Heartbeats], func(report poll.Report) { c.Clients = j.clients.Read(ctx, report) })
	run(string(config.FetchSessions), j.on[config.FetchSessions], withBrokers(j.settings.Read))
	run(string(config.SessionProbe), j.on[config.SessionProbe], withBrokers(j.prober.Probe))
	if !j.endpoints.Configured() {
		round.Note(slog.LevelInfo, snapshot.Gap{
			What: "fetch sessions, heartbeats and the brokers' error counts", Why: "only the brokers' MBeans have them",
			Fix: "set --broker.metrics=jmx://{host}:9999, or to a jmx_exporter address such as http://{host}:9404/metrics",
		})
	}
	running.Wait()
}

// interpret says which meters each node has, and compares its readings with earlier ones.
func (j *jvmCollector) interpret(round *poll.Round, c *snapshot.Cluster, versions map[int32]kafka.Versions) {
	for i := range c.Brokers {
		b := &c.Brokers[i]
		if b.MBeans == nil {
			continue
		}
		b.Requests = watchedRequests(versions[b.ID], b.ControllerOnly || votes(&c.Controller, b.ID))
		b.CountsSessionErrors = countsSessionErrors(versions[b.ID], b.MBeans.Version)
		if !b.CountsSessionErrors && versions[b.ID] != nil && j.on[config.FetchSessions] {
			round.Note(slog.LevelInfo, snapshot.Gap{
				What: fmt.Sprintf("fetch-session errors on broker %d", b.ID), Why: "Kafka counts them only from 2.8", Fix: "upgrade the broker",
			})
		}
		j.dropSwitchedOff(b)
	}
	j.past.follow(round, c)
}

// dropSwitchedOff takes out of a reading what belongs to a collector that is off.
func (j *jvmCollector) dropSwitchedOff(b *snapshot.Broker) {
	var unknown opt.Value[float64]
	node := b.MBeans
	forget := func(m meters) {
		for _, meter := range m {
			delete(node.Errors, meter)
			delete(b.Requests, meter.Request)
		}
	}
	if !j.on[config.FetchSessions] {
		node.Sessions, node.CachedPartitions, node.Evictions, b.CountsSessionErrors = unknown, unknown, unknown, false
		delete(node.Requests, fetch)
	}
	if !j.on[config.Heartbeats] {
		forget(groupErrorMeters())
		node.Rebalances = nil
	}
	if !j.on[config.Epochs] {
		forget(epochErrorMeters())
	}
	if !j.on[config.Controller] {
		node.RaftEpoch, node.RaftLeader, node.UncleanElections = unknown, unknown, unknown
	}
}

func votes(c *snapshot.Controller, id int32) bool {
	for _, voter := range c.Voters {
		if voter.ID == id {
			return true
		}
	}
	return false
}

// watchedRequests names the requests with watched meters that a node serves.
func watchedRequests(versions kafka.Versions, isController bool) map[string]bool {
	served := map[string]bool{}
	for name, key := range map[string]kmsg.Key{
		fetch: kmsg.Fetch, "ListOffsets": kmsg.ListOffsets, "OffsetForLeaderEpoch": kmsg.OffsetForLeaderEpoch, "ShareFetch": kmsg.ShareFetch,
		heartbeat: kmsg.Heartbeat, consumerHeartbeat: kmsg.ConsumerGroupHeartbeat,
		shareHeartbeat: kmsg.ShareGroupHeartbeat, streamsHeartbeat: kmsg.StreamsGroupHeartbeat,
		"JoinGroup": kmsg.JoinGroup, "SyncGroup": kmsg.SyncGroup, "LeaveGroup": kmsg.LeaveGroup,
		"OffsetCommit": kmsg.OffsetCommit, "TxnOffsetCommit": kmsg.TxnOffsetCommit, "OffsetFetch": kmsg.OffsetFetch,
		"LeaderAndIsr": kmsg.LeaderAndISR, "UpdateMetadata": kmsg.UpdateMetadata, "StopReplica": kmsg.StopReplica,
		"ControlledShutdown": kmsg.ControlledShutdown, "AlterPartition": kmsg.AlterPartition, "AllocateProducerIds": kmsg.AllocateProducerIDs,
	} {
		served[name] = versions.Has(key, 0)
	}
	if isController { // these are on a listener that we never ask
		for _, name := range []string{fetch, "BrokerHeartbeat", "AlterPartition", "AllocateProducerIds"} {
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
