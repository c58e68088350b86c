package lag

import (
	"slices"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
)

// flowSteps is how many steps, of a quarter of the stall window each, a pace is measured over.
const flowSteps = 4

// flow remembers enough of a group's steps on a topic to compare its pace now with its pace while it kept up.
type flow struct {
	steps          []*step // oldest first
	before, losing span
	keptUpAt       int64
	// paces is what the steps say of a backlog, until the next is taken. Snapshots share it.
	paces *snapshot.Backlog
}

func (a *assessment) followFlow() {
	f, gt := &a.history.flow, a.progress
	if !gt.Lag.Known {
		return
	}
	switch moved := a.history.movedAt == a.now; {
	case a.waits && a.now-a.history.movedAt >= a.window && len(f.steps) > 0 && a.now-f.steps[len(f.steps)-1].at >= a.window:
		f.steps, f.losing, f.paces = nil, span{}, nil // a standstill has no pace
	case (moved || !a.waits && gt.Lag.V <= idleAllowance) && (len(f.steps) == 0 || a.now-f.steps[len(f.steps)-1].at >= a.window/flowSteps*9/10):
		f.add(gt, a.now)
		// A commit is seen up to a poll after it was made, and that alone moves the lag.
		jitter := min(a.now-a.measuredAt, a.window/flowSteps)
		f.compare(gt.MaxLagSeconds.Known && gt.MaxLagSeconds.V*1000 <= float64(jitter+a.window/12), jitter)
	}
	if behind := gt.Lag.V > idleAllowance && (!gt.MaxLagSeconds.Known || gt.MaxLagSeconds.V*1000 >= float64(a.window/12)); behind && len(f.steps) > 1 {
		gt.Backlog = f.backlog()
		if seconds := a.catchUp(gt.Backlog); seconds.Known {
			gt.Backlog = new(*gt.Backlog)
			gt.Backlog.CatchUpSeconds = seconds
		}
	}
}

func (f *flow) add(gt *snapshot.GroupTopic, now int64) {
	var room, formerRoom [usualPartitions]position
	positions := room[:0]
	for p := range gt.Commits {
		if positions = append(positions, position{}); gt.Commits[p].Offset != snapshot.None {
			positions[p] = position{gt.Commits[p].Offset, gt.Topic.Partitions[p].End}
		}
	}
	if f.before.to != nil && len(f.before.to.positions(formerRoom[:0])) != len(positions) {
		f.before, f.keptUpAt = span{}, 0
	}
	var last []position
	if len(f.steps) > 0 {
		last = f.steps[len(f.steps)-1].positions(formerRoom[:0])
	}
	// A rewind, a cut, a first commit or a new partition is no rate.
	if !slices.EqualFunc(last, positions, func(was, is position) bool {
		return is.commit >= was.commit && is.end >= was.end && (was.end > 0 || is.end == 0)
	}) {
		f.steps, f.losing = f.steps[:0], span{}
	}
	f.steps, f.paces = append(slices.Delete(f.steps, 0, max(0, len(f.steps)-flowSteps)), newStep(now, positions)), nil
}

// latest returns the span to judge the present by. After a turn it leaves out the older steps, and the one in which the turn came.
func (f *flow) latest() (span, snapshot.Trend) {
	last := len(f.steps) - 1
	trend, first := span{f.steps[last-1], f.steps[last]}.trend(), last-1
	for first > 0 && (span{f.steps[first-1], f.steps[first]}).trend() == trend {
		first--
	}
	switch {
	case last-first < 2:
		return span{f.steps[0], f.steps[last]}, snapshot.Level
	case first > 0 || last < flowSteps:
		first++
	}
	return span{f.steps[first], f.steps[last]}, trend
}

// compare notes the span in which the group last kept up, and the one in which it last lost ground.
func (f *flow) compare(caughtUp bool, jitter int64) {
	last := len(f.steps) - 1
	if last < 1 {
		return
	}
	latest, trend := f.latest()
	whole, grew := span{f.steps[0], f.steps[last]}, span{f.steps[last-1], f.steps[last]}.trend() == snapshot.Growing
	switch {
	case trend == snapshot.Growing:
		f.losing = latest
	case !grew && (caughtUp && whole.level(jitter) || f.keptUpAt == 0 && whole.level(0)):
		// The last step may hold the start of the trouble.
		f.before, f.losing, f.keptUpAt = span{f.steps[0], f.steps[max(last-1, 1)]}, span{}, f.steps[last].at
	case f.losing.to == nil && whole.loss() > 0 && !whole.level(0):
		f.losing = whole // uneven commits hide the trend
	}
}

func (f *flow) backlog() *snapshot.Backlog {
	if f.paces == nil {
		latest, trend := f.latest()
		f.paces = &snapshot.Backlog{Before: f.before.pace(), Losing: f.losing.pace(), Now: latest.pace(), Trend: trend}
		if f.keptUpAt != 0 {
			f.paces.Since = time.UnixMilli(f.keptUpAt)
		}
	}
	return f.paces
}

// load is the partitions that share one reader, who gives what it can spare to whichever is behind.
type load struct {
	lag float64
	snapshot.Rate
}

// loads sums a topic's partitions by readerOf.
func loads(g *snapshot.Group, gt *snapshot.GroupTopic, pace snapshot.Pace) map[int32]load {
	sums := map[int32]load{}
	for p, rate := range pace.Partitions[:min(len(pace.Partitions), len(gt.Commits))] {
		sum := sums[readerOf(g, gt, p)]
		sums[readerOf(g, gt, p)] = load{sum.lag + float64(max(0, gt.Commits[p].Lag.V)), sum.Add(rate)}
	}
	return sums
}

func readerOf(g *snapshot.Group, gt *snapshot.GroupTopic, p int) int32 {
	if g.Type == snapshot.Share {
		return snapshot.None // every member reads every partition
	}
	return gt.Owner(p)
}

// catchUp is the time that the slowest member needs.
func (a *assessment) catchUp(b *snapshot.Backlog) (seconds opt.Value[float64]) {
	if b.Trend != snapshot.Shrinking {
		return seconds
	}
	for _, l := range loads(a.group, a.progress, b.Now) {
		switch ordinary := l.In*float64(a.window/12)/1000 + idleAllowance; {
		case l.lag <= ordinary:
		case l.Loss() >= 0:
			return opt.Value[float64]{}
		default:
			seconds = opt.Of(max(seconds.V, l.lag/-l.Loss()))
		}
	}
	return seconds
}
