package nodes

import (
	"context"
	"fmt"
	"slices"

	"github.com/epochwatch/epochwatch/collectors/internal/poll"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// Clients keeps a session to each consumer JVM.
type Clients []endpoint

// NewClients checks the configured addresses without dialling them.
func NewClients(urls []string, options mbeans.Options) (Clients, error) {
	var clients Clients
	for _, url := range slices.Compact(slices.Sorted(slices.Values(urls))) {
		source, err := mbeans.Open(url, options)
		if err != nil {
			return nil, fmt.Errorf("--consumer.metrics: %w", err)
		}
		shown := redact(url)
		if slices.ContainsFunc(clients, func(other endpoint) bool { return redact(other.url) == shown }) {
			return nil, fmt.Errorf("--consumer.metrics: %s is given twice with different queries, which the target label leaves out: give each its own host, port or path", shown)
		}
		clients = append(clients, endpoint{url, source})
	}
	return clients, nil
}

// Close ends every session.
func (c Clients) Close() {
	poll.Each(c, func(_ int, client endpoint) { _ = client.source.Close() })
}

// Read returns the consumers of each JVM.
func (c Clients) Read(ctx context.Context, report poll.Report) []snapshot.Client {
	ctx, cancel := poll.Share(ctx, 0.7)
	defer cancel()
	read := make([]snapshot.Client, len(c))
	poll.Each(c, func(i int, client endpoint) {
		consumers, err := client.source.ReadConsumers(ctx)
		read[i] = snapshot.Client{Target: redact(client.url), Up: err == nil, Consumers: consumers}
		if err != nil {
			report.Fail("consumer metrics at "+read[i].Target, err)
		}
	})
	return read
}
