package bench

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

type result struct {
	scenario, exporter string
	cost
}

// String is a row of the table. What was not measured is a dash.
func (r result) String() string {
	cell := func(format string, value float64) string {
		if value == 0 {
			return "-"
		}
		return fmt.Sprintf(format, value)
	}
	millis := func(d time.Duration) string { return cell("%.0f", d.Seconds()*1000) }
	return row(r.scenario, r.exporter, millis(r.cpu), cell("%.0f", float64(r.peakRSS)/(1<<20)), cell("%.0f", r.requests),
		cell("%.1f", r.bytes/1e6), millis(r.poll), millis(r.scrape), cell("%.0f", float64(r.series)), cell("%.1f", r.brokerCPU.Seconds()*1000))
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |" }

type results []result

// of is NaN for what was not run, and so is everything computed from it.
func (rs results) of(scenario, exporter string, figure func(cost) float64) float64 {
	i := slices.IndexFunc(rs, func(r result) bool { return r.scenario == scenario && r.exporter == exporter })
	if i < 0 {
		return math.NaN()
	}
	return figure(rs[i].cost)
}

// target is a bound that epochwatch has set itself.
type target struct {
	measure         string
	measured, limit float64
	spell           func(float64) string
}

func (rs results) targets() []target {
	var (
		cpu       = func(c cost) float64 { return c.cpu.Seconds() }
		brokerCPU = func(c cost) float64 { return c.brokerCPU.Seconds() }
		rss       = func(c cost) float64 { return float64(c.peakRSS) }
		requests  = func(c cost) float64 { return math.Round(c.requests) }
		start     = func(c cost) float64 { return c.start.Seconds() }
		poll      = func(c cost) float64 { return c.poll.Seconds() }

		own = func(scenario string, figure func(cost) float64) float64 {
			return rs.of(scenario, epochwatchName, figure)
		}
		share = func(scenario, peer string, figure func(cost) float64) float64 {
			return own(scenario, figure) / rs.of(scenario, peer, figure)
		}

		fraction = func(v float64) string { return fmt.Sprintf("1/%.1f", 1/v) }
		as       = func(format string) func(float64) string {
			return func(v float64) string { return fmt.Sprintf(format, v) }
		}
	)
	return []target{
		{"CPU against KMinion, moving", share(moving, kminionName, cpu), 1. / 10, fraction},
		{"CPU against KMinion, 10x", share(large, kminionName, cpu), 1. / 10, fraction},
		{"CPU against kafka_exporter, 1x", share(small, kafkaExporterName, cpu), 1. / 50, fraction},
		{"CPU against kafka_exporter, moving", share(moving, kafkaExporterName, cpu), 1. / 50, fraction},
		{"Peak RSS against KMinion, moving", share(moving, kminionName, rss), 1 / 3.5, fraction},
		{"Peak RSS against KMinion, 10x", share(large, kminionName, rss), 1. / 6, fraction},
		{"CPU on a bad day", own(badDay, cpu) / own(badDay+healthyDay, cpu), 2, as("%.1f times")},
		{"CPU on a bad day, 10x", own(largeBadDay, cpu) / own(largeBadDay+healthyDay, cpu), 2, as("%.1f times")},
		{"Peak RSS on a bad day", own(badDay, rss) / own(badDay+healthyDay, rss), 1.5, as("%.1f times")},
		{"Peak RSS on a bad day, 10x", own(largeBadDay, rss) / own(largeBadDay+healthyDay, rss), 1.5, as("%.1f times")},
		{"CPU of each further scraper, 1x", 1000 * (own(fiveScrapers, cpu) - own(small, cpu)) / 4, 10, as("%.0f ms")},
		{"CPU with 100 brokers against 3", own(wide, cpu) / own(moving, cpu), 1.5, as("%.1f times")},
		{"Requests per poll and broker, 1x", own(small, requests) / 3, 10, as("%.1f")},
		{"CPU at 10x against 1x", own(large, cpu) / own(small, cpu), 12, as("%.1f times")},
		{"Peak RSS at 10x against 1x", own(large, rss) / own(small, rss), 12, as("%.1f times")},
		{"Five scrapers: extra requests", own(fiveScrapers, requests) - own(small, requests), 0, as("%.0f")},
		{"Five scrapers: extra peak RSS", 100 * (own(fiveScrapers, rss)/own(small, rss) - 1), 25, as("%.0f%%")},
		{"20 ms away: extra poll time", own(distant, poll) - own(small, poll), 0.5, as("%.2f s")},
		{"The store: extra CPU", 100 * (share(stored, withoutStoreName, cpu) - 1), 10, as("%.0f%%")},
		{"The store: extra time to start", own(stored, start) - rs.of(stored, withoutStoreName, start), 1, as("%.2f s")},
		{"Broker CPU of a JMX poll against the agent", share(jmx, agentName, brokerCPU), 1. / 10, fraction},
	}
}

// String is the report, in Markdown.
func (rs results) String() string {
	lines := []string{
		row("Scenario", "Exporter", "CPU ms", "Peak RSS MiB", "Requests", "Traffic MB", "Poll ms", "Scrape ms", "Series", "Broker CPU ms"),
		"|---|---|--:|--:|--:|--:|--:|--:|--:|--:|",
	}
	for _, r := range rs {
		lines = append(lines, r.String())
	}
	lines = append(lines, "", row("Measure", "Target: at most", "Measured", "Result"), "|---|--:|--:|---|")
	for _, t := range rs.targets() {
		measured, verdict := t.spell(t.measured), "met"
		if math.IsNaN(t.measured) {
			measured, verdict = "-", "not run"
		} else if t.measured > t.limit {
			verdict = "**missed**"
		}
		lines = append(lines, row(t.measure, strings.NewReplacer(".00", "", ".0", "").Replace(t.spell(t.limit)), measured, verdict))
	}
	return strings.Join(lines, "\n") + "\n"
}
