package alerts

import (
	"slices"

	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// unseen lists what the poll could not read, and what the time watched cannot prove.
func (e *Evaluator) unseen(evidence *rule.Evidence) []api.Unseen {
	gaps := slices.Clone(evidence.Gaps)
	for _, subject := range e.subjects {
		if subject.Unproven != nil {
			gaps = append(gaps, subject.Unproven(evidence)...)
		}
	}
	if !evidence.Up { // the other gaps follow from this one
		gaps = slices.DeleteFunc(gaps, func(gap snapshot.Gap) bool { return gap.What != snapshot.WholeCluster })
		gaps = append(gaps, snapshot.Gap{What: "The cluster", Why: "no broker answers"})[:1]
	}
	unseen := make([]api.Unseen, len(gaps))
	for i, gap := range gaps {
		unseen[i] = gap.Public()
		unseen[i].Cluster = evidence.Name
	}
	return unseen
}
