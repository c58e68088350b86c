package diagnose

import (
	"sort"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// counter is a running total over time, with restarts smoothed out. It is empty when the total is unknown.
type counter []point

type point struct {
	time  time.Time
	total float64
}

// rise is how much a counter grew over the part of a window that it covers.
type rise struct {
	by   float64
	over time.Duration
}

func (r rise) perSecond() float64 {
	if r.over <= 0 {
		return 0
	}
	return r.by / r.over.Seconds()
}

// meter follows one MBean counter. It is empty unless the last poll read it: an old rate is not a present one.
func meter(b *snapshot.Broker, field func(*snapshot.Reading) opt.Value[float64]) counter {
	if b.MBeans == nil || len(b.History) == 0 || !field(&b.History[len(b.History)-1]).Known {
		return nil
	}
	c := make(counter, 0, len(b.History))
	var last, total float64
	for i := range b.History {
		value, known := field(&b.History[i]).Get()
		switch {
		case !known:
			continue
		case len(c) == 0:
		case value < last:
			total += value
		default:
			total += value - last
		}
		last = value
		c = append(c, point{b.History[i].Time, total})
	}
	return c
}

// occurrences counts events from the first poll to the last.
func (e *exam) occurrences(events []*snapshot.Event, count func(*snapshot.Event) float64) counter {
	c := counter{{time: e.c.Since}}
	total := 0.0
	for _, event := range events {
		// Two points make a step, so that no part of the count spreads to the time before it.
		at := later(event.Time, c[len(c)-1].time.Add(time.Nanosecond))
		c = append(c, point{at.Add(-time.Nanosecond), total}, point{at, total + count(event)})
		total += count(event)
	}
	return append(c, point{later(e.c.Time, c[len(c)-1].time), total})
}

// rise covers the window that ends with the last point, and always at least the last step.
func (c counter) rise(window time.Duration) rise {
	if len(c) < 2 {
		return rise{}
	}
	last := c[len(c)-1]
	start := last.time.Add(-window)
	first := c[sort.Search(len(c)-2, func(i int) bool { return !c[i].time.Before(start) })]
	return rise{last.total - first.total, last.time.Sub(first.time)}
}

// until is the counter as it was known at a time.
func (c counter) until(t time.Time) counter {
	return c[:sort.Search(len(c), func(i int) bool { return c[i].time.After(t) })]
}

// heldSince walks back to the first of the consecutive points at which a condition held.
func (c counter) heldSince(holds func(asOf counter) bool) (time.Time, bool) {
	n := len(c)
	for n >= 2 && holds(c[:n]) {
		n--
	}
	switch n {
	case len(c):
		return time.Time{}, false
	case 1: // it held over the very first step
		return c[0].time, true
	default:
		return c[n].time, true
	}
}

// sustained judges a rule on a rate. Once the rule's wait is over, its word is enough. Before that the rate
// must also hold over the later half of what was seen, or one short burst would pass for a lasting fault.
func (c counter) sustained(r rule, holds func(asOf counter, window time.Duration) bool) (time.Time, bool) {
	since, held := c.heldSince(func(asOf counter) bool { return holds(asOf, r.Window) })
	if !held {
		return time.Time{}, false
	}
	return since, c[len(c)-1].time.Sub(since) >= r.For || holds(c, c.rise(r.Window).over/2)
}

// faster is the condition that a counter grows by more than limit per second.
func faster(limit float64) func(counter, time.Duration) bool {
	return func(c counter, window time.Duration) bool { return c.rise(window).perSecond() > limit }
}

// firstRise is when the counter began to grow within the window, or zero.
func (c counter) firstRise(window time.Duration) time.Time {
	for i := 1; i < len(c); i++ {
		if c[i].total > c[i-1].total && c[len(c)-1].time.Sub(c[i].time) <= window {
			return c[i].time
		}
	}
	return time.Time{}
}
