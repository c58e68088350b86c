package statuspage

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"golang.org/x/net/html"

	"github.com/epochwatch/epochwatch/alerts"
	"github.com/epochwatch/epochwatch/internal/api"
	"github.com/epochwatch/epochwatch/internal/config"
	"github.com/epochwatch/epochwatch/internal/incident"
	"github.com/epochwatch/epochwatch/internal/mbeans"
	"github.com/epochwatch/epochwatch/internal/opt"
	"github.com/epochwatch/epochwatch/internal/series"
	"github.com/epochwatch/epochwatch/internal/series/seriestest"
	"github.com/epochwatch/epochwatch/internal/snapshot"
	"github.com/epochwatch/epochwatch/internal/status"
)

// prefix stands for a proxy's. Every test runs behind it, so an absolute link fails any test that follows it.
const prefix = "/tools/kafka"

func noon() time.Time { return time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC) }

// healthy is one broker that was watched for ten minutes, one topic and the given groups.
func healthy(groupIDs ...string) *snapshot.Cluster {
	snap := &snapshot.Cluster{
		ID: "cluster-id", Time: noon(), Since: noon().Add(-10 * time.Minute), Polls: 41, Up: true, GroupsComplete: opt.Of(true),
		Controller: snapshot.Controller{Mode: snapshot.KRaft, Elected: opt.Of(true), ID: opt.Of[int32](1), Epoch: opt.Of[int32](7)},
		Topics: []snapshot.Topic{{Name: "orders", Partitions: []snapshot.Partition{
			{Leader: 1, Epoch: 4, Replicas: 1, InSync: 1, End: 5000}, {Leader: 1, Epoch: 4, Replicas: 1, InSync: 1, End: 5000},
		}}},
		Sources: []snapshot.Source{{Name: "lag", Duration: 12 * time.Millisecond}},
	}
	broker := snapshot.Broker{
		ID: 1, Address: "kafka-1:9092", Up: true, Listed: true, MetricsUp: opt.Of(true), SessionSlots: opt.Of[int64](1000),
		MBeans: &mbeans.Node{Sessions: opt.Of(250.0)},
	}
	snap.Brokers = []snapshot.Broker{broker}
	for _, id := range slices.Sorted(slices.Values(groupIDs)) {
		commit := snapshot.Commit{Offset: 4400, Lag: opt.Of[int64](600), Epoch: 4}
		snap.Groups = append(snap.Groups, snapshot.Group{
			ID: id, Type: snapshot.Classic, State: "Stable", Coordinator: 1, Status: snapshot.OK,
			Members: []snapshot.Member{{
				ID: id + "-member", ClientID: id + "-client", Host: "/10.0.0.7",
				Assigned: []snapshot.Assignment{{Topic: "orders", Partitions: []int32{1, 0}}},
			}},
			Topics: []snapshot.GroupTopic{{
				Topic: &snap.Topics[0], Commits: []snapshot.Commit{commit, commit}, Lag: opt.Of[int64](1200), MaxLagSeconds: opt.Of(3.0),
			}},
		})
	}
	return snap
}

// cluster is one poll with findings that a test makes up. A statustest.Scene has those of the real rules.
type cluster struct {
	Snapshot  *snapshot.Cluster
	Name      string
	Report    api.Report
	History   *series.Store
	Incidents incident.Book
}

func (c cluster) status() status.Cluster {
	cfg, history := config.DefaultCluster(), cmp.Or(c.History, series.New(nil))
	cfg.Name = c.Name
	poll := status.NoPoll(cfg, history)
	if c.Snapshot != nil {
		entries := api.ListOf(c.Report.Findings, func(f api.Finding) *alerts.Entry {
			return &alerts.Entry{Name: f.Name, Severity: f.Severity, State: f.State, Affected: f.Affected, Explain: func() api.Finding { return f }}
		})
		c.Snapshot.Name = c.Name
		poll = status.NewPoll(cfg, c.Snapshot, &alerts.Outcome{Report: c.Report, Entries: entries.All, Alerts: func() alerts.Alerts { return nil }}, history)
	}
	return status.Cluster{Poll: poll, Book: c.Incidents, Now: noon().Add(4 * time.Second)}
}

// watched gives each broker a history of three heartbeats a second and no eviction. One without MBeans lost them at the last poll.
func watched(snap *snapshot.Cluster, findings ...api.Finding) cluster {
	history := record(snap.Time.Add(-10*time.Minute), snap.Time, func(second float64) (samples []seriestest.Sample) {
		for _, b := range snap.Brokers {
			if !b.ControllerOnly && (b.MBeans != nil || second < 600) {
				samples = append(samples,
					seriestest.Given(fmt.Sprintf(`kafka_broker_group_heartbeats_total{broker="%d", request="Heartbeat"}`, b.ID), 3*second),
					seriestest.Given(fmt.Sprintf(`kafka_fetch_session_evictions_total{broker="%d"}`, b.ID), 0))
			}
		}
		return samples
	})
	return cluster{Snapshot: snap, Name: snap.Name, Report: api.Merge(api.Report{Findings: findings}), History: history}
}

const pollInterval = 15 * time.Second

func record(from, to time.Time, poll func(second float64) []seriestest.Sample) *series.Store {
	var samples []seriestest.Sample
	history := seriestest.History(&samples, status.Charted()...)
	history.Track(labels.EmptyLabels(), nil)
	for at := from; !at.After(to); at = at.Add(pollInterval) {
		samples = poll(at.Sub(from).Seconds())
		history.Append(&snapshot.Cluster{Time: at})
	}
	return history
}

func serve(clusters ...cluster) http.Handler {
	polled := api.ListOf(clusters, cluster.status).All()
	return behindPrefix(func() []status.Cluster { return polled })
}

func behindPrefix(clusters func() []status.Cluster) http.Handler {
	return http.StripPrefix(prefix, Handler(clusters, Options{Version: "1.2.3", MetricsPath: "/metrics"}))
}

// visit is one fetched page.
type visit struct {
	t       testing.TB
	handler http.Handler
	address *url.URL
	*httptest.ResponseRecorder
	root *html.Node
}

func open(t testing.TB, handler http.Handler, path string) visit {
	t.Helper()
	return visit{t: t, handler: handler, address: &url.URL{}}.follow(prefix + path)
}

// follow resolves a link as a browser would.
func (v visit) follow(link string) visit {
	v.t.Helper()
	address, err := v.address.Parse(link)
	if err != nil {
		v.t.Fatal(err)
	}
	v.address, v.ResponseRecorder = address, httptest.NewRecorder()
	v.handler.ServeHTTP(v.ResponseRecorder, httptest.NewRequestWithContext(v.t.Context(), http.MethodGet, address.RequestURI(), nil))
	if v.Code == http.StatusInternalServerError {
		v.t.Fatalf("%s: %s", address, v.Body)
	}
	if v.root, err = html.Parse(strings.NewReader(v.Body.String())); err != nil {
		v.t.Fatal(err)
	}
	return v
}

// all finds elements by a path of tag, #id and .class steps.
func (v visit) all(selector string) []*html.Node {
	found := []*html.Node{v.root}
	for step := range strings.FieldsSeq(selector) {
		var next []*html.Node
		for _, parent := range found {
			for n := range parent.Descendants() {
				class, isClass := strings.CutPrefix(step, ".")
				if n.Type == html.ElementNode && (n.Data == step || "#"+attribute(n, "id") == step ||
					isClass && slices.Contains(strings.Fields(attribute(n, "class")), class)) {
					next = append(next, n)
				}
			}
		}
		found = next
	}
	return found
}

func (v visit) texts(selector string) []string {
	var texts []string
	for _, element := range v.all(selector) {
		var text strings.Builder
		for n := range element.Descendants() {
			if n.Type == html.TextNode {
				text.WriteString(n.Data)
			}
		}
		texts = append(texts, strings.Join(strings.Fields(text.String()), " "))
	}
	return texts
}

func (v visit) expect(selector string, want ...string) {
	v.t.Helper()
	if got := v.texts(selector); !slices.Equal(got, want) {
		v.t.Errorf("%s: %s reads %q, want %q", v.address, selector, got, want)
	}
}

// click follows the first link under selector that has the given text.
func (v visit) click(selector, text string) visit {
	v.t.Helper()
	i := slices.Index(v.texts(selector+" a"), text)
	if i < 0 {
		v.t.Fatalf("%s: no link %q among %q", v.address, text, v.texts(selector+" a"))
	}
	return v.follow(attribute(v.all(selector + " a")[i], "href"))
}

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
