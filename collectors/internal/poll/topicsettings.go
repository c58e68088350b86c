package poll

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// The topic settings that are read.
const (
	RetentionMillis = "retention.ms"
	RetentionBytes  = "retention.bytes"
	CleanupPolicy   = "cleanup.policy"
	MinISR          = "min.insync.replicas"
)

const topicsInOneRequest = 1000

// TopicSettings holds the effective settings of topics by name, for every subject that needs them.
type TopicSettings map[string]TopicReading

// TopicReading is the last attempt to read a topic's settings.
type TopicReading struct {
	// Values outlive a failure to get an answer. They are nil if the broker answered with an error.
	Values Settings
	Err    error
	// Poll is the round's number, or 0 for a topic that was never asked about.
	Poll int64
	id   snapshot.TopicID
}

// Answered reports whether the broker, and not the network or the clock, decided the outcome.
func (r TopicReading) Answered() bool {
	return r.Err == nil || errors.As(r.Err, new(kafka.Error)) || kafka.Declined(r.Err)
}

// Of returns nothing of an earlier topic of the same name.
func (s TopicSettings) Of(topic *snapshot.Topic) TopicReading {
	if reading := s[topic.Name]; reading.id == topic.ID {
		return reading
	}
	return TopicReading{}
}

// Read asks in batches for those of the topics that this poll has not asked about yet.
func (s TopicSettings) Read(ctx context.Context, round *Round, topics []*snapshot.Topic) {
	topics = slices.DeleteFunc(slices.Clone(topics), func(t *snapshot.Topic) bool { return s.Of(t).Poll == round.Number })
	names := []string{RetentionMillis, RetentionBytes, CleanupPolicy, MinISR}
	for batch := range slices.Chunk(topics, topicsInOneRequest) {
		resources := make([]kmsg.DescribeConfigsRequestResource, len(batch))
		for i, topic := range batch {
			resources[i] = kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic.Name, ConfigNames: names}
		}
		found, err := round.Brokers[0].DescribeConfigs(ctx, resources)
		for _, topic := range batch {
			reading := TopicReading{Values: found[topic.Name], Poll: round.Number, id: topic.ID}
			round.NoteSettings(snapshot.Event{Kind: snapshot.TopicSetting, Topic: topic.Name}, reading.Values)
			if reading.Values == nil {
				reading.Err = err
			}
			if !reading.Answered() {
				reading.Values = s.Of(topic).Values
			}
			s[topic.Name] = reading
		}
	}
}

// Keep lets go of the topics that are not among these.
func (s TopicSettings) Keep(c *snapshot.Cluster) {
	maps.DeleteFunc(s, func(name string, _ TopicReading) bool { return c.Topic(name) == nil })
}
