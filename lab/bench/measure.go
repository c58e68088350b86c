package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// cost is what one poll and its scrapes take. Times that depend on the machine's load are medians.
type cost struct {
	cpu, brokerCPU  time.Duration
	peakRSS         int64 // bytes, over the process's life
	requests, bytes float64
	poll, scrape    time.Duration
	// start is the time until the first poll is served.
	start  time.Duration
	series int
	// unscraped counts the polls that slipped by on a busy machine. Their CPU time is charged all the same.
	unscraped int
}

// reading is every counter at one moment.
type reading struct {
	traffic
	polls          int64
	poll           time.Duration // the length of the latest
	cpu, brokerCPU time.Duration
}

func (p *process) read() (reading, error) {
	cpu, err := cpuTime(p.PID())
	brokerCPU, brokerErr := p.cluster.broker.read()
	poll, _ := p.cluster.tap.burst()
	return reading{p.cluster.tap.read(), p.cluster.polls(), poll, cpu, brokerCPU}, errors.Join(err, brokerErr)
}

// measure runs one round that does not count, then the given number. A round is a fresh poll and a scrape by each scraper.
// awaitPoll is nil for an exporter that polls when it is scraped.
func (p *process) measure(ctx context.Context, rounds, scrapers int, awaitPoll func() error) (cost, error) {
	var (
		first, last    reading
		page           scraped
		polls, scrapes []time.Duration
	)
	for round := range rounds + 1 {
		var err, readErr error
		if awaitPoll != nil {
			if err := awaitPoll(); err != nil {
				return cost{}, err
			}
			// Here no request is in flight, which a slow scrape could not promise.
			last, readErr = p.read()
			polls = append(polls, last.poll)
		}
		page, err = p.scrapeAtOnce(ctx, scrapers)
		if awaitPoll == nil {
			last, readErr = p.read()
		}
		if err := errors.Join(err, readErr); err != nil {
			return cost{}, err
		}
		scrapes = append(scrapes, page.took)
		if round == 0 {
			first = last
		}
	}
	fresh := float64(rounds)
	if awaitPoll != nil {
		fresh = float64(last.polls - first.polls)
	}
	series, err := page.count(p.lag.name, p.cluster.commits()/p.lag.commitsPerSeries)
	rss, rssErr := peakRSS(p.PID())
	return cost{
		cpu:       (last.cpu - first.cpu) / time.Duration(rounds),
		brokerCPU: time.Duration(float64(last.brokerCPU-first.brokerCPU) / fresh),
		peakRSS:   rss,
		requests:  float64(last.requests-first.requests) / fresh,
		bytes:     float64(last.bytes-first.bytes) / fresh,
		poll:      median(polls),
		scrape:    median(scrapes[1:]),
		series:    series,
		unscraped: int(fresh) - rounds,
	}, errors.Join(err, rssErr)
}

// scrapeAtOnce returns the slowest of several simultaneous scrapes.
func (p *process) scrapeAtOnce(ctx context.Context, scrapers int) (scraped, error) {
	pages := make([]scraped, scrapers)
	var group errgroup.Group
	for i := range pages {
		group.Go(func() (err error) {
			pages[i], err = scrape(ctx, p.addr)
			return err
		})
	}
	err := group.Wait()
	return slices.MaxFunc(pages, func(a, b scraped) int { return cmp.Compare(a.took, b.took) }), err
}

func median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

// cpuTime reads another process's CPU clock, which unlike /proc is exact to the nanosecond.
func cpuTime(pid int) (time.Duration, error) {
	const scheduled = 2 // CPUCLOCK_SCHED, in the id that clock_getcpuclockid(3) builds
	var now unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|scheduled), &now); err != nil {
		return 0, fmt.Errorf("read the CPU clock of process %d, which may have ended: %w", pid, err)
	}
	return time.Duration(now.Nano()), nil
}

func peakRSS(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	if _, err := fmt.Sscan(figure, &kibibytes); err != nil {
		return 0, fmt.Errorf("read VmHWM of process %d: %w", pid, err)
	}
	return kibibytes << 10, nil
}
