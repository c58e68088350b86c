// Package sessions watches the brokers' fetch-session caches.
package sessions

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Subject returns a collector that has seen nothing yet.
func Subject() poll.Subject {
	settings, probes := &settingsCache{}, prober{}
	steps := map[config.Collector]func(context.Context, poll.Report, *snapshot.Cluster){config.FetchSessions: settings.read, config.SessionProbe: probes.ask}
	return poll.Subject{
		Metrics: metrics(), Compare: compare,
		Ask: func(ctx context.Context, round *poll.Round, c *snapshot.Cluster) {
			poll.Each(slices.Collect(maps.Keys(steps)), func(_ int, name config.Collector) {
				if !round.Config.Collectors[name] {
					return
				}
				round.Run(string(name), func(report poll.Report) {
					if len(round.Brokers) == 0 {
						report.Miss("the fetch-session cache", "no broker answers")
					}
					steps[name](ctx, report, c)
				})
			})
		},
	}
}

func compare(round *poll.Round, c *snapshot.Cluster) {
	on := round.Config.Collectors[config.FetchSessions]
	if on || round.Config.Collectors[config.SessionProbe] {
		CountDemand(c, round.Config, round.GroupsListed)
	}
	var unknown opt.Value[float64]
	for i := range c.Brokers {
		switch b := &c.Brokers[i]; {
		case b.MBeans == nil:
		case !on:
			b.MBeans.Sessions, b.MBeans.CachedPartitions, b.MBeans.Evictions, b.CountsSessionErrors = unknown, unknown, unknown, false
			delete(b.MBeans.Requests, fetch)
		case !b.CountsSessionErrors && b.Up:
			round.Note(slog.LevelInfo, snapshot.Gap{
				What: fmt.Sprintf("fetch-session errors on broker %d", b.ID), Why: "Kafka counts them only from 2.8", Fix: "upgrade the broker",
			})
		}
	}
}
