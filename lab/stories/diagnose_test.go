package stories

import (
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/collectors"
	"github.com/epochwatch/epochwatch/internal/diagnose"
)

func TestDiagnoseSettlesWhetherAGroupIsStalled(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*kafka)
		timed  bool
		code   int
		takes  time.Duration
	}{
		"wedged":                  {stall, false, diagnose.ExitCritical, 2 * minute},
		"wedged, with a set time": {stall, true, diagnose.ExitHealthy, 20 * time.Second},
		"commits once a minute":   {shop(func(g *group) { g.commitEvery = minute }), false, diagnose.ExitHealthy, minute},
		"healthy":                 {unstall, false, diagnose.ExitHealthy, 20 * time.Second},
		"without members":         {crash, false, diagnose.ExitHealthy, 20 * time.Second},
	} {
		tell(t, name, func(s *story) {
			s.happen(test.change)
			cfg, err := s.daemon.flags().Load()
			check(s.T, err)
			rules, err := alerts.Rules(cfg.Alerting)
			check(s.T, err)
			poller, err := collectors.NewPoller(cfg.Clusters[0], collectors.Options{Dial: s.daemon.dial})
			check(s.T, err)
			defer poller.Close()

			var stdout, stderr strings.Builder
			code := diagnose.Run(s.Context(), []diagnose.Target{{Cluster: cfg.Clusters[0], Rules: rules, Poll: poller.Poll}},
				diagnose.Options{Duration: 20 * time.Second, Linger: !test.timed, Stdout: &stdout, Stderr: &stderr})
			took, saidSo := time.Since(s.zero), strings.Contains(stderr.String(), "no commit has moved in group shop")
			if code != test.code || took != test.takes || saidSo != (took > 20*time.Second) {
				s.Errorf("exit %d after %s, want %d after %s:\n%s%s", code, took, test.code, test.takes, &stderr, &stdout)
			}
		})
	}
}
