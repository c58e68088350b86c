package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/brokerlog"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/diagnose"
	"github.com/epochwatch/epochwatch/internal/explain"
)

func runDiagnose(ctx context.Context, flags *config.Flags, o diagnose.Options) (int, error) {
	if o.Duration < 0 {
		return 0, fmt.Errorf("--duration is %s: give a positive time, such as 20s", o.Duration)
	}
	targets, closeAll, err := openTargets(flags, brokerlog.NewPipe(os.Stdin))
	defer closeAll()
	if err != nil {
		return 0, err
	}
	return diagnose.Run(ctx, targets, o), nil
}

func runExplain(ctx context.Context, flags *config.Flags, words []string) error {
	// Standard input holds the log to explain, so it is not offered to --broker.log.
	targets, closeAll, err := openTargets(flags, nil)
	defer closeAll()
	if err != nil {
		return err
	}
	if len(targets) > 1 {
		return errors.New("explain checks one cluster, and the config file has several: give that cluster's --kafka.server and login flags instead")
	}
	o := explain.Options{Line: strings.Join(words, " "), Stdin: os.Stdin, Stdout: os.Stdout}
	if flags.ClusterGiven() {
		o.Target = targets[0]
	}
	return explain.Run(ctx, o)
}

// openTargets returns a poller for each cluster. closeAll is usable even after an error.
func openTargets(flags *config.Flags, stdin *brokerlog.Pipe) (targets []diagnose.Target, closeAll func(), err error) {
	var pollers []*collectors.Poller
	closeAll = func() {
		for _, poller := range pollers {
			poller.Close()
		}
	}
	cfg, err := flags.Load()
	if err != nil {
		return nil, closeAll, err
	}
	rules, err := alerts.Rules(cfg.Alerting)
	if err != nil {
		return nil, closeAll, err
	}
	for _, cluster := range cfg.Clusters {
		poller, err := collectors.NewPoller(cluster, collectors.Options{Stdin: stdin})
		if err != nil {
			return nil, closeAll, err
		}
		pollers = append(pollers, poller)
		targets = append(targets, diagnose.Target{Cluster: cluster, Rules: rules, Poll: poller.Poll})
	}
	return targets, closeAll, nil
}
