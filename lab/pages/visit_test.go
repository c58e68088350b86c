//go:build full

package pages

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/status/statustest"
	"github.com/epochwatch/epochwatch/internal/statuspage"
	"github.com/epochwatch/epochwatch/lab/browser"
)

// visit is a tab on a scene, which is served under a prefix that it knows nothing about.
type visit struct {
	*browser.Tab
	*statustest.Scene
	server *httptest.Server
	t      *testing.T
}

func visitScene(t *testing.T, groups ...string) visit {
	t.Helper()
	s := statustest.New("lab", groups...)
	server := httptest.NewServer(http.StripPrefix("/tools/kafka", statuspage.Handler(s.Clusters, statuspage.Options{Version: "test", MetricsPath: "/metrics"})))
	t.Cleanup(server.Close)
	v := visit{browser.Open(t), s, server, t}
	v.Patience = 30 * time.Second
	return v
}

func (v visit) open(path string) { v.Go(v.server.URL + "/tools/kafka" + path) }

// show polls once, and brings the page up to date.
func (v visit) show(changes ...statustest.Change) {
	v.Poll(changes...)
	v.Refresh()
}

func (v visit) reads(selector, want string) {
	v.t.Helper()
	v.Expect(browser.Texts(selector), want)
}
