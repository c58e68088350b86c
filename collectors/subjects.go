package collectors

import (
	"slices"

	"github.com/epochwatch/epochwatch/collectors/canary"
	"github.com/epochwatch/epochwatch/collectors/controller"
	"github.com/epochwatch/epochwatch/collectors/disks"
	"github.com/epochwatch/epochwatch/collectors/epochs"
	"github.com/epochwatch/epochwatch/collectors/groups"
	"github.com/epochwatch/epochwatch/collectors/health"
	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/collectors/lag"
	"github.com/epochwatch/epochwatch/collectors/load"
	"github.com/epochwatch/epochwatch/collectors/replicas"
	"github.com/epochwatch/epochwatch/collectors/sessions"
	"github.com/epochwatch/epochwatch/collectors/transactions"
	"github.com/epochwatch/epochwatch/internal/metric"
)

// subjects lists the most useful first, and each after those whose follow-up it needs.
func subjects() []poll.Subject {
	churn, progress := &groups.Churn{}, lag.NewTracker()
	return []poll.Subject{
		health.Subject(),
		load.Subject(),
		canary.Subject(),
		sessions.Subject(),
		controller.Subject(),
		epochs.Subject(progress),
		churn.Subject(),
		progress.Subject(churn.Knows),
		transactions.Subject(),
		replicas.Subject(),
		disks.Subject(),
	}
}

// Catalogue lists every metric that is read from a snapshot, most useful first: past the series limit,
// families are dropped from the end.
func Catalogue() []metric.Family {
	var families []metric.Family
	for _, subject := range subjects() {
		families = append(families, subject.Metrics...)
	}
	slices.SortStableFunc(families, func(a, b metric.Family) int {
		return int(metric.Bool(a.PerPartition) - metric.Bool(b.PerPartition))
	})
	return families
}
