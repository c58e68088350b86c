//go:build full

package e2e

import (
	"testing"

	"github.com/epochwatch/epochwatch/internal/lab"
)

// Kafka 3.9 has the old coordinator, which words every line differently.
func TestDepartureReasonsOnOlderKafka(t *testing.T) {
	for version, names := range map[string][]string{
		lab.Kafka39: {"classic", "rebalance timeout"},
		lab.Kafka40: {"classic", "rebalance timeout", "consumer", "static consumer"},
	} {
		t.Run(version, func(t *testing.T) {
			plays := departurePlays{}
			for _, name := range names {
				plays[name] = everyDeparture()[name]
			}
			plays.run(t, ownCluster(t, lab.Options{Version: version}))
		})
	}
}
