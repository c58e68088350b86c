package disks

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/saved"
)

const (
	// rememberPeaksFor lets a disk rise and fall once a day.
	rememberPeaksFor = 25 * time.Hour
	longestSpan      = 2 * time.Hour
	levelEvery       = 30 * time.Second
	// foresight is how many times further a forecast may look ahead than the rise that it rests on has lasted.
	foresight = 12
	// settledAfter is the watching that a forecast of one hour needs. Until then, "not filling" is not known.
	settledAfter = time.Hour / foresight
	// A fall of cleanUp ends a trend. From above unsafe a fall of smallCleanUp does: that is somebody's work, and no rhythm to remember.
	cleanUp, unsafe, smallCleanUp = 0.2, 0.85, 0.05
	// roomToCopy is the level below which a broker that copies replicas gets no forecast.
	roomToCopy = 0.8
)

// trend foresees when a volume will be full. It follows the highest level of the last day and not the level itself,
// so a volume that rises and falls with retention is filling only if its peaks rise.
type trend struct {
	// peaks has the highest level of each hour, and highs the highest of those, over time.
	peaks, highs []saved.Level
	// urgent is true while the last forecast was within the hour.
	urgent bool
}

// observe takes the share in use, and returns the seconds until it reaches 1. A broker that is copying replicas fills fast and then stops.
func (t *trend) observe(now time.Time, used float64, copying bool) opt.Value[float64] {
	if n := len(t.highs); n > 0 {
		if last := t.highs[n-1].Used; last > unsafe && used < last-smallCleanUp {
			t.peaks = nil
			t.level(used)
		} else if used < last-cleanUp {
			t.level(last)
		}
	}
	high := saved.Level{At: now, Used: t.notePeak(now, used)}
	// Heavy writes make a broker fall behind too, so that does not end an urgent forecast.
	if copying && used < roomToCopy && !t.urgent {
		t.level(high.Used)
	}
	// The newest entry is always the present. It stays once it is far enough from the one before.
	if n := len(t.highs); n > 1 && t.highs[n-1].At.Sub(t.highs[n-2].At) < levelEvery {
		t.highs = t.highs[:n-1]
	}
	for t.highs = append(t.highs, high); len(t.highs) > 1 && now.Sub(t.highs[1].At) >= longestSpan; {
		t.highs = t.highs[1:]
	}

	left, watched := math.Inf(1), now.Sub(t.highs[0].At)
	for _, minutes := range []int{1, 2, 5, 10, 15, 20, 30, 60, 120} {
		span := time.Duration(minutes) * time.Minute
		if span > watched {
			break
		}
		// The slower half counts, so that one step is no trend.
		middle := t.before(now.Add(-span / 2))
		if middle == 0 {
			continue
		}
		rise := min(pace(t.highs[min(t.before(now.Add(-span)), middle-1)], t.highs[middle]), pace(t.highs[middle], high))
		if seconds := (1 - used) / rise; rise > 0 && seconds <= foresight*span.Seconds() {
			left = min(left, math.Round(seconds))
		}
	}
	t.urgent = left <= time.Hour.Seconds()
	return opt.Value[float64]{V: left, Known: watched >= settledAfter || !math.IsInf(left, 1)}
}

// level forgets how the volume rose.
func (t *trend) level(used float64) {
	for i := range t.highs {
		t.highs[i].Used = used
	}
}

// notePeak returns the highest level that is remembered.
func (t *trend) notePeak(now time.Time, used float64) (highest float64) {
	t.peaks = slices.DeleteFunc(t.peaks, func(peak saved.Level) bool { return now.Sub(peak.At) > rememberPeaksFor })
	if n := len(t.peaks); n > 0 && now.Sub(t.peaks[n-1].At) < time.Hour {
		t.peaks[n-1].Used = max(t.peaks[n-1].Used, used)
	} else {
		t.peaks = append(t.peaks, saved.Level{At: now, Used: used})
	}
	for _, peak := range t.peaks {
		highest = max(highest, peak.Used)
	}
	return highest
}

// before returns the place of the last entry that is not after a time, or else the first.
func (t *trend) before(at time.Time) int {
	return max(sort.Search(len(t.highs), func(i int) bool { return t.highs[i].At.After(at) })-1, 0)
}

func pace(from, to saved.Level) float64 { return (to.Used - from.Used) / to.At.Sub(from.At).Seconds() }
