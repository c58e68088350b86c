package config

// Alerting holds the settings of the rules and of their delivery.
type Alerting struct{}
