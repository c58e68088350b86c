package statuspage

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
	"github.com/epochwatch/epochwatch/internal/status/statustest"
)

func read[T any](t *testing.T, site http.Handler, path string) (reply T) {
	t.Helper()
	if page := open(t, site, "/api/v1/"+path); json.Unmarshal(page.Body.Bytes(), &reply) != nil {
		t.Fatalf("%s gives %s", path, page.Body)
	}
	return reply
}

// twoClusters has east, polled for 10 minutes, and west, polled once and a minute earlier.
func twoClusters() http.Handler {
	east, west := statustest.New("east", "audit", "pay-in", "pay-out"), statustest.New("west", "pay-in", "stock")
	east.Config.Teams = []config.Team{{Name: "payments", Groups: &config.Pattern{Regexp: regexp.MustCompile("^pay-")}}}
	east.Poll(statustest.Happen(statustest.Depart("audit", "a", snapshot.Left), snapshot.Event{Kind: snapshot.BrokerDown, Broker: 2}))
	east.Pass(10*time.Minute, statustest.Stall("pay-out"))
	east.Poll(statustest.Stall("pay-out"), statustest.Happen(snapshot.Event{Kind: snapshot.LeaderElection, Topic: "orders"}), func(c *snapshot.Cluster) {
		c.Group("pay-out").Team, c.Group("pay-in").Topics, c.Group("pay-in").Status = "payments", nil, ""
	})
	west.Poll()
	west.Poll(statustest.Stall("stock"), statustest.Happen(snapshot.Event{Kind: snapshot.Rebalance, Group: "stock", Broker: 2}))
	west.Wait(time.Minute)
	return behindPrefix(func() []status.Cluster { return append(east.Clusters(), west.Clusters()...) })
}

func TestGroupsAreFilteredAndPaged(t *testing.T) {
	site := twoClusters()
	for query, want := range map[string]string{
		"":                       "east/pay-out west/stock east/pay-in east/audit west/pay-in",
		"limit=2":                "east/pay-out west/stock east/pay-in east/audit west/pay-in",
		"cluster=west&status=":   "west/stock west/pay-in",
		"status=stalled,unknown": "east/pay-out west/stock east/pay-in",
		"team=payments":          "east/pay-out east/pay-in",
		"q=PAY&status=ok":        "west/pay-in",
		"coordinator=2":          "west/stock east/pay-in",
		"topic=order":            "",
		"page=2":                 "",
	} {
		var got []string
		for next := "?" + query; next != ""; {
			page := read[api.Groups](t, site, "groups"+next)
			for _, g := range page.Groups {
				got = append(got, g.Cluster+"/"+g.ID)
			}
			if next = page.Next; page.Groups == nil || !page.Complete {
				t.Errorf("%s gives %+v", query, page)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s gives %v, want %s", query, got, want)
		}
	}
}

func TestEventsAreFiltered(t *testing.T) {
	site := twoClusters()
	for query, want := range map[string]string{
		"":                           "leader_election rebalance broker_down departure",
		"cluster=west":               "rebalance",
		"broker=2":                   "broker_down",
		"group=audit":                "departure",
		"topic=orders":               "leader_election",
		"kind=departure,rebalance":   "rebalance departure",
		"since=2026-01-01T12:00:15Z": "leader_election rebalance",
		"limit=1&page=3":             "broker_down",
	} {
		kinds := api.ListOf(read[api.Events](t, site, "events?"+query).Events, func(e api.Event) string { return e.Kind }).All()
		if strings.Join(kinds, " ") != want {
			t.Errorf("%s gives %v, want %s", query, kinds, want)
		}
	}
}

func TestEachReplyCarriesItsAge(t *testing.T) {
	site := twoClusters()
	for name := range routes() {
		for query, want := range map[string]float64{"": 64, "?cluster=east": 4, "?cluster=east&nonsense=1": 4} {
			if age := read[api.Age](t, site, name+query); age != (api.Age{AgeSeconds: opt.Of(want)}) {
				t.Errorf("%s%s is %+v old, want %v", name, query, age, want)
			}
		}
	}
	s := statustest.New("")
	if age := read[api.Age](t, behindPrefix(s.Clusters), "groups"); age != (api.Age{Stale: true}) {
		t.Errorf("before the first poll it is %+v", age)
	}
	s.Poll()
	if s.Wait(76 * time.Second); !read[api.Age](t, behindPrefix(s.Clusters), "groups").Stale {
		t.Error("80 s old is not stale")
	}
	s.Config.PollTimeout = config.Duration(time.Minute)
	s.Poll()
	if s.Wait(2 * time.Minute); read[api.Age](t, behindPrefix(s.Clusters), "groups").Stale {
		t.Error("polls that each take their whole timeout have stopped")
	}
}

func TestARefusalNamesItsCause(t *testing.T) {
	site := twoClusters()
	for path, want := range map[string]string{
		"groups?status=staled":                   "400 status is staled: give one or more of stalled, falling_behind",
		"groups?staus=stalled":                   "400 staus is no parameter here: give id, cluster, status",
		"groups?status=ok&status=stalled":        "400 status is given 2 times",
		"groups?team=pay":                        "400 team is pay: give one of payments",
		"groups?limit=501":                       "400 limit is 501: give a whole number from 1 to 500",
		"groups?page=1e99":                       "400 page is 1e99",
		"groups?q=100%":                          "400 the query cannot be read",
		"groups?id=audit":                        "400 there are several clusters; set cluster= to one of: east, west",
		"groups?id=audit&cluster=east&status=ok": "400 status is no parameter here: give id, cluster",
		"groups?id=audit&cluster=west":           "404 The last poll did not see the group audit",
		"events?kind=%1b[31m":                    `400 kind is "\x1b[31m"`,
		"events?since=yesterday":                 "400 since is yesterday: give a time such as",
		"findings?alert=KafkaBrokerDwn":          "400 alert is KafkaBrokerDwn",
		"findings?broker=one":                    "400 broker is one",
		"findings?cluster=north":                 "404 no cluster is named north; set cluster= to one of: east, west",
		"brokers?id=&cluster=east":               "400 id is missing",
		"group":                                  "404 /api/v1/group is no route",
	} {
		if got := fmt.Sprint(open(t, site, "/api/v1/"+path).Code, " ", read[api.Failure](t, site, path).Error); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", path, got, want)
		}
	}
}

func TestAMissingGroupSaysWhy(t *testing.T) {
	for want, prepare := range map[string]func(*statustest.Scene){
		"503 200 the first poll has not finished": func(*statustest.Scene) {},
		"503 200 no broker answers":               func(s *statustest.Scene) { s.Poll(statustest.NoAnswer) },
		"503 200 its coordinator may be away":     func(s *statustest.Scene) { s.Poll(func(c *snapshot.Cluster) { c.GroupsComplete.V = false }) },
		"503 200 than --limit.groups allows": func(s *statustest.Scene) {
			s.Poll(func(c *snapshot.Cluster) { c.Dropped = map[snapshot.Limit]int64{snapshot.GroupsLimit: 1} })
		},
		"404 404 It may have been deleted": func(s *statustest.Scene) { s.Poll() },
		"404 404 leaves it out": func(s *statustest.Scene) {
			s.Config.Groups.Exclude = &config.Pattern{Regexp: regexp.MustCompile("^g")}
			s.Poll(statustest.NoAnswer)
		},
	} {
		s := statustest.New("")
		prepare(s)
		reply, page := open(t, behindPrefix(s.Clusters), "/api/v1/groups?id=gone"), open(t, behindPrefix(s.Clusters), "/group?id=gone")
		if codes, why := fmt.Sprint(reply.Code, page.Code), want[8:]; codes != want[:7] || !strings.Contains(reply.Body.String(), why) || !strings.Contains(page.texts("#missing")[0], why) {
			t.Errorf("got %s %s, want %s", codes, page.texts("#missing"), want)
		}
	}
}

func TestFoldedFindingsKeepTheirStateAndEvidence(t *testing.T) {
	ids := statustest.Numbered(60)
	s := statustest.New("", ids...)
	s.Pass(4*time.Minute, statustest.Stall(ids[:21]...))
	s.Pass(270*time.Second, statustest.Stall(ids...))
	site := behindPrefix(s.Clusters)
	open(t, site, "/").expect("h1", "21 critical findings, 99 pending findings")

	s.Pass(time.Minute, statustest.NoAnswer)
	if f := read[api.Findings](t, site, "findings?group=group-00059").Findings[0]; f.Cause != api.StuckClient || f.State != api.Pending ||
		!strings.HasSuffix(f.Command, "--group group-00059") || !strings.HasPrefix(f.Evidence[0], "This evidence is 1m old") {
		t.Errorf("with the cluster down it is %+v", f)
	}
}

// The rule is about a topic, and only its explanation knows the groups.
func TestEachReaderOfACutHasItsOwnCommand(t *testing.T) {
	ids := statustest.Numbered(30)
	s := statustest.New("", ids...)
	s.Pass(time.Minute, func(c *snapshot.Cluster) {
		cut := snapshot.Cut{Time: c.Since, Topic: "orders", At: 100, Lost: 50}
		for _, id := range ids {
			cut.Readers = append(cut.Readers, snapshot.Reader{Group: id, Commit: 150})
		}
		c.Topics[0].Cuts, c.Topics[0].Truncations = []snapshot.Cut{cut}, opt.Of[int64](1)
	})
	site, seen := behindPrefix(s.Clusters), map[string]bool{}
	if folded := read[api.Findings](t, site, "findings").Findings; len(folded) != 20 || folded[19].StandsFor != 11 {
		t.Fatalf("there are %d findings", len(folded))
	}
	for _, id := range ids {
		own := read[api.Findings](t, site, "findings?group="+id).Findings
		if len(own) != 1 || !strings.Contains(own[0].Command, "--group "+id+" ") || seen[own[0].ID] || len(own[0].More[0].Items) != 25 {
			t.Fatalf("%s has %+v", id, own)
		}
		seen[own[0].ID] = true
	}
	open(t, site, "/group?id=group-00029").expect("#title .badge", "log truncated")
	open(t, site, "/topic?name=orders").expect("#title .badge", "in sync", "log truncated")
}

// This is for the race detector: views explain findings while the next polls change the alerts.
func TestViewsDuringPolls(t *testing.T) {
	ids := statustest.Numbered(30)
	s := statustest.New("", ids...)
	s.Pass(8*time.Minute, statustest.Stall(ids...))
	site := behindPrefix(s.Clusters)
	var views sync.WaitGroup
	for _, path := range []string{"/", "/group?id=group-00029", "/topic?name=orders&findings=3", "/broker?id=1", "/incidents", "/api/v1/findings?limit=500", "/api/v1/alerts"} {
		views.Go(func() {
			for range 10 {
				if code := open(t, site, path).Code; code != http.StatusOK {
					t.Errorf("%s gives a %d", path, code)
				}
			}
		})
	}
	s.Pass(3*time.Minute, statustest.Stall(ids[5:]...))
	views.Wait()
}
