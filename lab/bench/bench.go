// Package bench measures what epochwatch and its peers cost, side by side, on clusters that it starts itself.
// It reads CPU time and memory from the kernel and counts traffic at the brokers' listeners, so it trusts no exporter's word.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/lab"
)

// Config says what to measure.
type Config struct {
	// The binaries. epochwatch is built when its path is empty; a peer is left out.
	Epochwatch, KMinion, KafkaExporter string
	// Args are added to epochwatch's flags.
	Args []string
	// Scenarios is empty for all.
	Scenarios     []string
	WarmUp, Polls int
	// Interval overrides each scenario's poll interval.
	Interval time.Duration
	Progress io.Writer
}

const (
	small       = "1x"
	moving      = "moving"
	large       = "10x"
	wide        = "100-brokers"
	badDay      = "bad-day"
	largeBadDay = "bad-day-10x"
	stored      = "store"
	kafka       = "kafka"
	jmx         = "jmx"

	// These two continue the 1x run, so that they compare with the very same process.
	fiveScrapers = "1x, five scrapers"
	distant      = "1x, 20 ms away"
)

// Scenarios names what can be run, in order.
func Scenarios() []string {
	return []string{small, moving, wide, large, badDay, largeBadDay, stored, kafka, jmx}
}

type run struct {
	Config
	dir     string
	results results
}

// Run measures and prints. After a failure it still prints what it had measured.
func Run(ctx context.Context, config Config, out io.Writer) error {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads /proc, so it needs Linux")
	}
	if config.Polls < 1 || config.WarmUp < 1 {
		return errors.New("--polls and --warm-up must be at least 1")
	}
	dir, remove, err := lab.TempDir()
	if err != nil {
		return err
	}
	defer remove()
	r := &run{Config: config, dir: dir}
	if err := r.build(ctx); err != nil {
		return err
	}
	var failures []error
	for _, name := range Scenarios() {
		if ctx.Err() == nil && (len(config.Scenarios) == 0 || slices.Contains(config.Scenarios, name)) {
			if err := r.scenario(ctx, name); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	_, err = io.WriteString(out, r.results.String())
	return errors.Join(append(failures, err)...)
}

func (r *run) build(ctx context.Context) error {
	if r.Epochwatch != "" {
		return nil
	}
	r.say("building epochwatch")
	r.Epochwatch = filepath.Join(r.dir, "epochwatch")
	return lab.BuildEpochwatch(ctx, r.Epochwatch)
}

func (r *run) say(format string, args ...any) { _, _ = fmt.Fprintf(r.Progress, format+"\n", args...) }

func (r *run) scenario(ctx context.Context, name string) error {
	r.say("%s: starting the cluster", name)
	if name == jmx {
		return r.compareWithAgent(ctx)
	}
	c, err := r.startCluster(ctx, name)
	if err != nil {
		return err
	}
	defer c.close()
	interval := cmp.Or(r.Interval, map[string]time.Duration{large: 3 * time.Second, largeBadDay: 4 * time.Second}[name], time.Second)
	switch name {
	case stored:
		return r.compareStore(ctx, c, interval)
	case badDay, largeBadDay:
		return r.measureBadDay(ctx, name, c, interval)
	case wide:
		return r.measureEpochwatch(ctx, name, c, interval)
	}
	failures := []error{r.measureEpochwatch(ctx, name, c, interval)}
	if r.KMinion != "" {
		// KMinion keeps each scrape's replies for 120 s: at one scrape every 15 s, those of eight.
		failures = append(failures, r.measurePeer(ctx, name, c, kminion(r.KMinion), 7))
	}
	// At 10x one scrape of kafka_exporter takes a quarter of an hour or more.
	if r.KafkaExporter != "" && name != large {
		failures = append(failures, r.measurePeer(ctx, name, c, kafkaExporter(r.KafkaExporter), 1))
	}
	return errors.Join(failures...)
}

func (r *run) startCluster(ctx context.Context, name string) (*cluster, error) {
	switch name {
	case small:
		return startFake(shape{brokers: 3, topics: 1000, groups: 1000})
	case moving, stored, badDay:
		return startFake(shape{brokers: 3, topics: 1000, groups: 1000, live: true})
	case wide:
		return startFake(shape{brokers: 100, topics: 1000, groups: 1000, live: true})
	case large, largeBadDay:
		return startFake(shape{brokers: 3, topics: 10_000, groups: 10_000, live: name == largeBadDay})
	}
	return startKafka(ctx, shape{topics: 200, groups: 500}, r.Progress)
}

// epochwatch gives each scenario a store of its own.
func (r *run) epochwatch(scenario string, interval time.Duration, args ...string) exporter {
	return epochwatch(r.Epochwatch, interval, filepath.Join(r.dir, scenario), slices.Concat(args, r.Args))
}

// measureEpochwatch scrapes once per poll. At 1x it goes on to five scrapers and to a distant cluster.
func (r *run) measureEpochwatch(ctx context.Context, scenario string, c *cluster, interval time.Duration) error {
	r.say("%s: epochwatch, %d + %d polls of %s", scenario, r.WarmUp, r.Polls, interval)
	p, err := start(ctx, r.epochwatch(scenario, interval), c, r.dir)
	if err != nil {
		return err
	}
	defer p.Kill()
	follow := func(scenario string, polls, scrapers int) error {
		return r.record(scenario, p)(p.measure(ctx, polls, scrapers, func() error { return c.awaitPoll(ctx, interval) }))
	}
	if _, err := p.measure(ctx, r.WarmUp, 1, func() error { return c.awaitPoll(ctx, interval) }); err != nil {
		return p.explain(err)
	}
	if err := follow(scenario, r.Polls, 1); err != nil || scenario != small {
		return err
	}
	if err := follow(fiveScrapers, r.Polls, 5); err != nil {
		return err
	}
	c.tap.delay.Store(int64(20 * time.Millisecond))
	defer c.tap.delay.Store(0)
	return follow(distant, r.Polls, 1)
}

// measurePeer needs no pacing, because a peer polls when it is scraped.
func (r *run) measurePeer(ctx context.Context, scenario string, c *cluster, peer exporter, scrapes int) error {
	r.say("%s: %s, 1 + %d scrapes", scenario, peer.name, scrapes)
	p, err := start(ctx, peer, c, r.dir)
	if err != nil {
		return err
	}
	defer p.Kill()
	return r.record(scenario, p)(p.measure(ctx, scrapes, 1, nil))
}

func (r *run) record(scenario string, p *process) func(cost, error) error {
	return func(c cost, err error) error {
		if err != nil {
			return p.explain(err)
		}
		row := result{scenario, p.name, c}
		r.results = append(r.results, row)
		r.say("%s", row)
		if c.unscraped > 0 {
			r.say("%s: %d polls went unscraped, so CPU time errs high. Use a quieter machine or a longer --interval.", scenario, c.unscraped)
		}
		return nil
	}
}
