// Command lab runs real Apache Kafka on this machine, without Docker, and breaks it on request.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kingpin/v2"

	"github.com/epochwatch/epochwatch/lab"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // A second Ctrl-C ends us at once, and the watchdogs clean up.
	if err := run(ctx, os.Args[1:], os.Stdout); err != nil && ctx.Err() == nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	app := kingpin.New("lab", "Runs real Apache Kafka on loopback ports, and breaks it on request.")
	app.HelpFlag.Short('h')
	socket := app.Flag("socket", "The running lab's control socket. The default is in the lab's cache folder.").String()

	installCmd := app.Command("install", "Download and build everything ahead of its first use.")
	versions := installCmd.Flag("kafka", "Kafka release. Repeatable.").Default(lab.Kafka44).Strings()

	options := lab.Options{Properties: map[string]string{}, Progress: out}
	upCmd := app.Command("up", "Start a cluster, and keep it until Ctrl-C.")
	clusterFlags(upCmd, &options, lab.Single)
	workload := upCmd.Flag("workload", "Run producers and consumers.").Bool()

	var tour demo
	demoCmd := app.Command("demo", "Start a cluster and epochwatch, and walk through faults.")
	clusterFlags(demoCmd, &options, lab.ThreeBrokers)
	tour.flags(demoCmd)

	listCmd := app.Command("faults", "List the faults.")
	var o order
	o.commands(app)

	command, err := app.Parse(args)
	if err != nil {
		return fmt.Errorf("%w; try --help", err)
	}
	switch command {
	case installCmd.FullCommand():
		return install(ctx, out, *versions)
	case listCmd.FullCommand():
		return listFaults(out)
	case upCmd.FullCommand():
		return up(ctx, out, *socket, options, *workload)
	case demoCmd.FullCommand():
		return tour.run(ctx, out, *socket, options)
	}
	o.Verb = verb(command)
	return o.send(ctx, out, *socket)
}

func clusterFlags(cmd *kingpin.CmdClause, o *lab.Options, shape lab.Shape) {
	cmd.Flag("kafka", "Kafka release. The default is "+lab.Kafka44+", and "+lab.Kafka39+" with ZooKeeper.").StringVar(&o.Version)
	cmd.Flag("shape", "single, three-brokers, three-controllers or zookeeper.").Default(string(shape)).StringVar((*string)(&o.Shape))
	cmd.Flag("property", "A broker setting. Repeatable.").PlaceHolder("KEY=VALUE").StringMapVar(&o.Properties)
	cmd.Flag("log-layout", "plain or json.").Default(string(lab.PlainLog)).StringVar((*string)(&o.LogLayout))
}

func install(ctx context.Context, out io.Writer, versions []string) error {
	for _, version := range versions {
		if err := lab.Install(ctx, out, version); err != nil {
			return err
		}
	}
	for _, program := range []string{"prometheus", "alertmanager"} {
		path, err := lab.Program(ctx, out, program)
		if err != nil {
			return err
		}
		say(out, "%s is %s", program, path)
	}
	dir, err := lab.CacheDir()
	if err == nil {
		say(out, "Downloads are in %s.", dir)
	}
	return err
}

// say prints a line. A reader that has gone away is noticed through its context, not here.
func say(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
