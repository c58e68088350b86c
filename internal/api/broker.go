package api

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Brokers is one page of nodes, by id.
type Brokers struct {
	Brokers []Broker `json:"brokers"`
	Page
	Age
}

// Broker is one row of the list: a broker, or a controller that is known by its metrics.
type Broker struct {
	ID           int32       `json:"id"`
	Cluster      string      `json:"cluster,omitempty"`
	Address      string      `json:"address,omitempty"`
	State        BrokerState `json:"state"`
	Problem      string      `json:"problem,omitempty"`
	WorstFinding *Concern    `json:"worst_finding,omitempty"`
	// Controller marks the active one.
	Controller      bool           `json:"controller,omitempty"`
	ControllerOnly  bool           `json:"controller_only,omitempty"`
	StalePartitions opt.Value[int] `json:"stale_partitions"`
	// MetricsUp is unknown for a node without a metrics endpoint.
	MetricsUp     opt.Value[bool]    `json:"metrics_up"`
	UptimeSeconds opt.Value[float64] `json:"uptime_seconds"`
	Sessions      opt.Value[float64] `json:"sessions"`
	SessionSlots  opt.Value[int64]   `json:"session_slots"`
	Probes        *Probes            `json:"probes,omitempty"`
}

// BrokerState says whether a node answers.
type BrokerState string

// The states of a node.
const (
	Up            BrokerState = "up"
	Down          BrokerState = "down"
	StaleMetadata BrokerState = "stale"
	Unlisted      BrokerState = "not_in_metadata"
	NoBrokerState BrokerState = "unknown"
)

// Probes counts the session probe's results.
type Probes struct {
	Granted   int64 `json:"granted"`
	Refused   int64 `json:"refused"`
	Throttled int64 `json:"throttled"`
}

// BrokerDetail is one node in full.
type BrokerDetail struct {
	Broker
	Version          string             `json:"version,omitempty"`
	Leads            opt.Value[int]     `json:"leads"`
	SessionDemand    opt.Value[int]     `json:"session_demand"`
	CachedPartitions opt.Value[float64] `json:"cached_partitions"`
	// Errors is unknown where the node's error meters were not read.
	Errors   opt.Value[[]ErrorCount] `json:"errors"`
	Requests []RequestTime           `json:"requests"`
	LogDirs  []LogDir                `json:"log_dirs"`
	Canary   *Canary                 `json:"canary,omitempty"`
	Charts   []Chart                 `json:"charts"`
	// Groups holds those that it coordinates.
	Groups List[Group] `json:"groups"`
	Related
	Age
}

// ErrorCount is how often a node has given an error since it started.
type ErrorCount struct {
	Request string `json:"request"`
	Error   string `json:"error"`
	Count   int64  `json:"count"`
}

// RequestTime is how long a kind of request takes.
type RequestTime struct {
	Request    string             `json:"request"`
	P99Seconds opt.Value[float64] `json:"p99_seconds"`
}

// LogDir is one log directory.
type LogDir struct {
	Path       string           `json:"path"`
	Online     bool             `json:"online"`
	FreeBytes  opt.Value[int64] `json:"free_bytes"`
	TotalBytes opt.Value[int64] `json:"total_bytes"`
	// Filling is unknown until the volume has been watched for long enough. FullAt is zero unless it is true.
	Filling opt.Value[bool] `json:"filling"`
	FullAt  time.Time       `json:"full_at,omitzero"`
	// Topics holds those that grow fastest there, and then the largest.
	Topics []TopicUse `json:"topics"`
}

// TopicUse is what a topic takes of a log directory.
type TopicUse struct {
	Topic     string `json:"topic"`
	SizeBytes int64  `json:"size_bytes"`
}

// Canary is the canary's last probe of a broker.
type Canary struct {
	Passed  opt.Value[bool] `json:"passed"`
	Problem string          `json:"problem,omitempty"`
}
