package api

import "time"

// Events is one page of the timeline, newest first.
type Events struct {
	Events []Event `json:"events"`
	Page
	Age
}

// Event is one entry of the timeline.
type Event struct {
	Time     time.Time `json:"time"`
	Kind     string    `json:"kind"`
	Cluster  string    `json:"cluster,omitempty"`
	Affected Affected  `json:"affected"`
	Evidence string    `json:"evidence"`
	// Partitions are those of its topic. Reason is why a member went.
	Partitions []int32 `json:"partitions,omitempty"`
	Reason     string  `json:"reason,omitempty"`
	Member     *Member `json:"member,omitempty"`
}
