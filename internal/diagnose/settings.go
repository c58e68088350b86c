package diagnose

import "github.com/epochwatch/epochwatch/internal/config"

// Settings holds what findings share with the alerts, and what printed commands need.
type Settings struct{}

// NewSettings reads the thresholds, windows and severities of the alert rules.
func NewSettings(config.Cluster, config.Alerting) (Settings, error) { return Settings{}, nil }
