package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"github.com/epochwatch/epochwatch/lab"
)

type verb string

const (
	statusVerb verb = "status"
	nodeVerb   verb = "node"
	faultVerb  verb = "fault"
	toolVerb   verb = "tool"
)

// order is a command for a running lab. It names no address: the lab carries it out on its own cluster.
type order struct {
	Verb verb
	// Name is the fault, the action on a node, or the tool.
	Name     string
	Node     int32
	Args     []string
	Count    int
	Rate     float64
	Duration time.Duration
	Protocol lab.Protocol
}

// commands declares the command lines that fill in an order.
func (o *order) commands(app *kingpin.Application) {
	app.Command(string(statusVerb), "Show the running lab's nodes, and the flags that watch them.")

	node := app.Command(string(nodeVerb), "Act on one node of the running lab.")
	actions := []string{"stop", "kill", "start", "restart", "freeze", "thaw", "cut", "heal"}
	node.Arg("action", strings.Join(actions, ", ")+".").Required().EnumVar(&o.Name, actions...)
	node.Arg("id", "Node id.").Required().Int32Var(&o.Node)

	fault := app.Command(string(faultVerb), "Cause a fault in the running lab. Ctrl-C ends it early.")
	fault.Arg("name", `One of "lab faults".`).Required().StringVar(&o.Name)
	fault.Flag("broker", "The broker to act on.").Default("1").Int32Var(&o.Node)
	fault.Flag("count", "Do a repeating fault exactly this many times, at once.").IntVar(&o.Count)
	fault.Flag("rate", "Times a second for a repeating fault. Each has its own default.").Float64Var(&o.Rate)
	fault.Flag("duration", "How long the fault lasts.").Default("1m").DurationVar(&o.Duration)
	fault.Flag("protocol", "The Java consumer's group protocol: classic, consumer, share or streams.").
		Default(string(lab.Classic)).StringVar((*string)(&o.Protocol))

	tool := app.Command(string(toolVerb), "Run one of Kafka's tools on the running lab: lab tool topics -- --list")
	tool.Arg("name", "The script's name without kafka- and .sh.").Required().StringVar(&o.Name)
	tool.Arg("args", "Its arguments, after --.").StringsVar(&o.Args)
}

// check rejects an order that no cluster could carry out.
func (o *order) check() error {
	const maxCount = 1_000_000
	if o.Verb != faultVerb {
		return nil
	}
	_, err := findFault(o.Name)
	switch {
	case err != nil:
		return err
	case o.Count < 0 || o.Count > maxCount:
		return fmt.Errorf("--count must be between 1 and %d", maxCount)
	case !(o.Rate >= 0 && o.Rate <= lab.MaxRate):
		return fmt.Errorf("--rate must be above 0 and at most %d", lab.MaxRate)
	case o.Duration <= 0 || o.Duration > lab.MaxDuration:
		return fmt.Errorf("--duration must be above 0 and at most %s", lab.MaxDuration)
	}
	return nil
}

func (o *order) carryOut(ctx context.Context, out io.Writer, c *lab.Cluster) error {
	if err := o.check(); err != nil {
		return err
	}
	switch o.Verb {
	case statusVerb:
		return status(out, c)
	case toolVerb:
		output, err := c.Tool(ctx, o.Name, o.Args...)
		if err == nil {
			say(out, "%s", strings.TrimSpace(output))
		}
		return err
	case nodeVerb, faultVerb:
	default:
		return fmt.Errorf("unknown command %q", o.Verb)
	}
	n := c.Node(o.Node)
	if n == nil {
		return fmt.Errorf(`there is no node %d: see "lab status"`, o.Node)
	}
	if o.Verb == faultVerb {
		return cause(ctx, scene{order: *o, cluster: c, broker: n, out: out})
	}
	if err := actOn(ctx, n, o.Name); err != nil {
		return err
	}
	say(out, "Node %d is %s.", n.ID, n.State())
	return nil
}

func actOn(ctx context.Context, n *lab.Node, action string) error {
	switch action {
	case "stop":
		return n.Stop(ctx)
	case "start":
		return n.Start(ctx)
	case "restart":
		return n.Restart(ctx)
	case "freeze":
		return n.Freeze()
	case "thaw":
		return n.Thaw()
	case "cut":
		return n.Cut()
	case "kill":
		n.Kill()
	case "heal":
		n.Heal()
	default:
		return fmt.Errorf("unknown action %q", action)
	}
	return nil
}
