package dashboards_test

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/grafana/grafana-foundation-sdk/go/cog/plugins"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"

	"github.com/epochwatch/epochwatch/dashboards"
	"github.com/epochwatch/epochwatch/internal/config"
)

func files(t *testing.T) map[string][]byte {
	t.Helper()
	files, err := dashboards.Files(config.DefaultAlerting())
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCommittedJSONIsCurrent(t *testing.T) {
	const dir = "../deploy/grafana/dashboards"
	want := files(t)
	for name, text := range want {
		path := filepath.Join(dir, name)
		if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s is out of date (read error: %v): run make generate", path, err)
		}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if want[entry.Name()] == nil {
			t.Errorf("%s is not a generated dashboard: delete it", entry.Name())
		}
	}
}

func TestStrictDecoding(t *testing.T) {
	plugins.RegisterDefaultPlugins() // Without it, panel options go unchecked.
	// The SDK writes an enum that was never set as "", which its decoder accepts and Grafana's schema does not.
	emptyEnum := regexp.MustCompile(`"(mode|sort|orientation|type|placement|\w+Mode)": ""`)
	for name, text := range files(t) {
		var d dashboard.Dashboard //nolint:staticcheck // We ship the classic format.
		// On success this returns an empty list of errors, which is not nil.
		if err := d.UnmarshalJSONStrict(text); err != nil && err.Error() != "" {
			t.Errorf("%s: %v", name, err)
		} else if err := d.Validate(); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if found := emptyEnum.Find(text); found != nil {
			t.Errorf("%s has %s", name, found)
		}
		if bytes.Contains(text, []byte("%!")) {
			t.Errorf("%s has the output of a bad format", name)
		}
	}
}
