package parity

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/lab/ruletest"
)

// scenario runs one rule, with its defaults, through health, a fault and health again.
type scenario struct {
	rule, name string
	series     series
	// selector is alerting.selector.
	selector string
	// lasts is the length of the fault. By default it is comfortably longer than the rule needs.
	lasts time.Duration
	// every is the time between samples, 30 s by default.
	every time.Duration
	// says is the description of the only alert when it fires, and empty for a near miss.
	says string
	// within bounds the time from the start of the fault to the alert.
	within time.Duration
}

type series map[string]signal

// signal gives a series' value at a moment; NaN means absent.
type signal func(moment) float64

// moment counts seconds from the start of the fault, which ends at end.
type moment struct{ now, end float64 }

func (m moment) inFault() bool      { return m.now > 0 && m.now <= m.end }
func (m moment) faultTime() float64 { return min(max(m.now, 0), m.end) }

const faultStart = 1_800_000_000 // Unix time

func absent() float64 { return math.NaN() }

func always(value float64) signal { return func(moment) float64 { return value } }

func gauge(healthy, faulty float64) signal {
	return func(m moment) float64 {
		if m.inFault() {
			return faulty
		}
		return healthy
	}
}

// counter rises by the given amounts a second.
func counter(healthy, faulty float64) signal {
	return func(m moment) float64 { return 1e7 + math.Floor(healthy*m.now+(faulty-healthy)*m.faultTime()) }
}

// jumps starts at a value, and rises by size at each of the given seconds.
func jumps(from, size float64, at ...float64) signal {
	return func(m moment) float64 {
		passed, _ := slices.BinarySearch(at, m.now)
		return from + size*float64(passed)
	}
}

// polledEvery holds each value until the next poll, as a scrape between polls finds it.
func (s signal) polledEvery(seconds float64) signal {
	return func(m moment) float64 { return s(moment{now: math.Floor(m.now/seconds) * seconds, end: m.end}) }
}

// unreadInFault is absent during the fault.
func (s signal) unreadInFault() signal {
	return func(m moment) float64 { return s(m) + gauge(0, absent())(m) }
}

// lostAtEnd is absent after the fault.
func (s signal) lostAtEnd() signal {
	return func(m moment) float64 {
		if m.now > m.end {
			return absent()
		}
		return s(m)
	}
}

func (s series) at(m moment) []sample {
	var samples []sample
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if value := s[name](m); !math.IsNaN(value) {
			samples = append(samples, seriestest.Given(name, value))
		}
	}
	return samples
}

func allScenarios() []scenario {
	return slices.Concat(fetchSessionScenarios(), groupScenarios(), epochScenarios(), clusterScenarios(), brokerScenarios())
}

func TestScenarios(t *testing.T) {
	for _, rule := range sentRules() {
		var fires, misses bool
		for _, s := range allScenarios() {
			if s.rule != rule.Name {
				continue
			}
			fires, misses = fires || s.says != "", misses || s.says == ""
			t.Run(rule.Name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				s.runEverywhere(t, rule)
			})
		}
		if (!fires || !misses) && rule.Name != "EpochwatchWatchdog" {
			t.Errorf("%s needs a scenario that fires it and one that nearly does", rule.Name)
		}
	}
}

// background is what any healthy cluster exports, and the rules' witnesses read.
func background() series {
	return series{
		"kafka_up": always(1), "kafka_brokers": always(3), `kafka_broker_up{broker="1"}`: always(1),
		"kafka_controller_elected": always(1), "epochwatch_groups_complete": always(1),
	}
}

func (s scenario) runEverywhere(t *testing.T, rule alerts.Rule) {
	cfg := only(rule.Name)
	cfg.Selector = s.selector
	if rule.BuiltIn() {
		own := s.series
		s.series = background()
		maps.Copy(s.series, own)
		t.Run("built in, unnamed cluster", func(t *testing.T) {
			evaluate := builtIn(t, cfg, config.Cluster{})
			s.run(t, rule, "", func(now time.Time, m moment) []alerts.Alert { return evaluate(now, s.series.at(m)) })
		})
	}
	t.Run("Prometheus, two replicas and a healthy neighbour", func(t *testing.T) {
		evaluate := prometheus(t, cfg)
		s.run(t, rule, "sick", func(now time.Time, m moment) []alerts.Alert {
			sick, healthy := s.series.at(m), s.series.at(moment{now: m.now - 1e5, end: m.end})
			return evaluate(now, slices.Concat(
				ruletest.Scraped(sick, metric.ClusterLabel, "sick", "instance", "a:9308", "pod", "a"),
				ruletest.Scraped(sick, metric.ClusterLabel, "sick", "instance", "b:9308", "pod", "b"),
				ruletest.Scraped(healthy, metric.ClusterLabel, "healthy", "instance", "c:9308"),
			))
		})
	})
}

func (s scenario) run(t *testing.T, rule alerts.Rule, cluster string, evaluate func(time.Time, moment) []alerts.Alert) {
	if rule.Ahead {
		rule.Window = 0
	}
	lasts := cmp.Or(s.lasts, rule.For+min(rule.Window, 10*time.Minute)+2*time.Minute)
	begin, end := -min(7*rule.Window, 36*time.Minute)-time.Minute, lasts+rule.Window+rule.KeepFiringFor+2*time.Minute
	if rule.Flaps {
		end += rule.For
	}
	var active []alerts.Alert
	fired := false
	for at := begin; at <= end; at += cmp.Or(s.every, 30*time.Second) {
		active = evaluate(time.Unix(faultStart, 0).Add(at), moment{now: at.Seconds(), end: lasts.Seconds()})
		firing := slices.DeleteFunc(slices.Clone(active), func(a alerts.Alert) bool { return !a.Firing })
		if len(firing) == 0 {
			continue
		}
		if s.says == "" || at <= 0 || len(firing) > 1 || firing[0].Labels[metric.ClusterLabel] != cluster || firing[0].Labels["job"] != "epochwatch" {
			t.Fatalf("at %s these fire: %q", at, inWords(firing))
		}
		if !fired && (firing[0].Description != s.says || at > cmp.Or(s.within, lasts)) {
			t.Errorf("fired at %s with %q, want %q within %s", at, firing[0].Description, s.says, cmp.Or(s.within, lasts))
		}
		fired = true
	}
	if s.says != "" && !fired {
		t.Error("never fired")
	}
	if len(active) > 0 {
		t.Errorf("never resolved: %q", inWords(active))
	}
}

func TestWatchdogAlwaysFires(t *testing.T) {
	cfg, now := only("EpochwatchWatchdog"), time.Unix(faultStart, 0)
	if got := prometheus(t, cfg)(now, nil); len(got) != 1 || !got[0].Firing || got[0].Labels["severity"] != "none" {
		t.Errorf("without any series: %q", inWords(got))
	}
	got := builtIn(t, cfg, config.Cluster{Name: "prod"})(now, []sample{seriestest.Given("kafka_up", 0)})
	if len(got) != 1 || !got[0].Firing || got[0].Labels[metric.ClusterLabel] != "prod" {
		t.Errorf("with Kafka down: %q", inWords(got))
	}
}
