package statuspage

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/status/statustest"
)

// TestEveryLinkWorksBehindAPrefix crawls the site, runbooks included.
func TestEveryLinkWorksBehindAPrefix(t *testing.T) {
	s := statustest.New("", statustest.Numbered(22)...)
	s.Pass(10*time.Minute, statustest.Stall(statustest.Numbered(22)...), statustest.Kill(2))
	seen := map[string]bool{}
	for queue := []visit{open(t, behindPrefix(s.Clusters), "/")}; len(queue) > 0; queue = queue[1:] {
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
	for _, path := range []string{"/runbooks/KafkaLogTruncated", "/assets/refresh.js", "/api/v1/findings", "/group?id=group-00021", "/topic?name=orders", "/broker?id=2", "/api/v1/brokers?id=2"} {
		if !seen[prefix+path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}

func TestUnknownPaths(t *testing.T) {
	site := serve(watched(healthy()))
	for _, path := range []string{"/nothing", "/group/", "/a/b%2Fc/d/", "/assets/", "/assets/..%2Ftemplates%2Fframe.html", "/runbooks/Nothing", "/runbooks/a/b", "/?cluster=x"} {
		page := open(t, site, path)
		if page.Code != http.StatusNotFound || page.follow(attribute(page.all("link")[1], "href")).Code != http.StatusOK {
			t.Errorf("%s: status %d, want 404 and a style sheet", path, page.Code)
		}
		page.click("main", "Back to the status page").expect("h1", "No problem found")
	}
	bare := open(t, site, "/runbooks")
	bare.follow(bare.Header().Get("Location")).expect("h1", "Runbooks")
}

func TestFindingsAPI(t *testing.T) {
	east, west := healthy(), healthy()
	east.Name, west.Name = "east", "west"
	site := serve(watched(east, api.Finding{Severity: api.Info}), watched(west, stall("audit")), cluster{Name: "new"})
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
	if got, want := open(t, serve(watched(healthy())), "/api/v1/findings").Body.String(), `{"findings":[],"not_seen":[],"total":0,"age_seconds":4,"stale":false}`+"\n"; got != want {
		t.Errorf("a healthy cluster gives %q, want %q", got, want)
	}
}
