package statuspage

import (
	"math"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/metric"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
)

func evictionRates(span time.Duration, count func(second float64) (float64, bool)) []api.Step {
	history := record(noon(), noon().Add(span), func(second float64) []seriestest.Sample {
		if value, read := count(second); read {
			return []seriestest.Sample{seriestest.Given(`kafka_fetch_session_evictions_total{broker="1"}`, value)}
		}
		return nil
	})
	c := cluster{Snapshot: &snapshot.Cluster{Since: noon(), Time: noon().Add(span), Brokers: []snapshot.Broker{{ID: 1}}}, History: history}
	return c.status().BrokerChart(1, status.Evictions).Steps
}

func peak(steps []api.Step) float64 { return axesOf(api.Chart{Steps: steps}).top }

func TestChartBreaksWhereNothingIsKnown(t *testing.T) {
	steps := evictionRates(10*time.Minute, func(second float64) (float64, bool) {
		// The broker is away for two minutes, and then counts from 0.
		return 2 * math.Mod(second, 360), second < 240 || second >= 360
	})
	line, _ := axes{noon(), noon().Add(10 * time.Minute), 0, peak(steps)}.draw(steps)
	if pieces := regexp.MustCompile(`^M2 .*H47M74 .*H120$`); !pieces.MatchString(line) || strings.Count(line, "M") != 2 || formatRate(peak(steps)) != "2.0" {
		t.Errorf("line = %q with a peak of %v", line, peak(steps))
	}
}

func TestAnHourOfRatesMissesNoPoll(t *testing.T) {
	for burst := 1800.0; burst < 1860; burst += 15 {
		if steps := evictionRates(time.Hour, func(second float64) (float64, bool) { return 450 * metric.Bool(second > burst), true }); peak(steps) < 8 {
			t.Errorf("450 evictions at %v s peak at %v a second", burst, peak(steps))
		}
	}
}

func TestChartKeepsAShortSpike(t *testing.T) {
	steps := make([]api.Step, 3600)
	for i := range steps {
		steps[i] = api.Step{From: noon().Add(time.Duration(i) * time.Second), To: noon().Add(time.Duration(i+1) * time.Second)}
	}
	steps[1810].Value = 50
	line, _ := axes{noon(), noon().Add(time.Hour), 0, peak(steps)}.draw(steps)
	if want := "M0 27.0H59L60 1.0H60L61 27.0H120"; line != want {
		t.Errorf("line = %q, want %q", line, want)
	}
}
