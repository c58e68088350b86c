package bench

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"
)

const (
	withoutStoreName = "epochwatch, no store"
	restarts         = 5
)

// compareStore runs epochwatch with and without its store at the same time, as the difference is smaller than that between two runs.
func (r *run) compareStore(ctx context.Context, c *cluster, interval time.Duration) error {
	with, without := r.epochwatch(stored, interval), epochwatch(r.Epochwatch, interval, "none", r.Args)
	without.name = withoutStoreName
	var pair []*process
	for _, e := range []exporter{with, without} {
		p, err := start(ctx, e, c, r.dir)
		if err != nil {
			return err
		}
		defer p.Kill()
		pair = append(pair, p)
	}
	r.say("%s: with and without, %d + %d polls of %s", stored, r.WarmUp, 3*r.Polls, interval)
	if _, err := scrapeEach(ctx, pair, r.WarmUp, interval); err != nil {
		return err
	}
	costs, err := scrapeEach(ctx, pair, 3*r.Polls, interval)
	for _, p := range pair {
		p.Kill()
	}
	for i := 0; i < len(pair) && err == nil; i++ {
		costs[i].start, err = r.timeRestarts(ctx, pair[i].exporter, c)
		err = r.record(stored, pair[i])(costs[i], err)
	}
	return err
}

// scrapeEach scrapes every process once in each interval, and returns what a round cost it.
func scrapeEach(ctx context.Context, processes []*process, rounds int, interval time.Duration) ([]cost, error) {
	costs := make([]cost, len(processes))
	read := func() (err error) {
		for i, p := range processes {
			cpu, cpuErr := cpuTime(p.PID())
			rss, rssErr := peakRSS(p.PID())
			costs[i], err = cost{cpu: cpu, peakRSS: rss}, errors.Join(err, cpuErr, rssErr)
		}
		return err
	}
	if err := read(); err != nil {
		return nil, err
	}
	before, ticker := slices.Clone(costs), time.NewTicker(interval)
	defer ticker.Stop()
	for range rounds {
		for _, p := range processes {
			if _, err := scrape(ctx, p.addr); err != nil {
				return nil, p.explain(err)
			}
		}
		<-ticker.C
	}
	err := read()
	for i := range costs {
		costs[i].cpu = (costs[i].cpu - before[i].cpu) / time.Duration(rounds)
	}
	return costs, err
}

// timeRestarts returns the median time from a start until the first poll is served.
func (r *run) timeRestarts(ctx context.Context, e exporter, c *cluster) (time.Duration, error) {
	var times []time.Duration
	for range restarts {
		began := time.Now()
		p, err := start(ctx, e, c, r.dir)
		if err != nil {
			return 0, err
		}
		err = await(ctx, "the first poll", time.Minute, func() bool {
			reply, err := http.Get("http://" + p.addr + "/-/ready")
			return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
		})
		times = append(times, time.Since(began))
		if p.Kill(); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}
