package bench

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/lab"
)

const (
	agentName     = "jmx_prometheus_javaagent"
	agentArtifact = "io.prometheus.jmx:" + agentName + ":1.0.1"
)

//go:embed agent.yml
var agentRules []byte

// compareWithAgent sets epochwatch's JMX reader against jmx_exporter's agent inside one broker.
func (r *run) compareWithAgent(ctx context.Context) error {
	jars, err := lab.Resolve(ctx, r.Progress, agentArtifact)
	if err != nil {
		return err
	}
	jar := slices.IndexFunc(jars, func(path string) bool { return strings.HasPrefix(filepath.Base(path), agentName) })
	if jar < 0 {
		return fmt.Errorf("%s is not among %q", agentName, jars)
	}
	rules := filepath.Join(r.dir, "agent.yml")
	if err := os.WriteFile(rules, agentRules, 0o600); err != nil {
		return err
	}
	var agentAddr string
	s := shape{topics: 200, groups: 500}
	broker, err := startBroker(ctx, s, r.Progress, func(n *lab.NodeConfig) (err error) {
		agentAddr, err = n.FreeAddr()
		n.JVMArgs = append(n.JVMArgs, fmt.Sprintf("-javaagent:%s=%s:%s", jars[jar], agentAddr, rules))
		return err
	})
	if err != nil {
		return err
	}
	defer broker.Close()
	node := broker.Brokers()[0]
	clock, err := calibrate(ctx, node.PID())
	if err != nil {
		return err
	}
	source, err := mbeans.Open(node.JMXURL(), mbeans.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()

	own, err := brokerCost(clock, 100, func() error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		reading, err := source.ReadNode(ctx)
		if err == nil && !reading.Sessions.Known {
			return errors.New("the JMX poll did not find the fetch-session cache")
		}
		return err
	})
	if err != nil {
		return err
	}
	r.results = append(r.results, result{jmx, epochwatchName, own})

	var page scraped
	agent, err := brokerCost(clock, 4, func() (err error) {
		page, err = scrape(ctx, agentAddr)
		return err
	})
	if err != nil {
		return err
	}
	if agent.series, err = page.count("kafka_log_log_logendoffset", s.topics*partitionsPerTopic); err != nil {
		return err
	}
	r.results = append(r.results, result{jmx, agentName, agent})
	return nil
}

// brokerCost reads a number of times to warm the JVM up, and as often again to measure.
func brokerCost(clock *brokerClock, times int, read func() error) (cost, error) {
	var c cost
	for range 2 {
		began := time.Now()
		before, err := clock.read()
		for i := 0; i < times && err == nil; i++ {
			err = read()
		}
		after, clockErr := clock.read()
		if err := errors.Join(err, clockErr); err != nil {
			return cost{}, err
		}
		c = cost{brokerCPU: (after - before) / time.Duration(times), scrape: time.Since(began) / time.Duration(times)}
	}
	return c, nil
}
