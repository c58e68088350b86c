package mbeans

import "fmt"

// role says which MBeans a node is sure to have, so that only those are reported as filtered out.
type role struct {
	broker    bool
	raft      bool
	zooKeeper bool
}

// filter is the setting that decides what an endpoint shows.
type filter int

const (
	jmxFilter      filter = iota // the broker's metrics.jmx.include and metrics.jmx.exclude
	exporterFilter               // jmx_exporter's rule file
	reporterFilter               // the allow-list of Strimzi's metrics reporter
)

// beanSet is a set of MBeans that we need, with its spelling in each filter.
type beanSet struct {
	what       string
	missing    func(Node, role) bool
	objectName string
	// rule has no name beside it, so jmx_exporter uses its default names, which keep every key.
	// It has no backslash, which a log would double.
	rule       string
	allowList  string
	load, raft bool
	// since is the Metadata version that came with the same release as the set, for those after Kafka 1.0.
	since int16
}

var beanSets = []beanSet{
	{
		what: "the fetch-session cache", since: 6, // 2.0; 1.1 has it too, but cannot be told from 1.0
		missing: func(n Node, r role) bool {
			return r.broker && (!n.Sessions.Known || !n.CachedPartitions.Known || !n.Evictions.Known)
		},
		objectName: fetchSessionCache + ",*",
		rule:       `kafka.server<type=FetchSessionCache, name=.+><>(Value|Count)`,
		allowList:  "kafka_server_fetchsessioncache.*",
	},
	{
		what:       "error counts",
		missing:    func(n Node, _ role) bool { return !n.AllErrors },
		objectName: requestMetrics + ",name=ErrorsPerSec,*",
		rule:       `kafka.network<type=RequestMetrics, name=ErrorsPerSec, .+><>Count`,
		allowList:  "kafka_network_requestmetrics_errorspersec.*",
	},
	{
		what:       "request counts",
		missing:    func(n Node, _ role) bool { return n.Requests == nil },
		objectName: requestMetrics + ",name=TotalTimeMs,*",
		rule:       `kafka.network<type=RequestMetrics, name=TotalTimeMs, .+><>Count`,
		allowList:  "kafka_network_requestmetrics_requestspersec.*",
	},
	{
		what: "rebalance counts", since: 9, // 2.4
		missing:    func(n Node, r role) bool { return r.broker && n.Rebalances == nil },
		objectName: groupCoordinator,
		rule:       `kafka.server<type=group-coordinator-metrics><>.+-rebalance-count`,
		allowList:  "kafka_server_group_coordinator_metrics.*",
	},
	{
		what: "the controller epoch", raft: true,
		missing:    func(n Node, r role) bool { return r.raft && (!n.RaftEpoch.Known || !n.RaftLeader.Known) },
		objectName: raftMetrics,
		rule:       `kafka.server<type=raft-metrics><>current-(epoch|leader)`,
		allowList:  "kafka_server_raft.*",
	},
	{
		// A KRaft controller has this meter only from 3.9, so there its absence proves nothing.
		what:       "unclean elections",
		missing:    func(n Node, r role) bool { return r.zooKeeper && !n.UncleanElections.Known },
		objectName: "kafka.controller:type=ControllerStats,*",
		rule:       `kafka.controller<type=ControllerStats, name=UncleanLeaderElectionsPerSec><>Count`,
		allowList:  "kafka_controller_controllerstats.*",
	},
	{
		what: "bytes in and out", load: true,
		missing:    func(n Node, r role) bool { return r.broker && (!n.Load.BytesIn.Known || !n.Load.BytesOut.Known) },
		objectName: topicMetrics + ",name=Bytes*PerSec",
		rule:       `kafka.server<type=BrokerTopicMetrics, name=Bytes(In|Out)PerSec><>Count`,
		allowList:  "kafka_server_brokertopicmetrics_bytes.*",
	},
	{
		what: "the handlers' idle time", load: true,
		missing:    func(n Node, r role) bool { return r.broker && n.Load.Handlers == IdleMeter{} },
		objectName: handlerPool + ",*",
		rule:       `kafka.server<type=KafkaRequestHandlerPool, name=.+><>(OneMinuteRate|Count)`,
		allowList:  "kafka_server_kafkarequesthandlerpool.*",
	},
	{
		what: "request times", load: true,
		missing:    func(n Node, r role) bool { return r.broker && n.Load.P99 == nil },
		objectName: requestMetrics + ",name=TotalTimeMs,*",
		rule:       `kafka.network<type=RequestMetrics, name=TotalTimeMs, .+><>99thPercentile`,
		allowList:  "kafka_network_requestmetrics_totaltimems.*",
	},
}

func hiddenFrom(n Node, r role, f filter) []Hidden {
	var hidden []Hidden
	for _, set := range beanSets {
		if set.missing(n, r) {
			hidden = append(hidden, Hidden{What: set.what, Fix: set.fix(f), Load: set.load, Raft: set.raft, Since: set.since})
		}
	}
	return hidden
}

func (s beanSet) fix(f filter) string {
	switch f {
	case exporterFilter:
		return fmt.Sprintf("in jmx_exporter's file: if it has rules, put - pattern: '%s' before them all, as the first rule that matches wins "+
			"(this renames what your own rules made of those attributes); if it has includeObjectNames or whitelistObjectNames, add - '%s'; "+
			"and see that no entry of excludeObjectNames, blacklistObjectNames or excludeObjectNameAttributes covers it", s.rule, s.objectName)
	case reporterFilter:
		return fmt.Sprintf("add to the Strimzi metrics reporter's allowList: - '%s'", s.allowList)
	default:
		return "let " + s.objectName + " through the broker's metrics.jmx.include and metrics.jmx.exclude"
	}
}
