// Package saved is what the store holds of a cluster, in version 1 of its format.
//
// Each part is one gob. So the names of these fields, those of the types that they hold, and the numbers of their enums are the format.
// A field may be added. Any other change needs a new version, and a migration in internal/store.
package saved

import (
	"time"

	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// ResumeWithin is how long epochwatch may be away, and still go on with its alerts and counters.
const ResumeWithin = time.Hour

// Cluster is one cluster's state, in parts that change at different paces. A nil part is neither written nor read.
type Cluster struct {
	Head     *Head
	Latest   *Latest
	Alerts   *Alerts
	Settings *Settings
	Growth   *Growth
	Series   *Series
	// Progress holds every group at one poll, and Standing those with a commit that has come to stand still since.
	Progress, Standing *Progress
	// Events is the whole timeline at one poll, and NewEvents what has come since.
	Events, NewEvents *Events
	// Incidents holds them by page. An empty page is deleted.
	Incidents incident.Pages
}

// Whole returns a cluster that has every part, each empty.
func Whole() *Cluster {
	return &Cluster{
		Head: &Head{}, Latest: &Latest{}, Alerts: &Alerts{}, Settings: &Settings{}, Growth: &Growth{}, Series: &Series{},
		Progress: &Progress{}, Standing: &Progress{}, Events: &Events{}, NewEvents: &Events{}, Incidents: incident.Pages{},
	}
}

// Identity says whose state it is. The id is empty until a broker has answered.
type Identity struct{ Name, ID string }

// Head is written with every other part.
type Head struct {
	Identity
	Servers []string
	// Time is that of the last poll, and Since that of the first in a row of runs that resumed each other.
	Time, Since time.Time
	// Lapse is when Alertmanager may begin to let the firing alerts expire. It is zero without any.
	Lapse time.Time
}

// Events is part of the timeline, oldest first.
type Events struct{ List []snapshot.Event }

// Expire drops what must not go on after a long absence. The store may have been failing while the counters rose,
// and Prometheus reads a counter that steps back as one that has counted all its value again.
func (c *Cluster) Expire() {
	c.Head.Since, c.Alerts, c.Series = time.Time{}, &Alerts{}, &Series{}
	latest := c.Latest
	latest.Controller = Controller{}
	for i := range latest.Topics {
		latest.Topics[i].EpochChanges, latest.Topics[i].Recreations = 0, 0
	}
	for i := range latest.Logs {
		latest.Logs[i].Truncations = 0
	}
	for i := range latest.Groups {
		latest.Groups[i].Rebalances, latest.Groups[i].Departures = 0, snapshot.Departures{}
	}
}
