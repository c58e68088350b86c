package main

import (
	"errors"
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
		if err := write(path, files[file], file == alerts.AlertmanagerFile && alerting.HasWebhookURL()); err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		fmt.Println(path)
	}
	return nil
}

// write keeps a secret from other users. The file is made anew, as an older one may be open to all.
func write(path string, content []byte, secret bool) error {
	if !secret {
		return os.WriteFile(path, content, 0o644)
	}
	private, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = private.Write(content)
	if err = errors.Join(err, private.Close()); err == nil {
		err = os.Rename(private.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(private.Name()))
	}
	fmt.Fprintf(os.Stderr, "%s: %s holds a webhook's address, so only you can read it; give it to Alertmanager's user, or use page_webhook_file and the like\n", name, path)
	return nil
}
