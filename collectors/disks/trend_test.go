package disks

import (
	"math"
	"testing"
	"time"
)

// shape is the share in use, by hours from the start.
type shape func(hours float64) float64

func sawtooth(low, high, periodHours float64) shape {
	return func(h float64) float64 { return low + (high-low)*math.Mod(h, periodHours)/periodHours }
}

// forecasts returns the hours left at each poll.
func forecasts(used shape, hours int, copying bool) (left []float64) {
	var t trend
	for poll := range hours * 240 {
		got := t.observe(time.Unix(int64(poll)*15, 0), used(float64(poll)/240), copying)
		if !got.Known {
			got.V = math.Inf(1)
		}
		left = append(left, got.V/3600)
	}
	return left
}

func TestADiskThatIsNotFilling(t *testing.T) {
	for name, test := range map[string]struct {
		used shape
		// from leaves out the first rise, which nothing tells from a real one.
		from, hours int
		copying     bool
	}{
		"still":                {func(float64) float64 { return 0.7 }, 0, 3, false},
		"one step":             {func(h float64) float64 { return 0.4 + 0.3*min(math.Floor(h), 1) }, 0, 4, false},
		"hourly retention":     {sawtooth(0.4, 0.7, 1), 2, 30, false},
		"a daily load":         {func(h float64) float64 { return 0.4 + 0.3*min(math.Mod(h, 24)/2, 1) }, 4, 80, false},
		"teeth just below 85%": {sawtooth(0.75, 0.84, 0.5), 1, 5, false},
		"copying replicas":     {func(h float64) float64 { return 0.1 + 0.6*min(h, 1) }, 0, 3, true},
	} {
		for poll, left := range forecasts(test.used, test.hours, test.copying)[test.from*240:] {
			if left <= 6 {
				t.Errorf("%s: %.1f hours left, at poll %d", name, left, test.from*240+poll)
				break
			}
		}
	}
}

func TestADiskThatIsFilling(t *testing.T) {
	for name, test := range map[string]struct {
		used    shape
		hours   int
		copying bool
		want    float64
	}{
		"evenly":                {func(h float64) float64 { return 0.4 + 0.1*h }, 1, false, 5},
		"under small teeth":     {func(h float64) float64 { return sawtooth(0.3, 0.35, 1.0/12)(h) + 0.1*h }, 3, false, 3.5},
		"again after a cleanup": {sawtooth(0.3, 0.96, 1.5), 2, false, 1.09},
		"after a small cleanup": {sawtooth(0.78, 0.97, 0.9), 1, false, 0.94},
		"while copying":         {func(h float64) float64 { return 0.7 + 0.2*h }, 1, true, 0.5},
	} {
		all := forecasts(test.used, test.hours, test.copying)
		for _, left := range all[len(all)-4:] {
			if math.Abs(left-test.want) > test.want/4 {
				t.Errorf("%s: %.2f hours left, want %.2f", name, left, test.want)
			}
		}
	}
}
