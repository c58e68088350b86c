package main

import (
	"context"
	"io"
	"os/exec"

	"github.com/epochwatch/epochwatch/lab"
)

// stop is one fault of the demo's tour.
type stop struct {
	fault  string
	broker int32
	title  string
	// look says what the status page will show.
	look string
}

func stops() []stop {
	return []stop{
		{"session-leak", 1, "An application leaks fetch sessions on broker 1",
			"Broker 1's cache fills, and its finding names the client from the request log."},
		{"session-timeout", 1, "A consumer's session times out",
			"Group frozen-classic loses its member, and the timeline gives the reason: session_timeout."},
		{"cut-broker", 3, "Broker 3 loses the controller",
			"Broker 3 is named as stale while the controller still reads as elected. It clears after the cut heals."},
		{"truncation", 1, "An unclean election loses records",
			"A critical finding names the partition, the 10 offsets lost and the group that had read them."},
		{"recreate-topic", 1, "A topic is re-created",
			`The timeline shows a new topic id, the cause of "Resetting the last seen epoch" in client logs.`},
	}
}

// tour causes each fault in turn. One that fails, as on a cluster too small for it, is reported and passed over.
func (d *demo) tour(ctx context.Context, out io.Writer, c *lab.Cluster) {
	say(out, "\nAll is well for now. The faults begin in a moment.")
	for i, s := range stops() {
		if pause(ctx, d.step/4); ctx.Err() != nil {
			return
		}
		say(out, "\n[%d/%d] %s\nOn the page: %s", i+1, len(stops()), s.title, s.look)
		o := order{Verb: faultVerb, Name: s.fault, Node: s.broker, Duration: d.step, Protocol: lab.Classic}
		if err := o.carryOut(ctx, out, c); err != nil && ctx.Err() == nil {
			say(out, "Passed over: %v", err)
		} else if s.fault == "session-leak" {
			say(out, "\n$ epochwatch trace %s", c.Node(s.broker).LogPath())
			trace := exec.CommandContext(ctx, d.binary, "trace", c.Node(s.broker).LogPath())
			trace.Stdout, trace.Stderr = out, out
			_ = trace.Run() // it says for itself what went wrong
		}
	}
}
