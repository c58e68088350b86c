// Command bench measures epochwatch and its peers against the same clusters, and prints Markdown tables.
package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"

	"github.com/epochwatch/epochwatch/lab/bench"
)

func main() {
	config := bench.Config{Progress: os.Stderr}
	app := kingpin.New("bench", "Measures epochwatch, and the peers that it is given, on clusters that it starts on loopback. Linux only.")
	app.Flag("epochwatch", "An epochwatch binary. By default it is built from this module.").ExistingFileVar(&config.Epochwatch)
	app.Flag("kminion", "A KMinion binary.").Envar("KMINION").ExistingFileVar(&config.KMinion)
	app.Flag("kafka-exporter", "A kafka_exporter binary.").Envar("KAFKA_EXPORTER").ExistingFileVar(&config.KafkaExporter)
	app.Flag("arg", "One more flag for epochwatch, as in --arg=--no-collector.epochs. Repeatable.").StringsVar(&config.Args)
	app.Flag("warm-up", "Polls that fill epochwatch's histories before it is measured.").Default("40").IntVar(&config.WarmUp)
	app.Flag("polls", "Polls that are measured.").Default("20").IntVar(&config.Polls)
	app.Flag("interval", "epochwatch's poll interval. By default 1s, 3s at 10x and 4s on its bad day.").DurationVar(&config.Interval)
	app.Arg("scenario", "Any of "+strings.Join(bench.Scenarios(), ", ")+". By default all.").EnumsVar(&config.Scenarios, bench.Scenarios()...)
	kingpin.MustParse(app.Parse(os.Args[1:]))

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench.Run(ctx, config, os.Stdout)
	stop()
	app.FatalIfError(err, "")
}
