package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// scraped is one scrape. Its methods select series by name and by label pairs, as in
// m.value("kafka_broker_up", "broker", "1"); labels that are not named may have any value.
type scraped struct {
	t       testing.TB
	samples model.Vector
}

// parseMetrics reads Prometheus's text format, and ends the test if it is not valid.
func parseMetrics(t testing.TB, text string) scraped {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	m := scraped{t: t}
	for _, family := range try(parser.TextToMetricFamilies(strings.NewReader(text)))(t) {
		m.samples = append(m.samples, try(expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family))(t)...)
	}
	return m
}

func (d *daemon) scrape() scraped {
	d.t.Helper()
	status, body := d.get("/metrics")
	if status != http.StatusOK {
		d.t.Fatalf("/metrics gives status %d: %s", status, body)
	}
	return parseMetrics(d.t, body)
}

func (m scraped) series(name string, labels ...string) model.Vector {
	m.t.Helper()
	if len(labels)%2 != 0 {
		m.t.Fatalf("labels %q are not in pairs", labels)
	}
	labels = append([]string{model.MetricNameLabel, name}, labels...)
	return slices.DeleteFunc(slices.Clone(m.samples), func(s *model.Sample) bool {
		for pair := range slices.Chunk(labels, 2) {
			if string(s.Metric[model.LabelName(pair[0])]) != pair[1] {
				return true
			}
		}
		return false
	})
}

func (m scraped) has(name string, labels ...string) bool { return len(m.series(name, labels...)) > 0 }

// lookup sums the selected series. Selecting none is an error: absent is not zero.
func (m scraped) lookup(name string, labels ...string) (sum float64, err error) {
	selected := m.series(name, labels...)
	if len(selected) == 0 {
		return 0, fmt.Errorf("%s%q is absent; the family has:\n%s", name, labels, lastLines(m.series(name).String(), 12))
	}
	for _, s := range selected {
		sum += float64(s.Value)
	}
	return sum, nil
}

// value is lookup that ends the test if nothing is selected.
func (m scraped) value(name string, labels ...string) float64 {
	m.t.Helper()
	return try(m.lookup(name, labels...))(m.t)
}

// is returns an error unless the selected series exist and add up to want.
func (m scraped) is(want float64, name string, labels ...string) error {
	got, err := m.lookup(name, labels...)
	if err == nil && got != want {
		return fmt.Errorf("%s%q is %v, want %v", name, labels, got, want)
	}
	return err
}

// expect fails the test, and lets it go on, unless the selected series add up to want.
func (m scraped) expect(want float64, name string, labels ...string) {
	m.t.Helper()
	if err := m.is(want, name, labels...); err != nil {
		m.t.Error(err)
	}
}

func (m scraped) expectAbsent(name string, labels ...string) {
	m.t.Helper()
	if m.has(name, labels...) {
		m.t.Errorf("want no such series, got:\n%s", m.series(name, labels...))
	}
}

// waitUntil scrapes until check passes, and returns that scrape.
func (d *daemon) waitUntil(what string, check func(scraped) error) (m scraped) {
	d.t.Helper()
	eventually(d.t, what, func() error {
		m = d.scrape()
		return check(m)
	})
	return m
}

func (d *daemon) waitValue(want float64, name string, labels ...string) scraped {
	d.t.Helper()
	return d.waitUntil(name, func(m scraped) error { return m.is(want, name, labels...) })
}

func (d *daemon) waitAtLeast(least float64, name string, labels ...string) scraped {
	d.t.Helper()
	return d.waitUntil(name, func(m scraped) error {
		got, err := m.lookup(name, labels...)
		if err == nil && got < least {
			return fmt.Errorf("%s%q is %v, want at least %v", name, labels, got, least)
		}
		return err
	})
}

func (d *daemon) waitAbsent(name string, labels ...string) scraped {
	d.t.Helper()
	return d.waitUntil(name+" to go", func(m scraped) error {
		if m.has(name, labels...) {
			return fmt.Errorf("it is still there:\n%s", m.series(name, labels...))
		}
		return nil
	})
}

// waitPolls waits for count whole polls that began after the call. With several clusters, labels choose one.
func (d *daemon) waitPolls(count int, labels ...string) scraped {
	d.t.Helper()
	const polls = "epochwatch_polls_total"
	m := d.waitAtLeast(0, polls, labels...)
	first := m.value(polls, labels...)
	for done := range count + 1 { // The poll in flight began too early.
		m = d.waitAtLeast(first+float64(done+1), polls, labels...)
	}
	return m
}
