// Package alerts is the one judge of what is wrong. One list of rules becomes a Prometheus rule file, is evaluated
// in the process after each poll, and explains its alerts as findings.
package alerts

import (
	"io/fs"
	"slices"

	"github.com/epochwatch/epochwatch/alerts/canary"
	"github.com/epochwatch/epochwatch/alerts/controller"
	"github.com/epochwatch/epochwatch/alerts/disks"
	"github.com/epochwatch/epochwatch/alerts/epochs"
	"github.com/epochwatch/epochwatch/alerts/groups"
	"github.com/epochwatch/epochwatch/alerts/health"
	"github.com/epochwatch/epochwatch/alerts/internal/rule"
	"github.com/epochwatch/epochwatch/alerts/lag"
	"github.com/epochwatch/epochwatch/alerts/load"
	"github.com/epochwatch/epochwatch/alerts/replicas"
	"github.com/epochwatch/epochwatch/alerts/sessions"
	"github.com/epochwatch/epochwatch/alerts/transactions"
)

// subjects lists causes before their symptoms, which is the order of findings of one severity.
func subjects() []rule.Subject {
	return []rule.Subject{
		controller.Subject(),
		epochs.Subject(),
		health.Subject(),
		disks.Subject(),
		replicas.Subject(),
		canary.Subject(),
		load.Subject(),
		sessions.Subject(),
		groups.Subject(),
		transactions.Subject(),
		lag.Subject(),
	}
}

func definitions() (all []rule.Definition) {
	for _, subject := range subjects() {
		all = append(all, subject.Rules...)
	}
	return all
}

// Known reports whether any rule has a name, be it a note or switched off.
func Known(name string) bool {
	return slices.ContainsFunc(definitions(), func(d rule.Definition) bool { return d.Name == name })
}

// Runbook returns the Markdown page of the named alert.
func Runbook(name string) (markdown []byte, ok bool) {
	for _, subject := range subjects() {
		if markdown, err := fs.ReadFile(subject.Runbooks, name+".md"); err == nil {
			return markdown, true
		}
	}
	return nil, false
}
