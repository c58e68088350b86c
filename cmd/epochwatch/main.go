// Command epochwatch watches Kafka's sessions and epochs, says what is wrong, and pages.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"github.com/epochwatch/epochwatch/exporter"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/trace"
)

const name = "epochwatch"

func main() {
	fillVersion()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:]))
}

func run(ctx context.Context, args []string) int {
	app := kingpin.New(name, "Watches Kafka's fetch sessions, consumer groups and epochs, says what is wrong, and pages.")
	app.Version(version.Print(name)).UsageWriter(os.Stdout).HelpFlag.Short('h')
	flags := config.RegisterFlags(app)

	serveCommand := app.Command("serve", "Poll the clusters, and serve metrics, alerts and the status page.").Default()
	diagnoseCommand := app.Command("diagnose", "Look at the clusters and print what is wrong. Exits 0 healthy, 1 warning, 2 critical, 3 could not look.")
	asJSON := diagnoseCommand.Flag("json", "Print the findings as JSON.").Bool()
	var timed bool
	duration := diagnoseCommand.Flag("duration", "How long to watch. Without it, a group that may be stalled is watched until that is settled.").
		Default("20s").IsSetByUser(&timed).Duration()
	explainCommand := app.Command("explain", "Explain a client or broker log line, checked against the cluster if one is given.")
	words := explainCommand.Arg("line", "The line. Without it, a whole log is read from standard input.").Strings()
	traceCommand := app.Command("trace", "Name the clients that waste fetch sessions, from a broker's request log. Exits 1 if the log cannot tell.")
	traceJSON := traceCommand.Flag("json", "Print the report as JSON.").Bool()
	logs := traceCommand.Arg("file", "A kafka-request.log. Without one, standard input is read.").Strings()
	generateCommand := app.Command("generate", "Write alert rules, dashboards or an Alertmanager config.")
	kind := generateCommand.Arg("kind", "rules, dashboards or alertmanager.").Required().Enum(rulesKind, dashboardsKind, alertmanagerKind)
	out := generateCommand.Flag("out", "The folder to write to.").Default(".").PlaceHolder("DIR").String()

	args = config.NormalizeArgs(app, args)
	command, err := app.Parse(args)
	code, failure := 0, 1
	if parsed, _ := app.ParseContext(args); parsed != nil && parsed.SelectedCommand == diagnoseCommand {
		failure = diagnose.ExitCouldNotLook // 1 would read as a warning about the cluster
	}
	if err == nil && (flags.CheckOnly || command != serveCommand.FullCommand()) {
		for _, notice := range append(flags.Warnings(), flags.Notices()...) {
			fmt.Fprintf(os.Stderr, "%s: %s\n", name, notice)
		}
	}
	switch {
	case err != nil:
		err = fmt.Errorf("%w; see %s --help", err, name)
	case flags.CheckOnly:
		err = check(flags)
	case command == diagnoseCommand.FullCommand():
		code, err = runDiagnose(ctx, flags, diagnose.Options{Duration: *duration, Linger: !timed, JSON: *asJSON, Stdout: os.Stdout, Stderr: os.Stderr})
	case command == explainCommand.FullCommand():
		err = runExplain(ctx, flags, *words)
	case command == traceCommand.FullCommand():
		debug.SetMemoryLimit(70 << 20) // or garbage could double what a huge log takes
		var decided bool
		if decided, err = trace.Run(ctx, trace.Options{Files: *logs, JSON: *traceJSON, Stdin: os.Stdin, Stdout: os.Stdout}); !decided {
			code = failure
		}
	case command == generateCommand.FullCommand():
		err = generate(flags, *kind, *out)
	default:
		err = serve(ctx, flags)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
		return failure
	}
	return code
}

func check(flags *config.Flags) error {
	if err := exporter.Check(exporter.Options{Flags: flags, Logger: promslog.New(flags.Log)}); err != nil {
		return err
	}
	fmt.Println("The settings are valid.")
	return nil
}

func serve(ctx context.Context, flags *config.Flags) error {
	logger := promslog.New(flags.Log)
	logger.Info("Starting "+name, "version", version.Version)
	for _, notice := range flags.Notices() {
		logger.Info(notice)
	}
	for _, warning := range flags.Warnings() {
		logger.Warn(warning)
	}
	// The heap is mostly history, which a poll leaves as it is. Go's default would reserve as much again for garbage.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	// An outage can double the heap. Collecting garbage sooner is better than being killed just then.
	if _, err := memlimit.Set(); err != nil {
		logger.Debug("The memory limit is not known", "err", err)
	}
	if host, err := os.Hostname(); err == nil {
		flags.Web.LinkToHost(host)
	}
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)
	return exporter.Run(ctx, exporter.Options{Flags: flags, Logger: logger, Stdin: brokerlog.NewPipe(os.Stdin), Reload: reload})
}
