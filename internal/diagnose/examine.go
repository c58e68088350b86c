package diagnose

import "github.com/epochwatch/epochwatch/internal/snapshot"

// Examine judges one snapshot. It reads no clock and changes nothing.
func Examine(*snapshot.Cluster, Settings) Report { return Merge() }
