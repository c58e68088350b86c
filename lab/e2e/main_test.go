// Package e2e tests the built epochwatch binary against real Kafka, Prometheus and Alertmanager.
// Under -short the tests that need more than Go are left out. Slow ones carry the build tag "full".
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/lab"
)

// suite is what the tests share. They run one after another, so it needs no lock.
var suite struct {
	// binary builds epochwatch when a test first needs it.
	binary  func() (string, error)
	cluster *lab.Cluster
	// shared is the shape of cluster while tests may reuse it, and otherwise empty.
	shared lab.Shape
	// paged holds the alerts that a test has waited for, and heard fire.
	paged sync.Map
}

var critical = flag.Bool("critical", false, "fail unless the tests fire every critical alert")

func TestMain(m *testing.M) {
	code := runTests(m)
	if *critical && code == 0 {
		if err := everyCriticalAlertFired(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

func everyCriticalAlertFired() error {
	rules, err := alerts.Rules(config.DefaultAlerting())
	for _, r := range rules {
		if _, fired := suite.paged.Load(r.Name); !fired && r.Severity == api.Critical && r.Sent() {
			err = errors.Join(err, fmt.Errorf("no test has fired %s: write one, and add it to CRITICAL in the Makefile", r.Name))
		}
	}
	return err
}

func runTests(m *testing.M) int {
	dir, remove, err := lab.TempDir()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer remove()
	defer stopCluster()
	// No test may reach the store of the user who runs it.
	if err := errors.Join(os.Unsetenv("STATE_DIRECTORY"), os.Setenv("XDG_STATE_HOME", dir)); err != nil {
		panic(err)
	}
	suite.binary = sync.OnceValues(func() (string, error) { return buildBinary(dir) })
	return m.Run()
}

// buildBinary builds epochwatch as it is released, unless $EPOCHWATCH_BIN names one to test.
func buildBinary(dir string) (string, error) {
	if path := os.Getenv("EPOCHWATCH_BIN"); path != "" {
		return filepath.Abs(path)
	}
	path := filepath.Join(dir, "epochwatch")
	return path, lab.BuildEpochwatch(context.Background(), path)
}
