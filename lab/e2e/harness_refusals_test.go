package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/epochwatch/epochwatch/lab"
)

// refusal is a request that a node answers with an error, and how often to send it.
type refusal struct {
	node    *lab.Node
	request kmsg.Request
	err     *kerr.Error
	times   int
}

func expectErrorsCounted(t *testing.T, d *daemon, metric string, refusals []refusal) {
	t.Helper()
	before := d.waitPolls(1)
	for _, r := range refusals {
		for range r.times {
			try(r.node.Request(t.Context(), r.request))(t)
		}
	}
	after := d.waitPolls(1)
	for _, r := range refusals {
		labels := []string{"broker", brokerLabel(r.node.ID), "request", kmsg.NameForKey(r.request.Key()), "error", r.err.Message}
		after.expect(before.value(metric, labels...)+float64(r.times), metric, labels...)
	}
}
