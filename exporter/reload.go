package exporter

import (
	"context"
	"slices"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/store"
)

// plan is a loaded configuration of which nothing can fail any more, and nothing has started.
type plan struct {
	rules   []alerts.Rule
	watches []*watch
}

// prepare reuses the poll loop of each cluster whose settings are unchanged.
func (d *daemon) prepare() (p plan, err error) {
	cfg, err := d.options.Flags.Load()
	if err != nil {
		return plan{}, err
	}
	if p.rules, err = alerts.Rules(cfg.Alerting); err != nil {
		return plan{}, err
	}
	for _, settings := range cfg.Clusters {
		w := named(*d.watches.Load(), settings.Name)
		if w == nil || !w.cfg.Equal(settings) {
			if w, err = d.newWatch(settings); err != nil {
				return plan{}, err
			}
		}
		p.watches = append(p.watches, w)
	}
	// The one step with an effect comes last, and has none if it fails.
	return p, d.sender.Reload(cfg.Alerting)
}

func named(watches []*watch, name string) *watch {
	if i := slices.IndexFunc(watches, func(w *watch) bool { return w.cfg.Name == name }); i >= 0 {
		return watches[i]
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
	running := *d.watches.Load()
	if settings := d.options.Flags.Storage; d.store == nil && !settings.Off {
		d.store = store.Open(settings, d.options.Logger) // only now, so that bad settings write nothing
	}
	for _, old := range running {
		if named(p.watches, old.cfg.Name) == nil {
			old.close()
			old.evaluator.Close()
			release(d.store, old.keeper.head)
		}
	}
	for _, w := range p.watches {
		switch old := named(running, w.cfg.Name); old {
		case w:
			w.evaluator.Reload(p.rules, w.cfg)
			continue
		case nil:
			w.history, w.keeper = series.New(d.families, status.Charted()...), &keeper{store: d.store}
			w.evaluator = alerts.NewEvaluator(p.rules, w.history, w.cfg, d.sender, w.logger)
		default:
			w.takeOver(old)
			w.evaluator.Reload(p.rules, w.cfg)
		}
		w.start(ctx)
	}
	d.watches.Store(&p.watches)
	return nil
}

func (d *daemon) reloadAndLog(ctx context.Context) error {
	err := d.reload(ctx)
	if err != nil {
		d.options.Logger.Error("The reload failed; the last good settings stay in force", "err", err)
	} else {
		d.options.Logger.Info("Reloaded the settings")
	}
	return err
}
