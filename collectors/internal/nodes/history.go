package nodes

import (
	"slices"
	"time"
)

const (
	historyLength = time.Hour
	// historyStep bounds a history's size under a short poll interval. The last two minutes keep every reading.
	historyStep, fullDetailFor = 10 * time.Second, 2 * time.Minute
)

// Extend returns a new history that ends with latest. The old one belongs to a published snapshot and is not changed.
func Extend[R any](history []R, latest R, timeOf func(R) time.Time) []R {
	now := timeOf(latest)
	extended := make([]R, 0, len(history)+1)
	var kept time.Time
	for _, reading := range history {
		at := timeOf(reading)
		age := now.Sub(at)
		if age <= fullDetailFor || age <= historyLength && at.Sub(kept) >= historyStep {
			extended, kept = append(extended, reading), at
		}
	}
	return slices.Clip(append(extended, latest))
}
