package parity

import (
	"cmp"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/lab/ruletest"
)

// alertTimes is when a scenario's alert began, fired and first ended, from the start of its fault.
type alertTimes struct{ began, fired, ended time.Duration }

// play runs a scenario whose fault does not end. For the blind time no broker answers, or else epochwatch is away.
func (s scenario) play(rule alerts.Rule, evaluate evaluator, blindFrom, blindFor, end time.Duration) (got alertTimes) {
	all := background()
	maps.Copy(all, s.series)
	for at := -min(7*rule.Window, 36*time.Minute) - time.Minute; at <= end; at += cmp.Or(s.every, 30*time.Second) {
		visible := all
		if at > blindFrom && at <= blindFrom+blindFor {
			if visible = (series{"kafka_up": always(0)}); rule.Name == "KafkaUnreachable" {
				visible = nil
			}
		}
		active := evaluate(time.Unix(faultStart, 0).Add(at), ruletest.Scraped(visible.at(moment{now: at.Seconds(), end: 1e6})))
		switch {
		case got.began == 0 && len(active) > 0:
			got.began = at
		case got.began > 0 && len(active) == 0:
			got.ended = at
			return got
		}
		if got.fired == 0 && slices.ContainsFunc(active, func(a alerts.Alert) bool { return a.Firing }) {
			got.fired = at
		}
	}
	return got
}

func TestEveryRuleHoldsWhileItsSourceIsUnread(t *testing.T) {
	for _, rule := range sentRules() {
		for _, s := range allScenarios() {
			if s.rule != rule.Name || s.says == "" || !rule.BuiltIn() {
				continue
			}
			cfg := only(rule.Name)
			cfg.Selector = s.selector
			for name, start := range map[string]func(*testing.T) evaluator{
				"built in":   func(t *testing.T) evaluator { return builtIn(t, cfg, config.Cluster{}) },
				"Prometheus": func(t *testing.T) evaluator { return prometheus(t, cfg) },
			} {
				t.Run(rule.Name+"/"+s.name+"/"+name, func(t *testing.T) {
					t.Parallel()
					s.checkHolds(t, rule, start)
				})
			}
		}
	}
}

func (s scenario) checkHolds(t *testing.T, rule alerts.Rule, start func(*testing.T) evaluator) {
	const blind = 10 * time.Minute
	seeing := s.play(rule, start(t), 0, 0, 45*time.Minute)
	if seeing.fired == 0 {
		t.Fatal("it never fires")
	}
	// An alert on past events ends by itself. Any other must also outlast the return of its source.
	end := seeing.fired + blind
	if seeing.ended == 0 {
		end += blind
	}
	if got := s.play(rule, start(t), seeing.fired, blind, end); got.ended != 0 {
		t.Errorf("blind from %s for %s: it ended at %s", seeing.fired, blind, got.ended)
	}
	if every := cmp.Or(s.every, 30*time.Second); rule.For > every {
		if got := s.play(rule, start(t), (seeing.began+seeing.fired)/2-every, every, seeing.fired); got.fired != seeing.fired {
			t.Errorf("with one failed poll it is %+v, want it to fire at %s", got, seeing.fired)
		}
	}
}
