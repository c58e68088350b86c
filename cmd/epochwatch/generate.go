package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/dashboards"
	"github.com/epochwatch/epochwatch/internal/config"
)

// What generate can write.
const (
	rulesKind        = "rules"
	dashboardsKind   = "dashboards"
	alertmanagerKind = "alertmanager"
)

func generate(flags *config.Flags, kind, dir string) error {
	alerting, err := flags.LoadAlerting()
	if err != nil {
		return err
	}
	var files map[string][]byte
	switch kind {
	case rulesKind:
		files, err = alerts.RuleFiles(alerting)
	case alertmanagerKind:
		files, err = alerts.AlertmanagerFiles(alerting)
	default:
		files, err = dashboards.Files(alerting)
	}
	if err != nil {
		return err
	}
	if kind == rulesKind && alerting.SiteAssumed {
		fmt.Fprintf(os.Stderr, "%s: the alerts link to epochwatch at %s; give --web.external-url if people reach it elsewhere\n", name, alerting.SiteURL)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		path := filepath.Join(dir, file)
		if err := os.WriteFile(path, files[file], 0o644); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		fmt.Println(path)
	}
	return nil
}
