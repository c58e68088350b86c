package statuspage

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
)

// TestEveryLinkWorksBehindAPrefix crawls the site, runbooks included.
func TestEveryLinkWorksBehindAPrefix(t *testing.T) {
	c := watched(healthy("billing"), stall("billing"))
	c.Alerts = listing(alerts.Alert{Name: "KafkaBrokerDown", Severity: api.Warning, Firing: true})
	seen := map[string]bool{}
	for queue := []visit{open(t, serve(c), "/")}; len(queue) > 0; queue = queue[1:] {
		page := queue[0]
		if !strings.HasPrefix(page.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%s has no content policy", page.address)
		}
		for n := range page.root.Descendants() {
			if attribute(n, "style") != "" {
				t.Errorf("%s has an inline style, which the content policy forbids", page.address)
			}
			link := attribute(n, "href") + attribute(n, "src") + attribute(n, "action")
			target, err := page.address.Parse(link)
			if err != nil {
				t.Fatal(err)
			}
			if target.IsAbs() && n.Data == "a" || target.Path == prefix+"/metrics" || seen[target.RequestURI()] {
				continue
			}
			seen[target.RequestURI()] = true
			if next := page.follow(link); next.Code != http.StatusOK || target.IsAbs() {
				t.Errorf("%s links to %s: status %d", page.address, link, next.Code)
			} else {
				queue = append(queue, next)
			}
		}
	}
	for _, path := range []string{"/runbooks/KafkaLogTruncated", "/assets/refresh.js", "/api/v1/findings", "/group?id=billing"} {
		if !seen[prefix+path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}

func TestUnknownPaths(t *testing.T) {
	site := serve(watched(healthy()))
	for _, path := range []string{
		"/nothing", "/assets/", "/assets/..%2Ftemplates%2Fframe.html", "/runbooks/Nothing", "/runbooks/a/b", "/?cluster=x", "/api/v1/findings?cluster=x",
	} {
		if code := open(t, site, path).Code; code != http.StatusNotFound {
			t.Errorf("%s: status %d, want 404", path, code)
		}
	}
	bare := open(t, site, "/runbooks")
	bare.follow(bare.Header().Get("Location")).expect("h1", "Runbooks")
}

func TestFindingsAPI(t *testing.T) {
	east, west := healthy(), healthy()
	east.Name, west.Name = "east", "west"
	site := serve(watched(east, api.Finding{Severity: api.Info}), watched(west, stall("audit")), Cluster{Name: "new"})
	read := func(path string) (report api.Report) {
		if err := json.Unmarshal(open(t, site, path).Body.Bytes(), &report); err != nil {
			t.Fatal(err)
		}
		return report
	}
	all := read("/api/v1/findings")
	if len(all.Findings) != 2 || all.Findings[0].Severity != api.Critical {
		t.Errorf("findings = %+v, want both, worst first", all.Findings)
	}
	if len(all.NotSeen) != 1 || all.NotSeen[0].Cluster != "new" {
		t.Errorf("not_seen = %+v, want the cluster without a poll", all.NotSeen)
	}
	if one := read("/api/v1/findings?cluster=east"); len(one.Findings) != 1 || one.Findings[0].Severity != api.Info {
		t.Errorf("east's findings = %+v", one.Findings)
	}
	if got, want := open(t, serve(watched(healthy())), "/api/v1/findings").Body.String(), `{"findings":[],"not_seen":[]}`+"\n"; got != want {
		t.Errorf("a healthy cluster gives %q, want %q", got, want)
	}
}
