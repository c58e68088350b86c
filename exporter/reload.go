package exporter

import (
	"context"
	"slices"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/diagnose"
)

// cluster is a poll loop with the settings that a reload can change without restarting it.
type cluster struct {
	*watch
	findings *findings
}

// plan is a loaded configuration of which nothing can fail any more, and nothing has started.
type plan struct {
	rules    []alerts.Rule
	clusters []cluster
}

// prepare reuses the poll loop, and so the counters, of each cluster whose settings are unchanged.
func (d *daemon) prepare() (p plan, err error) {
	cfg, err := d.load()
	if err != nil {
		return plan{}, err
	}
	if p.rules, err = alerts.Rules(cfg.Alerting); err != nil {
		return plan{}, err
	}
	for _, settings := range cfg.Clusters {
		c := cluster{findings: &findings{}}
		if c.findings.settings, err = diagnose.NewSettings(settings, cfg.Alerting); err != nil {
			return plan{}, err
		}
		if c.watch = namesake(*d.clusters.Load(), settings); c.watch == nil || !c.cfg.Equal(settings) {
			if c.watch, err = d.newWatch(settings); err != nil {
				return plan{}, err
			}
		}
		p.clusters = append(p.clusters, c)
	}
	// The one step with an effect comes last, and has none if it fails.
	return p, d.sender.Reload(cfg.Alerting)
}

func namesake(clusters []cluster, settings config.Cluster) *watch {
	if i := slices.IndexFunc(clusters, func(c cluster) bool { return c.cfg.Name == settings.Name }); i >= 0 {
		return clusters[i].watch
	}
	return nil
}

// reload applies the settings as they are now. After an error, everything runs on as before.
func (d *daemon) reload(ctx context.Context) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	p, err := d.prepare()
	d.self.noteReload(err == nil)
	if err != nil {
		return err
	}
	running := *d.clusters.Load()
	for _, old := range running {
		successor := namesake(p.clusters, old.cfg)
		if successor != old.watch {
			old.stop()
		}
		if successor == nil {
			old.evaluator.Close()
		}
	}
	for _, c := range p.clusters {
		old := namesake(running, c.cfg)
		if old != nil {
			old.evaluator.Reload(p.rules, c.cfg)
		}
		switch old {
		case c.watch:
			continue
		case nil:
			c.evaluator = alerts.NewEvaluator(p.rules, d.families, c.cfg, d.sender, c.logger)
		default:
			c.evaluator = old.evaluator
			c.latest.Store(old.latest.Load()) // no gap in the series until the first new poll
		}
		c.start(ctx)
	}
	d.clusters.Store(&p.clusters)
	return nil
}

func (d *daemon) reloadAndLog(ctx context.Context) error {
	err := d.reload(ctx)
	if err != nil {
		d.logger.Error("The reload failed; the last good settings stay in force", "err", err)
	} else {
		d.logger.Info("Reloaded the settings")
	}
	return err
}
