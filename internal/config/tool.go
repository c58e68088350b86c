package config

import (
	"cmp"
	"strings"

	"github.com/epochwatch/epochwatch/internal/words"
)

// Tool spells a command of Kafka's own tools against the cluster, quoting every argument.
func (c Cluster) Tool(name string, args ...string) string {
	line := []string{name, "--bootstrap-server", cmp.Or(strings.Join(c.Servers, ","), "HOST:PORT")}
	if c.TLS.Enabled || c.SASL.Mechanism != "" {
		flag := "--command-config"
		if name == "kafka-leader-election.sh" {
			flag = "--admin.config" // the only one that it has in every release
		}
		line = append(line, flag, "client.properties")
	}
	line = append(line, args...)
	for i, word := range line {
		line[i] = words.ShellQuote(word)
	}
	return strings.Join(line, " ")
}
