package config

import (
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"
)

// dryLoad opens no file, whatever the input names.
func dryLoad(t *testing.T, args []string, text string) {
	t.Helper()
	app := kingpin.New("epochwatch", "")
	flags := RegisterFlags(app)
	if _, err := app.Parse(NormalizeArgs(app, args)); err != nil {
		return
	}
	r := newReport("f")
	r.skipFiles = true
	flags.Notices()
	cfg, err := flags.build(place{report: r}, text)
	if err == nil && (len(cfg.Clusters) == 0 || slices.ContainsFunc(cfg.Clusters, func(c Cluster) bool {
		return len(c.Servers) == 0 || c.PollTimeout <= 0 || !c.Equal(c) //nolint:gocritic // Equal must be reflexive
	})) {
		t.Errorf("accepted %+v", cfg)
	}
}

func FuzzFile(f *testing.F) {
	example, err := os.ReadFile("../../deploy/epochwatch.yml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	f.Add([]byte("clusters: [&a {servers: a, limits: {reply_bytes: 1MiB}, sasl: {mechanism: plain, password: x}}, {<<: [*a, *a]}]"))
	f.Add([]byte("alerting: &a {<<: [*a, *a], rules: {? [x] : {for: 1d}}}"))
	f.Add([]byte("\xff\xfea\x00:\x00"))
	f.Fuzz(func(t *testing.T, data []byte) { dryLoad(t, nil, string(data)) })
}

func FuzzFlagValue(f *testing.F) {
	for i, value := range []string{"SSL://[::1]:1, b", "n", "a=b,c", "1=jmx://{host}:1", "true"} {
		f.Add(uint8(i), value)
	}
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		all := settings()
		dryLoad(t, []string{"--sasl.enabled=" + strconv.FormatBool(which > 127), "--" + all[int(which)%len(all)].flag + "=" + value}, "")
	})
}

func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"PLAINTEXT://a:1/", "[fe80::1%e]:1", "::1", "1=jmx://{host}:9{id}", "a,b:1/c", "http://u:p@h?q"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if address, _, err := parseServer(text); err == nil {
			again, _, err := parseServer(address)
			if _, _, splitErr := net.SplitHostPort(address); err != nil || splitErr != nil || again != address {
				t.Errorf("%q gives %q, which gives %q, %v, %v", text, address, again, err, splitErr)
			}
		}
		if e, err := parseEndpoint(text); err == nil && (strings.Contains(e.URL, "@") || e.Node != nil && *e.Node < 0) {
			t.Errorf("%q gives %+v", text, e)
		}
		_, _ = parseZooKeeper(text)
	})
}
