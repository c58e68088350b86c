package bench

import (
	"context"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	withoutStoreName = "epochwatch, no store"
	restarts         = 5
)

// compareStore runs epochwatch with and without its store in the same minutes, as the difference is smaller than that between two runs.
// They take turns, half an interval apart: on two cores, work that overlaps costs more CPU time.
func (r *run) compareStore(ctx context.Context, c *cluster, interval time.Duration) error {
	pair := []exporter{r.epochwatch(stored, interval), epochwatch(r.Epochwatch, interval, "none", r.Args)}
	pair[1].name = withoutStoreName
	r.say("%s: with and without, %d + %d polls of %s", stored, r.WarmUp, 3*r.Polls, interval)
	costs := make([]cost, len(pair))
	var running errgroup.Group
	for i, e := range pair {
		running.Go(func() (err error) {
			time.Sleep(time.Duration(i) * interval / 2)
			costs[i], err = r.scrapeEvery(ctx, e, c, interval)
			return err
		})
	}
	err := running.Wait()
	for i := 0; i < len(pair) && err == nil; i++ {
		if costs[i].start, err = r.timeRestarts(ctx, pair[i], c); err == nil {
			r.results = append(r.results, result{stored, pair[i].name, costs[i]})
		}
	}
	return err
}

// scrapeEvery starts an exporter, scrapes it soon after each poll, and kills it.
func (r *run) scrapeEvery(ctx context.Context, e exporter, c *cluster, interval time.Duration) (cost, error) {
	p, err := start(ctx, e, c, r.dir)
	if err != nil {
		return cost{}, err
	}
	defer p.Kill()
	time.Sleep(interval / 4)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var before, after time.Duration
	for round := range r.WarmUp + 3*r.Polls {
		<-ticker.C
		if _, err = scrape(ctx, p.addr); err == nil {
			after, err = cpuTime(p.PID())
		}
		if err != nil {
			return cost{}, p.explain(err)
		}
		if round < r.WarmUp {
			before = after
		}
	}
	rss, err := peakRSS(p.PID())
	return cost{cpu: (after - before) / time.Duration(3*r.Polls), peakRSS: rss}, err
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
