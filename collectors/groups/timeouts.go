package groups

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/kafka"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// timeoutRefreshPolls is how many polls a group's configured session timeout is kept.
const timeoutRefreshPolls = 20

// sessionTimeouts caches the session timeouts of the group types for which the broker, not the client, sets them.
type sessionTimeouts struct {
	polls  int
	cached map[string]*configuredTimeout
}

type configuredTimeout struct {
	kind    snapshot.GroupType
	value   opt.Value[time.Duration]
	settled bool // read, or refused
	refusal error
}

// Read sets SessionTimeout on every group but the classic ones.
func (t *sessionTimeouts) Read(ctx context.Context, report poll.Report, groups []snapshot.Group) {
	ctx, cancel := poll.Share(ctx, 0.3)
	defer cancel()
	t.polls++
	former := t.cached
	t.cached = make(map[string]*configuredTimeout, len(former))
	for i := range groups {
		if g := &groups[i]; g.Type != snapshot.Classic {
			timeout := former[g.ID]
			if timeout == nil || timeout.kind != g.Type || t.polls%timeoutRefreshPolls == 0 {
				timeout = &configuredTimeout{kind: g.Type}
			}
			t.cached[g.ID] = timeout
		}
	}
	unsettled := func(g *snapshot.Group) bool { return g.Type != snapshot.Classic && !t.cached[g.ID].settled }
	eachCoordinator(report, groups, unsettled, func(broker *poll.Broker, owned []*snapshot.Group) {
		for batch := range slices.Chunk(owned, batchSize) {
			t.readBatch(ctx, report, broker, batch)
		}
	})

	var refusal error
	for i := range groups {
		if timeout := t.cached[groups[i].ID]; timeout != nil {
			groups[i].SessionTimeout = timeout.value
			if timeout.refusal != nil {
				refusal = timeout.refusal
			}
		}
	}
	if refusal != nil {
		report.Unseen("session timeouts of KIP-848, share and streams groups", refusal, poll.Grant("DescribeConfigs", "groups", "--group '*'"))
	}
}

func (t *sessionTimeouts) readBatch(ctx context.Context, report poll.Report, broker *poll.Broker, batch []*snapshot.Group) {
	setting := func(g *snapshot.Group) string { return string(g.Type) + ".session.timeout.ms" }
	resources := make([]kmsg.DescribeConfigsRequestResource, len(batch))
	for i, g := range batch {
		resources[i] = kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: g.ID, ConfigNames: []string{setting(g)}}
	}
	read, err := broker.DescribeConfigs(ctx, resources)
	if read == nil && !kafka.Declined(err) {
		report.Fail(subject("group settings", broker.ID), err)
		return
	}
	for _, g := range batch {
		timeout := t.cached[g.ID]
		report.NoteSettings(snapshot.Event{Kind: snapshot.GroupSetting, Group: g.ID}, read[g.ID])
		millis := read[g.ID].Number(setting(g))
		timeout.settled, timeout.value = true, opt.Value[time.Duration]{V: time.Duration(millis.V) * time.Millisecond, Known: millis.Known}
		if read[g.ID] == nil {
			timeout.refusal = err
		}
	}
}
