// Package ruletest runs a generated rule file in Prometheus's own rules package and storage, on a test's clock.
package ruletest

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/rules"
	"github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/util/teststorage"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
)

// Prometheus is a Prometheus without its scraper and its notifier.
type Prometheus struct {
	t       *testing.T
	storage *teststorage.TestStorage
	group   *rules.Group
	// scraped holds the series of the last scrape.
	scraped map[uint64]labels.Labels
}

// New loads the rules.yml that the settings give.
func New(t *testing.T, cfg config.Alerting) *Prometheus {
	t.Helper()
	p := &Prometheus{t: t, storage: teststorage.New(t, func(o *tsdb.Options) {
		o.EnableExemplarStorage, o.WALSegmentSize, o.StripeSize = false, -1, 64
	})}
	files, err := alerts.RuleFiles(cfg)
	p.must(err)
	path := filepath.Join(t.TempDir(), "rules.yml")
	p.must(os.WriteFile(path, files["rules.yml"], 0o600))
	engine := promql.NewEngine(promql.EngineOpts{MaxSamples: 1e6, Timeout: time.Minute})
	manager := rules.NewManager(&rules.ManagerOptions{
		NameValidationScheme: model.UTF8Validation, Context: t.Context(), Logger: slog.New(slog.DiscardHandler), ExternalURL: &url.URL{},
		QueryFunc: rules.EngineQueryFunc(engine, p.storage), AppendableV2: p.storage, Queryable: p.storage,
		NotifyFunc: func(context.Context, string, ...*rules.Alert) {},
	})
	groups, errs := manager.LoadGroups(time.Duration(cfg.EvaluationInterval), labels.EmptyLabels(), "", nil, false, path)
	p.must(errors.Join(errs...))
	p.group = groups[rules.GroupKey(path, "epochwatch")]
	for _, rule := range p.group.AlertingRules() {
		rule.SetRestored(true) // as after start-up; until then it writes no ALERTS
	}
	return p
}

func (p *Prometheus) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// Scrape stores the samples, and marks the series that they lack as stale.
func (p *Prometheus) Scrape(now time.Time, samples []seriestest.Sample) {
	p.t.Helper()
	appender, gone := p.storage.Appender(p.t.Context()), p.scraped
	p.scraped = map[uint64]labels.Labels{}
	for _, s := range samples {
		_, err := appender.Append(0, s.Labels, now.UnixMilli(), s.Value)
		p.must(err)
		p.scraped[s.Labels.Hash()] = s.Labels
		delete(gone, s.Labels.Hash())
	}
	for _, series := range gone {
		_, err := appender.Append(0, series, now.UnixMilli(), math.Float64frombits(value.StaleNaN))
		p.must(err)
	}
	p.must(appender.Commit())
}

// Evaluate runs the rules once, and returns the pending and firing alerts.
func (p *Prometheus) Evaluate(now time.Time) (active []alerts.Alert) {
	p.t.Helper()
	p.group.Eval(p.t.Context(), now)
	for _, rule := range p.group.Rules() {
		if err := rule.LastError(); err != nil {
			p.t.Fatalf("%s: %v", rule.Name(), err)
		}
	}
	for _, rule := range p.group.AlertingRules() {
		for _, a := range rule.ActiveAlerts() {
			active = append(active, alerts.Alert{
				Name: rule.Name(), Severity: api.Severity(a.Labels.Get("severity")), Firing: a.State == rules.StateFiring,
				Since: a.ActiveAt, Value: a.Value, Labels: a.Labels.Map(), Description: a.Annotations.Get("description"),
				FindingURL: a.Annotations.Get("finding_url"), IncidentURL: a.Annotations.Get("incident_url"),
			})
		}
	}
	return active
}

// Scraped adds the job and a target's other labels, given as pairs, to each sample.
func Scraped(samples []seriestest.Sample, target ...string) []seriestest.Sample {
	out := slices.Clone(samples)
	for i := range out {
		builder := labels.NewBuilder(out[i].Labels).Set("job", "epochwatch")
		labels.FromStrings(target...).Range(func(l labels.Label) { builder.Set(l.Name, l.Value) })
		out[i].Labels = builder.Labels()
	}
	return out
}
