// Package replicas exports the brokers, topics and partitions as the cluster's metadata has them.
package replicas

import "github.com/epochwatch/epochwatch/collectors/internal/poll"

// Subject has no step of its own: the core reads all that it needs.
func Subject() poll.Subject { return poll.Subject{Metrics: metrics()} }
