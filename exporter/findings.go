package exporter

import (
	"sync"
	"weak"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// findings examines each snapshot at most once, however many people refresh the page during an outage.
type findings struct {
	settings diagnose.Settings

	mu       sync.Mutex
	examined weak.Pointer[snapshot.Cluster] // weak, so that a closed page does not keep a snapshot alive
	report   api.Report
}

func (f *findings) of(c *snapshot.Cluster) api.Report {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.examined.Value() != c {
		f.examined, f.report = weak.Make(c), diagnose.Examine(c, f.settings)
	}
	return f.report
}
