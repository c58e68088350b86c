package api

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
)

// Clusters is the reply of /api/v1/clusters.
type Clusters struct {
	Clusters []Cluster `json:"clusters"`
	Age
}

// Cluster is the verdict on a cluster, with its totals.
type Cluster struct {
	Name      string `json:"name,omitempty"`
	ClusterID string `json:"cluster_id,omitempty"`
	// Health is good only when the data is current, nothing is wrong and nothing went unseen.
	Health   Tone   `json:"health"`
	Headline string `json:"headline"`
	// PolledAt and WatchedSince are zero before the first poll.
	PolledAt     time.Time `json:"polled_at,omitzero"`
	WatchedSince time.Time `json:"watched_since,omitzero"`
	Age

	BrokerCount int        `json:"broker_count"`
	BrokersUp   int        `json:"brokers_up"`
	Controller  Controller `json:"controller"`

	TopicCount      opt.Value[int] `json:"topic_count"`
	PartitionCount  opt.Value[int] `json:"partition_count"`
	Offline         opt.Value[int] `json:"offline"`
	UnderReplicated opt.Value[int] `json:"under_replicated"`

	Sources []Source `json:"sources"`
	Clients []Client `json:"clients"`
}

// Controller is the state of a cluster's controller.
type Controller struct {
	Mode    string           `json:"mode,omitempty"`
	Elected opt.Value[bool]  `json:"elected"`
	ID      opt.Value[int32] `json:"id"`
	Epoch   opt.Value[int32] `json:"epoch"`
}

// Source is how one collector did in the last poll. It read everything if nothing is unread.
type Source struct {
	Name            string   `json:"name"`
	DurationSeconds float64  `json:"duration_seconds"`
	Unread          []Unseen `json:"unread"`
}

// Client is one --consumer.metrics target.
type Client struct {
	Target    string     `json:"target"`
	Up        bool       `json:"up"`
	Consumers []Consumer `json:"consumers"`
}

// Consumer is one Java consumer in it.
type Consumer struct {
	ClientID            string             `json:"client_id"`
	HeartbeatAgeSeconds opt.Value[float64] `json:"heartbeat_age_seconds"`
	PollAgeSeconds      opt.Value[float64] `json:"poll_age_seconds"`
}

// Alerts is one page of the built-in evaluator's alerts.
type Alerts struct {
	Alerts []Alert `json:"alerts"`
	Page
	Age
}

// Alert is a pending or firing alert.
type Alert struct {
	Name        string            `json:"name"`
	Severity    Severity          `json:"severity"`
	State       State             `json:"state"`
	Cluster     string            `json:"cluster,omitempty"`
	Since       time.Time         `json:"since"`
	Description string            `json:"description"`
	Labels      map[string]string `json:"labels"`
}
