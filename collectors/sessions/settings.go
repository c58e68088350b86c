package sessions

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

const (
	slotsSetting    = "max.incremental.fetch.session.cache.slots"
	fetchersSetting = "num.replica.fetchers"
	refreshAfter    = 4 // polls
)

// settingsCache caches the broker settings that size the session cache.
type settingsCache struct {
	cached map[int32]*brokerSettings
}

type brokerSettings struct {
	values    poll.Settings
	err       error
	pollsLeft int
}

// read sets SessionSlots and ReplicaFetchers on the brokers that answer.
func (s *settingsCache) read(ctx context.Context, report poll.Report, c *snapshot.Cluster) {
	ctx, cancel := poll.Share(ctx, 0.5)
	defer cancel()
	// Dropping the brokers that are away means that a restart, which a new slot count needs, brings a new reading.
	former := s.cached
	s.cached = make(map[int32]*brokerSettings, len(report.Brokers))
	for _, b := range report.Brokers {
		if s.cached[b.ID] = former[b.ID]; former[b.ID] == nil {
			s.cached[b.ID] = &brokerSettings{}
		}
	}
	poll.Each(report.Brokers, func(_ int, b *poll.Broker) {
		settings := s.cached[b.ID]
		if settings.pollsLeft--; settings.pollsLeft <= 0 {
			settings.refresh(ctx, b)
			report.NoteSettings(snapshot.Event{Kind: snapshot.BrokerSetting, Broker: b.ID}, settings.values)
		}
		broker := c.Broker(b.ID)
		broker.SessionSlots, broker.ReplicaFetchers = settings.values.Number(slotsSetting), settings.values.Number(fetchersSetting)
		switch {
		case declined(settings.err):
			report.Unseen("the session cache's slot count", settings.err, poll.Grant("DescribeConfigs", "the cluster", "--cluster"))
		case settings.err != nil:
			report.Fail(fmt.Sprintf("settings of broker %d", b.ID), settings.err)
		}
	})
}

func (s *brokerSettings) refresh(ctx context.Context, b *poll.Broker) {
	name := strconv.Itoa(int(b.ID))
	read, err := b.DescribeConfigs(ctx, []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: name, ConfigNames: []string{slotsSetting, fetchersSetting},
	}})
	s.values, s.err = read[name], err
	switch {
	case err == nil:
		s.pollsLeft = refreshAfter
	case declined(err):
		s.pollsLeft = poll.Rarely
	}
}

// declined allows for Event Hubs, which answers as if the broker were a topic that it lacks.
func declined(err error) bool {
	return kafka.Declined(err) || errors.Is(err, kafka.UnknownTopicOrPartition)
}
