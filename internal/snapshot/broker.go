package snapshot

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/requestlog"
)

// Broker is one node: a broker, or a controller that is known only by its metrics endpoint.
type Broker struct {
	ID int32
	// Address is empty for a broker that only replica lists name.
	Address string
	// ControllerOnly marks a node that serves no clients; only its MBean fields are set.
	ControllerOnly bool
	// Up is true when the broker answered; otherwise Problem says why not.
	Up      bool
	Problem string
	// Listed is false once the cluster has dropped the broker from its metadata.
	Listed bool

	// MetricsUp is unknown when no metrics endpoint is configured for the node.
	MetricsUp opt.Value[bool]
	// MBeans is nil unless MetricsUp is true.
	MBeans *mbeans.Node
	// CountsSessionErrors is false before Kafka 2.8, which leaves errors 70 and 71 out of its meters.
	CountsSessionErrors bool
	// Requests holds the names of the watched requests that the broker's version has.
	Requests map[string]bool

	// SessionSlots is max.incremental.fetch.session.cache.slots.
	SessionSlots opt.Value[int64]
	// ReplicaFetchers is num.replica.fetchers.
	ReplicaFetchers opt.Value[int64]
	// Probes is nil unless the session probe is on.
	Probes *Probes
	Demand Demand

	// LogDirs is nil unless they were read. It is sorted by path.
	LogDirs []LogDir
	Load    Load
	// Canary is nil until the canary has tried the broker.
	Canary *Canary

	// StalePartitions counts partitions whose leader epoch on this broker trails the cluster's.
	StalePartitions opt.Value[int]
	StaleSince      time.Time
	// ControllerID is the controller that this broker names. Known in ZooKeeper mode only: KRaft names a random broker.
	ControllerID opt.Value[int32]
}

// Demand is how many fetch sessions a broker is asked to hold, as far as groups show.
type Demand struct {
	// Consumers are the group members that are assigned a partition which the broker leads, and Groups their groups.
	Consumers int
	Groups    []string
	// ConsumersAfterLoss is the consumers that it would serve with one other broker down.
	ConsumersAfterLoss int
	// Followers is Peers, the other brokers, times their Fetchers.
	Followers, Peers, Fetchers int
	// Counted is false when the groups could not be read. Complete is also false when some are left out.
	Counted, Complete bool
}

// Sessions is the whole demand.
func (d Demand) Sessions() int { return d.Consumers + d.Followers }

// Capture is what a broker's request log showed, while its logger was on.
type Capture struct {
	Ended time.Time
	*requestlog.Report
}

// Probes counts the session probe's results on one broker.
type Probes struct{ Granted, Refused, Throttled int64 }

// Mode is how a cluster keeps its metadata.
type Mode string

// The modes. A service that hides its controller has neither.
const (
	KRaft     Mode = "kraft"
	ZooKeeper Mode = "zookeeper"
)

// Controller is the state of the cluster's controller.
type Controller struct {
	Mode Mode
	// Elected is unknown when we may not ask, and false only when no reachable broker finds a controller.
	Elected opt.Value[bool]
	ID      opt.Value[int32]
	Epoch   opt.Value[int32]
	// Changes counts the polls that found a new controller epoch or, without one, a new controller.
	Changes          opt.Value[int64]
	Voters           []Voter
	UncleanElections opt.Value[float64] // as the nodes count them
	// Unclean sorts those that were counted while we watched.
	Unclean Unclean
}

// Votes reports whether a node is a member of the KRaft quorum.
func (c *Controller) Votes(id int32) bool {
	return slices.ContainsFunc(c.Voters, func(v Voter) bool { return v.ID == id })
}

// Unclean counts unclean elections by what they prove. One that a reassignment explains is in none of the counts.
type Unclean struct {
	// OutOfSync are elections of a replica that was out of sync, on a release that counts them rightly.
	OutOfSync float64
	// Doubtful were counted by a release that also counts some clean ones, and Sole as an only replica came back.
	Doubtful, Sole float64
}

// Voter is one member of the KRaft quorum.
type Voter struct {
	ID  int32
	Lag opt.Value[int64] // offsets behind the leader
}

// SessionErrors is the count of one error on fetches. A meter that exists is right on any release; a missing one is 0 only from 2.8.
func (b *Broker) SessionErrors(name string) opt.Value[float64] {
	if b.MBeans == nil {
		return opt.Value[float64]{}
	}
	count := b.MBeans.ErrorCount("Fetch", name)
	count.Known = count.Known && (b.CountsSessionErrors || count.V > 0)
	return count
}
